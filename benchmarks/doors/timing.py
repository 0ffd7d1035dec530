"""Times the doors of whichever release is on the path, and prints JSON: `timing.py TABLES SEED [NAME...]`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.request import urlopen

import numba

import dbgen
import solver

if TYPE_CHECKING:
    from benchmarks.doors import inputs, listing
else:  # the other release has a package of that name too
    import inputs
    import listing

_CROWNHEAD, _LARGE = (sys.executable, "-P", "-m", "solver"), 200
# One position may cost a hundred times another, so the median of so many is given.
_SMALL_INPUTS = 7
_START = "import numba\n@numba.njit(cache=True)\ndef one():\n    return 1\none()\n"
probe = solver.jit.probe


@numba.njit
def probe_each(tables: Any, black: Any, white: Any, kings: Any, turns: Any) -> int:
    return sum([probe(tables, black[at], white[at], kings[at], turns[at]) for at in range(len(black))])


def seconds(call: Callable[[], object], clock: Callable[[], float] | None = None) -> float:
    """By default of the processor, with that of child processes."""
    clock = clock or (lambda: time.process_time() + sum(os.times()[2:4]))
    start = clock()
    call()
    return clock() - start


def run(*words: object) -> None:
    subprocess.run([*map(str, words)], stdin=subprocess.DEVNULL, capture_output=True, check=True)


def units(i: inputs.Inputs) -> dict[str, float]:
    def rate(call: Callable[[], object], count: int, clock: Callable[[], float] | None = None) -> float:
        return min(seconds(call, clock) for _ in range(3)) / count

    (i.dir / "start.py").write_text(_START)
    cold, start = solver.open_database(i.tables, cache="128K"), solver.Position.start()
    fresh = iter([solver.open_database(i.tables) for _ in range(3)])
    steps = sum(len(position.legal_moves()) for position in i.endings)
    search: dict[str, Any] = {"threads": 1, "nodes": 300_000}
    return {
        "start": rate(partial(run, sys.executable, i.dir / "start.py"), 1),
        "request": rate(partial(i.ask, "api/proofs"), 1, time.perf_counter),
        "call": rate(lambda: next(fresh).probe_many(*(array[:1] for array in i.arrays)), 1),
        "probe": rate(lambda: [*map(i.db.probe, i.endings)], i.n),
        "bulk": rate(lambda: i.db.probe_many(*i.arrays), i.bulk),
        "miss": rate(lambda: [*map(cold.probe, i.six)], i.n),
        "patch": 16 * rate(lambda: [*map(cold.probe, i.six)], i.n),
        "step": rate(lambda: [p.play(move) for p in i.endings for move in p.legal_moves()], steps),
        "node": rate(partial(solver.analyse, start, i.db, **search), search["nodes"]),
        "proved": rate(
            partial(solver.prove, start.play(start.legal_moves()[0]), i.db, **search, holds="black"), 300_000
        ),
        "moment": 0.01,
    }


def doors() -> Iterator[tuple[str, str, Callable[[inputs.Inputs], float], str, str]]:
    """Each with the unit that it always costs, its timer, its items and their floor."""

    def function(text: str, i: inputs.Inputs) -> float:
        code = compile(text, text, "eval")
        return seconds(lambda: eval(code, {"i": i, "solver": solver, "dbgen": dbgen, "probe_each": probe_each}))

    def command(text: str, i: inputs.Inputs) -> float:
        return seconds(partial(run, *_CROWNHEAD, *text.format(i=i).split()))

    def route(text: str, i: inputs.Inputs) -> float:
        address, _, posted = text.format(i=i).partition(" ")
        return seconds(partial(i.ask, address, Path(posted).read_bytes() if posted else None), time.perf_counter)

    for name, (text, items, floor) in listing.FUNCTIONS.items():
        yield name, "call", partial(function, text), items, floor
    for name, (text, items, floor) in listing.COMMANDS.items():
        yield f"$ {name}", "start", partial(command, f"{name} {text}"), items, floor
    for name, (text, items, floor) in listing.ROUTES.items():
        yield f"/api/{name}", "request", partial(route, f"api/{name}{text}"), items, floor


@contextmanager
def served(campaign: Path) -> Iterator[str]:
    run(*_CROWNHEAD, "prove", "B:W8,15,30,32:B2,7,19,22", "--campaign", campaign)
    words = [*_CROWNHEAD, "serve", "--port", "0", "--campaign", str(campaign)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for line in server.stdout or () for word in line.split() if word.startswith("http"))
        finally:
            server.terminate()


def main(tables: str, seed: str, *names: str) -> None:
    os.environ["CROWNHEAD_DB"] = tables
    with tempfile.TemporaryDirectory() as scratch, served(Path(scratch, "served")) as url:
        with solver.open_database(tables) as db:
            sizes = enumerate((_LARGE // 10, *[1] * _SMALL_INPUTS, _LARGE), int(seed))
            given = [inputs.Inputs(db, Path(tempfile.mkdtemp(dir=scratch)), url, n, each) for each, n in sizes]
            unit = units(given[-1])
        for i in given:
            with urlopen(url + "api/read", solver.format_game(i.games[0]).encode()) as answer:
                (i.dir / "tree.json").write_text(json.dumps(json.load(answer)["tree"]))
            (i.dir / "few.txt").write_text("\n".join(i.middle))
            (i.dir / "none.txt").touch()
        times: dict[str, Any] = {"units": list(unit.items())}
        for name, fixed, timer, items, floor in (each for each in doors() if each[0].startswith(names or "")):
            cost = sum(float(term.split()[0]) * unit[term.split()[1]] for term in floor.split("+"))
            try:  # the first input only loads the kernels, and each door has a cache of its own
                with solver.open_database(tables) as db:
                    for i in given:
                        i.db = db
                    taken = [(timer(i), unit[fixed] + cost * eval(items, {"i": i})) for i in given]
                times[name] = [floor, statistics.median_low(taken[1:-1]), taken[-1]]
            except Exception as error:
                print(f"{name} failed: {error} {getattr(error, 'stderr', '')}", file=sys.stderr)
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
