import pytest

from tests.tables.support import copy_tables


@pytest.fixture
def small(tables, tmp_path):
    """A copy of the tables of up to 4 pieces, free to be spoilt."""
    return copy_tables(tables, tmp_path / "small", 4)
