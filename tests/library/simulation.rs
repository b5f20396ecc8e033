//! What a run reports, on systems whose answers are known.

use std::sync::Mutex;

use kofn::{Distribution, Engine, ErrorKind, Rng, Runner, Status};
use rayon::prelude::*;

use crate::common::{self, assert_agrees, codes, run, scenario};

const MM1: &str = "n=1 k=1 service=exponential:rate=1";

#[test]
fn a_run_stops_at_its_precision_on_its_metric() {
    for (metric, truth) in [("latency.mean", 5.0), ("latency.p95", 5.0 * 20f64.ln()), ("wait.mean", 4.0)] {
        let report = run(&format!("{MM1} arrival_rate=0.8 run.precision=0.02 run.metric={metric}"));
        let found = report.metric(metric).unwrap();
        assert_eq!(report.status(), Status::Ok);
        assert!(found.half_width() <= 0.02 * found.value, "{metric}: {found:?}");
        // Nor does it go on for long, by the plain error of as many jobs.
        let plain = run(&format!("{MM1} arrival_rate=0.8 run.jobs={} run.metric={metric}", report.jobs()));
        assert!(plain.metric(metric).unwrap().half_width() >= 0.005 * found.value, "{metric}");
        assert_agrees(&report, metric, truth, 0.0, "M/M/1");
    }
}

#[test]
fn exactly_the_jobs_asked_for_are_measured() {
    for (settings, jobs) in [("", 100_003), ("run.replications=11", 54_321), ("", 5)] {
        for engine in [Engine::Recursion, Engine::Event] {
            let scenario = scenario(&format!("{MM1} arrival_rate=0.3 run.jobs={jobs} {settings}"));
            assert_eq!(Runner::new().engine(engine).run(&scenario).unwrap().jobs(), jobs);
        }
    }
}

#[test]
fn a_run_that_falls_short_is_imprecise_and_says_why() {
    for (settings, code) in [
        ("arrival_rate=0.9 run.max_jobs=1e6", "max-jobs"),
        ("arrival_rate=0.9 run.jobs=1e4", "short-run"),
        ("n=1000 r=1 arrival_rate=900 run.jobs=1e6 run.warmup=1000", "short-warmup"),
    ] {
        let report = run(&format!("{MM1} {settings}"));
        assert_eq!(report.status(), Status::Imprecise, "{settings}");
        assert!(codes(&report).contains(&code), "{settings}: {:?}", report.warnings());
    }
}

#[test]
fn an_overloaded_system_has_no_latency() {
    let sweep = kofn::sweep(&scenario(MM1).vary("arrival_rate", "0.5,1,1.2").unwrap()).unwrap();
    let reports: Vec<_> = sweep.points().iter().map(|point| point.result().unwrap()).collect();
    assert_agrees(reports[0], "latency.mean", 2.0, 0.0, "M/M/1");
    for report in &reports[1..] {
        assert_eq!(report.status(), Status::Unstable);
        assert_eq!(["latency.mean", "latency.p50", "wait.mean"].map(|metric| report.metric(metric)), [None; 3]);
        assert_eq!(report.estimate().t_hat(), None);
    }
    assert_eq!(run("n=1 k=1 service=0.3 interarrival=0.3").status(), Status::Unstable);
    assert_eq!(run(&format!("{MM1} interarrival=0")).status(), Status::Unstable);
}

#[test]
fn a_rate_too_near_a_simulated_capacity_gets_no_verdict() {
    let report = run("n=20 r_f=8 r=5 k=3 service=exponential:rate=1,shift=1 load=0.99999");
    assert_eq!((report.status(), report.metric("latency.mean")), (Status::Imprecise, None));
    assert_eq!(codes(&report), ["near-capacity"]);
}

#[test]
fn load_is_a_share_of_capacity() {
    // Three pairs of servers and one left over, so each pair is M/M/1 with rate 2.
    let report = run("n=7 r=2 k=1 policy=fcfs:placement=group service=exponential:rate=1 load=0.75");
    assert_agrees(&report, "latency.mean", 2.0, 0.0, "pairs");
    assert_agrees(&report, "utilization", 0.75 * 6.0 / 7.0, 0.0, "pairs");
}

