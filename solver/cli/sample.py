"""`crownhead sample`."""

from argparse import Namespace
from typing import TYPE_CHECKING

import solver
from solver.cli.files import DATA_SET, declare_files
from solver.cli.options import Commands, add_command
from solver.cli.output import output_file
from solver.cli.status import ANSWERED
from solver.value import Value

if TYPE_CHECKING:
    from solver.probe.samples import Sample

_HEADER = b"fen,value,black,white,kings,black_to_move,score\n"


def register(commands: Commands) -> None:
    parser = add_command(commands, "sample", _sample, "Draw positions of a slice at random, with their values.")
    parser.add_argument("slice", metavar="SLICE", help="such as 2m1k-0m3k: the mover's men and kings, then the other's")
    parser.add_argument("--count", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    parser.add_argument("-o", "--output", metavar="FILE", help="NumPy arrays if it ends in .npz, else CSV")
    declare_files(parser, writes={"output": DATA_SET})


def _sample(arguments: Namespace) -> int:
    import numpy as np

    from solver.probe.database import batches_of_sample

    request = arguments.slice, arguments.count, arguments.seed
    with (
        solver.open_database(arguments.db, rules=arguments.rules) as database,
        output_file(arguments.output) as stream,
    ):
        if (arguments.output or "").lower().endswith(".npz"):
            np.savez(stream, **database.sample(*request)._asdict())
        else:
            batches = batches_of_sample(database, *request)
            stream.write(_HEADER)
            for batch in batches:
                stream.write(_as_csv(batch).encode())
    return ANSWERED


def _as_csv(batch: "Sample") -> str:
    from solver.notation.fen_bulk import format_many

    names = {value.score: value.value for value in Value}
    rows = zip(format_many(*batch[:4]), *(array.tolist() for array in batch), strict=True)
    return "".join(
        f'"{fen}",{names[score]},{black},{white},{kings},{turn:d},{score}\n'
        for fen, black, white, kings, turn, score in rows
    )
