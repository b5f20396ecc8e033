//! Everything in scenarios/ and models/ runs.

use serde_json::{Value, json};

use crate::{Desk, common, finish};

/// Flags for the two ends of the first key that is swept, and one value of each other. Whole grids would take too long.
fn corners(sweep: &Value) -> Vec<String> {
    let ends = |values: &Value| match values {
        Value::Array(values) => Some(vec![values[0].clone(), values[values.len() - 1].clone()]),
        Value::String(range) => range.split(':').next()?.split("..").map(|end| end.parse().ok()).collect(),
        _ => None,
    };
    let flag = |(index, (key, values)): (usize, (&String, &Value))| {
        Some(format!("--vary={key}={}", json!(ends(values)?[usize::from(index > 0)..])))
    };
    sweep.as_object().into_iter().flatten().enumerate().filter_map(flag).collect()
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn every_scenario_answers_and_draws() {
    for path in common::files("scenarios", "json") {
        let sweep = &serde_json::from_slice::<Value>(&std::fs::read(&path).unwrap()).unwrap()["sweep"];
        let verb = if sweep.is_null() { "run" } else { "sweep" };
        // The guide to it has that one answered.
        if path.ends_with("design.json") {
            continue;
        }
        let arguments = [verb, path.to_str().unwrap(), "--precision", "0.05", "--plot", "p.svg"];
        let output = finish(Desk::new().command(arguments).args(corners(sweep)), "");
        assert_eq!(output.code, 0, "{path:?}: {}", output.stderr);
        assert!(
            !output.stdout.contains("invalid") && !output.stdout.contains("imprecise"),
            "{path:?}: {}",
            output.stdout
        );
    }
}

#[test]
fn every_model_has_draws_that_match_its_mean() {
    for path in common::files("models", "json") {
        let (system, key) = match std::fs::read_to_string(&path).unwrap().contains(r#""product""#) {
            true => ("n=2 code=uncoded shape=500 arrival_rate=0 policy=gang", "machine"),
            false => ("n=2 k=1 arrival_rate=0", "service"),
        };
        let report = kofn::run(&common::scenario(system).set(key, path.display()).unwrap()).unwrap();
        common::assert_agrees(&report, "cost.mean", report.estimate().c_hat().unwrap(), 0.0, &format!("{path:?}"));
    }
}
