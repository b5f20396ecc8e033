//! `kofn check`, on M/M/1 at load 0.5, whose mean latency is 2.

use serde_json::json;

use crate::Desk;

fn mm1(expect: &str, others: &str) -> String {
    format!(
        r#"{{"n": 1, "k": 1, "arrival_rate": 0.5, "service": "exponential:rate=1", {others} "expect": {{{expect}}}}}"#
    )
}

#[test]
fn each_verdict_has_its_exit_code_and_its_reason() {
    const MEAN: &str = r#""latency.mean": {"value": 2, "tolerance": 0.004}"#;
    for (expect, others, flags, verdict, reason) in [
        (MEAN, "", "", "pass", ""),
        (r#""latency.p75": {"min": 2.7, "max": 2.8}"#, "", "", "pass", ""),
        (r#""latency.p99999": {"min": 20}"#, "", "", "pass", ""),
        (r#""estimate.t_hat": {"value": 2, "tolerance": 0}"#, "", "", "pass", ""),
        (r#""status": "unstable""#, "", "--lambda 1", "pass", ""),
        (r#""status": "imprecise""#, "", "--set run.max_jobs=1e5", "pass", ""),
        (MEAN, "", "--set expect.latency.mean.value=3", "fail", "too low"),
        (r#""latency.p10": {"max": 1}"#, "", "--service 1", "inconclusive", "widen the bounds by 0.1%"),
        (r#""latency.mean": {"max": 1.99}"#, "", "", "fail", "too high"),
        (r#""status": "unstable""#, "", "", "fail", "status"),
        (r#""capacity": {"min": 0.5}"#, "", "--lambda 1", "fail", "unstable"),
        (MEAN, "", "--service pareto:scale=0.1,shape=2", "fail", "infinite"),
        (r#""latency.p9999": {"min": 1}"#, "", "--jobs 5000", "fail", "too few jobs"),
        (r#""latency.mean": {"tolerance": 0.1}"#, "", "", "fail", "--update"),
        (MEAN, r#""run": {"max_jobs": 1e5},"#, "", "inconclusive", "run.max_jobs"),
        (r#""latency.mean": {"max": 100}"#, r#""run": {"jobs": 100},"#, "", "inconclusive", "too short"),
    ] {
        let desk = Desk::new();
        let output = desk.write("s.json", mm1(expect, others)).kofn(&format!("check s.json {flags} --out r.json"));
        let results: serde_json::Value = serde_json::from_str(&desk.read("r.json")).unwrap();
        let case = format!("{expect} {others} {flags}: {}", output.stdout);
        assert_eq!(
            (&results["results"][0]["verdict"], &results["passed"]),
            (&json!(verdict), &json!(verdict == "pass")),
            "{case}"
        );
        assert!(output.code == if verdict == "pass" { 0 } else { 3 } && output.stdout.contains(reason), "{case}");
    }
}

#[test]
fn a_true_value_with_a_narrow_tolerance_passes_for_every_seed() {
    // A check that gave up as soon as a 95% interval missed the bounds would fail about one seed in thirty.
    let scenario = mm1(r#""latency.mean": {"value": 1, "tolerance": 0.003}"#, "");
    let scenario = kofn::Scenario::from_json(&scenario).unwrap().set("arrival_rate", 0).unwrap();
    for seed in 0..40 {
        let check = kofn::check(&scenario.clone().set("run.seed", seed).unwrap()).unwrap();
        assert!(check.passed(), "{seed}: {check}");
    }
}

#[test]
fn update_rewrites_only_values_without_a_source() {
    let expect = "\r\n\t\"latency.mean\" : {\"tolerance\": 0.02,  \"value\": @},\r\n\
                  \"wait.mean\": {\"value\": 7e0, \"tolerance\": 0.02, \"source\": \"é\"}, \"cost.mean\": {\"max\": 1.10}";
    let (desk, text) = (Desk::new(), format!("\u{feff}{}\r\n", mm1(expect, "")));
    assert_eq!(desk.write("s.json", text.replace('@', "99")).kofn("check s.json --update").code, 3);

    let (updated, (before, after)) = (desk.read("s.json"), text.split_once('@').unwrap());
    let value: f64 = updated.strip_prefix(before).unwrap().strip_suffix(after).unwrap().parse().unwrap();
    assert!((value / 2.0 - 1.0).abs() < 0.01, "{value}");
    let verdicts = desk.json("check s.json --seed 7")["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["verdict"].clone())
        .collect::<Vec<_>>();
    assert_eq!(verdicts, ["pass", "fail", "pass"]);
    assert!(!desk.kofn("check s.json --update").stderr.contains("updated") && desk.read("s.json") == updated);
}

#[test]
fn folders_are_searched_and_junit_is_well_formed() {
    let desk = Desk::new();
    desk.write("all/deep/<a&b>.json", mm1(r#""cost.mean": {"max": 0.5}, "capacity": {"min": 1}"#, ""));
    desk.write("all/idle.json", mm1("", "")).write("all/model.json", r#"{"kind": "deterministic", "value": 1}"#);
    let output = desk.write("all/notes.txt", "{").kofn("check all --junit j.xml --format csv");
    assert!(
        output.code == 3 && output.stdout.lines().count() == 3 && output.stderr.contains("idle.json"),
        "{}",
        output.stderr
    );

    let xml = desk.read("j.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(["tests", "failures"].map(|name| xml.root_element().attribute(name).unwrap()), ["2", "1"]);
    let failure = xml.descendants().find(|node| node.has_tag_name("failure")).unwrap().parent().unwrap();
    assert!(
        failure.attribute("classname").unwrap().ends_with("<a&b>.json")
            && failure.attribute("name") == Some("cost.mean")
    );
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    for (text, flags, part) in [
        (mm1("", ""), "", "nothing to check"),
        (mm1(r#""latency.mean": {}"#, ""), "", "tolerance: is missing"),
        (mm1(r#""latency.maen": {"max": 3}"#, ""), "", "`latency.mean`"),
        (mm1(r#""latency.p99.9": {"max": 3}"#, ""), "", "p999"),
        (mm1(r#""jobs": {"tolerance": 0}"#, r#""sweep": {"n": [1, 2]},"#), "--update", "many points"),
        (mm1(r#""latency.mean": 2"#, ""), "", "must be like"),
        (mm1(r#""latency.mean": {"value": 2, "tolerance": 5}"#, ""), "", "0.01 for 1%"),
        (mm1(r#""latency.mean": {"min": 3, "max": 2}"#, ""), "", "at least `min`"),
        (mm1(r#""latency.mean": {"max": 3}, "status": "unstable""#, ""), "", "cannot go with"),
        (mm1(r#""jobs": {"min": 1}"#, "").replace("expect", "expcet"), "", "`expect`"),
        (mm1(r#""jobs": {"min": 1}"#, ""), "--update --seed 2", "--update"),
        (mm1(r#""jobs": {"min": 1}"#, ""), "--junit s.json", "also an input"),
    ] {
        crate::errors::assert_refused(Desk::new().write("s.json", text).kofn(&format!("check . {flags}")), &[part]);
    }
}

#[test]
fn every_point_of_a_sweep_is_checked() {
    let desk = Desk::new();
    desk.write("s.json", mm1(r#""latency.mean": {"max": 2.2}"#, r#""sweep": {"arrival_rate": [0.5, 0.6, 1.5]},"#));
    let results = desk.json("check s.json")["results"].clone();
    assert_eq!([0, 1, 2].map(|point| results[point]["verdict"].clone()), ["pass", "fail", "fail"]);
    assert_eq!(results[1]["point"], json!({"arrival_rate": 0.6}));
}

#[test]
fn what_was_not_done_is_said() {
    let desk = Desk::new();
    let text = mm1(r#""latency.mean": {"value": 9, "tolerance": 0.01}"#, r#""run": {"jobs": 20000},"#);
    let output = desk.write("s.json", &text).kofn("check s.json --update");
    assert!(output.stderr.contains("not recorded") && desk.read("s.json") == text, "{}", output.stderr);

    desk.write("s.json", mm1(r#""latency.mean": {"max": 3}"#, r#""run": {"precision": 1e-4, "max_jobs": 2e5},"#));
    assert_eq!(desk.json("check s.json --junit j.xml")["warnings"][0]["code"], "max-jobs");
    assert_eq!(desk.kofn("check s.json -k 2 --junit j.xml").code, 2);
    assert!(desk.read("j.xml").contains(r#"errors="1""#));
}

#[test]
fn a_flag_can_say_what_to_expect() {
    let desk = Desk::new();
    desk.write("s.json", r#"{"n": 1, "k": 1, "arrival_rate": 0, "service": 2}"#);
    assert_eq!([3, 1].map(|max| desk.kofn(&format!("check s.json --set expect.cost.mean.max={max}")).code), [0, 3]);
}
