"""The coordinator's side: which workers are there and fit for work, and the tasks that they have been sent.

Each task is a Dask task with no dependencies, tied to one worker. Dask could not be left to place them: it knows
neither their memory nor what a worker has cached, and it would recompute finished tasks whose input files are gone.
"""

import asyncio
import pickle
import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Iterator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from distributed import Client, KilledWorker
from distributed.scheduler import NoValidWorkerError, NoWorkerError

from dbgen.cluster import lease, version
from dbgen.cluster.lease import Handler, Lapsed, Offer, Run
from dbgen.errors import ClusterError
from dbgen.support.progress import note

_POLL_SECONDS = 1.0
_RENEW_SECONDS = lease.LEASE_SECONDS / 4
_SILENCE_SECONDS = 60
_PARTING_SECONDS = 10
# Dask's own default for `allowed-failures`, which does not count for a task that is tied to one worker.
_ALLOWED_LOSSES = 3
_SHARE_OF_MEMORY = 0.7


@dataclass(eq=False)
class Member:
    """A worker that passed its checks. One that leaves or is paused, and comes back, is another member."""

    address: str
    offer: Offer
    memory: int = 0  # that the run may use; it falls if more workers start on the same machine

    @property
    def threads(self) -> int:
        return self.offer.threads


class Reply(NamedTuple):
    ticket: Any
    member: Member
    lost: bool  # with its worker; it may have been done in part or in full
    result: Any = None