#[test]
fn an_infinite_mean_is_null_and_the_median_is_found() {
    let single = run("n=1 k=1 arrival_rate=0 service=pareto:scale=1,shape=0.5");
    assert_agrees(&single, "latency.p50", 4.0, 0.0, "one Pareto task");
    assert_eq!([single.metric("latency.mean"), single.metric("cost.mean")], [None; 2]);

    // With index 1.7, it takes two long jobs at once to make the mean finite.
    for (servers, is_infinite) in
        [("n=1 arrival_rate=0.1", true), ("n=2 arrival_rate=0.5", true), ("n=2 arrival_rate=0.1", false)]
    {
        let report = run(&format!("{servers} r=1 k=1 policy=gang service=pareto:scale=1,shape=1.7 run.max_jobs=1e6"));
        assert_eq!(report.metric("latency.mean").is_none(), is_infinite, "{servers}");
        assert_eq!(codes(&report).contains(&"infinite-mean"), is_infinite, "{servers}");
        assert!(codes(&report).contains(&"heavy-tail") && report.metric("latency.p50").is_some());
    }
    // In each, two long jobs block a third, and the shorter of what they have left has an index of 2(α − 1).
    for system in
        ["n=4 r_f=4 r=2 k=1", "n=20 r_f=2 r=1 k=1", "n=10 r_f=10 r=9 k=9", "n=7 r=6 k=6 policy=gang:release=task"]
    {
        for (index, is_infinite) in [(1.4, true), (1.6, false)] {
            let shape = if system.starts_with("n=4") { index / 2.0 } else { index };
            let report = run(&format!("service=pareto:scale=1,shape={shape} {system} load=0.2 run.jobs=1e4"));
            assert_eq!(codes(&report).contains(&"infinite-mean"), is_infinite, "{system} at {index}");
        }
    }
    assert_eq!(run("n=1 k=1 arrival_rate=0.001 service=pareto:scale=1,shape=1").status(), Status::Unstable);
    assert!(!codes(&run("n=3 k=1 arrival_rate=0.1 service=pareto:scale=1,shape=1.5")).contains(&"heavy-tail"));
}

#[test]
fn an_interval_allows_for_long_tasks_that_the_run_has_not_met() {
    // No integral gives the mean of classes.
    const UNSOLVED: &str = r#"n=1 k=1 arrival_rate=0 classes=[{"name":"only"}]"#;
    let rare = r#"mixture:components=[{"weight":1,"distribution":1},{"weight":1e-6,"distribution":1e4}]"#;
    let report = run(&format!("{UNSOLVED} service={rare} run.precision=0.05"));
    // It stops before the first giant, so the giants' whole part of the mean lies above the value.
    let mean = report.metric("latency.mean").unwrap();
    assert!(mean.value == 1.0 && (mean.high - 1.01 / (1.0 + 1e-6)).abs() < 1e-9, "{mean:?}");
    let report = run(&format!("{UNSOLVED} service={rare} run.precision=0.005"));
    assert!(report.jobs() > 1_000_000 && report.metric("latency.mean").unwrap().low > 1.0);
}

#[test]
fn a_quantile_at_the_edge_of_reach_is_null_rather_than_wrong() {
    const SEEDS: f64 = 300.0;
    // Over these lengths p999 comes within reach. Runs that have missed the long queues must not be the first to tell.
    let mut known = Vec::new();
    for jobs in [3e4, 6e4, 1.2e5, 2.4e5] {
        let seeds =
            scenario(&format!("{MM1} load=0.5 run.jobs={jobs}")).vary("run.seed", &format!("1..{SEEDS}")).unwrap();
        let sweep = kofn::sweep(&seeds).unwrap();
        known = sweep.points().iter().filter_map(|point| point.result().unwrap().metric("latency.p999")).collect();
        let wrong = known.iter().filter(|it| !(it.low..=it.high).contains(&(2.0 * 1000f64.ln()))).count() as f64;
        assert!(wrong <= 0.05 * SEEDS + 4.0 * (0.95 * 0.05 * SEEDS).sqrt(), "{wrong} at {jobs} jobs");
    }
    assert!(known.len() as f64 > SEEDS / 2.0);
}

