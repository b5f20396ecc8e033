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
        (stats.rv_discrete(values=([1, 2, 7], [0.5, 0.4, 0.1]))(loc=0.3), "scipy"),
        (stats.binom(9, 0.4, 0.1), "scipy"),
    ],
)
def test_a_frozen_distribution_has_scipys_moments(frozen, kind, agrees):
    rate = 0.3 / frozen.mean()
    truth = pollaczek_khinchine(rate, frozen.mean(), frozen.var() + frozen.mean() ** 2)
    report = kofn.run(n=1, k=1, arrival_rate=rate, service=frozen)
    assert report["scenario.service.kind"] == kind
    assert report["estimate.t_hat"] == pytest.approx(truth, rel=1e-6)
    assert agrees(report.metric("latency.mean"), truth)


class Undeclared(stats.rv_continuous):
    """A Pareto distribution of shape 1/2 that ends at 10¹², though its support does not say so."""

    def _pdf(self, t):
        return np.where(t < 1e12, 0.5 * t**-1.5 / (1 - 1e-6), 0)

    def _cdf(self, t):
        return (1 - np.minimum(t, 1e12) ** -0.5) / (1 - 1e-6)


def moments(service):
    """The mean and the mean square, from Ĉ and T̂ of one server at half its capacity."""
    mean = kofn.estimate(n=1, k=1, arrival_rate=0, service=service)["c_hat"][0]
    latency = kofn.estimate(n=1, k=1, arrival_rate=0.5 / mean, service=service)["t_hat"][0]
    return mean, 2 * mean * (latency - mean)


@pytest.mark.parametrize(
    "service",
    [
        stats.rv_discrete(values=([0.1, 0.25, 1e7], [0.5, 0.4, 0.1]))(loc=0.7),
        stats.geom(0.01, loc=0.1),
        stats.randint(-3, 4, loc=3.3),
        stats.zipf(4.5, loc=0.3),
        stats.zipfian(1.1, 5000),
        stats.truncpareto(0.9, 1e7),
        stats.truncpareto(1.5, 1e14),
        stats.loguniform(1e-3, 1e12),
        stats.invgauss(1e9),
        stats.beta(0.3, 0.3),
        stats.triang(0.97),
        stats.burr12(20, 0.125),
        stats.ncf(3, 5, 1),
    ],
    ids=lambda service: service.dist.name,
)
def test_atoms_bounds_and_late_cut_offs_give_scipys_moments(service):
    assert moments(service) == pytest.approx((service.mean(), service.moment(2)), rel=1e-5)


def test_a_cut_off_is_found_from_the_density_alone():
    assert moments(Undeclared(a=1)()) == pytest.approx((1e6, 1e18 / 3 / (1 - 1e-6)), rel=1e-5)


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="this scipy lacks the newer random variables")
def test_a_newer_random_variable_has_scipys_moments(agrees):
    peaks = stats.Mixture([stats.Normal(mu=10, sigma=1), stats.Normal(mu=1000, sigma=1)], weights=[0.99, 0.01])
    for service in [stats.truncate(stats.Normal(mu=1, sigma=2), lb=0), stats.Binomial(n=10, p=0.3), peaks]:
        assert moments(service) == pytest.approx((service.mean(), service.moment(2)), rel=1e-5)
    far = stats.Mixture([stats.Uniform(a=1, b=2), stats.Uniform(a=3e5, b=3e5 + 1)], weights=[1 - 1e-10, 1e-10])
    assert moments(far) == pytest.approx((1.5 + 3e-5, 7 / 3 + 9 + 3e-5), rel=1e-5)
    report = kofn.run(n=1, k=1, arrival_rate=0.2, service=stats.Uniform(a=1, b=3))
    assert agrees(report.metric("latency.mean"), pollaczek_khinchine(0.2, 2, 13 / 3))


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
