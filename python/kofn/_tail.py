"""The tail of a distribution, from its density.

Many of scipy's survival functions are 1 − cdf, which far out is mostly rounding. Its densities keep their digits.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Function = Callable[[Array], Array]

FURTHEST = 1e300
# Each doubling of the distance from the median has this many cells, and each cell has one Gauss–Legendre rule.
_CELLS = 4
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# The density is followed for this many cells at a time, as some take long to compute.
_BATCH = 32
# A density has ended once its logarithm is less than this.
_LEAST = -700.0
# A power has one slope, in logarithms, over this many cells.
_STRETCH = 3 * _CELLS


@dataclass
class _Power:
    """Up to the time numbered `last`, the density falls like t^-(index + 1)."""

    last: int
    index: float


class Tail:
    """What lies beyond `start`, which is above the `median`, and up to `end`, which may be infinite.

    `corners` are the times at which the density is known to jump. `index` is α, if the survival function falls like
    t^-α for ever.
    """

    def __init__(
        self, log_density: Function, median: float, start: float, end: float, corners: Iterable[float]
    ) -> None:
        self._log_density = log_density
        self.start = start
        self.index: float | None = None
        self._beyond = 0.0
        times = _grid(median, start, min(end, FURTHEST))
        if end >= FURTHEST:
            times, logs = _follow(log_density, times)
            power = _find_power(times, logs)
            if power and _lasts(power, log_density, times, logs):
                times, self.index = times[: power.last + 1], power.index
                self._beyond = math.exp(logs[power.last] + math.log(times[-1])) / power.index
            else:
                times[-1] = _find_end(log_density, times[-2], times[-1])
        self._knots = np.unique([*times, *(corner for corner in corners if start < corner < times[-1])])
        masses = self._masses(self._knots[:-1], self._knots[1:])
        self._shares = np.cumsum([self._beyond, *masses[::-1]])[::-1]

    def _masses(self, starts: Array, ends: Array) -> Array:
        halves = (ends - starts)[:, None] / 2
        logs = self._log_density(starts[:, None] + halves * (1 + _NODES)) + np.log(halves)
        return np.asarray(np.nan_to_num(np.exp(logs), posinf=0.0) @ _WEIGHTS)

    def survival(self, t: float) -> float:
        """For a time `t` from `start` on."""
        if t >= self._knots[-1]:
            return float(self._beyond * (t / self._knots[-1]) ** -self.index) if self.index else 0.0
        after = np.searchsorted(self._knots, t, side="right")
        return float(self._shares[after] + self._masses(np.array([t]), self._knots[after : after + 1])[0])


def _grid(median: float, start: float, end: float) -> Array:
    exponents = np.arange(math.log2(start - median), math.log2(end - median), 1 / _CELLS)[1:]
    return np.unique([start, *np.clip(median + np.exp2(exponents), start, end), end])


def _is_alive(logs: Array) -> NDArray[np.bool_]:
    return (logs > _LEAST) & (logs < np.inf)


def _follow(log_density: Function, times: Array) -> tuple[Array, Array]:
    """The `times` up to the first at which the density is gone for good, and its logarithm at each."""
    logs = np.full_like(times, -np.inf)
    for first in range(0, len(times), _BATCH):
        batch = slice(first, first + _BATCH)
        logs[batch] = log_density(times[batch])
        if not _is_alive(logs[batch]).any():
            break
    count = np.flatnonzero(_is_alive(logs)).max(initial=0) + 2
    return times[:count], logs[:count]


def _find_end(log_density: Function, alive: float, gone: float) -> float:
    """The time at which the density ends. A rule would miss its mark if it ended with a jump inside a cell."""
    while alive < (middle := (alive + gone) / 2) < gone:
        alive, gone = (middle, gone) if _is_alive(log_density(np.array([middle])))[0] else (alive, middle)
    return gone


def _slopes(times: Array, logs: Array) -> Array:
    return np.asarray(-np.diff(logs) / np.log(times[1:] / times[:-1]))


def _find_power(times: Array, logs: Array) -> _Power | None:
    """The last stretch over which the density falls like a power, to as many digits as any stretch does."""
    if len(times) <= _STRETCH:
        return None
    stretches = np.lib.stride_tricks.sliding_window_view(_slopes(times, logs), _STRETCH)
    slopes, wobbles = stretches.mean(axis=1), np.ptp(stretches, axis=1)
    for digits in (6, 5, 4, 3):
        steady = np.flatnonzero((wobbles < 0.1 ** (digits + 1) * slopes) & (slopes > 1 + 0.1**digits))
        if len(steady):
            return _Power(int(steady[-1]) + _STRETCH, round(float(slopes[steady[-1]]) - 1, digits))
    return None


def _lasts(power: _Power, log_density: Function, times: Array, logs: Array) -> bool:
    """Whether the density leaves its `power` only because floats run out, and not because it is cut off."""
    times, logs = times[power.last :], logs[power.last :]
    strays = np.abs(_slopes(times, logs) / (power.index + 1) - 1)
    away = np.flatnonzero(~(strays < 0.1))
    if not len(away) or logs[away[0]] < 0.9 * _LEAST:
        return True
    # A real bend grows steadily, and rounding does not.
    bend = strays[: away[0]]
    if (np.diff(bend)[bend[:-1] > 1e-4] < 0).any():
        return True
    try:
        with np.errstate(over="raise"):
            return not log_density(times[away[0] + 1 :][:1])[0] < np.inf
    except FloatingPointError:
        return True
