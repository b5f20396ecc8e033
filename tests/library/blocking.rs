//! Which later jobs a long job holds up. Each long job here is too rare for the run to meet.

use kofn::Status;
use serde_json::json;

use crate::common::{codes, rarely, run};

/// What jobs wait on average, at the least, if a long time comes at this rate for each job and blocks them to its end.
fn wait_behind(rate: f64, length: f64, arrival_rate: f64) -> f64 {
    rate * arrival_rate * length * length / 2.0
}

/// The run is too short to weight the event. Jobs take 1, and the load is so light that they wait for little else.
#[track_caller]
fn assert_allows(keys: &str, metric: &str, wait: f64) {
    let found = run(&format!("{keys} arrival_rate=0.01 run.jobs=2e5")).metric(metric).unwrap();
    assert!(found.low < 1.0 + wait && 1.0 + 0.99 * wait < found.high, "{keys}: {found:?} against a wait of {wait}");
    assert!(found.high < 1.1 + 5.0 * wait, "{keys}: {found:?} says too little of a wait of {wait}");
}

#[test]
fn a_large_job_keeps_all_its_servers() {
    // Of the 184,756 sets of ten among twenty servers, 60,626 have six or more of a given ten.
    let at_random = 60_626.0 / 184_756.0;
    for (keys, blocked) in [
        ("n=20 r=10 k=5", at_random),
        ("n=20 r=10 k=5 cancel=none", at_random),
        ("n=20 r=10 k=5 policy=fcfs:placement=round-robin", 0.5),
        ("n=15 r=10 k=10 policy=gang:release=task", 1.0),
        // A job is blocked if its three queues include both servers of the large one.
        ("n=4 r_f=3 r=2 k=2", 0.5),
    ] {
        let keys = format!("{keys} service=1 job_size={}", rarely("1", 1e6, 1e-10));
        assert_allows(&keys, "latency.mean", blocked * wait_behind(1e-10, 1e6, 0.01));
    }
}

#[test]
fn a_large_job_that_blocks_others_is_weighted() {
    let keys = format!("n=4 r_f=3 r=2 k=2 service=1 arrival_rate=0.001 job_size={}", rarely("1", 1e6, 1e-9));
    let report = run(&format!("{keys} run.precision=0.03"));
    let (found, truth) = (report.metric("latency.mean").unwrap(), 1.001 + 0.5 * wait_behind(1e-9, 1e6, 0.001));
    assert_eq!(report.status(), Status::Ok);
    // The formula leaves out terms of the order of the load.
    assert!((found.value - truth).abs() < 2.0 * found.half_width() + 0.001, "{found:?} against {truth}");
}

#[test]
fn round_robin_sends_later_jobs_to_the_same_servers() {
    // Both tasks are long in one job of 10¹⁰, and every tenth job has the same two servers.
    let keys = format!("n=20 r=2 k=1 policy=fcfs:placement=round-robin service={}", rarely("1", 1e6, 1e-5));
    assert_allows(&keys, "latency.mean", 0.1 * wait_behind(1e-10, 1e6, 0.01));
}

#[test]
fn one_long_task_blocks_a_class_that_needs_every_server() {
    let long = rarely("1", 1e6, 1e-10);
    let classes = |r: usize, weight: f64| {
        let wide = json!({"name": "wide", "weight": 1, "r": 10, "k": 10, "service": 1});
        format!("n=10 classes={}", json!([{"name": "long", "weight": weight, "r": r, "k": 1, "service": long}, wide]))
    };
    let wait = wait_behind(1e-10, 1e6, 0.01);
    assert_allows(&classes(1, 1.0), "latency.mean", 0.5 * 0.5 * wait);
    assert_allows(&format!("{} policy=gang", classes(1, 1.0)), "latency.mean", 0.5 * wait);
    assert_allows(&format!("{} cancel=none", classes(10, 1.0)), "latency.mean", 0.5 * 10.0 * 0.5 * wait);

    // However few its jobs, each of them waits that long.
    let rare = run(&format!("{} arrival_rate=0.01 run.jobs=2e5", classes(1, 99.0)));
    assert!(rare.metric("classes.wide.latency.mean").unwrap().high > 1.0 + 0.99 * wait);
}

#[test]
fn sizes_of_infinite_variance_make_the_mean_infinite_where_one_job_blocks() {
    let is_infinite = |keys: &str| {
        let report = run(&format!("{keys} service=1 job_size=pareto:scale=1,shape=1.9 arrival_rate=0.01 run.jobs=1e4"));
        codes(&report).contains(&"infinite-mean")
    };
    assert!(is_infinite("n=4 r_f=3 r=2 k=2"));
    assert!(!is_infinite("n=4 r_f=4 r=2 k=2"));
}
