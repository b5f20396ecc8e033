//! What the pictures hold. How they look is for eyes.

use crate::{Desk, SYSTEM};

/// The text of a well-formed SVG.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .map(|node| node.text().unwrap().trim().into())
        .collect()
}

#[track_caller]
fn assert_shows(desk: &Desk, arguments: &str, expected: &[&str]) {
    let output = desk.kofn(arguments);
    assert!(matches!(output.code, 0 | 3), "{}", output.stderr);
    let texts = texts(&desk.read("p.svg"));
    assert!(expected.iter().all(|text| texts.iter().any(|found| found == text)), "{expected:?} in {texts:?}");
}

#[test]
fn a_sweep_shows_latency_cost_the_estimates_and_the_best_r() {
    let desk = Desk::new();
    let sweep =
        "sweep -n 20 -k 3 --policy gang --service exponential:rate=1,shift=1 --vary r=8..12 --vary arrival_rate=0.5,1";
    let expected = ["mean latency", "mean cost (server time)", "T̂, Ĉ", "unstable", "λ = 0.5, best r = 10"];
    assert_shows(&desk, &format!("{sweep} --precision 0.02 --plot p.svg --out r.json"), &expected);

    let first = desk.read("p.svg");
    assert_shows(&desk, "plot r.json --out p.svg", &[]);
    assert!(desk.read("p.svg") == first);
    assert_shows(
        &desk,
        "plot r.json --out p.svg --x arrival_rate --y latency.p99 --log x,y",
        &["p99 latency", "r = 12"],
    );
    assert_shows(&desk, "plot r.json --out p.svg --x cost.mean --panel arrival_rate", &["λ = 1", "r = 10"]);
    assert!(desk.kofn("plot r.json --out p.svg --y latency.maen").stderr.contains("`latency.mean`"));
    assert_eq!(desk.kofn("plot r.json --out p.png").code, 0);
    assert!(desk.read("p.png").contains("PNG\r\n"));
}

#[test]
fn a_change_of_a_thousandth_does_not_fill_the_chart() {
    let sweep = "sweep -n 1 -k 1 --lambda 0 --vary service=100,100.1 --plot p.svg";
    assert_shows(&Desk::new(), sweep, &["96", "104"]);
}

#[test]
fn a_run_shows_its_tail() {
    let desk = Desk::new();
    assert_shows(
        &desk,
        "run -n 1 -k 1 --lambda 0 --service 2 --plot p.svg",
        &["P(latency > t)", "p99 = 2.000", "0.001"],
    );
    assert_shows(
        &desk,
        "run -n 1 -k 1 --lambda 1 --service 2 --plot p.svg",
        &["unstable: latency grows without bound"],
    );
}

#[test]
fn degenerate_results_are_drawn_too() {
    let desk = Desk::new();
    assert_shows(
        &desk,
        &format!("sweep {SYSTEM} --vary load=1,2 --plot p.svg"),
        &["no point has a finite mean latency"],
    );
    assert_shows(&desk, &format!("sweep {SYSTEM} --vary r=3 --plot p.svg"), &["3"]);
    assert_shows(&desk, "sweep -n 2 -k 1 --lambda 0 --vary service=0,1e300 --plot p.svg", &["10³⁰⁰"]);
    assert_shows(&desk, &format!("estimate {SYSTEM} --vary r=1..4 --plot p.svg"), &["estimated latency T̂"]);
    desk.write("s.json", r#"{"sweep": {"case": {"<b>&": {}, "a\u0001": {}}}}"#);
    assert_shows(&desk, &format!("sweep s.json {SYSTEM} --plot p.svg"), &["<b>&", "a\\u{1}"]);
}

#[test]
fn an_optimum_shows_both_choices_and_the_frontier() {
    let (desk, system) =
        (Desk::new(), "optimize -n 20 -k 3 --policy gang --service exponential:rate=1,shift=1 --plot p.svg");
    let expected = ["latency–cost frontier", "T̂, Ĉ", "r = 10", "the heuristic's r = 11", "budget"];
    assert_shows(&desk, &format!("{system} --lambda 0.5 --budget 15 --out r.json"), &expected);
    assert_shows(&desk, "plot r.json --out p.svg --y latency.p99", &["p99 latency", "latency–cost frontier"]);
    assert_shows(
        &desk,
        &format!("{system} --vary arrival_rate=0.5,1,9"),
        &["best r", "the heuristic's r", "tasks that run, r"],
    );
    for arrivals in ["--lambda 9", "--vary arrival_rate=8,9"] {
        assert_shows(&desk, &format!("{system} {arrivals}"), &["no point has a finite mean latency"]);
    }
}
