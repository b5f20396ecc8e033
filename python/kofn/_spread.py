"""Spreads the points of a sweep over an executor."""

import math
import queue
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import cloudpickle  # type: ignore[import-untyped]

from . import _core
from ._call import Call
from ._errors import InputError, RunError
from ._scenario import Objects

# The seconds that a task should take: long beside a scheduler's overhead, but little work to lose.
_TASK_TIME = 0.25
# The number of one-point tasks that are sent first, to learn how long a point takes.
_SCOUTS = 32
_MOST_TASKS = 20_000
# An executor other than Dask's sends the parcel with every task, at about this rate in bytes a second.
_SENDING_RATE = 2e7


class Executor(Protocol):
    """A `dask.distributed.Client`, or any `concurrent.futures.Executor`."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs."""

    token: str
    version: str
    sweep: str
    objects: bytes


def start(executor: Executor) -> None:
    """A pool forks its workers now, so that they do not inherit the lock on the sweep's file and outlive it."""
    if not hasattr(executor, "submit"):
        raise InputError(f"executor: must be a Dask Client or a concurrent.futures.Executor, not {executor!r}")
    executor.submit(int)


def spread(sweep: _core.Sweep, call: Call, executor: Executor) -> None:
    """Has the workers simulate the points that remain."""
    points = sweep.remaining()
    parcel = Parcel(uuid.uuid4().hex, _core.VERSION, sweep.to_parcel(), cloudpickle.dumps(call.objects))
    sent: object = parcel
    task_time = _TASK_TIME
    if hasattr(executor, "scatter"):
        # Unlike scattered data, the result of a task comes back after its worker has died.
        sent = executor.submit(_identity, parcel, key=f"kofn-parcel-{parcel.token}")
    else:
        task_time = max(task_time, (len(parcel.sweep) + len(parcel.objects)) / _SENDING_RATE)

    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending: dict[Any, int] = {}

    def submit(portion: list[int]) -> None:
        future = executor.submit(work, sent, Portion(portion))
        pending[future] = len(portion)
        future.add_done_callback(finished.put)

    scouts = points[:: math.ceil(len(points) / _SCOUTS) or 1]
    rest = [point for point in points if point not in scouts]
    times: list[float] = []
    done = 0
    try:
        for point in scouts:
            submit([point])
        while pending:
            try:
                future = finished.get(timeout=0.2)
            except queue.Empty:
                pass
            else:
                records, seconds = future.result()
                sweep.receive(records)
                done += pending.pop(future)
                times.append(seconds)
            # The first to finish are the quickest, so the pace is taken from a quarter of them.
            if rest and 4 * len(times) >= len(scouts):
                size = min(task_time * len(times) / max(sum(times), 1e-6), len(points) / _SCOUTS)
                size = max(round(size), math.ceil(len(rest) / _MOST_TASKS))
                for start in range(0, len(rest), size):
                    submit(rest[start : start + size])
                rest = []
            call.tell(done / len(points))
    finally:
        for future in pending:
            future.cancel()


@dataclass(frozen=True)
class Portion:
    """Dask would search a bare list for futures."""

    points: list[int]


def _identity(parcel: Parcel) -> Parcel:
    return parcel


# The sweep that this worker was last given, by its token. Its points share tables and capacities.
_latest: dict[str, tuple[_core.Sweep, Objects]] = {}


def work(parcel: Parcel, portion: Portion) -> tuple[str, float]:
    """Runs on a worker, in one thread. Gives the records of the points, and the seconds that they took."""
    if parcel.version != _core.VERSION:
        raise RunError(f"a worker has kofn {_core.VERSION}, and the sweep is from {parcel.version}; install that one")
    opened = _latest.get(parcel.token)
    if opened is None:
        opened = _core.Sweep.from_parcel(parcel.sweep), cloudpickle.loads(parcel.objects)
        for name in opened[1].policies:
            _core.name_policy(name)
        _latest.clear()
        _latest[parcel.token] = opened
    sweep, objects = opened
    start = time.perf_counter()
    return sweep.work(Call(objects, threads=1), portion.points), time.perf_counter() - start
