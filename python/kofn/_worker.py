"""What the workers of an executor run for `measure`."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle  # type: ignore[import-untyped]

from . import _core

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    # A matrix has two planes if it is complex, or is encoded at two points.
    Planes = list[NDArray[float64]]
    # A plane of each operand, the plane of the result that their product is added to, and its sign.
    RealProduct = tuple[int, int, int, float]


@dataclass(frozen=True)
class Identity:
    """Where a worker runs."""

    version: str
    host: str
    thread: tuple[int, int]
    cpu: str
    cores: int
    affinity: frozenset[int]
    library: str


def identify(seconds: float) -> Identity:
    """It holds its worker for some `seconds`, so that a pool gives the next such task to another."""
    time.sleep(seconds)
    library = ", ".join(f"{it['internal_api']} {it['version']}" for it in _blas().info()) or "numpy"
    affinity = frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ())
    thread = (os.getpid(), threading.get_ident())
    return Identity(_core.VERSION, socket.gethostname(), thread, *_core.host(), affinity, library)


@dataclass(frozen=True)
class Product:
    """`factor` times the product of two encoded operands."""

    factor: float
    left: Planes
    right: Planes
    products: list[RealProduct]

    def __call__(self) -> Planes:
        planes: Planes = []
        # A task is one thread, as a server is one core.
        with _blas().limit(limits=1):
            for i, j, plane, sign in self.products:
                term = self.left[i] @ self.right[j]
                term *= sign * self.factor
                if plane < len(planes):
                    planes[plane] += term
                else:
                    planes.append(term)
        return planes


@dataclass(frozen=True)
class Function:
    """A call of the user's function, which is pickled."""

    pickled: bytes
    arguments: tuple[int, ...]

    def __call__(self) -> object:
        return _unpickled(self.pickled)(*self.arguments)


@dataclass(frozen=True)
class Echo:
    """Bytes that come to the worker, and the number that it sends back."""

    padding: object
    back: int

    def __call__(self) -> object:
        return padding(self.back)


@dataclass(frozen=True)
class Outcome:
    result: Any
    # When it began and ended, how long it waited for a core, and how long it used one.
    times: tuple[float, float, float | None, float]


def work(task: Callable[[], object], delay: float) -> Outcome:
    waited, used, start = _waited(), time.thread_time(), time.monotonic()
    result = task()
    end, used, since = time.monotonic(), time.thread_time() - used, _waited()
    if delay > 0:
        time.sleep(delay)
    return Outcome(result, (start, end, None if waited is None or since is None else since - waited, used))


@functools.lru_cache(maxsize=4)
def padding(size: int) -> object:
    """Bytes that travel as a matrix does, and that no compression shortens."""
    import numpy as np

    return np.frombuffer(os.urandom(size), np.uint8)


@functools.lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    """It is kept, so that whatever state the function has lasts from one task to the next."""
    return cloudpickle.loads(pickled)


@functools.cache
def _blas() -> Any:
    # The controller finds only the libraries that are loaded.
    import numpy  # noqa: F401
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(user_api="blas")


def _waited() -> float | None:
    """The seconds that this thread has been ready to run but had no core. Only Linux tells them."""
    with contextlib.suppress(OSError):
        return 1e-9 * int(Path("/proc/thread-self/schedstat").read_bytes().split()[1])
    return None
