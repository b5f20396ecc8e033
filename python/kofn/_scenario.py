"""From dicts, paths and keywords to a scenario."""

import itertools
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _core, _policy
from ._errors import InputError

Path = str | os.PathLike[str]
Scenario = Mapping[str, Any] | Path

# The command's flags of the same names.
_FLAGS = {
    "seed": "run.seed",
    "jobs": "run.jobs",
    "precision": "run.precision",
    "r_max": "optimize.r_max",
    "budget": "optimize.budget",
}
# Where a list of numbers stands for samples.
_TIMES = {"service", "interarrival", "job_size", "task", "cancel", "decode", "up", "down", "distribution"}
# Past every limit of a scenario, so that an endless iterator gets the usual refusal.
_MOST_ITEMS = 10_000_001


@dataclass
class Objects:
    """What a scenario holds that JSON cannot, by the names that stand for them there."""

    policies: dict[str, _policy.Source] = field(default_factory=dict)
    distributions: dict[str, Any] = field(default_factory=dict)

    def read(self, scenario: Scenario | None, keys: Mapping[str, Any]) -> _core.Scenario:
        if scenario is None or isinstance(scenario, Mapping):
            base = _core.Scenario.from_json(self.to_json(scenario or {}, ""))
        elif isinstance(scenario, str | os.PathLike):
            base = _core.Scenario.from_file(scenario)
        else:
            raise InputError(f"scenario: must be a dict or the path of a file, not {type(scenario).__name__}")
        return self.amend(base, keys)

    def amend(self, base: _core.Scenario, keys: Mapping[str, Any]) -> _core.Scenario:
        settings, axes = [], []
        for name, value in keys.items():
            key = _FLAGS.get(name, name)
            if value is None:
                continue
            if key in ("vary", "sweep"):
                if not isinstance(value, Mapping):
                    raise InputError(f"{key}: must be a dict such as {{'r': range(3, 21)}}, not {value!r}")
                written = self.write(value, "sweep")
                axes += [(axis, it if isinstance(it, str) else json.dumps(it)) for axis, it in written.items()]
            else:
                settings.append((key, str(value) if key == "description" else self.to_json(value, key)))
        scenario = base.amended(settings, axes)
        for name, policy in _policy.registered.items():
            if scenario.mentions(name):
                self.policies.setdefault(name, policy)
        return scenario

    def to_json(self, value: object, key: str) -> str:
        return json.dumps(self.write(value, key), separators=(",", ":"))

    def write(self, value: Any, key: str) -> Any:
        """The JSON for the `value` at a dotted `key`."""
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            # As text it is refused by kofn, which then names the key.
            return value if math.isfinite(value) else str(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if _policy.is_policy(value):
            return self._name_policy(value)
        if isinstance(value, Mapping):
            return self._write_entries(value, key)
        if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
            raise InputError(f"{key}: holds dates or durations; give numbers, as from `.dt.total_seconds()`")
        if getattr(value, "ndim", None) == 0:
            return self.write(value.item(), key)
        if all(hasattr(value, name) for name in ("ppf", "sf", "support")):
            return self._write_frozen(value, key)
        if not isinstance(value, Iterable) or isinstance(value, bytes) or hasattr(value, "columns"):
            raise InputError(
                f"{key}: cannot be a {type(value).__name__}; give a number, text, a list, an array or one column, "
                "a dict, a frozen scipy.stats distribution, or a kofn.Policy"
            )
        items = self._write_items(value.tolist() if hasattr(value, "tolist") else value, key)
        return {"kind": "empirical", "samples": items} if key.rpartition(".")[2] in _TIMES else items

    def _write_items(self, items: Iterable[object], key: str, role: str | None = None) -> list[Any]:
        numbered = enumerate(itertools.islice(items, _MOST_ITEMS))
        return [
            it if type(it) is float and math.isfinite(it) else self.write(it, role or f"{key}.{i}")
            for i, it in numbered
        ]

    def _write_entries(self, entries: Mapping[Any, Any], key: str) -> dict[str, Any]:
        written = {}
        for name, value in entries.items():
            if key != "sweep" or name == "case" or isinstance(value, str | Mapping) or not isinstance(value, Iterable):
                written[str(name)] = self.write(value, f"{key}.{name}".lstrip("."))
            else:
                written[name] = self._write_items(value, name, role=name)
        return {_FLAGS.get(name, name): it for name, it in written.items()} if key == "sweep" else written

    def _name_policy(self, policy: _policy.Source) -> str:
        stem = policy.name or _policy.class_of(policy).__name__.lstrip("_")
        name = _free_name(stem, policy, self.policies)
        _core.name_policy(name)
        self.policies[name] = policy
        return name

    def _write_frozen(self, distribution: object, key: str) -> dict[str, Any]:
        from . import _scipy

        frozen = _scipy.freeze(distribution, key)
        if written := _scipy.built_in(frozen):
            return written
        known = {name: it.frozen for name, it in self.distributions.items()}
        name = _free_name(_scipy.label(frozen), frozen, known)
        self.distributions[name] = _scipy.Frozen(frozen)
        return {"kind": "scipy", "name": name}

    def fingerprint(self) -> str:
        """What a sweep's results depend on beyond its scenario."""
        policies = [[name, _policy.fingerprint(it)] for name, it in sorted(self.policies.items())]
        distributions = [[name, it.fingerprint()] for name, it in sorted(self.distributions.items())]
        return json.dumps(policies + distributions) if policies or distributions else ""


def _free_name(stem: str, value: object, taken: Mapping[str, object]) -> str:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if taken.get(name, value) is value)
