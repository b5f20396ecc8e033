"""Frozen distributions of scipy.stats, which is not imported here."""

import bisect
import math
from typing import Any

import numpy as np

from ._errors import InputError

# kofn draws no uniform number nearer to 0 than this.
_LEAST = 2.0**-54
# Many of scipy's survival functions are 1 − cdf, which below this is mostly rounding.
_NOISY = 1e-9
_VANISHING = 1e-15
_MOST_ATOMS = 100_000


def parameters(frozen: Any) -> dict[str, Any]:
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return {**dict(zip(names, frozen.args, strict=False)), **frozen.kwds}


def freeze(distribution: Any, key: str) -> Any:
    """Refuses one that is no distribution of times."""
    if not hasattr(distribution, "dist"):
        # Such as a histogram.
        if getattr(distribution, "numargs", 1) > 0:
            raise InputError(f"{key}: is not frozen; call it with its parameters, as in scipy.stats.gamma(2)")
        distribution = distribution()
    least = distribution.ppf(_LEAST)
    if np.ndim(least) > 0 or math.isnan(least):
        raise InputError(f"{key}: {label(distribution)} is not one valid distribution; check its parameters")
    if least < 0:
        raise InputError(f"{key}: {label(distribution)} can give negative times; truncate it, or shift it with `loc`")
    return distribution


def label(frozen: Any) -> str:
    name = frozen.dist.name if frozen.dist.name != "Distribution" else type(frozen.dist).__name__
    return f"{name}({', '.join(f'{key}={value}' for key, value in parameters(frozen).items())})"


def built_in(frozen: Any) -> dict[str, Any] | None:
    """The same distribution as a scenario writes it, if it is one of kofn's."""
    family, given = type(frozen.dist), parameters(frozen)
    shift, scale = float(given.pop("loc", 0)), float(given.pop("scale", 1))
    shape = next(iter(given.values()), None)
    kinds: dict[str, dict[str, Any]] = {
        "expon_gen": {"kind": "exponential", "mean": scale},
        "uniform_gen": {"kind": "uniform", "min": 0, "max": scale},
        "pareto_gen": {"kind": "pareto", "scale": scale, "shape": shape},
        "weibull_min_gen": {"kind": "weibull", "shape": shape, "scale": scale},
        "gamma_gen": {"kind": "gamma", "shape": shape, "scale": scale},
        "erlang_gen": {"kind": "gamma", "shape": shape, "scale": scale},
        "lognorm_gen": {"kind": "lognormal", "mu": math.log(scale), "sigma": shape},
    }
    written = kinds.get(family.__name__) if family.__module__.startswith("scipy.") and shift >= 0 else None
    return {**written, "shift": shift} if written and shift else written


class Frozen:
    """Any other, which the engine calls back."""

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self._is_discrete = hasattr(frozen.dist, "pmf")
        self._known: dict[float, float] = {}
        self._table = b""
        with np.errstate(all="ignore"):
            self.tail_index = self._find_tail_index()
            # From here on the tail is taken to be a pure power, or else to be nothing.
            self._far = self._find_time(_NOISY if self.tail_index else _VANISHING)
            self.breakpoints = self._find_breakpoints()
            self.fingerprint = repr([frozen.ppf(np.linspace(0.01, 0.99, 15)).tolist(), self.breakpoints])

    def _find_tail_index(self) -> float | None:
        """α, if the density falls like t^-(α + 1) in two places far out."""
        log_density = self.frozen.logpmf if self._is_discrete else self.frozen.logpdf
        typical = float(self.frozen.ppf(0.9))
        # Densities overflow, or lose their digits, at different distances.
        for places in [(1e30, 1e40), (1e12, 1e15), (1e6, 1e8), (1e3, 1e4)]:
            near, far = (log_density(typical * t) - log_density(typical * t * 10) for t in places)
            if math.isfinite(near + far) and abs(near - far) < max(1e-6, 10 / places[0]) * far:
                return round(float(far) / math.log(10) - 1, 6)
        return None

    def _find_time(self, share: float) -> float:
        """One that at most this `share` of the times exceed. scipy's own inverse may hang so far out."""
        start = float(self.frozen.ppf(0.5))
        stride = 1.0 if self._is_discrete else float(self.frozen.ppf(0.9)) - start or start
        while self.frozen.sf(start + stride) > share and stride < 1e300:
            stride *= 2
            if self._is_discrete and stride > _MOST_ATOMS:
                raise InputError(f"{label(self.frozen)} has too many values; use a continuous one, or draw samples")
        return min(start + stride, float(self.frozen.support()[1]))

    def _find_breakpoints(self) -> list[float]:
        family, given = self.frozen.dist, parameters(self.frozen)
        # The values of `rv_discrete(values=…)`, or the edges of a histogram.
        listed = getattr(family, "xk", getattr(family, "_hbins", []))
        points = [given.get("loc", 0) + given.get("scale", 1) * point for point in listed]
        if self._is_discrete and not points:
            points = list(np.arange(self.frozen.ppf(_LEAST), self._far + 0.5))
        return sorted({float(point) for point in (*self.frozen.support(), *points) if 0 <= point < math.inf})

    def survival(self, t: float) -> float:
        if t > self._far:
            return float(self.survival(self._far) * (t / self._far) ** -self.tail_index) if self.tail_index else 0.0
        if self._is_discrete:
            # Between its values, scipy may give anything.
            reached = bisect.bisect_right(self.breakpoints, t)
            t = self.breakpoints[reached - 1] if reached else -math.inf
        if t not in self._known:
            with np.errstate(all="ignore"):
                share = float(self.frozen.sf(t))
            if math.isnan(share) and _VANISHING < t / self._far < 1:
                raise InputError(f"{label(self.frozen)} has no survival function at {t}; draw samples from it instead")
            self._known[t] = float(t < self._far) if math.isnan(share) else min(max(share, 0.0), 1.0)
        return self._known[t]

    def quantiles(self, levels: bytes) -> bytes:
        return np.asarray(self.frozen.ppf(np.frombuffer(levels)), dtype=float).tobytes()

    def table(self, levels: bytes) -> bytes:
        """For the engine to interpolate in. It always asks for the same levels."""
        if not self._table and not self._is_discrete:
            self._table = self.quantiles(levels)
        return self._table
