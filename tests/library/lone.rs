//! At λ = 0, quantiles come from the survival function.

use kofn::Status;

use crate::common::run;

const DEEP: &str = "latency.p999999";

fn quantile(keys: &str, metric: &str) -> f64 {
    let report =
        run(&format!("arrival_rate=0 service=exponential:mean=1 run.max_jobs=100000 run.metric={DEEP} {keys}"));
    let found = report.metric(metric).unwrap();
    assert_eq!((report.status(), found.low), (Status::Ok, found.high), "{keys}");
    found.value
}

#[test]
fn quantiles_match_their_formulas() {
    let classes = r#"classes=[{"name":"a","weight":1,"service":1},{"name":"b","weight":1}]"#;
    let steps = "service=empirical:samples=[1,2,7] job_size=empirical:samples=[0.5,1,2]";
    let normal = "lognormal:mu=0,sigma=1";
    for (keys, metric, truth) in [
        ("n=10 k=1".into(), DEEP, 1e6_f64.ln() / 10.0),
        ("n=2 k=2 overhead.decode=3".into(), DEEP, 3.0 - (1.0 - 0.999_999_f64.sqrt()).ln()),
        // Of the jobs that succeed.
        ("n=1 k=1 deadline=1".into(), "latency.p50", -(0.5 + 0.5 / 1f64.exp()).ln()),
        (format!("n=1 k=1 {classes}"), "latency.p99", 50f64.ln()),
        (format!("n=1 k=1 {classes}"), "classes.b.latency.p99", 100f64.ln()),
        ("n=1 k=1 service=empirical:samples=[1,2,3,4,5,6,7,8,9,10]".into(), "latency.p90", 9.0),
        ("n=3 k=2 service=2 job_size=exponential:mean=1 overhead.task=5".into(), DEEP, 5.0 + 2.0 * 1e6_f64.ln()),
        (format!("n=1 k=1 service={normal} job_size={normal}"), DEEP, (2f64.sqrt() * 4.753_424_308_822_9).exp()),
        ("n=1 k=1 service=empirical:samples=[1,3] job_size=empirical:samples=[1,2,3,4,5]".into(), "latency.p90", 12.0),
        // A job that ends just at its deadline succeeds.
        ("n=1 k=1 service=1 job_size=empirical:samples=[1,2,2] deadline=2".into(), "latency.p50", 2.0),
        // By listing all 243 jobs, 48.6% of those that succeed take 2.5 or less.
        (format!("n=4 k=2 {steps} hedge.first=2 hedge.after=2 deadline=4"), "latency.p50", 3.0),
        ("n=1 k=1 job_size=empirical:samples=[0,0,1]".into(), "latency.p50", 0.0),
    ] {
        let found = quantile(&keys, metric);
        assert!((found - truth).abs() <= 1e-8 * truth, "{keys}: {found} against {truth}");
    }
}

#[test]
fn one_job_in_a_million_is_later_than_its_quantile() {
    type Survival = fn(f64) -> f64;
    fn either(a: f64, b: f64) -> f64 {
        a + b - a * b
    }
    let decode = "overhead.decode=exponential:mean=0.5";
    // The second of two exponential times ends after one of rate 2, and then one of rate 1.
    let second_of_two: Survival = |t| either((-t).exp(), (-t).exp());
    let cases: [(String, Survival); 9] = [
        ("n=2 k=1 hedge.first=1 hedge.after=1".into(), |t| (1.0 - 2.0 * t).exp()),
        ("n=2 k=1 hedge.first=1 hedge.after=100".into(), |t| (-t).exp()),
        ("n=2 k=2 hedge.first=1 hedge.after=1".into(), |t| either((-t).exp(), (1.0 - t).exp())),
        ("n=3 k=2 hedge.first=2 hedge.after=1".into(), |t| {
            (-2.0 * t).exp() + 2.0 * (-t).exp() * (1.0 - (-t).exp()) * (1.0 - t).exp()
        }),
        (format!("n=1 k=1 {decode}"), second_of_two),
        (format!("n=1 k=1 {decode} deadline=1"), |t| (1.0 - 2.0 * t).exp()),
        (format!("n=1 k=1 {decode} service=1 job_size=exponential:mean=1"), second_of_two),
        ("n=3 r=2 k=1 speeds=[1,2,4]".into(), |t| [3.0, 5.0, 6.0].map(|rate| (-rate * t).exp() / 3.0).iter().sum()),
        ("n=3 r=2 k=2 speeds=[1,2,4] policy=gang".into(), |t| {
            [(1.0, 2.0), (1.0, 4.0), (2.0, 4.0)].map(|(a, b)| either((-a * t).exp(), (-b * t).exp()) / 3.0).iter().sum()
        }),
    ];
    for (keys, survival) in cases {
        // Six digits of a time that is 14 means long are five of its chance.
        let later = survival(quantile(&keys, DEEP));
        assert!((later * 1e6 - 1.0).abs() < 1e-5, "{keys}: {later}");
    }
}
