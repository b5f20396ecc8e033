"""A DataFrame as a trace, and files that are not text."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

import kofn

pytestmark = pytest.mark.filterwarnings("ignore:.*times-shifted")

# On four servers the second job waits for the first, so the latencies are 10 and 19.
JOBS = {"arrival": [0, 1], "r": [4, 2], "service": [10.0, 10.0]}


def latency(trace, **keys):
    return kofn.run(n=4, policy="gang", trace=trace, **keys)["latency.mean.value"]


def test_a_frame_is_a_trace():
    frame = pd.DataFrame(JOBS)
    assert latency(frame) == latency({"table": frame}) == latency({"file": frame}) == 14.5
    assert latency(frame.set_index("arrival")) == latency(frame.set_axis([7, 3])) == 14.5
    assert latency(frame.assign(**{"class": ["#a, b", 'the "b"']})) == 14.5
    assert latency(frame.assign(k=[None, 1]).convert_dtypes()) == 14.5
    renamed = frame.set_axis(["Submit", "NNodes", "Elapsed"], axis=1).assign(user="me")
    columns = {"arrival": "Submit", "r": "NNodes", "service": "Elapsed"}
    assert latency({"table": renamed, "columns": columns}) == 14.5
    assert latency(renamed, **{"trace.columns": columns, "trace.unit": "ms"}) == pytest.approx(0.0145)


def test_a_list_holds_the_times_of_tasks():
    frame = pd.DataFrame({"arrival": [0, 100], "r": 3, "k": 2, "service": [[1, 5, 9], np.array([8.0, 2.0, 7.0])]})
    assert latency(frame) == 6
    assert frame["service"][0] == [1, 5, 9]


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin"])
@pytest.mark.parametrize("unit", [0.25, 86_400])
def test_dates_and_durations_become_seconds(zone, unit):
    # In Berlin the clocks go forward within the first day.
    start = pd.Timestamp("2025-03-30", tz=zone)
    arrival, service = (pd.to_timedelta(np.array(JOBS[name]) * unit, unit="s") for name in ("arrival", "service"))
    frame = pd.DataFrame({"arrival": start + arrival, "r": JOBS["r"], "service": service})
    assert latency(frame) == 14.5 * unit
    ended = frame.assign(end=frame["arrival"] + frame["service"]).drop(columns="service")
    assert latency({"table": ended, "columns": {"service": "end - arrival"}}) == 14.5 * unit


def test_a_bad_frame_is_refused():
    frame = pd.DataFrame(JOBS)
    with pytest.raises(kofn.InputError, match="line 3, column `arrival`"):
        latency(frame.assign(arrival=[0, np.nan]))
    with pytest.raises(kofn.InputError, match="line 2, column `service`"):
        latency(frame.assign(service=pd.to_timedelta([-1, 1], unit="s")))
    with pytest.raises(kofn.InputError, match="several levels"):
        latency(pd.concat({"a": frame}, axis=1))
    with pytest.raises(kofn.InputError, match="has no job"):
        latency(frame[:0])


def test_the_results_and_the_workers_hold_the_frame():
    frame = pd.DataFrame(JOBS)
    report = kofn.run(n=4, policy="gang", trace=frame)
    assert kofn.run(report["scenario"]) == report
    with ProcessPoolExecutor(1) as pool:
        results = kofn.sweep(n=4, policy="gang", vary={"trace": [frame, frame[:1]]}, executor=pool)
    assert list(results["latency.mean"]) == [14.5, 10]


def test_a_binary_file_reaches_the_workers(desk):
    np.save(desk / "t.npy", np.array([3.0, 3.0]))
    with ProcessPoolExecutor(1) as pool:
        keys = {"n": 1, "k": 1, "arrival_rate": 0, "service": "empirical:file=t.npy,exact=true", "executor": pool}
        results = kofn.sweep(**keys, vary={"service.unit": ["s", "min"]})
    assert list(results["latency.mean"]) == [3, 180]
