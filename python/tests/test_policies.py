from collections import deque
from dataclasses import dataclass

import pytest

import kofn

pytestmark = pytest.mark.filterwarnings("ignore::kofn.KofnWarning")

SYSTEM = {"n": 4, "r": 2, "k": 1, "arrival_rate": 1.0, "service": "exponential:rate=1,shift=0.2"}
MM1 = {"n": 1, "k": 1, "arrival_rate": 0.5, "service": "exponential:rate=1"}


def start(job, cluster):
    if job.r <= cluster.idle:
        for server in cluster.free_servers()[: job.r]:
            cluster.start(job.id, server)


class Gang(kofn.Policy):
    holds_servers = True

    def schedule(self, cluster):
        if job := next(cluster.waiting(), None):
            start(job, cluster)


class Delay(kofn.Policy):
    """Each job is held back for a time, or at random for twice that."""

    def __init__(self, time=1.0, is_random=False):
        self.time, self.is_random, self.new, self.due = time, is_random, [], deque()

    def on_arrival(self, job, cluster):
        self.new.append(job.id)

    def on_timer(self, token, cluster):
        self.due.append(token)

    def schedule(self, cluster):
        while self.new:
            cluster.set_timer(self.time * (2 * self.rng.random() if self.is_random else 1), self.new.pop())
        if self.due and cluster.job(self.due[0]).r <= cluster.idle:
            start(cluster.job(self.due.popleft()), cluster)


def test_gang_in_python_is_the_built_in_one_job_for_job():
    frame = kofn.sweep(SYSTEM, jobs=8000, vary={"policy": ["gang", Gang]}, baseline={"policy": "gang"})
    assert list(frame["policy"]) == ["gang", "Gang"]
    assert list(frame["engine"]) == ["recursion", "event"]
    assert frame["wait.mean"][1] > 0
    assert abs(frame["difference.latency.mean"][1]) < 1e-9 and abs(frame["difference.cost.mean"][1]) < 1e-9


def test_options_can_be_swept_and_a_delay_adds_to_the_mean_of_theory():
    frame = kofn.sweep(MM1, jobs=20_000, policy=Delay, vary={"policy.time": [0.5, 3]})
    error = (frame["latency.mean.high"] - frame["latency.mean.low"]) / 2 / 1.96
    assert all(abs(frame["latency.mean"] - 2 - frame["policy.time"]) < 4 * error)


def test_instances_and_registered_names_follow_the_seed():
    kofn.register_policy("delay", Delay)
    policies = [Delay(2, True), Delay(2, False), "delay:time=2,is_random=true"]
    frame = kofn.sweep(MM1, jobs=2000, vary={"policy": policies})
    assert list(frame["policy"][:2]) == ["Delay", "Delay-2"]
    assert frame["latency.mean"][0] == frame["latency.mean"][2] != frame["latency.mean"][1]


def test_the_referee_rules():
    class Greedy(kofn.Policy):
        def schedule(self, cluster):
            for job in cluster.waiting():
                cluster.start(job.id, 0)

    with pytest.raises(kofn.PolicyError, match="that server is busy with job"):
        kofn.sweep(MM1, vary={"policy": ["gang", Greedy]})
    with pytest.raises(kofn.PolicyError):
        kofn.check_policy(Greedy)
    kofn.check_policy(Gang)


def test_a_policys_exception_is_raised_as_it_is():
    class Broken(Gang):
        def on_task_end(self, task, has_finished, cluster):
            raise LookupError(task.job)

    class Hasty(Gang):
        def on_arrival(self, job, cluster):
            start(job, cluster)

    with pytest.raises(LookupError):
        kofn.sweep(MM1, vary={"policy": ["gang", Broken]})
    with pytest.raises(RuntimeError, match="only `schedule` may decide"):
        kofn.run(MM1, policy=Hasty)
    with pytest.raises(kofn.InputError, match="tmie"):
        kofn.run(MM1, policy={"kind": Delay, "tmie": 1})
    with pytest.raises(TypeError, match="on_arival"):
        type("Typo", (Gang,), {"on_arival": print})


def test_a_policy_that_never_returns_can_be_interrupted():
    entered = []

    class Stuck(kofn.Policy):
        def schedule(self, cluster):
            entered.append(True)
            while True:
                pass

    def interrupt(share):
        if entered:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        kofn.run(MM1, policy=Stuck, progress=interrupt)
    assert isinstance(raised.value.__cause__, KeyboardInterrupt)


def test_an_object_does_not_take_a_registered_name_and_equal_ones_are_one_baseline():
    @dataclass(frozen=True)
    class Fixed(Gang):
        r: int

        def schedule(self, cluster):
            for job in cluster.waiting():
                cluster.set_r(job.id, self.r)
            super().schedule(cluster)

    kofn.register_policy("Fixed", Fixed(1))
    policies = {"vary": {"policy": ["Fixed", Fixed(3)]}, "baseline": {"policy": Fixed(3)}}
    frame = kofn.sweep(SYSTEM, arrival_rate=0, service=1, jobs=100, **policies)
    assert list(frame["cost.mean"]) == [1, 3] and list(frame["difference.cost.mean"]) == [-2, 0]
