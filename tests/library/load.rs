//! `load`, for systems that have no known capacity of their own.

use crate::common::{assert_agrees, codes, run, scenario};

const MM1: &str = "n=1 k=1 service=exponential:rate=2";

fn arrival_rate(report: &kofn::Report) -> f64 {
    serde_json::from_str::<serde_json::Value>(&report.to_json()).unwrap()["arrival_rate"].as_f64().unwrap()
}

#[test]
fn it_is_a_share_of_the_capacity_without_what_reacts() {
    let classes = r#"classes=[{"name":"a","service":1},{"name":"b","service":3}]"#;
    for (keys, capacity, without) in [
        (format!("{MM1} deadline=3"), 2.0, "the deadline"),
        (format!("{MM1} failures.up=exponential:mean=50 failures.down=1"), 2.0, "failures"),
        (format!("{MM1} policy.busy=reject"), 2.0, "the rejection of tasks"),
        (format!("{MM1} adapt.after=100"), 2.0, "`adapt`"),
        // Both copies run, and the first to end takes 1/2.
        ("n=2 k=1 service=exponential:rate=1 hedge.first=1 hedge.after=1".into(), 2.0, "the hedge"),
        // Shared copies of a constant time all run to their ends, and the sharing stays.
        ("n=4 r=2 k=1 service=1 policy.busy=share deadline=20".into(), 2.0, "the deadline"),
        // With no memory, cancelled copies cost nothing.
        ("n=4 r=2 k=1 service=exponential:rate=1 policy.busy=share".into(), 4.0, "processor sharing"),
        (format!("n=1 k=1 {classes} policy=gang:order=shortest-first"), 0.5, "a policy that reorders jobs"),
        // Each of two groups has two servers of the mean speed, 2.
        (
            "n=4 r=2 k=1 service=exponential:rate=1 speeds=[1,3,1,3] policy.placement=group".into(),
            8.0,
            "the differences in speed",
        ),
    ] {
        let report = run(&format!("{keys} load=0.5 run.jobs=20000"));
        // A capacity that is simulated is found to 0.25% at this load, and this is four standard errors.
        assert!((arrival_rate(&report) / (0.5 * capacity) - 1.0).abs() < 0.005, "{keys}: {}", arrival_rate(&report));
        let told = report.warnings().iter().find(|it| it.code() == "load-basis").expect(&keys).message();
        assert!(told.contains(&format!("without {without}")) && report.metric("capacity").is_none(), "{keys}: {told}");
    }
}

#[test]
fn a_loss_system_may_have_a_load_above_one() {
    // Erlang's B formula for one server.
    assert_agrees(&run(&format!("{MM1} policy.busy=reject load=3")), "success_rate", 0.25, 0.0, "");
}

#[test]
fn a_system_with_a_capacity_is_not_warned_of() {
    assert!(!codes(&run(&format!("{MM1} load=0.5 policy.busy=share run.jobs=20000"))).contains(&"load-basis"));
}

#[test]
fn estimates_use_the_same_rate() {
    let estimates = kofn::estimate(&scenario(&format!("{MM1} deadline=3 load=0.5"))).unwrap();
    assert_eq!(estimates.points()[0].result().unwrap().t_hat(), Some(1.0));
    assert!(estimates.to_json().contains("load-basis"));
}
