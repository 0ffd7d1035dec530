import pytest

from solver.search.crew import Crew


@pytest.fixture
def limit_visits(monkeypatch):
    """Ends searches by their work instead of the clock, so that no outcome depends on the machine's speed."""

    def limit(visits):
        spent = property(lambda crew: crew.count("visits") + crew.count("growth") > visits)
        monkeypatch.setattr(Crew, "out_of_time", spent)

    return limit
