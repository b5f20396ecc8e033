//! Published timings, which are not part of the project. Set `KOFN_DATA` to the directory that holds
//! them, and run `cargo test --test library -- --ignored`.

use kofn::{Engine, Scenario};

use crate::common;

fn data(file: &str) -> String {
    format!("{}/{file}", std::env::var("KOFN_DATA").expect("set KOFN_DATA"))
}

fn with_samples(settings: &str, file: &str, selection: &str) -> Scenario {
    let scenario = common::scenario(settings).set("service", format!("empirical:{selection}")).unwrap();
    scenario.set("service.file", data(file)).unwrap()
}

/// Task times of 256 AWS Lambda workers, from mamaj/Sequential-Gradient-Coding-2.
fn lambda_workers() -> Scenario {
    with_samples("n=100 k=9 policy=gang", "lambda_gradient_coding.csv", "column=seconds,where.load=0.25")
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn the_sweep_of_lambda_timings_matches_an_independent_one() {
    let sweep =
        kofn::sweep(&lambda_workers().vary("r", "9..30").unwrap().vary("arrival_rate", "1..7").unwrap()).unwrap();
    let at = |r: usize| sweep.points()[(r - 9) * 7 + 4].result().unwrap();
    assert!(sweep.points().iter().all(|point| point.result().unwrap().engine() == Engine::Recursion));
    assert!((at(11).estimate().t_hat().unwrap() / 1.724331 - 1.0).abs() < 1e-6);
    assert!((at(11).estimate().c_hat().unwrap() / 11.366633 - 1.0).abs() < 1e-6);
    // Those are good to 0.5%, which is two standard errors.
    common::assert_agrees(at(11), "latency.mean", 1.049, 0.0026, "r = 11");
    common::assert_agrees(at(12), "latency.mean", 1.023, 0.0026, "r = 12");
    let latency = |r: &usize| at(*r).metric("latency.mean").map_or(f64::INFINITY, |mean| mean.value);
    assert_eq!((9..=30).min_by(|a, b| latency(a).total_cmp(&latency(b))), Some(12));
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn the_heuristic_picks_one_task_too_few_for_the_lambda_timings() {
    let optima = kofn::optimize(&lambda_workers().set("arrival_rate", 5).unwrap()).unwrap();
    let optimum = optima.points()[0].result().unwrap();
    assert_eq!([optimum.heuristic(), optimum.best()].map(|choice| choice.unwrap().r()), [11, 12]);
    common::assert_agrees(optimum.best().unwrap().report(), "latency.mean", 1.023, 0.0026, "the best");
    assert!(!common::codes(optimum.best().unwrap().report()).contains(&"few-samples"));
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn real_files_have_their_published_means() {
    for (file, selection, mean) in [
        ("lambda_gradient_coding.csv", "column=seconds,where.load=0.25", 1.021360),
        ("lambda_load025_savetxt.txt", "", 1.021360),
        ("alibaba2017_pandas_index.csv", "column=duration", 68.86689),
        ("hyperfine_3em.json", "column=bench_fh", 0.040317),
        ("fio_randrw_clat.1.log", "column=2", 83665.885),
    ] {
        let estimates = kofn::estimate(&with_samples("n=1 k=1 arrival_rate=0", file, selection)).unwrap();
        let found = estimates.points()[0].result().unwrap().c_hat().unwrap();
        // They are published to six decimals or seven digits.
        assert!((found - mean).abs() < (1e-6 * mean).max(5e-7), "{file}: {found}");
    }
}

fn replay(file: &str, settings: &str) -> kofn::Report {
    kofn::run(&common::scenario(settings).set("trace.file", data(file)).unwrap()).unwrap()
}

/// From the Parallel Workloads Archive. The first result is also that of jad-darrous/predictsim.
#[test]
#[ignore = "needs KOFN_DATA"]
fn kth_sp2_gives_the_results_of_independent_simulators() {
    for (settings, latency, slowdown) in [
        ("policy=backfill trace.estimates=exact", 15187.607703, Some(71.722385)),
        ("policy=backfill", 15694.513360, Some(92.687654)),
        ("policy=gang", 362636.335241, None),
    ] {
        let report = replay("KTH-SP2-full.swf.gz", &format!("n=100 {settings}"));
        let is_near = |name, value: f64| (report.metric(name).unwrap().value - value).abs() < 5.1e-7;
        assert!(
            is_near("latency.mean", latency) && slowdown.is_none_or(|it| is_near("slowdown.mean", it)),
            "{settings}"
        );
        assert_eq!(report.jobs(), 28_481);
    }
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn nasa_ipsc_has_jobs_of_no_length_and_no_estimates() {
    let report = replay("NASA-iPSC-1993-3.1-cln.swf.gz", "n=128 policy=backfill");
    assert_eq!((report.jobs(), common::codes(&report)), (18_239 - 173, vec!["jobs-skipped", "jobs-unestimated"]));
}

/// Of 400 GPU servers, from stepfun-ai/InfiniteHBD-Trace.
#[test]
#[ignore = "needs KOFN_DATA"]
fn the_fault_trace_has_its_published_availability() {
    let jobs = common::scenario("n=400 r=1 k=1 service=1e-9 arrival_rate=0");
    let report = kofn::run(&jobs.set("failures.trace", data("infinitehbd_fault_trace.json")).unwrap()).unwrap();
    assert!((report.metric("availability").unwrap().value - 0.976852).abs() < 5e-7);
    // A task of no length succeeds if its server is up.
    common::assert_agrees(&report, "success_rate", 0.976852, 0.0, "");
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn draws_by_round_give_the_slowest_of_the_lambda_workers() {
    let selection = "column=seconds,where.load=0.25,group=round";
    let report = kofn::run(&with_samples("n=256 k=256 arrival_rate=0", "lambda_gradient_coding.csv", selection));
    assert!((report.unwrap().metric("latency.mean").unwrap().value / 2.06 - 1.0).abs() < 0.1);
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn timings_in_the_order_of_their_files_match_an_independent_simulation() {
    let readings = [("gang", "independent"), ("gang", "job"), ("fcfs", "independent"), ("fcfs", "server")];
    for (file, selection, rate, truths) in [
        ("alibaba2017_pandas_index.csv", "column=duration", 0.1, [75.4, 651.0, 304.8, 6050.0]),
        ("lambda_load025_savetxt.txt", "", 8.5, [1.265, 2.637, 4.590, 18.1]),
    ] {
        for ((policy, order), truth) in readings.into_iter().zip(truths) {
            let open = with_samples(&format!("n=10 r=1 k=1 arrival_rate={rate} policy={policy}"), file, selection);
            let chosen = open.clone().set("service.order", order).unwrap().set("service.exact", true).unwrap();
            // Those are good to 1%, which is two standard errors.
            common::assert_agrees(&kofn::run(&chosen).unwrap(), "latency.mean", truth, 0.005 * truth, order);
            if order != "independent" {
                let open = kofn::run(&open).unwrap();
                assert!(open.status() == kofn::Status::Imprecise && common::codes(&open).contains(&"correlated"));
                assert!(open.metric("latency.mean").unwrap().data_high > Some(truth));
            }
        }
    }
}

/// What `kofn fit` finds in a file.
#[cfg(feature = "cli")]
fn fit(file: &str, flags: &[&str]) -> serde_json::Value {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kofn"));
    let output = command.args(["fit", &data(file), "--format", "json"]).args(flags).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[cfg(feature = "cli")]
#[ignore = "needs KOFN_DATA"]
fn a_mixture_fits_the_lambda_timings_but_their_order_keeps_them_empirical() {
    let fit = fit("lambda_load025_savetxt.txt", &[]);
    let best = &fit["fits"][0];
    assert!(best["distribution"]["kind"] == "mixture" && best["flaw"].is_null(), "{best}");
    assert!((best["mean"].as_f64().unwrap() / 1.021360 - 1.0).abs() < 0.01);
    assert_eq!(fit["model"]["kind"], "empirical");
}

#[test]
#[cfg(feature = "cli")]
#[ignore = "needs KOFN_DATA"]
fn the_two_modes_of_the_fio_log_are_its_reads_and_its_writes() {
    let model = &fit("fio_randrw_clat.1.log", &["--column", "2", "--family", "mixture"])["model"];
    // The log has a write for every read.
    assert!((model["components"][0]["weight"].as_f64().unwrap() - 0.5).abs() < 0.02, "{model}");
}