class WorkerPool:
    """Use it as a context manager, from one thread, while holding the directory's lock.

    Each worker makes its handler by calling `make_handler`. It must have the same `packages` as this process, share the
    `directory`, and find the `readable` files.
    """

    def __init__(
        self,
        client: Client,
        directory: Path,
        make_handler: Callable[[], Handler],
        *,
        packages: tuple[str, ...],
        readable: tuple[Path, ...] = (),
        progress: bool = False,
    ) -> None:
        self.members: dict[str, Member] = {}
        self._client, self._scheduler = client, getattr(client.scheduler, "address", "")
        self._run = Run(directory.absolute(), uuid.uuid4().hex)
        self._recipe, self._packages, self._readable = pickle.dumps(make_handler), packages, readable
        self._version = version.describe(packages)
        self._progress = progress
        self._sent: dict[Hashable, tuple[Member, futures.Future]] = {}
        self._greetings: dict[str, futures.Future] = {}
        self._paused: set[str] = set()
        self._background: set[futures.Future] = set()
        self._available: dict[str, int] = {}
        self._losses: Counter[Hashable] = Counter()
        self._replies: list[Reply] = []
        # Dask's thread only puts calls here, and the caller's thread makes them, so that nothing needs a lock.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._polled = self._dismissed = False

    def __enter__(self) -> Self:
        for stale in self._run.directory.glob(Run(self._run.directory, "*").marker.name):
            stale.unlink()
        self._run.marker.touch()
        self._watching = self._start(self._watch(), self._stopped_watching)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._end_leases()
        finally:
            for pending in list(self._background):
                pending.cancel()
            self._run.marker.unlink(missing_ok=True)

    def check_workers(self, at_least: int = 0) -> None:
        """Wait until all that can work are members, and they are so many."""
        while not self._polled or self._greetings or len(self.members) < at_least:
            self._attend(_POLL_SECONDS)

    def dismiss(self) -> list[Reply]:
        """Stop the tasks in flight, and return what they give. Nothing may be sent after this."""
        deadline = time.monotonic() + _PARTING_SECONDS
        self._end_leases()
        while self._sent and (left := deadline - time.monotonic()) > 0:
            self._attend(left)
        return self._replies

    def wake(self) -> None:
        """Make `collect` return. Any thread may call this."""
        self._inbox.put(lambda: None)

    def send(self, member: Member, ticket: Hashable, task: object, priority: int = 0) -> None:
        """`collect` gives the ticket back. Of two tasks that wait on a worker, that of higher priority runs first."""
        if self._losses[ticket] > _ALLOWED_LOSSES:
            raise ClusterError(f"{self._losses[ticket]} workers were lost while they had one task; see their logs")
        work = self._perform(member.address, pickle.dumps(task), priority)
        self._sent[ticket] = member, self._start(work, partial(self._finished, ticket))

    def collect(self) -> list[Reply]:
        """Wait for news, which may be only that `members` has changed. Raises what a task raised."""
        self._attend(0 if self._replies else _POLL_SECONDS)
        replies, self._replies = self._replies, []
        return replies

    def _end_leases(self) -> None:
        """So that no worker is still writing when the directory's lock is given up."""
        was_dismissed, self._dismissed = self._dismissed, True
        self._watching.cancel()
        if self._client.status == "running" and not was_dismissed:
            futures.wait(self._greetings.values(), _PARTING_SECONDS)  # or a lease could begin after its end
            parting = self._turn_out([*self.members, *self._greetings, *self._paused])
            futures.wait([parting], _PARTING_SECONDS)

    def _turn_out(self, addresses: list[str]) -> futures.Future:
        return self._start(self._tell(addresses, lease.end), lambda _: None)

    def _stopped_watching(self, watching: futures.Future) -> None:
        if not watching.cancelled():
            watching.result()

    def _attend(self, timeout: float) -> None:
        for call in self._calls(timeout):
            self._require_scheduler()
            call()
        self._require_scheduler()

    def _calls(self, timeout: float) -> Iterator[Callable[[], None]]:
        with suppress(queue.Empty):
            yield self._inbox.get(timeout=timeout)
            while True:
                yield self._inbox.get_nowait()

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._scheduler_lost()

    def _scheduler_lost(self) -> ClusterError:
        return ClusterError(f"lost the Dask scheduler at {self._scheduler}; run again to go on")

    def _start(self, work: Coroutine[Any, Any, Any], then: Callable[[futures.Future], object]) -> futures.Future:
        def conclude(done: futures.Future) -> None:
            self._background.discard(done)
            then(done)

        pending = asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)  # type: ignore[union-attr]
        self._background.add(pending)
        pending.add_done_callback(lambda done: self._inbox.put(partial(conclude, done)))
        return pending

    def _take_roll(self, addresses: set[str], paused: set[str]) -> None:
        """A paused worker starts no task, and may never get back its memory unless the run lets go of it."""
        if self._dismissed:
            return
        for address in paused - self._paused:
            note(self._progress, f"Dask has paused the worker at {address}, or is retiring it; its log says why.")
            self._turn_out([address])
        self._paused = paused
        if not addresses and not self._polled:
            note(self._progress, f"Waiting for workers to join {self._scheduler}.")
        self._polled = True
        for address in self.members.keys() - addresses:
            self._lose(self.members[address])
        for address in self._greetings.keys() - addresses:
            self._greetings.pop(address).cancel()
        for address in addresses.difference(self.members, self._greetings):
            self._greetings[address] = self._start(self._greet(address), partial(self._admit, address))

    def _admit(self, address: str, greeting: futures.Future) -> None:
        if self._greetings.get(address) is greeting:
            del self._greetings[address]
            if offer := greeting.result():
                self.members[address] = Member(address, offer)
                self._available[offer.machine] = max(self._available.get(offer.machine, 0), offer.available)
                self._share_memory(offer.machine)

    def _share_memory(self, machine: str) -> None:
        """Workers that were started with no limit, or with Dask's default, can each count on a whole machine."""
        available = self._available[machine]
        limits = {
            each: each.offer.limit or available for each in self.members.values() if each.offer.machine == machine
        }
        scale = available / max(available, sum(limits.values()))
        for member, limit in limits.items():
            member.memory = int(limit * scale * min(member.offer.share, _SHARE_OF_MEMORY))

    def _lose(self, member: Member) -> None:
        del self.members[member.address]
        self._share_memory(member.offer.machine)
        note(self._progress, f"Lost the worker at {member.address}; its tasks will run again.")
        for ticket in [ticket for ticket, (owner, _) in self._sent.items() if owner is member]:
            self._sent.pop(ticket)[1].cancel()
            self._losses[ticket] += 1
            self._replies.append(Reply(ticket, member, lost=True))

    def _finished(self, ticket: Hashable, work: futures.Future) -> None:
        member, current = self._sent.get(ticket, (None, None))
        if member and current is work:
            if isinstance(result := work.result(), Lapsed) and self._dismissed:
                del self._sent[ticket]
            elif isinstance(result, Lapsed):
                self._lose(member)
            else:
                del self._sent[ticket]
                self._losses.pop(ticket, None)
                self._replies.append(Reply(ticket, member, lost=False, result=result))

    # The rest runs in Dask's event loop, where the client's methods give awaitables.

    async def _watch(self) -> None:
        renewed = time.monotonic()
        try:
            await self._client.run_on_scheduler(lease.renew, self._run)  # it unpickles each task that passes
        except (ImportError, AttributeError) as error:
            raise ClusterError(f"install this version of crownhead for the scheduler at {self._scheduler}") from error
        except (OSError, RuntimeError) as error:
            raise self._scheduler_lost() from error
        while True:
            try:
                addresses, paused = await asyncio.wait_for(self._call_roll(), _SILENCE_SECONDS)
            except (OSError, RuntimeError) as error:
                raise self._scheduler_lost() from error
            self._inbox.put(partial(self._take_roll, addresses, paused))
            if time.monotonic() > renewed + _RENEW_SECONDS:
                renewed = time.monotonic()
                self._start(self._tell(list(addresses), lease.renew), lambda _: None)
            await asyncio.sleep(_POLL_SECONDS)

    async def _call_roll(self) -> tuple[set[str], set[str]]:
        """The workers that are running, and the others."""
        scheduler: Any = self._client.scheduler
        if scheduler is None:
            raise self._scheduler_lost()
        listed, running = await scheduler.ncores(), await scheduler.ncores_running()
        return set(running), listed.keys() - running.keys()

    async def _tell(self, addresses: list[str], function: Callable[[Run], object]) -> None:
        with suppress(OSError, RuntimeError):
            await self._client.run(function, self._run, workers=addresses, on_error="ignore")

    async def _greet(self, address: str) -> Offer | None:
        """None if the worker did not answer. It is asked again for as long as the scheduler lists it."""
        try:
            found = (await self._client.run(version.describe, self._packages, workers=[address]))[address]
        except OSError:
            return None
        except Exception as error:
            found = f"no crownhead that can work on a cluster ({error})"
        if found != self._version:
            raise ClusterError(
                f"the worker at {address} is of another version: it has {found}, and this is {self._version}; "
                "install the same on both, and restart the worker"
            )
        try:
            answers = await self._client.run(lease.begin, self._run, self._recipe, self._readable, workers=[address])
        except OSError:
            return None
        if isinstance(answers[address], str):
            raise ClusterError(f"the worker at {address} {answers[address]}")
        return answers[address]

    async def _perform(self, address: str, parcel: bytes, priority: int) -> object:
        key = f"crownhead-{uuid.uuid4().hex}"
        task = partial(lease.perform, self._run, parcel)
        future = self._client.submit(task, key=key, workers=[address], priority=priority, fifo_timeout="1 hour")
        try:
            # A client fetches its results in shared requests. To cancel one would fail the other tasks in it, and can
            # fail every later fetch. So the wait is shielded, and it is the release that ends it.
            (outcome,) = await asyncio.shield(asyncio.gather(future, return_exceptions=True))
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome
        except (KilledWorker, NoValidWorkerError, NoWorkerError):  # the last two under `no-workers-timeout`
            return Lapsed()
        except futures.CancelledError as error:
            raise self._scheduler_lost() from error
        finally:
            future.release()
