//! The scenarios in validation/ meet what they expect.

mod common;

use serde_json::Value;

#[test]
fn every_expected_value_is_met() {
    for path in common::files("validation", "json") {
        let file: Value = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let scenario = kofn::Scenario::from_file(&path).unwrap().set("run.jobs", 1e7).unwrap();
        let report = kofn::run(&scenario.set("run.quantiles", "[0.1, 0.5, 0.9, 0.95, 0.99]").unwrap()).unwrap();
        assert_eq!(report.status().to_string(), file["expect"]["status"].as_str().unwrap_or("ok"), "{path:?}");
        for (key, expected) in file["expect"].as_object().unwrap().iter().filter(|(key, _)| *key != "status") {
            let found = match key.as_str() {
                "estimate.t_hat" => report.estimate().t_hat(),
                "estimate.c_hat" => report.estimate().c_hat(),
                metric => report.metric(metric).map(|interval| interval.value),
            };
            let end = |name: &str, sign: f64| {
                let number = |name: &str| expected[name].as_f64();
                number(name).unwrap_or_else(|| number("value").unwrap() * (1.0 + sign * number("tolerance").unwrap()))
            };
            assert!((end("min", -1.0)..=end("max", 1.0)).contains(&found.unwrap()), "{path:?}: {key} is {found:?}");
        }
    }
}
