"""`kofn.fit`, on samples that numpy draws, against the fits of scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kofn


@pytest.mark.filterwarnings("ignore:.*extrapolation")
def test_censored_times_give_the_fit_of_scipy_from_arrays_and_from_a_file():
    rng = np.random.default_rng(1)
    times, limits = rng.lognormal(0.5, 0.8, 900), rng.exponential(8, 900)
    seen, stopped = np.minimum(times, limits), times > limits
    report = kofn.fit(seen, censored=stopped, family="lognormal")

    sigma, _, scale = stats.lognorm.fit(stats.CensoredData.right_censored(seen, stopped), floc=0)
    assert (report["model"]["mu"], report["model"]["sigma"]) == pytest.approx((np.log(scale), sigma), abs=1e-3)
    assert report["censored"] == stopped.sum()

    pd.DataFrame({"seconds": seen, "stopped": stopped}).to_csv("times.csv", index=False)
    assert kofn.fit("times.csv", column="seconds", censored="stopped", family="lognormal")["fits"] == report["fits"]


def test_weights_give_the_fit_of_scipy_to_the_rounded_times():
    times = np.random.default_rng(1).lognormal(1.5, 0.4, 2000).round()
    values, counts = np.unique(times, return_counts=True)
    report = kofn.fit(values, weight=counts, unit="ms")

    sigma, _, scale = stats.lognorm.fit(stats.CensoredData.interval_censored(times - 0.5, times + 0.5), floc=0)
    assert (report["model"]["mu"], report["model"]["sigma"]) == pytest.approx((np.log(scale / 1e3), sigma), abs=1e-3)
    assert (report["count"], report["rounded_to"], report["mean"]) == pytest.approx((2000, 1e-3, times.mean() / 1e3))


def test_weights_that_no_family_fits_become_a_list_that_serves_a_run():
    with pytest.warns(kofn.KofnWarning, match="poor-fit"):
        model = kofn.fit([1, 7, 20], weight=[95, 0, 5])["model"]
    assert model == {"kind": "empirical", "samples": [1] * 95 + [20] * 5}
    assert kofn.estimate(n=1, k=1, arrival_rate=0, service=model)["t_hat"][0] == pytest.approx(1.95)


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"weight": [1, 2]}, "weight: has 2 items for 3 times"),
        ({"weight": [1, -2, 1]}, "weight: holds -2"),
        ({"weight": [0, 0, 0]}, "weight: is 0 for every time"),
        ({"censored": [0, 2, 1]}, "censored: holds 2"),
        ({"censored": [True, True, True]}, "no task finished"),
        ({"family": "lognorml"}, "`lognormal`"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(kofn.InputError, match=message):
        kofn.fit([1.5, 2.25, 4], **keys)


@pytest.mark.filterwarnings("ignore:.*estimate-omits")
def test_a_pattern_of_arrivals_goes_straight_into_a_scenario():
    rng = np.random.default_rng(1)
    rates, durations = np.tile([1.0, 6.0], 100), rng.exponential(np.tile([40.0, 10.0], 100))
    spells = zip(np.cumsum(durations), durations, rng.poisson(rates * durations), strict=True)
    instants = np.sort(np.concatenate([rng.uniform(end - length, end, count) for end, length, count in spells]))
    report = kofn.fit(instants, pattern="arrivals")

    # The rates rest on 4,000 and 6,000 arrivals, so each has a standard error of under 2%.
    assert [level["mean"] for level in report["levels"]] == pytest.approx([1, 6], rel=0.08)
    assert len(kofn.estimate(n=2, k=1, service=0.05, **report["model"])) == 1
    with pytest.raises(kofn.InputError, match="leave one out"):
        kofn.fit(instants, pattern="arrivals", family="gamma")
