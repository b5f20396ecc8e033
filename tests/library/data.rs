//! Data intervals, and the choice of r from samples.

use kofn::{Report, Rng, Runner, Scenario, Status};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::common::{codes, run, run_with_file, scenario};

/// The data sets of one test of coverage. Four standard errors below 95% is 86.3% of them.
const SETS: u64 = 100;
const LEAST_HELD: usize = 87;

fn exponential(rng: &mut Rng) -> f64 {
    -rng.uniform().ln()
}

fn exponentials(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::new(seed);
    (0..count).map(|_| exponential(&mut rng)).collect()
}

fn listed(samples: &[f64]) -> String {
    format!("empirical:samples={}", json!(samples))
}

fn lines(rows: impl Iterator<Item = String>) -> String {
    rows.map(|row| row + "\n").collect()
}

/// Asserts that the data interval of each metric holds its truth, in enough of the reports that `report` gives by seed.
#[track_caller]
fn assert_coverage(truths: &[(&str, f64)], report: impl Fn(u64) -> Report + Send + Sync) {
    let reports: Vec<Report> = (0..SETS).into_par_iter().map(report).collect();
    for &(metric, truth) in truths {
        let intervals = reports.iter().filter_map(|report| report.metric(metric)).map(|it| it.for_real_system());
        let held = intervals.filter(|it| it.low <= truth && truth <= it.high).count();
        assert!(held >= LEAST_HELD, "{metric}: {held} of {SETS}");
    }
}

#[test]
fn they_hold_the_metrics_of_a_queue_with_sampled_times() {
    // M/M/1 at a load of 0.5, whose latency is exponential with a mean of 2.
    let truths = [
        ("latency.mean", 2.0),
        ("latency.p90", 2.0 * 10f64.ln()),
        ("wait.mean", 1.0),
        ("capacity", 1.0),
        ("utilization", 0.5),
    ];
    let settings =
        |seed| format!("n=1 k=1 arrival_rate=0.5 run.jobs=50000 service={}", listed(&exponentials(200, seed)));
    assert_coverage(&truths, |seed| run(&settings(seed)));
}

#[test]
fn they_hold_with_sampled_gaps_and_at_a_given_load() {
    let gaps = |seed| format!("interarrival={},factor=2 service=exponential:mean=1", listed(&exponentials(300, seed)));
    assert_coverage(&[("latency.mean", 2.0)], |seed| run(&format!("n=1 k=1 run.jobs=50000 {}", gaps(seed))));
    // At a fixed load no resample is unstable, where at a fixed rate nearly every third would be.
    let loaded = |seed| run(&format!("n=1 k=1 load=0.9 run.jobs=200000 service={}", listed(&exponentials(100, seed))));
    assert!(loaded(0).metric("latency.mean").unwrap().data_high.unwrap().is_finite());
    assert_coverage(&[("latency.mean", 10.0)], loaded);
}

#[test]
fn they_hold_for_a_fit() {
    let fitted = |seed| {
        let mean = exponentials(100, seed).iter().sum::<f64>() / 100.0;
        run(&format!("n=1 k=1 arrival_rate=0.5 run.jobs=50000 service=exponential:mean={mean},fitted_to=100"))
    };
    assert_coverage(&[("latency.mean", 2.0), ("cost.mean", 1.0)], fitted);
}

#[test]
fn they_hold_a_quantile_that_lies_beyond_every_sample() {
    let report =
        |seed| run(&format!("n=1 k=1 arrival_rate=0 run.jobs=50000 service={}", listed(&exponentials(100, seed))));
    assert_coverage(&[("latency.p999", 1000f64.ln())], report);
}

