"""A run over time."""

import pandas as pd
import pytest

import kofn

JOBS = pd.DataFrame({"arrival": [0, 1, 6], "r": [1, 2, 1], "service": [4, 2, 2], "estimate": [4, 2, 2]})


def test_a_series_has_a_row_for_each_bin():
    # The jobs run over 0..4 on one server, 4..6 on both, and 6..8 on one.
    frame = kofn.series(n=2, policy="gang", trace=JOBS, bins=4)
    assert list(frame["backlog"]) == [1.5, 2, 1, 1]
    assert list(frame["latency.mean"].isna()) == [False, True, True, False]
    assert list(kofn.series(n=2, policy="gang", trace=JOBS, window=(2, 6), bins=2)["utilization"]) == [0.5, 1]


@pytest.mark.parametrize(
    "wrong", [{"window": (3, 1)}, {"window": "12"}, {"window": (9, 10)}, {"bins": 0}, {"bins": 1.5}]
)
def test_a_mistake_names_its_argument(wrong):
    with pytest.raises(kofn.InputError, match=f"^{next(iter(wrong))}: "):
        kofn.series(n=2, policy="gang", trace=JOBS, **wrong)
