"""The workers of a Dask client or a process pool, as the servers of a live run."""

from __future__ import annotations

import concurrent.futures
import contextlib
import inspect
import itertools
import queue
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from . import _core, _spread, _worker
from ._errors import InputError, RunError

# The seconds between two looks at which of Dask's workers are alive.
_WATCH = 0.5
# The seconds for which tasks hold the workers of a pool, in each try to count those. A new worker takes a while.
_HOLDS = (0.05, 0.5, 3.0)

# The entries of each plane of a matrix, with its number of rows.
_Packed = list[tuple[bytes, int]]


class Pool:
    """A `concurrent.futures.Executor`. No more tasks are under way than it has workers, so each starts at once."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor

    def find(self, count: int) -> list[_worker.Identity]:
        for seconds in _HOLDS:
            futures = [self._executor.submit(_worker.identify, seconds) for _ in range(count)]
            found = {(it.host, it.thread): it for it in (future.result() for future in futures)}
            if len(found) == count:
                break
        return list(found.values())

    def submit(self, server: int, task: Callable[[], object], delay: float) -> Any:
        return self._executor.submit(_worker.work, task, delay)

    def lost(self, error: BaseException | None, count: int) -> list[int]:
        """The servers that are dead, perhaps in view of an `error`. A pool that loses one worker stops the others."""
        return list(range(count)) if isinstance(error, concurrent.futures.BrokenExecutor) else []


class Dask:
    """A `dask.distributed.Client`. Each task is bound to the worker of its server."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._addresses: list[str] = []
        self._keys = (f"kofn-{uuid.uuid4().hex}" for _ in itertools.count())

    def find(self, count: int) -> list[_worker.Identity]:
        addresses = sorted(self._client.nthreads())[:count]
        # Unlike a task, this does not wait for ever for a worker that has just died.
        found = self._client.run(_worker.identify, 0, workers=addresses) if addresses else {}
        self._addresses = sorted(found, key=lambda address: found[address].host)
        return [found[address] for address in self._addresses]

    def submit(self, server: int, task: Callable[[], object], delay: float) -> Any:
        return self._client.submit(_worker.work, task, delay, key=next(self._keys), workers=[self._addresses[server]])

    def lost(self, error: BaseException | None, count: int) -> list[int]:
        """Dask would keep the task of a dead worker until that came back, so the list of workers must be watched."""
        living = self._client.nthreads()
        return [server for server, address in enumerate(self._addresses) if address not in living]


