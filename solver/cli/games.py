"""`crownhead annotate` and `audit`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING, BinaryIO

import solver
from dbgen.errors import CrownheadError
from solver.cli.files import PDN, declare_files
from solver.cli.options import Commands, add_command, add_json, seconds
from solver.cli.output import output_file, printable
from solver.cli.status import ANSWERED, status_of, worse
from solver.errors import PdnError, quoted
from solver.result import Result

if TYPE_CHECKING:
    from solver.analysis.audit import Audit
    from solver.notation.pdn.game import Game

_VERDICTS = {True: "agrees", False: "WRONG", None: "open"}


def register(commands: Commands) -> None:
    annotate = add_command(commands, "annotate", _annotate, "Mark each move that changed the value of a game.")
    _add_source(annotate)
    annotate.add_argument("-o", "--output", metavar="OUT.pdn", help="default: standard output")
    declare_files(annotate, reads=["file"], writes={"output": PDN})

    audit = add_command(commands, "audit", _audit, "Check the results that games and problems state.")
    _add_source(audit)
    add_json(audit)
    declare_files(audit, reads=["file"])


def _add_source(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.pdn", help="- is standard input")
    parser.add_argument(
        "--time", type=seconds, default=0, metavar="T", help="for the proof of each position beyond the tables"
    )


def _annotate(arguments: Namespace) -> int:
    from solver.analysis.annotate import describe, mark_mistakes
    from solver.analysis.mistakes import review

    status, moves, judged_moves, marked = ANSWERED, 0, 0, 0
    tally: Counter[str] = Counter()
    with (
        solver.open_database(arguments.db, rules=arguments.rules, progress=True) as database,
        output_file(arguments.output) as stream,
    ):
        for number, game in enumerate(solver.read_games(arguments.file, database.rules), 1):
            if isinstance(game, PdnError):
                _tell(f"crownhead: {game}; {'copied as it is' if game.text else 'left out'}")
                status = worse(status, status_of(game))
                tally["failed"] += 1
                _write(stream, game.text + "\n" if game.text else "")
                continue
            try:
                mistakes, judged = review(game, database, arguments.time)
                tally["judged" if judged else "beyond the tables" if game.plies else "with no moves"] += 1
            except CrownheadError as error:
                _tell(f"crownhead: {_name(number, game)} is not annotated: {error}")
                status, mistakes, judged = worse(status, status_of(error)), [], 0
                tally["failed"] += 1
            for mistake in mistakes:
                _tell(f"{_name(number, game)}: {game.label(mistake.index)} {describe(mistake)}")
            mark_mistakes(game, mistakes)
            moves, judged_moves, marked = moves + len(game.plies), judged_moves + judged, marked + len(mistakes)
            _write(stream, solver.format_game(game))
        verdict = f"Of {_counted(moves, 'move')}, {judged_moves:,} could be judged and {marked:,} changed the value."
        _tell(f"{_games(tally)} {verdict}{_reach(database)}")
    return status


def _audit(arguments: Namespace) -> int:
    status = ANSWERED
    tally: Counter[str] = Counter()
    with solver.open_database(arguments.db, rules=arguments.rules) as database:
        for number, game in enumerate(solver.read_games(arguments.file, database.rules), 1):
            event = game.event if isinstance(game, PdnError) else game.tag("Event")
            try:
                if isinstance(game, PdnError):
                    raise game
                found = solver.audit(game, database, arguments.time)
            except CrownheadError as error:
                _tell(f"crownhead: {error}" if isinstance(game, PdnError) else f"crownhead: game {number}: {error}")
                status = worse(status, status_of(error))
                tally["failed"] += 1
                if arguments.json:
                    print(json.dumps({"event": event, "error": str(error)}), flush=True)
                continue
            tally[_outcome(found)] += 1
            record = json.dumps(_as_json(event, found)) if arguments.json else printable(_as_text(number, event, found))
            print(record, flush=True)
        _tell(f"{_games(tally)}{_reach(database) if tally['beyond the tables'] else ''}")
    return status


def _outcome(found: "Audit") -> str:
    if found.agrees is not None:
        return "right" if found.agrees else "wrong"
    return "with no stated result" if found.value else "beyond the tables"


def _as_json(event: str | None, found: "Audit") -> dict[str, object]:
    fields = {"fen": found.position.fen, "stated": found.stated, "value": found.value, "agrees": found.agrees}
    is_bound = found.proved in (Result.AT_LEAST_DRAW, Result.AT_MOST_DRAW)
    return {"event": event, **fields, **({"bound": found.proved} if is_bound else {})}


def _as_text(number: int, event: str | None, found: "Audit") -> str:
    values = f"stated {found.stated or '-':<4}  value {found.proved:<7}"
    return f"{number:>4}  {_VERDICTS[found.agrees]:<6}  {values}  {found.position}  {event or ''}".rstrip()


def _name(number: int, game: "Game") -> str:
    event = game.tag("Event")
    return f"game {number} ({quoted(event)})" if event else f"game {number}"


def _games(tally: Counter[str]) -> str:
    counts = "".join(f", {count:,} {outcome}" for outcome, count in tally.most_common())
    return f"{_counted(tally.total(), 'game')}{counts}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _reach(database: "solver.Database") -> str:
    from solver.probe.database import blocks_of

    blocks = blocks_of(database)
    if blocks.most_pieces:
        return f" The tables reach {blocks.most_pieces} pieces."
    return f" Note that {blocks.directory.no_tables()}."


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _write(stream: BinaryIO, text: str) -> None:
    if stream.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    stream.write(text.encode())
    stream.flush()
