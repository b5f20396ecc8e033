"""A sweep of 10,000 points through a local Dask cluster, against as many threads. It needs `kofn[dask]`."""

import os
import time
import warnings
from typing import Any

from dask.distributed import Client, LocalCluster

import kofn
from timing import ratio

CORES = os.cpu_count() or 1
SWEEP: dict[str, Any] = {
    "n": 40,
    "k": 3,
    "policy": "gang",
    "service": "exponential:rate=1,shift=1",
    "vary": {"r": range(3, 23), "arrival_rate": "0.001..0.5:0.001"},
    "progress": False,
}


def compare(name: str, **keys: Any) -> None:
    results, seconds = set(), []

    def timed(executor: Client | None = None) -> float:
        start = time.perf_counter()
        results.add(kofn.sweep(**SWEEP, **keys, executor=executor, threads=CORES).attrs["kofn"])
        seconds.append(time.perf_counter() - start)
        return seconds[-1]

    def on_dask() -> float:
        # Even an idle cluster would slow the threads down.
        options = {"n_workers": CORES, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(**options) as cluster, Client(cluster) as client:  # type: ignore[no-untyped-call]
            return timed(client)

    slowdown = ratio(on_dask, timed, repeats=3)
    if len(results) > 1:
        raise SystemExit("the results differ")
    print(f"{name}: Dask takes {slowdown:.2f} times as long as {CORES} threads, which take {seconds[-1]:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", kofn.KofnWarning)
    compare("each point to 1%")
    compare("1,000 jobs a point", jobs=1000)
