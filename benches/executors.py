"""How well `kofn.measure` predicts real processes. Run it on a quiet machine, with the package built for release.

    python benches/executors.py pool dask
    sudo python benches/executors.py link stragglers

The last two need Linux, root, and iproute2. They put Dask's workers in a network namespace, behind a link that `tc`
limits, and remove all that again.
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import distributed

import kofn

# Dask's own functions have no annotations.
dask: Any = distributed

RATE = "200mbit"
MASTER, WORKERS = "10.213.0.1", "10.213.0.2"
BEHIND_LINK = {"n": 4, "code": "mds:k=2", "shape": 256, "policy": "gang", "arrival_rate": 3.5}


def count_up() -> int:
    """Pure Python, for a time that is uniform within half of its mean."""
    return sum(it * it for it in range(random.randrange(200_000, 600_000)))


def spread(shares: Iterable[float]) -> str:
    shares = list(shares)
    return f"{statistics.median(shares):+.1%} ({min(shares):+.1%} to {max(shares):+.1%})"


def show(name: str, reports: list[kofn.Report]) -> None:
    mean = statistics.median(it["measured.latency.mean.value"] for it in reports)
    errors = [f"{key} {spread(it['error'][key] for it in reports)}" for key in ("mean", "p90")]
    print(f"{name}: {1e3 * mean:.1f} ms measured; replayed over measured, less 1: {', '.join(errors)}")
    print("  " + ", ".join(f"{part} {spread(it['split'][part] for it in reports)}" for part in reports[0]["split"]))


def local(name: str, start: Callable[[int], Any], seeds: range) -> None:
    cores = os.cpu_count() or 1
    for title, n, keys in [
        ("uncoded at side 512", cores, {"code": "uncoded", "shape": 512}),
        ("MatDot at side 512", 2 * cores, {"code": "matdot:p=2", "shape": 512}),
        ("a Python function", cores, {"k": cores, "task": count_up}),
    ]:
        with start(n) as executor:
            system: dict[str, Any] = {"n": n, "load": 0.5, "policy": "gang", "jobs": 200, **keys}
            show(f"{name}, n = {n}, {title}", [kofn.measure(executor=executor, seed=seed, **system) for seed in seeds])


@contextlib.contextmanager
def namespaces() -> Iterator[tuple[str, str]]:
    """One for the master and one for the workers, with a link between them that is limited in both directions."""
    names = (f"kofn-master-{os.getpid()}", f"kofn-workers-{os.getpid()}")
    commands = [f"ip netns add {name}" for name in names]
    commands.append(f"ip -n {names[0]} link add wire type veth peer name wire netns {names[1]}")
    for name, address in zip(names, (MASTER, WORKERS), strict=True):
        commands += [
            f"ip -n {name} {it}" for it in (f"addr add {address}/24 dev wire", "link set wire up", "link set lo up")
        ]
        commands.append(f"tc -n {name} qdisc add dev wire root tbf rate {RATE} burst 64kb latency 200ms")
    try:
        for command in commands:
            subprocess.run(command.split(), check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


@contextlib.contextmanager
def behind_link(namespace: str, count: int) -> Iterator[Any]:
    """A client whose scheduler is in this process, and whose workers are in the other `namespace`."""
    with dask.LocalCluster(n_workers=0, host=MASTER, dashboard_address=None) as cluster, dask.Client(cluster) as client:
        command = ["ip", "netns", "exec", namespace, sys.executable, "-m", "distributed.cli.dask_worker"]
        command += [cluster.scheduler_address, "--host", WORKERS, "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(count)]
        try:
            client.wait_for_workers(count, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def choice(client: Any, system: dict[str, Any], seeds: range) -> None:
    """Calibrates in one run, picks r from that, and then runs every r against the same calibration."""
    widths = range(2, 5)
    runs: dict[int, list[kofn.Report]] = {r: [] for r in widths}
    picks, losses = [], []
    for seed in seeds:
        calibrated = kofn.measure(system, executor=client, r=3, jobs=30, seed=1000 + seed)["scenario"]

        optimum: Any = kofn.optimize(calibrated, precision=0.02)
        picks.append(optimum["best.r"])
        for r in widths:
            runs[r].append(kofn.measure(calibrated, executor=client, r=r, jobs=80, seed=seed))
        means = {r: runs[r][-1]["measured.latency.mean.value"] for r in widths}
        losses.append(means[picks[-1]] / min(means.values()) - 1)
    for r in widths:
        show(f"r = {r}, bottleneck {runs[r][-1]['simulated.bottleneck']}", runs[r])
    print(f"The last calibration found {calibrated['network']}, behind a link of {RATE}.")
    print(f"kofn picked r = {picks}, whose measured mean is above the best by {spread(losses)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["pool", "dask", "link", "stragglers"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--workers-in", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    seeds = range(1, arguments.runs + 1)
    warnings.simplefilter("ignore", kofn.KofnWarning)
    for part in arguments.parts:
        start = time.monotonic()
        if part == "pool":
            local("A process pool", ProcessPoolExecutor, seeds)
        elif part == "dask":
            local("Dask", lambda n: dask.Client(n_workers=n, threads_per_worker=1, dashboard_address=None), seeds)
        elif arguments.workers_in is None:
            with namespaces() as (master, workers):
                again = [sys.executable, __file__, part, "--runs", str(arguments.runs), "--workers-in", workers]
                subprocess.run(["ip", "netns", "exec", master, *again], check=True)
            continue
        else:
            # With delays, a spare task is worth its bytes, so the best r is not simply the least.
            delays = (
                {"overhead": {"task": "exponential:mean=0.15"}, "arrival_rate": 1.2} if part == "stragglers" else {}
            )
            with behind_link(arguments.workers_in, 4) as client:
                choice(client, {**BEHIND_LINK, **delays}, seeds)
        print(f"That took {time.monotonic() - start:.0f} s.\n", flush=True)


if __name__ == "__main__":
    main()
