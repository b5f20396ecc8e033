//! `kofn fit`, on samples that rand_distr draws.

use kofn::Rng;
use rand::RngExt;
use rand_distr::{Exp, Gamma, LogNormal, Pareto, Uniform, Weibull};
use serde_json::{Value, json};

use crate::Desk;

const COUNT: usize = 10_000;

fn draws(distribution: impl rand_distr::Distribution<f64>, shift: f64) -> Vec<f64> {
    let mut rng = Rng::new(1);
    (0..COUNT).map(|_| shift + rng.sample(&distribution)).collect()
}

fn fit(desk: &Desk, times: &[f64]) -> Value {
    let lines: String = times.iter().map(|time| format!("{time:e}\n")).collect();
    desk.write("t.txt", lines).json("fit t.txt --out m.json --plot p.svg")
}

fn codes(fit: &Value) -> Vec<&str> {
    fit["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

/// Each parameter comes with its path in the model, its truth, and its standard error.
#[track_caller]
fn assert_near(model: &Value, parameters: &[(&str, f64, f64)]) {
    for (path, truth, error) in parameters {
        let found = model.pointer(path).and_then(Value::as_f64);
        assert!(found.is_some_and(|found| (found - truth).abs() <= 4.0 * error), "{path} in {model}");
    }
}

#[test]
fn each_family_is_recovered() {
    // Each parameter with its truth and its standard error, from the Fisher information at 10⁴ samples.
    for (kind, times, parameters) in [
        ("exponential", draws(Exp::new(2.0).unwrap(), 1.0), &[("rate", 2.0, 0.02), ("shift", 1.0, 5e-5)][..]),
        ("uniform", draws(Uniform::new(1.0, 3.0).unwrap(), 0.0), &[("min", 1.0, 2e-4), ("max", 3.0, 2e-4)]),
        ("pareto", draws(Pareto::new(2.0, 2.5).unwrap(), 0.0), &[("scale", 2.0, 8e-5), ("shape", 2.5, 0.025)]),
        ("weibull", draws(Weibull::new(3.0, 0.6).unwrap(), 1.0), &[("shape", 0.6, 0.0047), ("scale", 3.0, 0.053)]),
        ("gamma", draws(Gamma::new(1.5, 2.0).unwrap(), 5.0), &[("shape", 1.5, 0.019), ("scale", 2.0, 0.031)]),
        ("lognormal", draws(LogNormal::new(0.5, 1.0).unwrap(), 2.0), &[("sigma", 1.0, 0.0095), ("shift", 2.0, 0.0064)]),
    ] {
        let fit = fit(&Desk::new(), &times);
        // A family that holds the true one, or nearly, may beat it by chance, but not by much.
        let own = fit["fits"].as_array().unwrap().iter().find(|it| it["distribution"]["kind"] == kind).unwrap();
        assert!(
            own["aic"].as_f64().unwrap() < fit["fits"][0]["aic"].as_f64().unwrap() + 6.0 && codes(&fit).is_empty(),
            "{fit}"
        );
        for (name, truth, error) in parameters {
            assert!((own["distribution"][name].as_f64().unwrap() - truth).abs() <= 4.0 * error, "{name} in {own}");
        }
    }
}

#[test]
fn the_unit_changes_neither_shapes_nor_ranking() {
    let seconds = draws(Gamma::new(3.0, 2e-6).unwrap(), 1e-5);
    let least = seconds.iter().copied().fold(f64::INFINITY, f64::min);
    let [small, large] =
        [1.0, 1e9].map(|unit| fit(&Desk::new(), &seconds.iter().map(|time| time * unit).collect::<Vec<_>>()));
    for (a, b) in small["fits"].as_array().unwrap().iter().zip(large["fits"].as_array().unwrap()) {
        let [a, b] = [&a["distribution"], &b["distribution"]];
        let shape = |of: &Value| of["shape"].as_f64().or(of["sigma"].as_f64()).unwrap_or(1.0);
        assert!(a["kind"] == b["kind"] && (shape(a) / shape(b) - 1.0).abs() < 1e-4, "{a} against {b}");
        assert!((0.0..=least).contains(&a["shift"].as_f64().unwrap_or(0.0)));
    }
}

#[test]
fn the_model_is_the_best_fit_or_else_the_samples() {
    let bulk = draws(Exp::new(1.0).unwrap(), 1.0);
    let slowed = |every: usize, by: f64| {
        let mut rng = Rng::new(2);
        bulk.iter().map(|time| if rng.random_range(0..every) == 0 { time + by } else { *time }).collect::<Vec<_>>()
    };
    let three_modes = bulk.iter().map(|time| time + 20.0 * ((time * 1e6) % 3.0).floor()).collect();
    // The second mode is too rare for the KS distance to see.
    for (times, kind) in [(three_modes, "empirical"), (slowed(150, 10.0), "mixture"), (vec![0.5; 20], "deterministic")]
    {
        let desk = Desk::new();
        let fit = fit(&desk, &times);
        assert_eq!(
            (&fit["model"]["kind"], codes(&fit) == ["poor-fit"]),
            (&json!(kind), kind == "empirical"),
            "{}",
            fit["fits"]
        );
        let mean = desk.json("estimate -n 1 -k 1 --lambda 0 --service m.json")["points"][0]["c_hat"].as_f64().unwrap();
        // A fit has the mean of the samples only to within a small part of its standard error, which is 0.6%.
        let tolerance = if kind == "mixture" { 1e-3 } else { 1e-9 };
        assert!((mean * times.len() as f64 / times.iter().sum::<f64>() - 1.0).abs() < tolerance);
    }
}

#[test]
fn what_limits_a_fit_is_warned_of() {
    let times = draws(Exp::new(1.0).unwrap(), 0.0);
    let in_pairs: Vec<f64> = (0..COUNT).map(|index| times[index / 2]).collect();
    assert!(codes(&fit(&Desk::new(), &in_pairs)).contains(&"correlated"));
    assert!(codes(&fit(&Desk::new(), &[0.0, 2f64.sqrt(), 3f64.sqrt()])).ends_with(&["zero-times", "few-samples"]));
    for extreme in [&[0.0][..], &[1e-300, 1e300], &[1.0, 1.0 + f64::EPSILON], &[0.0, 5e-324], &[1e308, 1.7e308]] {
        assert_eq!(fit(&Desk::new(), extreme)["count"], extreme.len());
    }
}

#[test]
fn a_few_stragglers_among_few_samples_spoil_a_fit() {
    let mut times = draws(LogNormal::new(0.0, 0.5).unwrap(), 0.0)[..97].to_vec();
    assert!(!codes(&fit(&Desk::new(), &times)).contains(&"poor-fit"));
    times.extend([20.0, 25.0, 30.0]);
    assert!(codes(&fit(&Desk::new(), &times)).contains(&"poor-fit"));
}

#[test]
fn a_result_of_the_first_release_is_still_drawn() {
    let desk = Desk::new();
    desk.write("fit.json", std::fs::read(crate::common::root().join("tests/v1/fit.json")).unwrap());
    assert_eq!(desk.kofn("plot fit.json --out p.svg").code, 0);
    let picture = desk.read("p.svg");
    assert!(picture.contains("24 times") && picture.contains("lognormal, KS"), "{picture}");
}

#[test]
fn the_columns_of_the_first_release_come_first() {
    let csv = Desk::new().write("t.txt", "1.5\n2.25\n4\n").kofn("fit t.txt --format csv").stdout;
    assert!(csv.starts_with("kind,shift,rate,shape,scale,mu,sigma,min,max,value,aic,ks,mean,flaw,"), "{csv}");
}

#[test]
fn rounded_times_are_said_to_be_so_and_their_model_has_a_data_interval() {
    let desk = Desk::new();
    let times = Vec::from_iter(draws(LogNormal::new(1.5, 0.4).unwrap(), 0.0).into_iter().map(f64::round));
    let model = &fit(&desk, &times)["model"];
    // Each error is from the Fisher information of the rounded times.
    assert_near(model, &[("/mu", 1.5, 0.0041), ("/sigma", 0.4, 0.003)]);
    assert!(desk.kofn("fit t.txt").stdout.contains("10,000 times, taken as rounded to whole numbers"));
    let latency = &desk.json("run -n 1 -k 1 --lambda 0 --service m.json")["latency"]["mean"];
    assert!(latency["data_low"].as_f64() < latency["low"].as_f64() && latency["data_low"].is_f64(), "{latency}");
}

#[test]
fn no_family_wins_where_the_tails_disagree_unless_one_is_picked() {
    // These are the 20 quantiles of an exponential law. So few cannot tell it from a lognormal.
    let times = Vec::from_iter((0..20).map(|rank| -((f64::from(rank) + 0.5) / 20.0).ln()));
    let desk = Desk::new();
    let fit = fit(&desk, &times);
    assert_eq!((&fit["winner"], &fit["model"]["kind"]), (&Value::Null, &json!("empirical")));
    assert_eq!(codes(&fit), ["tail-unknown"]);

    let picked = desk.json("fit t.txt --family lognormal");
    assert_eq!((&picked["model"]["kind"], &picked["model"]["fitted_to"]), (&json!("lognormal"), &json!(20)));
    assert_eq!(codes(&picked), ["tail-unknown"]);
    assert_eq!(desk.json("fit t.txt --family mixture")["model"]["kind"], "mixture");
    let refusal = desk.kofn("fit t.txt --family lognorml");
    assert!(refusal.code == 2 && refusal.stderr.contains("`lognormal`"), "{}", refusal.stderr);
}
