"""The routes: what each reads from a request, where its work runs, and the status of each failure."""

import threading
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from dbgen.units import format_size, parse_seconds
from solver.errors import CrownheadError, InputError, MissingTableError, RulesMismatchError, quoted
from solver.notation.fen import EXAMPLE
from solver.position import Position
from solver.probe.answer import Answer
from solver.probe.database import Database
from solver.web.answers import games_json, position_json, proof_json, tables_json
from solver.web.campaigns import Campaigns
from solver.web.lanes import Lane

MAX_BODY_BYTES = 1 << 19
MAX_PROOF_SECONDS = 600
MAX_REQUESTS = 128
_DEFAULT_PROOF_TIME = "10s"
_STATIC = Path(__file__).with_name("static")
_SWITCH = {"0": False, "false": False, "1": True, "true": True, "": True}
_BUSY = "the server is busy; try again in a moment"


class Api:
    def __init__(self, database: Database, campaigns: Campaigns) -> None:
        self._database, self._campaigns = database, campaigns
        # Whatever can be slow has its own lane, so that the board still answers while distances are counted.
        self._values = Lane(4, MAX_REQUESTS, _BUSY)
        self._distances = Lane(4, MAX_REQUESTS, _BUSY)
        self._documents = Lane(2, MAX_REQUESTS, _BUSY)
        self._proofs = Lane(1, 1, "another proof is running, and only one runs at a time")
        self._lanes = self._values, self._distances, self._documents, self._proofs

    @property
    def is_working(self) -> bool:
        return any(lane.is_working for lane in self._lanes)

    def app(self) -> Starlette:
        routes = [
            Route("/", lambda _: FileResponse(_STATIC / "index.html")),
            Mount("/static", StaticFiles(directory=_STATIC)),
            Route("/api/probe", self._probe),
            Route("/api/position", self._position),
            Route("/api/tables", self._tables),
            Route("/api/games", self._games, methods=["POST"]),
            Route("/api/prove", self._prove, methods=["POST"]),
            Route("/api/campaigns", self._list_campaigns),
            Route("/api/report", self._report),
        ]
        # Starlette logs what reaches the handler of Exception, which is right for that one alone.
        failures = HTTPException, CrownheadError, OSError, MemoryError, ClientDisconnect, Exception
        return Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _failure))

    def close(self) -> None:
        """Requests that wait are refused, and a proof stops."""
        for lane in self._lanes:
            lane.close()

    async def _probe(self, request: Request) -> Response:
        position, line = _position_of(request), request.query_params.get("line", "0").lower()
        if line not in _SWITCH:
            raise InputError(f"line is 1 or 0, not {quoted(line)}")
        return await self._distances.answer(
            request, lambda: Answer.of(position, self._database, moves=True, line=_SWITCH[line]).as_json()
        )

    async def _position(self, request: Request) -> Response:
        position = _position_of(request)
        return await self._values.answer(request, lambda: position_json(position, self._database))

    async def _tables(self, request: Request) -> Response:
        return await self._documents.answer(request, lambda: tables_json(self._database))

    async def _games(self, request: Request) -> Response:
        text = await _body_of(request)
        return await self._documents.answer(request, lambda: games_json(text, self._database))

    async def _prove(self, request: Request) -> Response:
        position, seconds = _position_of(request), parse_seconds(request.query_params.get("time", _DEFAULT_PROOF_TIME))
        if not 0 < seconds <= MAX_PROOF_SECONDS:
            raise InputError(f"give a time above 0 and up to {MAX_PROOF_SECONDS}s; `crownhead prove` has no limit")
        # Until the body is read, nothing tells that the client has left.
        await _body_of(request)
        stop = threading.Event()
        return await self._proofs.answer(request, lambda: proof_json(position, self._database, seconds, stop), stop)

    async def _list_campaigns(self, request: Request) -> Response:
        return await self._documents.answer(request, self._campaigns.as_json)

    async def _report(self, request: Request) -> Response:
        if "campaign" not in request.query_params:
            raise InputError("give a campaign's name, as in ?campaign=white-doctor")
        name = request.query_params["campaign"]
        position = _position_of(request) if "fen" in request.query_params else None
        return await self._documents.answer(request, lambda: self._campaigns.report_json(name, position))


def _position_of(request: Request) -> Position:
    if "fen" not in request.query_params:
        raise InputError(f"give a position, as in ?fen={EXAMPLE}")
    return Position.from_fen(request.query_params["fen"])


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the text is over the limit of {format_size(MAX_BODY_BYTES)}")
    return bytes(body)


async def _failure(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    # The rules were settled at the start, so a table that follows others is no fault of the request.
    is_bad_request = isinstance(error, InputError | ClientDisconnect) and not isinstance(error, RulesMismatchError)
    status = 400 if is_bad_request else 404 if isinstance(error, MissingTableError) else 500
    return JSONResponse({"error": str(error) or type(error).__name__}, status)