class Workers:
    """What the live driver calls. A thread for each server waits for its task, and posts the answer."""

    def __init__(self, executor: _spread.Executor, task: Callable[..., object] | None) -> None:
        self._function = None if task is None else _pickled(task)
        _spread.start(executor)
        self._cluster = Dask(executor) if hasattr(executor, "scatter") else Pool(executor)
        self._inboxes: list[queue.SimpleQueue[Any]] = []
        self._futures: dict[int, Any] = {}
        self._closed = threading.Event()
        self._raised: list[BaseException] = []
        self.caveat: str | None = None

    def open(self, count: int, mailbox: _core.Mailbox) -> tuple[str, str, int, int, bool]:
        """Gives the workers' library and processor, their number on the first host, its cores, and whether it is ours."""
        found = self._cluster.find(count)
        if len(found) < count:
            raise InputError(f"n: is {count}, but the executor has only {len(found)} workers; lower n, or add workers")
        if other := {it.version for it in found} - {_core.VERSION}:
            raise RunError(f"a worker has kofn {other.pop()}, and this is {_core.VERSION}; install that one")
        self._mailbox, self._inboxes = mailbox, [queue.SimpleQueue() for _ in found]
        for server in range(count):
            threading.Thread(target=self._serve, args=(server,), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

        first = found[0]
        if len({(it.cpu, it.cores, sum(it.host == other.host for other in found)) for it in found}) > 1:
            self.caveat = "the hosts differ in their processors or their workers, but are all modelled like the first"
        neighbours = [it for it in found if it.host == first.host]
        # Workers that are pinned to cores each see only their own.
        pinned = frozenset().union(*(it.affinity for it in neighbours))
        cores = first.cores if pinned == first.affinity else len(pinned)
        return first.library, first.cpu, len(neighbours), cores, first.host == socket.gethostname()

    @contextlib.contextmanager
    def running(self) -> Iterator[Workers]:
        """Ends its threads after the `with` block, and raises what a task has raised in place of the run's own error."""
        try:
            with contextlib.ExitStack() as stack:
                if isinstance(self._cluster, Dask):
                    import dask

                    # Operands are sent with their tasks on purpose.
                    stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}))
                yield self
        except RunError:
            if self._raised:
                raise self._raised[0] from None
            raise
        finally:
            self._closed.set()
            for inbox in self._inboxes:
                inbox.put(None)
            for future in list(self._futures.values()):
                with contextlib.suppress(Exception):
                    future.cancel()

    def multiply(
        self, server: int, factor: float, operands: list[_Packed], products: list[_worker.RealProduct], delay: float
    ) -> None:
        import numpy as np

        left, right = ([np.frombuffer(entries).reshape(rows, -1) for entries, rows in it] for it in operands)
        self._start(server, _worker.Product(factor, left, right, products), delay)

    def call(self, server: int, job: int, task: int, delay: float) -> None:
        assert self._function is not None
        pickled, arguments = self._function
        self._start(server, _worker.Function(pickled, (job, task)[:arguments]), delay)

    def echo(self, server: int, sent: int, back: int) -> None:
        self._start(server, _worker.Echo(_worker.padding(sent), back), 0.0)

    def _start(self, server: int, task: Callable[[], object], delay: float) -> None:
        with self._reporting(server):
            self._futures[server] = self._cluster.submit(server, task, delay)
            self._inboxes[server].put(isinstance(task, _worker.Product))

    def _serve(self, server: int) -> None:
        while (is_product := self._inboxes[server].get()) is not None:
            with self._reporting(server):
                outcome: _worker.Outcome = self._futures[server].result()
                del self._futures[server]
                planes = [(plane.tobytes(), len(plane)) for plane in outcome.result] if is_product else []
                self._mailbox.reply(server, planes, outcome.times)

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH):
            with self._reporting(None):
                for server in self._cluster.lost(None, len(self._inboxes)):
                    self._mailbox.died(server)

    @contextlib.contextmanager
    def _reporting(self, server: int | None) -> Iterator[None]:
        """An exception is the death of the `server` if that is gone. Any other ends the run."""
        try:
            yield
        except BaseException as error:  # noqa: BLE001
            lost: list[int] = []
            with contextlib.suppress(Exception):
                lost = [] if self._closed.is_set() else self._cluster.lost(error, len(self._inboxes))
            for dead in lost:
                self._mailbox.died(dead)
            if server not in lost:
                self._raised.append(error)
                self._mailbox.failed()


def _pickled(task: Callable[..., object]) -> tuple[bytes, int]:
    """The `task` as it is sent, and how many of the job's number and the task's it needs."""
    if not callable(task):
        raise InputError(f"task: must be a function, not {task!r}")
    needed = []
    # Some built-in functions have no signature.
    with contextlib.suppress(ValueError):
        named = (
            it
            for it in inspect.signature(task).parameters.values()
            if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        )
        needed = [it for it in named if it.default is it.empty]
    if len(needed) > 2 or any(it.kind is it.KEYWORD_ONLY for it in needed):
        raise InputError("task: must take no argument, or (job), or (job, task); bind the others by functools.partial")
    try:
        return cloudpickle.dumps(task), len(needed)
    except Exception as error:
        raise InputError(f"task: cannot be sent to the workers ({error}); open such things inside it") from error
