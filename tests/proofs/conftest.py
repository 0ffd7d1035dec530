import pytest

from solver.search.crew import Crew
from solver.search.searcher import GROWTH, VISITS


@pytest.fixture
def limit_visits(monkeypatch):
    """Ends searches by their work instead of the clock, so that no outcome depends on the machine's speed."""

    def limit(visits):
        spent = property(
            lambda crew: sum(each.counters[VISITS] + each.counters[GROWTH] for each in crew.searchers) > visits
        )
        monkeypatch.setattr(Crew, "out_of_time", spent)

    return limit
