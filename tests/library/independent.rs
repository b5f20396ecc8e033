//! Both engines and the estimates, against an independent implementation of the model.

use kofn::{Engine, Runner, Scenario, Status};
use serde_json::Value;

use crate::common;

fn cases(kind: &str) -> Vec<(Value, Scenario)> {
    let all: Value = serde_json::from_str(include_str!("../data/independent.json")).unwrap();
    let with_scenario = |case: &Value| (case.clone(), Scenario::from_json(&case["scenario"].to_string()).unwrap());
    all[kind].as_array().unwrap().iter().map(with_scenario).collect()
}

fn assert_reproduced(engine: Engine, jobs: u64) {
    for (case, scenario) in cases("simulated") {
        let report = Runner::new().engine(engine).run(&scenario.set("run.jobs", jobs).unwrap()).unwrap();
        assert_eq!((report.status(), report.engine(), report.jobs()), (Status::Ok, engine, jobs));
        for (metric, expected) in case["expected"].as_object().unwrap() {
            let [value, error] = ["value", "se"].map(|key| expected[key].as_f64().unwrap());
            common::assert_agrees(&report, metric, value, error, case["name"].as_str().unwrap());
        }
    }
}

#[test]
fn the_recursion_reproduces_every_system() {
    assert_reproduced(Engine::Recursion, 9_000_000);
}

#[test]
fn the_event_engine_reproduces_every_system() {
    assert_reproduced(Engine::Event, 300_000);
}

#[test]
fn capacity_separates_stable_from_unstable() {
    for (case, scenario) in cases("simulated") {
        let capacity = case["capacity"].as_f64().unwrap();
        for (share, is_unstable) in [(0.97, false), (1.03, true)] {
            let scenario =
                scenario.clone().set("arrival_rate", share * capacity).unwrap().set("run.jobs", 10_000).unwrap();
            let report = kofn::run(&scenario).unwrap();
            assert_eq!(report.status() == Status::Unstable, is_unstable, "{} at {share}", case["name"]);
            assert!((report.metric("capacity").unwrap().value / capacity - 1.0).abs() < 0.02, "{}", case["name"]);
        }
    }
}

#[test]
fn the_estimates_match_to_a_millionth() {
    for (case, scenario) in cases("estimated") {
        let estimate = *kofn::estimate(&scenario).unwrap().points()[0].result().unwrap();
        for (key, found) in [("t_hat", estimate.t_hat()), ("c_hat", estimate.c_hat())] {
            let expected = case["expected"][key].as_f64();
            let agrees = found.zip(expected).map_or(found == expected, |(a, b)| (a / b - 1.0).abs() < 1e-6);
            assert!(agrees, "{key} is {found:?} in {case}");
        }
    }
}
