"""`crownhead probe`."""

import json
from argparse import Namespace

import solver
from dbgen.errors import CrownheadError
from solver.cli.options import Commands, add_command, add_json
from solver.cli.status import ANSWERED, report, worse


def register(commands: Commands) -> None:
    parser = add_command(commands, "probe", _probe, "Say what positions are worth to the side to move.")
    parser.add_argument("fens", nargs="+", metavar="FEN")
    add_json(parser)


def _probe(arguments: Namespace) -> int:
    status = ANSWERED
    with solver.open_database(arguments.db, rules=arguments.rules) as database:
        for text in arguments.fens:
            try:
                position = solver.Position.from_fen(text)
                value = database.probe(position)
            except CrownheadError as error:
                status = worse(status, report(error))
            else:
                print(json.dumps({"fen": position.fen, "value": value}) if arguments.json else f"{position}  {value}")
    return status
