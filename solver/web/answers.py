"""What the routes answer, as JSON values. Nothing here knows HTTP."""

import io
import threading
from dataclasses import asdict

import dbgen
import solver
from solver.errors import InputError, PdnError
from solver.notation.pdn.game import Game
from solver.position import Position, after
from solver.probe.database import Database
from solver.search.budgets import search_memory

Json = dict[str, object]

PROOF_MEMORY = 1 << 30


def position_json(position: Position, database: Database) -> Json:
    """Without distances, so it is quick, and it has an answer beyond the tables."""
    moves = []
    for move in position.legal_moves(database.rules):
        reached = after(position, move)
        reply = database.get(reached)
        moves.append({"move": str(move), "fen": reached.fen, "value": reply and reply.opposite})
    return {"fen": position.fen, "value": database.get(position), "moves": moves}


def games_json(text: bytes, database: Database) -> Json:
    stream = io.BytesIO(text)
    stream.name = "PDN"
    games = [_game_json(game) for game in solver.read_games(stream, database.rules)]
    if not games:
        raise InputError("the text holds no game")
    return {"games": games}


def _game_json(game: Game | PdnError) -> Json:
    if isinstance(game, PdnError):
        return {"error": str(game)}
    steps = zip(game.plies, game.positions()[1:], strict=True)
    return {
        "tags": {name: game.tag(name) for name in dict(game.tags)},
        "fen": game.start.fen,
        "moves": [{"move": str(ply.move), "fen": reached.fen} for ply, reached in steps],
    }


def tables_json(database: Database) -> Json:
    rows = dbgen.stats(database.path, rules=database.rules)
    return {"rules": database.rules, "tables": [asdict(row) for row in rows]}


def proof_json(position: Position, database: Database, seconds: float, stop: threading.Event) -> Json:
    memory = min(PROOF_MEMORY, search_memory(None))
    return solver.prove(position, database, seconds, memory=memory, stop=stop).as_json()
