"""The benchmark has every way into the product, and the manual has what the deck cost."""

import inspect
import re
from pathlib import Path

import dbgen
import solver
from benchmarks import deck
from benchmarks.doors.listing import COMMANDS, FUNCTIONS, ROUTES, UNTIMED

EXCUSED = set(" ".join(UNTIMED).split())


def test_every_command_is_timed(cli):
    commands = set(re.findall(r"(?m)^    (\w+)", cli("--help").out))
    assert "probe" in commands and commands - set(COMMANDS) - EXCUSED == set()


def test_every_public_function_is_timed():
    functions = {name for each in (dbgen, solver) for name in each.__all__ if inspect.isfunction(getattr(each, name))}
    called = set(re.findall(r"(?:solver|dbgen)\.(\w+)", " ".join(text for text, *_ in FUNCTIONS.values())))
    assert "prove" in functions and functions - called - EXCUSED == {"build", "verify"}  # which the commands only call


def test_the_table_of_the_deck_is_that_of_the_published_proofs():
    assert deck.PAGE.read_text() == deck.page()


def test_every_route_is_timed():
    source = Path(solver.__file__).with_name("web").joinpath("api.py").read_text()
    assert set(re.findall(r'Route\("/api/(\w+)', source)) == set(ROUTES)
