//! Everything in scenarios/ and models/ runs.

use crate::{Desk, common, finish};

#[test]
fn every_scenario_answers_and_draws() {
    for path in common::files("scenarios", "json") {
        let verb = if std::fs::read_to_string(&path).unwrap().contains(r#""sweep""#) { "sweep" } else { "run" };
        let arguments = [verb, path.to_str().unwrap(), "--precision", "0.05", "--plot", "p.svg"];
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
        let report =
            kofn::run(&common::scenario("n=2 k=1 arrival_rate=0").set("service", path.display()).unwrap()).unwrap();
        common::assert_agrees(&report, "cost.mean", report.estimate().c_hat().unwrap(), 0.0, &format!("{path:?}"));
    }
}
