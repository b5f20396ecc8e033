import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kofn

pytestmark = pytest.mark.filterwarnings("ignore::kofn.KofnWarning")


def pollaczek_khinchine(rate, mean, square):
    return mean + rate * square / (2 * (1 - rate * mean))


@pytest.mark.parametrize("samples", [[1, 2, 6], np.array([1, 2, 6], dtype="float32"), pd.Series([1, 2, 6])])
def test_an_array_is_an_empirical_distribution(samples, agrees):
    report = kofn.run(n=1, k=1, arrival_rate=0.1, service=samples)
    assert agrees(report.metric("latency.mean"), pollaczek_khinchine(0.1, 3, 41 / 3))


@pytest.mark.parametrize(
    "frozen, kind",
    [
        (stats.expon(1, 2), "exponential"),
        (stats.uniform(loc=1, scale=3), "uniform"),
        (stats.pareto(5, loc=0.5, scale=2), "pareto"),
        (stats.weibull_min(c=0.7, scale=2), "weibull"),
        (stats.gamma(2.5, 0, 3), "gamma"),
        (stats.erlang(3), "gamma"),
        (stats.lognorm(0.5, scale=3), "lognormal"),
        (stats.pareto(5, loc=-1), "scipy"),
        (stats.fisk(6), "scipy"),
        (stats.truncnorm(-1, 2, loc=2), "scipy"),
        (stats.hypergeom(30, 12, 6), "scipy"),
        (stats.logser(0.6), "scipy"),
        (stats.poisson(3, loc=0.5), "scipy"),
        (stats.rv_histogram(([1, 0, 3], [0.0, 1.0, 2.0, 3.0]))(), "scipy"),
    ],
)
def test_a_frozen_distribution_has_scipys_moments(frozen, kind, agrees):
    rate = 0.3 / frozen.mean()
    truth = pollaczek_khinchine(rate, frozen.mean(), frozen.var() + frozen.mean() ** 2)
    report = kofn.run(n=1, k=1, arrival_rate=rate, service=frozen)
    assert report["scenario.service.kind"] == kind
    assert report["estimate.t_hat"] == pytest.approx(truth, rel=1e-6)
    assert agrees(report.metric("latency.mean"), truth)


def test_the_tail_decides_which_moments_are_infinite():
    shapes = [0.9, 1.5, 2, 2.2]
    frame = kofn.estimate(n=1, k=1, arrival_rate=0.1, vary={"service": [stats.fisk(shape) for shape in shapes]})
    assert list(frame["c_hat"].isna()) == [True, False, False, False]
    assert list(frame["t_hat"].isna()) == [True, True, True, False]
    mean, square = ((np.pi * order / 2.2) / np.sin(np.pi * order / 2.2) for order in (1, 2))
    assert frame["t_hat"][3] == pytest.approx(pollaczek_khinchine(0.1, mean, square), rel=1e-6)


@pytest.mark.parametrize(
    "service, reason",
    [
        (stats.norm(5, 1), "negative"),
        (stats.gamma, "not frozen"),
        (stats.gamma(-1), "valid"),
        (stats.expon([1, 2]), "one"),
    ],
)
def test_what_is_no_distribution_of_times_is_refused(service, reason):
    with pytest.raises(kofn.InputError, match=f"^service: .*{reason}"):
        kofn.run(n=1, k=1, load=0.5, service=service)


@pytest.mark.parametrize(
    "frozen", [stats.fisk(3), stats.triang(0.3, 1000), stats.rv_histogram(([1, 0, 3], range(4)))()]
)
def test_the_table_of_quantiles_gives_the_draws_that_scipy_would(frozen, monkeypatch):
    def mean():
        return kofn.run(n=1, k=1, arrival_rate=0, service=frozen, jobs=50_000)["latency.mean.value"]

    tabulated = mean()
    monkeypatch.setattr("kofn._scipy.Frozen.table", lambda self, levels: b"")
    assert abs(tabulated - mean()) < 1e-6 * frozen.std()
