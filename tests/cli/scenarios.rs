//! Everything in scenarios/ and models/ runs.

use serde_json::{Value, json};

use crate::{Desk, common, finish};

/// The first and the last value of each key that is swept, as flags. Whole grids would take too long.
fn corners(sweep: &Value) -> Vec<String> {
    let ends = |values: &Value| match values {
        Value::Array(values) if values.len() > 2 => Some(json!([values[0], values[values.len() - 1]]).to_string()),
        Value::String(range) => range.split(':').next().map(|range| range.replace("..", ",")),
        _ => None,
    };
    let axes = sweep.as_object().into_iter().flatten();
    axes.filter_map(|(key, values)| Some(format!("--vary={key}={}", ends(values)?))).collect()
}

#[test]
fn every_scenario_answers_and_draws() {
    for path in common::files("scenarios", "json") {
        let sweep = &serde_json::from_slice::<Value>(&std::fs::read(&path).unwrap()).unwrap()["sweep"];
        let verb = if sweep.is_null() { "run" } else { "sweep" };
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