#[test]
fn they_count_groups_and_runs_of_rows_rather_than_rows() {
    // Forty rounds, in each of which all 25 times are alike.
    let table = |seed| {
        let rounds = exponentials(40, seed).into_iter().enumerate();
        "round,time\n".to_owned()
            + &lines(rounds.flat_map(|(round, time)| vec![format!("{round},{:.4}", 1.0 + time); 25]))
    };
    for reading in ["group=round", "order=job"] {
        let settings = format!("n=1 k=1 arrival_rate=0 run.jobs=64000 service=empirical:file=$,column=time,{reading}");
        assert_coverage(&[("latency.mean", 2.0)], |seed| run_with_file(&settings, &table(seed)).unwrap());
    }
}

#[test]
fn that_of_a_mean_is_as_wide_as_the_central_limit_theorem_says() {
    const COUNT: usize = 2000;
    let standard_errors = |seed| {
        let samples = exponentials(COUNT, seed);
        let mean = samples.iter().sum::<f64>() / COUNT as f64;
        let error = samples.iter().map(|time| (time - mean).powi(2)).sum::<f64>().sqrt() / COUNT as f64;
        let found = run(&format!("n=1 k=1 arrival_rate=0 run.jobs=2000000 service={}", listed(&samples)));
        found.metric("latency.mean").unwrap().for_real_system().half_width() / error
    };
    let mean = (0..40).into_par_iter().map(standard_errors).sum::<f64>() / 40.0;
    // The second greatest of 80 normal numbers has a mean of 2.06. Half the distance between two such has a deviation of 0.23.
    assert!((mean - 2.06).abs() < 4.0 * 0.23 / 40f64.sqrt(), "{mean}");
}

#[test]
fn only_samples_that_are_not_exact_give_one() {
    let samples = listed(&exponentials(100, 1));
    let found =
        |service: &str| run(&format!("n=2 k=1 arrival_rate=0.5 service={service}")).metric("latency.mean").unwrap();
    let (sampled, exact) = (found(&samples), found(&format!("{samples},exact=true")));
    assert_eq!((exact.data_low, exact.data_high, found("exponential:mean=1").data_low), (None, None, None));
    assert_eq!([sampled.value, sampled.low, sampled.high], [exact.value, exact.low, exact.high]);
    assert!(sampled.data_low < Some(sampled.low) && sampled.data_high > Some(sampled.high));
}

#[test]
fn samples_that_cannot_rule_out_instability_give_no_upper_end() {
    // The mean of these is 1, with a standard error of 0.1. A load of 0.95 is within one of those, and 0.6 is not within six.
    let samples = listed(&[0.0, 2.0].repeat(50)) + ",order=independent";
    for (rate, policy, is_bounded) in [(0.95, "gang", false), (0.6, "gang", true), (0.95, "fcfs:busy=share", false)] {
        let report = run(&format!("n=1 k=1 arrival_rate={rate} policy={policy} run.precision=0.1 service={samples}"));
        let saved: Value = report.to_json().parse().unwrap();
        assert_eq!(saved["latency"]["mean"]["data_high"].is_number(), is_bounded, "{saved}");
        assert_eq!(codes(&report).contains(&"may-be-unstable"), !is_bounded);
        assert!(saved["cost"]["mean"]["data_high"].is_number() && report.status() == Status::Ok);
    }
}

#[test]
fn one_rare_sample_leaves_its_own_harm_in_doubt() {
    // One task in 50,000 takes 500. By Pollaczek and Khinchine the latency is 4.1 with it, 1.5 without, and 9.5 with three.
    let mut times = vec![1.0; 50_000];
    times[123] = 500.0;
    let table = lines(times.iter().map(f64::to_string));
    let report = run_with_file("n=1 k=1 arrival_rate=0.5 run.precision=0.1 service=empirical:file=$", &table).unwrap();
    let found = report.metric("latency.mean").unwrap().for_real_system();
    assert!(found.low < 2.2 && found.high > 7.0, "{found:?}");
}

