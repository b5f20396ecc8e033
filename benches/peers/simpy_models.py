"""The benchmark's systems in SimPy. It prints the mean latency of each of 21 stretches of the jobs.

simpy_models.py idiomatic|tuned fcfs|gang N R_F R K ARRIVAL_RATE SHIFT JOBS
"""

import random
import statistics
import sys
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import simpy

STRETCHES = 21
Process = Generator[simpy.Event, Any, None]


@dataclass(slots=True)
class Model:
    is_gang: bool
    n: int
    r_f: int
    r: int
    k: int
    arrival_rate: float
    shift: float
    env: simpy.Environment = field(default_factory=simpy.Environment)
    latencies: list[float] = field(default_factory=list)

    def task_time(self) -> float:
        return self.shift + random.expovariate(1.0)

    def arrive(self) -> None:
        raise NotImplementedError

    def source(self, jobs: int) -> Process:
        for _ in range(jobs):
            self.arrive()
            yield self.env.timeout(random.expovariate(self.arrival_rate))


@dataclass
class Fork:
    """A job of the idiomatic model. It is closed once no more of its tasks may start."""

    closed: simpy.Event
    done: simpy.Event
    started: int = 0
    finished: int = 0


class Idiomatic(Model):
    """A process for each job and each task, and a resource for each server."""

    def __init__(self, *system: Any) -> None:
        super().__init__(*system)
        self.servers = [simpy.Resource(self.env) for _ in range(self.n)]
        self.pool = simpy.Container(self.env, init=self.n)

    def arrive(self) -> None:
        self.env.process(self.job())

    def job(self) -> Process:
        arrival, fork = self.env.now, Fork(self.env.event(), self.env.event())
        if self.is_gang:
            yield self.pool.get(self.r)
            for _ in range(self.r):
                self.env.process(self.run(fork))
            yield fork.done
            yield self.pool.put(self.r)
        else:
            for server in random.sample(self.servers, self.r_f):
                self.env.process(self.queue(fork, server))
            yield fork.done
        self.latencies.append(self.env.now - arrival)

    def queue(self, fork: Fork, server: simpy.Resource) -> Process:
        with server.request() as turn:
            yield turn | fork.closed
            if not fork.closed.triggered:
                yield from self.run(fork)

    def run(self, fork: Fork) -> Process:
        fork.started += 1
        if fork.started == self.r:
            fork.closed.succeed()
        yield self.env.timeout(self.task_time()) | fork.done
        fork.finished += 1
        if fork.finished == self.k:
            fork.done.succeed()
            if not fork.closed.triggered:
                fork.closed.succeed()


@dataclass(slots=True)
class Job:
    arrival: float
    servers: list[int]
    finished: int = 0


class Tuned(Model):
    """Plain queues, and callbacks on timeouts. A gang needs only one, for its k-th finish."""

    def __init__(self, *system: Any) -> None:
        super().__init__(*system)
        self.queues: list[deque[Job]] = [deque() for _ in range(self.n)]
        self.running: list[Job | None] = [None] * self.n
        self.free = self.n

    def arrive(self) -> None:
        job = Job(self.env.now, [])
        if self.is_gang:
            self.queues[0].append(job)
            self.start_gang()
            return
        for server in range(self.n) if self.r_f == self.n else random.sample(range(self.n), self.r_f):
            self.queues[server].append(job)
            if self.running[server] is None:
                self.start_next(server)

    def start_gang(self) -> None:
        if self.queues[0] and self.free >= self.r:
            self.free -= self.r
            time = sorted([self.task_time() for _ in range(self.r)])[self.k - 1]
            self.env.timeout(time, self.queues[0].popleft()).callbacks.append(self.end_gang)

    def end_gang(self, event: Any) -> None:
        self.latencies.append(self.env.now - event.value.arrival)
        self.free += self.r
        self.start_gang()

    def start_next(self, server: int) -> None:
        queue = self.queues[server]
        while queue:
            job = queue.popleft()
            if job.finished < self.k and len(job.servers) < self.r:
                job.servers.append(server)
                self.running[server] = job
                self.env.timeout(self.task_time(), (job, server)).callbacks.append(self.end_task)
                return
        self.running[server] = None

    def end_task(self, event: Any) -> None:
        job, server = event.value
        job.finished += 1
        if job.finished < self.k:
            self.start_next(server)
        elif job.finished == self.k:
            self.latencies.append(self.env.now - job.arrival)
            for other in job.servers:
                if self.running[other] is job:
                    self.start_next(other)


def main() -> None:
    style, policy, *counts, arrival_rate, shift, jobs = sys.argv[1:]
    random.seed(1)
    system = (policy == "gang", *map(int, counts), float(arrival_rate), float(shift))
    model = Tuned(*system) if style == "tuned" else Idiomatic(*system)
    model.env.process(model.source(int(jobs)))
    model.env.run()
    length = len(model.latencies) // STRETCHES
    for first in range(0, STRETCHES * length, length):
        print(statistics.fmean(model.latencies[first : first + length]))


if __name__ == "__main__":
    main()
