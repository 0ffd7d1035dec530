"""`crownhead prove` and `check`."""

import json
import os
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import solver
from dbgen.errors import InputError, ResourceError
from dbgen.units import format_size
from solver.cli.options import Commands, add_command, add_json, add_threads, seconds, size
from solver.cli.status import ANSWERED
from solver.position import Position
from solver.result import Result

if TYPE_CHECKING:
    from solver.search.proof import Proof

_SHARE_OF_FREE_MEMORY = 0.6
# Python, Numba and the compiler on a first run; then each thread's path and scratch.
_BASE_BYTES, _THREAD_BYTES = 400 << 20, 4 << 20
_LEAST_TO_SHARE = 16 << 20
_MEANINGS = {
    Result.WIN: "{mover} wins",
    Result.LOSS: "{other} wins",
    Result.DRAW: "neither side can force a win",
    Result.AT_LEAST_DRAW: "{mover} does not lose",
    Result.AT_MOST_DRAW: "{other} does not lose",
    Result.UNKNOWN: "nothing is proved",
}


def register(commands: Commands) -> None:
    prove = add_command(commands, "prove", _prove, "Prove the value of a position beyond the tables.")
    prove.add_argument("fen", nargs="?", metavar="FEN")
    prove.add_argument("--moves", help='such as "9-13 22-17", played from FEN or else from the start')
    prove.add_argument("--time", type=seconds, default=60, metavar="T", help="such as 90s or 2h (default: 60s)")
    add_threads(prove)
    prove.add_argument("--memory", type=size, metavar="SIZE", help="such as 8G (default: 60%% of what is free)")
    prove.add_argument("--max-pieces", type=int, metavar="N", help="ignore larger tables")
    prove.add_argument("--certificate", type=Path, metavar="FILE", help="save what is proved")
    add_json(prove)

    check = add_command(commands, "check", _check, "Check a certificate, and print what it proves.")
    check.add_argument("certificate", type=Path, metavar="CERTIFICATE")
    check.add_argument("--fen", help="refuse a certificate about any other position")
    add_json(check)


def _prove(arguments: Namespace) -> int:
    from dbgen.machine import free_memory, thread_count
    from solver.notation.moves import play_moves

    if arguments.fen is None and arguments.moves is None:
        raise InputError("give a FEN or --moves")
    position = Position.start() if arguments.fen is None else Position.from_fen(arguments.fen)
    path = arguments.certificate
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write a certificate to {path}")
    threads = thread_count(arguments.threads)
    memory = int(free_memory() * _SHARE_OF_FREE_MEMORY) if arguments.memory is None else arguments.memory
    fixed = _BASE_BYTES + threads * _THREAD_BYTES
    if memory < fixed + _LEAST_TO_SHARE:
        raise ResourceError(f"proving needs at least {format_size(fixed + _LEAST_TO_SHARE)} of memory")
    half = (memory - fixed) // 2
    with solver.open_database(arguments.db, rules=arguments.rules, cache=half) as database:
        position = play_moves(position, arguments.moves or "", database.rules)
        with _stopping_on_interrupt() as stop:
            options = {"threads": threads, "memory": half, "max_pieces": arguments.max_pieces, "stop": stop}
            proof = solver.prove(position, database, arguments.time, progress=True, **options)
    saved = path if proof.certificate else None
    print(json.dumps(_as_json(proof, saved)) if arguments.json else _as_text(proof, saved))
    if proof.certificate and path:
        proof.certificate.save(path)
    return ANSWERED


@contextmanager
def _stopping_on_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, and a second one interrupts as usual."""
    stop = threading.Event()

    def interrupted(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, interrupted)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


def _as_json(proof: "Proof", saved: Path | None) -> dict[str, object]:
    opinion = proof.estimate
    return {
        "fen": proof.position.fen,
        "result": proof.result,
        "move": proof.move and str(proof.move),
        "line": [str(move) for move in proof.line],
        "seconds": round(proof.seconds, 3),
        "nodes": proof.nodes,
        "block_misses": proof.block_misses,
        "certificate": saved and str(saved),
        "estimate": {"score": opinion.score, "move": opinion.move and str(opinion.move), "depth": opinion.depth},
    }


def _as_text(proof: "Proof", saved: Path | None) -> str:
    opinion, certificate = proof.estimate, proof.certificate
    rows = {
        "position": proof.position.fen,
        "result": _describe(proof.position, proof.result),
        "move": proof.move,
        "line": " ".join(map(str, proof.line)),
        "certificate": certificate and f"{certificate.positions:,} positions, checked" + f", in {saved}" * bool(saved),
        "estimate": f"{opinion.score:+.2f}{f', best {opinion.move}' if opinion.move else ''} (an opinion, not a proof)",
        "work": f"{proof.seconds:.2f} s, {proof.nodes:,} positions, {proof.block_misses:,} blocks read",
    }
    return "\n".join(f"{label:<13}{text}" for label, text in rows.items() if text)


def _describe(position: Position, result: Result) -> str:
    mover, other = ("Black", "White") if position.black_to_move else ("White", "Black")
    return f"{result}: {_MEANINGS[result].format(mover=mover, other=other)}"


def _check(arguments: Namespace) -> int:
    from dbgen.machine import free_memory

    position = None if arguments.fen is None else Position.from_fen(arguments.fen)
    certificate = solver.Certificate.load(arguments.certificate)
    cache = max(free_memory() // 4, _LEAST_TO_SHARE)
    with solver.open_database(arguments.db, rules=arguments.rules or certificate.rules, cache=cache) as database:
        solver.check(certificate, database, position=position, progress=True)
    root, claim, rules = certificate.position, certificate.claim, certificate.rules
    if arguments.json:
        facts = {"fen": root.fen, "result": claim, "rules": rules, "positions": certificate.positions}
        print(json.dumps(facts | {"tables": certificate.tables}))
    else:
        print(f"Proved: {root}  {_describe(root, claim)}")
        print(f"{certificate.positions:,} positions under the {rules} rules, on {len(certificate.tables)} tables.")
    return ANSWERED