#[test]
fn a_wait_that_was_never_seen_is_not_called_impossible() {
    // By Erlang's C formula, M/M/20 at load 0.25 has a mean wait of 2.3×10⁻⁸.
    let wait = run("n=20 r=1 k=1 policy=gang arrival_rate=5 service=exponential:rate=1").metric("wait.mean").unwrap();
    assert!(wait.value == 0.0 && wait.high > 2.3e-8, "{wait:?}");
    assert_eq!(run("n=2 k=2 load=0.5 service=exponential:rate=1").metric("waste.mean").unwrap().high, 0.0);
}

#[test]
fn bursts_of_arrivals_lengthen_the_run() {
    // The mean of G/M/1 is 1 / (1 − σ), where σ = E[exp(−(1 − σ) A)]. Here λ is 0, and yet jobs queue.
    let bursts = format!("{MM1} interarrival=pareto:scale=0.1,shape=0.9");
    assert_agrees(&run(&format!("{bursts} run.precision=0.05")), "latency.mean", 100.9, 0.03, "bursts");
    assert_eq!(run(&format!("{bursts} run.jobs=2e4")).status(), Status::Imprecise);
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn a_quantile_that_only_lucky_runs_know_still_has_an_interval_that_holds() {
    // At this length, about one run in ten has met so few bursts that it gives a p999, and a low one.
    let p999 = |seed| run(&format!("{MM1} arrival_rate=0.5 run.jobs=110000 run.seed={seed}")).metric("latency.p999");
    let found: Vec<_> = (1..=300).filter_map(p999).collect();
    let misses = found.iter().filter(|it| !(it.low..=it.high).contains(&(2.0 * 1000f64.ln()))).count();
    assert!(found.len() >= 20 && misses <= crate::audit::by_chance(found.len()), "{misses} of {}", found.len());
}

#[test]
fn ten_thousand_queues_at_a_high_load_are_warmed_up() {
    let report = run(&format!("{MM1} n=10000 r=1 load=0.95 run.precision=0.03"));
    assert_eq!(report.status(), Status::Ok);
    assert_agrees(&report, "latency.mean", 20.0, 0.0, "M/M/1");
    assert_agrees(&report, "utilization", 0.95, 0.0, "M/M/1");
}

#[test]
fn a_metric_that_rests_on_few_samples_is_named() {
    let evenly = |count: u32, last: f64| {
        format!("empirical:samples={:?}", (1..count).map(f64::from).chain([last]).collect::<Vec<_>>()).replace(' ', "")
    };
    for (settings, service, named) in [
        ("n=1", evenly(10_000, 1e4), ""),
        ("n=1", evenly(2000, 2e3), "latency.p999"),
        ("n=1 run.quantiles=[0.5]", evenly(9, 9.0), "latency.mean, latency.p50, cost.mean"),
        // Two copies make the longest times irrelevant, and a thousand leave only the shortest.
        ("n=2", evenly(2000, 1e6), ""),
        ("n=1000 run.quantiles=[0.5]", evenly(2000, 2e3), "latency.mean, latency.p50, cost.mean"),
        // One outlier is a twentieth of the mean, and nearly all of the second moment.
        ("n=1 run.quantiles=[]", evenly(2000, 1e5), ""),
        ("n=1 run.quantiles=[] load=0.5", evenly(2000, 1e5), "latency.mean"),
    ] {
        let report = run(&format!("k=1 load=0 run.jobs=100 service={service} {settings}"));
        let warning = report.warnings().iter().find(|warning| warning.code() == "few-samples");
        let found =
            warning.map_or("", |it| it.message().split_once("decide ").unwrap().1.split_once(", so").unwrap().0);
        assert_eq!(found, named, "{settings}");
    }
}

#[test]
fn a_batch_starts_from_empty() {
    for engine in [Engine::Recursion, Engine::Event] {
        let run = |settings: &str| Runner::new().engine(engine).run(&scenario(settings)).unwrap();
        // Jobs come at 0, 1, 2 and 3, and leave at 3, 6, 9 and 12.
        let spaced = run("n=2 k=1 service=3 interarrival=1 run.batch=4");
        for (metric, truth) in [("makespan", 12.0), ("latency.mean", 6.0), ("wait.mean", 3.0), ("utilization", 1.0)] {
            assert_agrees(&spaced, metric, truth, 0.0, "spaced");
        }
        // The second job ends at max(X₁, A) + X₂.
        assert_agrees(&run(&format!("{MM1} arrival_rate=1 run.batch=2")), "makespan", 2.5, 0.0, "two jobs");
    }
}

#[test]
fn long_gaps_and_extreme_units_cost_no_precision() {
    for engine in [Engine::Recursion, Engine::Event] {
        for (mean, rate) in [(1e-6, 1e-12), (1e-200, 0.0), (1e200, 1e-220)] {
            let scenario = scenario(&format!("n=9 r=4 k=2 service=exponential:mean={mean:e} arrival_rate={rate:e}"));
            let report = Runner::new().engine(engine).run(&scenario).unwrap();
            assert_agrees(&report, "latency.mean", mean * 7.0 / 12.0, 0.0, "two of four");
        }
    }
}

#[test]
fn raising_r_leaves_the_other_draws_as_they_were() {
    // With common draws one more task never makes a job slower, however short the run.
    for seed in 0..20 {
        let scenario = scenario(&format!(
            "n=40 k=1 policy=gang arrival_rate=0 service=gamma:shape=2,scale=1 run.jobs=2 run.seed={seed}"
        ));
        let sweep = kofn::sweep(&scenario.vary("r", "1..40").unwrap()).unwrap();
        let means = sweep.points().iter().map(|point| point.result().unwrap().metric("latency.mean").unwrap().value);
        assert!(means.rev().is_sorted());
    }
}

/// 1 or 3 with equal chances, times a sign that makes it no time at all if negative.
#[derive(Debug)]
struct Coin(f64);

impl Distribution for Coin {
    fn sample(&self, rng: &mut Rng) -> f64 {
        self.0 * if rand::RngExt::random(rng) { 1.0 } else { 3.0 }
    }

    fn survival(&self, t: f64) -> f64 {
        [1.0, 3.0].iter().filter(|&&time| time > t).count() as f64 / 2.0
    }
}

#[test]
fn a_users_distribution_is_simulated_and_integrated() {
    // The lesser of two tosses, plus 1, is 2 or 4: mean 2.5, second moment 7.
    let scenario = scenario("n=2 k=1 arrival_rate=0.2").service(Coin(1.0)).set("service.shift", 1).unwrap();
    let report = kofn::run(&scenario).unwrap();
    assert_agrees(&report, "latency.mean", 3.9, 0.0, "coin");
    assert!((report.estimate().t_hat().unwrap() - 3.9).abs() < 1e-9);

    // Half the gaps are 1 and half are 3, so a job of length 1 never waits.
    let spaced = kofn::run(&common::scenario("n=1 k=1 service=1 arrival_rate=9").interarrival(Coin(1.0))).unwrap();
    assert_agrees(&spaced, "wait.mean", 0.0, 0.0, "gaps");
    assert_agrees(&spaced, "utilization", 0.5, 0.0, "gaps");
}

#[test]
fn a_users_distribution_that_draws_no_time_ends_the_run() {
    for sign in [-1.0, f64::NAN, f64::INFINITY] {
        let error = kofn::run(&scenario("n=2 k=1 arrival_rate=0.2").service(Coin(sign))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Failed);
        assert!(error.to_string().starts_with("service: drew"), "{error}");
    }
}

#[test]
fn runs_in_a_parallel_loop_do_not_pile_up_on_the_stack_of_its_thread() {
    let (system, running) = (scenario(&format!("{MM1} load=0.5")), Mutex::new(()));
    let run_alone = |_| {
        let _alone = running.try_lock().expect("the last run has ended");
        Runner::new().threads(1).run(&system).unwrap();
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| (0..8).into_par_iter().for_each(run_alone));
}

#[test]
fn progress_is_reported_up_to_the_whole() {
    let shares = std::sync::Arc::new(Mutex::new(Vec::new()));
    let seen = shares.clone();
    let runner = Runner::new().threads(1).progress(move |share| seen.lock().unwrap().push(share));
    runner.sweep(&scenario(&format!("{MM1} run.jobs=4e6")).vary("load", "0.2,0.4").unwrap()).unwrap();
    let shares = shares.lock().unwrap();
    assert!(shares.len() > 10 && shares.is_sorted() && shares[0] < 0.1 && shares.last() == Some(&1.0), "{shares:?}");
}
