import pytest

from tests.campaigns.support import weaken


@pytest.fixture
def weak_solver(monkeypatch):
    """See `weaken`."""
    return lambda *arguments, **options: weaken(monkeypatch.setattr, *arguments, **options)
