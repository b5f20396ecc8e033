//! Everything in scenarios/ and models/ runs.

use crate::{Desk, common, finish};

#[test]
fn every_scenario_answers_and_draws() {
    for path in common::files("scenarios", "json") {
        let text = std::fs::read_to_string(&path).unwrap();
        let verb = if text.contains(r#""sweep""#) { "sweep" } else { "run" };
        let mut arguments = vec![verb, path.to_str().unwrap(), "--precision", "0.05", "--plot", "p.svg"];
        if text.contains(r#""shape": ["#) {
            arguments.extend(["--vary", "n=20"]); // A hundred points on the event engine take too long.
        }
        let output = finish(&mut Desk::new().command(arguments), "");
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
