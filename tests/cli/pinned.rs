//! Pinned outputs of random scenarios that use every key. They only guard against change, and prove nothing right.
//!
//! After a change that is meant to move them, `KOFN_PIN=1 cargo test --test cli -- --ignored pinned` writes them anew.

use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::common::root;
use crate::finish;

#[rustfmt::skip]
const PINNED: [&str; 17] = [
    "/status", "/engine", "/jobs", "/warmup", "/arrival_rate", "/latency/mean/value", "/latency/mean/high",
    "/latency/p90/value", "/wait/mean/value", "/cost/mean/value", "/waste/mean/value", "/utilization/value",
    "/capacity/value", "/success_rate/value", "/estimate/t_hat", "/estimate/c_hat", "/theory/0/value",
];

/// The exit code of a run, and then the pinned parts of its report.
fn output_of(scenario: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kofn"));
    let output =
        finish(command.args(["run", "-", "--format", "json"]).current_dir(root().join("tests/pinned")), scenario);
    let report = serde_json::from_str::<Value>(&output.stdout);
    let parts = report.iter().flat_map(|report| PINNED.map(|key| report.pointer(key).cloned().unwrap_or_default()));
    [json!(output.code)].into_iter().chain(parts).collect()
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn outputs_are_as_pinned() {
    let [scenarios, outputs] = ["scenarios", "outputs"].map(|name| root().join(format!("tests/pinned/{name}.jsonl")));
    let scenarios = std::fs::read_to_string(scenarios).unwrap();
    let scenarios = Vec::from_iter(scenarios.lines());
    let found: Vec<Value> = scenarios.par_iter().map(|scenario| output_of(scenario)).collect();
    if std::env::var_os("KOFN_PIN").is_some() {
        std::fs::write(&outputs, String::from_iter(found.iter().map(|output| format!("{output}\n")))).unwrap();
    }
    let pinned = std::fs::read_to_string(outputs).unwrap();
    assert_eq!(pinned.lines().count(), found.len());
    let is_near = |(a, b): (&Value, &Value)| {
        a == b || a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-8 * a.abs())
    };
    let mut changes = String::new();
    for ((scenario, found), pinned) in scenarios.iter().zip(&found).zip(pinned.lines()) {
        let parts: Vec<Value> = serde_json::from_str(pinned).unwrap();
        if !parts.iter().zip(found.as_array().unwrap()).all(is_near) {
            changes += &format!("{scenario}\n  was {pinned}\n  is  {found}\n");
        }
    }
    assert!(changes.is_empty(), "{changes}");
}