#[test]
fn a_difference_on_the_same_samples_is_surer_than_either_side() {
    let grid = scenario(&format!("n=4 k=2 r=2 arrival_rate=0 service={}", listed(&exponentials(200, 3))));
    let sweep = Runner::new().baseline("service.shift", 0).sweep(&grid.vary("service.shift", "0,1").unwrap()).unwrap();
    let shifted = sweep.points()[1].result().unwrap();
    let [own, difference] = ["latency.mean", "difference.latency.mean"].map(|name| shifted.metric(name).unwrap());
    // A shift adds itself to the latency, whatever the distribution is.
    let (own, real) = (own.for_real_system(), difference.for_real_system());
    assert!(difference.data_low.is_some() && real.low <= 1.0 + 1e-9 && 1.0 - 1e-9 <= real.high, "{difference:?}");
    assert!(real.half_width() < own.half_width() / 10.0, "{real:?} against {own:?}");
}

#[test]
fn classes_and_traces_have_them_on_any_number_of_threads() {
    let service = listed(&exponentials(100, 4));
    let classes =
        scenario(&format!(r#"n=4 k=1 r=2 arrival_rate=1 run.jobs=20000 service={service} classes=[{{"name":"a"}}]"#));
    let [one, three] = [1, 3].map(|threads| Runner::new().threads(threads).run(&classes).unwrap());
    assert_eq!(one, three);
    assert_eq!(one.metric("classes.a.latency.mean").unwrap().data_high, one.metric("latency.mean").unwrap().data_high);

    // Jobs that are far apart take one draw each, so their mean is known as well as that of the samples: to 20%.
    let trace = "arrival,r,k\n".to_owned() + &lines((0..500).map(|job| format!("{},1,1", 100 * job)));
    let traced = run_with_file(&format!("n=1 trace=$ service={service}"), &trace).unwrap();
    let width = traced.metric("latency.mean").unwrap().for_real_system().half_width();
    assert!((0.12..0.3).contains(&width), "{width}");
}

fn optimum(scenario: &Scenario) -> kofn::Optimum {
    kofn::optimize(scenario).unwrap().points()[0].result().unwrap().clone()
}

#[test]
fn the_confidence_in_a_choice_is_the_chance_that_the_samples_give_it() {
    // Tasks take 1, or 11 with the chance p. On two servers at this λ, Pollaczek and Khinchine give r = 1 and r = 2 their
    // latencies. The first is within 1% of the best only while p is below some edge.
    let confidence = |slow: usize| {
        let samples = [vec![1.0; 1000 - slow], vec![11.0; slow]].concat();
        let found = optimum(&scenario(&format!(
            "n=2 k=1 arrival_rate=0.15 policy=gang:queue=group service={}",
            listed(&samples)
        )));
        (found.best().unwrap().r(), found.data_confidence().unwrap())
    };
    let latency = |r: i32, p: f64| {
        let (slow, rate) = (p.powi(r), 0.15 * f64::from(r) / 2.0);
        1.0 + 10.0 * slow + rate * (1.0 + 120.0 * slow) / 2.0 / (1.0 - rate * (1.0 + 10.0 * slow))
    };
    let edge = (1..1000).map(|step| f64::from(step) * 1e-5).find(|&p| latency(1, p) > 1.01 * latency(2, p)).unwrap();
    // With 2 slow samples of 1,000, p is about a gamma variable over 1,000.
    let expected = statrs::function::gamma::gamma_lr(2.0, 1000.0 * edge);
    let (r, found) = confidence(2);
    assert!(
        r == 1 && (found - expected).abs() < 4.0 * (expected * (1.0 - expected) / 80.0).sqrt(),
        "{found}, {expected}"
    );
    assert_eq!(confidence(100), (2, 1.0));
    assert_eq!(optimum(&scenario("n=2 k=1 arrival_rate=0.15 service=1")).data_confidence(), None);
}

#[test]
fn a_straggler_too_rare_to_have_shown_names_a_safer_r() {
    let times = |count| listed(&Vec::from_iter(exponentials(count, 5).iter().map(|delay| 1.0 + 0.1 * delay)));
    let choose = |service: &str| {
        optimum(&scenario(&format!(
            "n=60 k=3 arrival_rate=8 policy=gang:queue=group optimize.r_max=8 service={service}"
        )))
    };
    // Times that hardly vary need no redundancy, until one in fifty takes ten times as long.
    let few = choose(&times(50));
    assert_eq!(choose("exponential:mean=0.1,shift=1,fitted_to=50").safer_r(), Some(4));
    assert_eq!((few.best().unwrap().r(), few.safer_r()), (3, Some(4)));
    assert!(few.warnings().iter().any(|it| it.code() == "rare-straggler" && it.message().contains("r = 4")));
    // One in five thousand would add only 4% at r = 3, which is less than a fourth task costs.
    let many = choose(&times(5000));
    assert_eq!((many.best().unwrap().r(), many.safer_r(), many.warnings().len()), (3, None, 0));
}

#[test]
fn a_deadline_beyond_every_sample_may_still_be_missed() {
    let report = |seed| {
        run(&format!("n=1 k=1 arrival_rate=0 deadline=7 run.jobs=20000 service={}", listed(&exponentials(50, seed))))
    };
    assert_coverage(&[("success_rate", 1.0 - (-7f64).exp())], report);
}

#[test]
fn a_fit_to_few_samples_does_not_vouch_for_its_tail() {
    let report = run("n=1 k=1 arrival_rate=0 service=uniform:min=1,max=2,fitted_to=20");
    assert!(codes(&report).contains(&"few-samples"));
    assert!(report.metric("latency.p99").unwrap().data_high > Some(2.2));
}

#[test]
fn a_few_tasks_that_outlast_a_timeout_bound_nothing() {
    let table = |outlasting: &str| {
        let row = |&time: &f64| if time < 2.0 { format!("{time:.5},no") } else { "2,yes".into() };
        format!("time,stopped\n{outlasting}{}", lines(exponentials(500, 6).iter().map(row)))
    };
    let settings = "n=1 k=1 arrival_rate=0 service=empirical:file=$,column=time,censored=stopped";
    let report = run_with_file(settings, &table("2.1,no\n")).unwrap();
    assert_eq!(report.metric("latency.mean").unwrap().data_high, Some(f64::INFINITY));
    assert!(codes(&report).contains(&"tail-unknown"));
}

#[test]
fn coarse_bins_and_coarse_rounding_are_not_taken_for_exact() {
    // All times may as well lie near 1 as near 2.5.
    let buckets = "t_bucket{le=\"1\"} 0\nt_bucket{le=\"2.5\"} 10000\nt_bucket{le=\"+Inf\"} 10000\n";
    let report = run_with_file("n=1 k=1 arrival_rate=0 service=empirical:file=$", buckets).unwrap();
    let found = report.metric("cost.mean").unwrap().for_real_system();
    assert!((0.99..1.2).contains(&found.low) && (2.3..2.51).contains(&found.high), "{found:?}");

    for (scale, is_coarse) in [(1.0, true), (100.0, false)] {
        let rounded = Vec::from_iter(exponentials(2000, 7).iter().map(|delay| (scale * (1.0 + delay)).round()));
        let report = run(&format!("n=1 k=1 arrival_rate=0 service={}", listed(&rounded)));
        assert_eq!(codes(&report).contains(&"rounded-times"), is_coarse);
    }
}

#[test]
fn a_straggler_strikes_the_work_of_a_task_and_not_its_overhead() {
    let (service, overhead) = (listed(&exponentials(500, 8)), listed(&exponentials(20, 9)));
    let settings =
        format!("n=4 k=1 arrival_rate=0.5 policy=gang service={service} overhead.task={overhead},factor=0.001");
    let saved: Value = kofn::optimize(&scenario(&settings)).unwrap().to_json().parse().unwrap();
    assert_eq!((&saved["rare_straggler"]["key"], &saved["samples"]), (&json!("service"), &json!(20)));
    assert!((saved["rare_straggler"]["share"].as_f64().unwrap() * 501.0 - 1.0).abs() < 1e-6);
}
