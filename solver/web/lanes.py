"""Bounds on the work that requests cause."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

_POLL_SECONDS = 0.1


class Lane:
    """A few threads with a queue. It admits `room` requests at once, and refuses more with the message `busy`."""

    def __init__(self, threads: int, room: int, busy: str) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._room, self._busy = room, busy
        self._admitted: set[threading.Event] = set()  # only the event loop adds to it
        self._closed = False

    @property
    def is_working(self) -> bool:
        return bool(self._admitted)

    async def answer(
        self, request: Request, job: Callable[[], object], unwanted: threading.Event | None = None
    ) -> Response:
        """The job's result as JSON. If the client leaves or the lane closes first, `unwanted` is set."""
        unwanted = unwanted or threading.Event()
        self._require_open()
        if len(self._admitted) >= self._room:
            raise HTTPException(503, self._busy, {"Retry-After": "1"})
        self._admitted.add(unwanted)
        future = asyncio.wrap_future(self._pool.submit(self._run, job, unwanted))
        try:
            while not (await asyncio.wait([future], timeout=_POLL_SECONDS))[0]:
                self._require_open()
                if await request.is_disconnected():
                    raise ClientDisconnect
            return future.result()
        finally:
            unwanted.set()
            # Asyncio logs a failure that nobody has looked at.
            future.add_done_callback(lambda done: done.exception())

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown(wait=False)

    def _run(self, job: Callable[[], object], unwanted: threading.Event) -> Response:
        """A place is held until the work ends, whether or not anyone still waits for it."""
        try:
            if unwanted.is_set():
                raise ClientDisconnect
            return JSONResponse(job())
        finally:
            self._admitted.remove(unwanted)

    def _require_open(self) -> None:
        if self._closed:
            raise HTTPException(503, "the server is stopping")
