"""Parses the command line, runs the command and turns expected failures into messages."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence

from dbgen.errors import CrownheadError, ResourceError
from dbgen.kernel import notice
from solver.cli import ballots, campaign, games, perft, probe, prove, sample, serve, survey, tables
from solver.cli.status import BROKEN_PIPE, INTERRUPTED, report


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"crownhead {version('crownhead')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    description = "Exact endgame tables and checkable proofs for English checkers."
    parser = argparse.ArgumentParser(prog="crownhead", description=description, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (tables, probe, games, sample, serve, prove, ballots, campaign, survey, perft):
        module.register(commands)
    return parser


def run() -> int:
    """`main` for a process of its own. Sweeping Numba's objects, as they load and on exit, would take half a second."""
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    notice.expect_compilation()
    try:
        status: int = arguments.handler(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (CrownheadError, OSError) as error:
        return report(error)
    except MemoryError:
        return report(ResourceError("the system ran out of memory"))
    except KeyboardInterrupt:
        print("crownhead: interrupted", file=sys.stderr)
        return INTERRUPTED
    return status
