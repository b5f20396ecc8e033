"""Frozen distributions of scipy.stats, which is not imported here."""

import math
from typing import Any

import numpy as np

from ._errors import InputError

# kofn draws no uniform number nearer to 0 than this.
_LEAST = 2.0**-54
# Many of scipy's survival functions are 1 − cdf, which below this is mostly rounding.
_NOISY = 1e-9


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
    given = parameters(frozen)
    shift, scale = float(given.pop("loc", 0)), float(given.pop("scale", 1))
    shape = float(next(iter(given.values()), 0))
    kinds: dict[str, dict[str, Any]] = {
        "expon_gen": {"kind": "exponential", "mean": scale},
        "uniform_gen": {"kind": "uniform", "min": 0, "max": scale},
        "pareto_gen": {"kind": "pareto", "scale": scale, "shape": shape},
        "weibull_min_gen": {"kind": "weibull", "shape": shape, "scale": scale},
        "gamma_gen": {"kind": "gamma", "shape": shape, "scale": scale},
        "erlang_gen": {"kind": "gamma", "shape": shape, "scale": scale},
        "lognorm_gen": {"kind": "lognormal", "mu": math.log(scale), "sigma": shape},
    }
    family = type(frozen.dist)
    written = kinds.get(family.__name__) if family.__module__.startswith("scipy.") and shift >= 0 else None
    return {**written, "shift": shift} if written and shift else written


class Frozen:
    """Any other, which the engine calls back."""

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self._known: dict[float, float] = {}
        self._table = b""
        self._low, self._high = (float(end) for end in frozen.support())
        with np.errstate(all="ignore"):
            self.tail_index = self._find_tail_index()
            self._far = float(frozen.isf(_NOISY)) if self.tail_index else math.inf
            self.breakpoints = self._find_breakpoints()

    def _find_tail_index(self) -> float | None:
        """α, if the density falls like t^-(α + 1) in two places far out."""
        log_density = getattr(self.frozen, "logpmf" if self._is_discrete() else "logpdf")
        typical = math.ceil(self.frozen.ppf(0.9)) if self._is_discrete() else self.frozen.ppf(0.9)
        # Densities overflow at different distances.
        for places in [(1e30, 1e40), (1e12, 1e15), (1e6, 1e8), (1e3, 1e4)]:
            near, far = (log_density(typical * t) - log_density(typical * t * 10) for t in places)
            if math.isfinite(near + far):
                is_steady = abs(near - far) < max(1e-6, 10 / places[0]) * far
                return round(float(far) / math.log(10) - 1, 6) if is_steady else None
        return None

    def _is_discrete(self) -> bool:
        return hasattr(self.frozen.dist, "pmf")

    def _find_breakpoints(self) -> list[float]:
        family, given = self.frozen.dist, parameters(self.frozen)
        # The values of `rv_discrete(values=…)`, or the edges of a histogram.
        listed = getattr(family, "xk", getattr(family, "_hbins", []))
        points = [given.get("loc", 0) + given.get("scale", 1) * point for point in listed]
        if self._is_discrete() and not points:
            first = self.frozen.ppf(_LEAST)
            count = next((2**i for i in range(17) if self.frozen.sf(first + 2**i) < 1e-15), None)
            if count is None:
                raise InputError(f"{label(self.frozen)} has too many values; use a continuous one, or draw samples")
            points = [first + step for step in range(count + 1)]
        return [float(point) for point in (self._low, self._high, *points) if 0 < point < math.inf]

    def survival(self, t: float) -> float:
        if self.tail_index and t > self._far:
            return float(self.survival(self._far) * (t / self._far) ** -self.tail_index)
        if t not in self._known:
            with np.errstate(all="ignore"):
                self._known[t] = float(self.frozen.sf(t))
        return self._known[t]

    def quantiles(self, uniforms: bytes) -> bytes:
        return np.asarray(self.frozen.ppf(np.frombuffer(uniforms)), dtype=float).tobytes()

    def table(self, levels: bytes) -> bytes:
        """For the engine to interpolate in. It always asks for the same levels."""
        if not self._table and not self._is_discrete():
            self._table = self.quantiles(levels)
        return self._table

    def fingerprint(self) -> object:
        return [self.frozen.ppf([step / 64 for step in range(1, 64)]).tolist(), self.breakpoints]
