"""Short proof searches, which teach the costs: what a position took to settle, or has taken and is still to take."""

import numpy as np

from dbgen.kernel.spans import Span
from solver.fitting.samples import Samples
from solver.search.dfpn import search
from solver.search.leaves import Oracle
from solver.search.network import MAX_LOG_COST, MOVER_HOLDS, OTHER_HOLDS, OUTPUTS
from solver.search.searcher import JOURNAL_WORDS, Searcher
from solver.search.transpositions import Transpositions

_FEWEST_VISITS, _MOST_VISITS = 500, 20_000
# Nearly all positions of a search are cheap ones. Each is kept with a chance in proportion to its effort, up to this.
_EFFORT_ALWAYS_KEPT = 24


def search_samples(oracle: Oracle, root: tuple[int, int, int], generator: np.random.Generator) -> Samples:
    visits = int(np.exp(generator.uniform(np.log(_FEWEST_VISITS), np.log(_MOST_VISITS))))
    searcher, table = Searcher.new(oracle, visits + 1), Transpositions.new(64 * visits)
    search(searcher, table, root, bool(generator.integers(2)), visits, Span.zeros(1))
    journal = searcher.journal.array.reshape(-1, JOURNAL_WORDS)[: searcher.counters.journal_length][::-1]
    _, last_words = np.unique(journal[:, 0], return_index=True)
    journal = journal[last_words]
    journal = journal[generator.random(len(journal)) * _EFFORT_ALWAYS_KEPT < journal[:, 6] + 0.5]
    defending, numbers, effort = journal[:, 4], np.ascontiguousarray(journal[:, 5]), journal[:, 6:7]
    halves = numbers.view(np.uint32).reshape(-1, 2)
    # Where one half is zero, the other is no cost: that outcome never comes.
    costs = np.where(halves[:, ::-1] == 0, np.inf, halves.view(np.float32))
    targets = np.full((len(journal), OUTPUTS), np.nan)
    columns = np.where(defending, MOVER_HOLDS, OTHER_HOLDS)[:, None] + np.arange(2)
    np.put_along_axis(targets, columns, np.minimum(np.log2(costs + np.maximum(effort, 1)), MAX_LOG_COST), axis=1)
    return Samples.of(journal[:, 1:4], oracle.coverage.pieces, targets)
