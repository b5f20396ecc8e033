//! Contention, slow spells, the tail of the noise and the error of a machine model match theory.

use kofn::Report;
use serde_json::{Value, json};

use crate::common::{assert_agrees, codes, run, scenario, value};

/// A run on a machine that has these `keys` too. By its rates, a task of an uncoded product of r × 1000 × 1000 takes 1.
fn on_machine(settings: &str, r: usize, mut keys: Value) -> Report {
    keys["product"] = json!({"per_flop": 5e-7});
    let system = format!("r={r} code=uncoded shape={r}x1000x1000 policy=gang {settings}");
    kofn::run(&scenario(&system).set("machine", keys).unwrap()).unwrap()
}

/// The keys of a machine that has measured one size, with these `keys`.
fn with_size(mut keys: Value) -> Value {
    ["flops", "bytes"].into_iter().for_each(|key| keys[key] = json!(1e9));
    keys["seconds"] = json!(1);
    json!({"sizes": [keys]})
}

#[test]
fn contention_makes_a_host_a_queue_whose_rate_depends_on_its_tasks() {
    let hosts = "hosts.servers=200 hosts.cores=3 hosts.contention=[1,1.2,1.5]";
    let report = run(&format!("n=200 r=1 k=1 policy=gang arrival_rate=1.2 service=gamma:shape=2,scale=0.5 {hosts}"));
    // Processor sharing has the birth-and-death distribution, whatever the task times. Little's law gives the latency.
    let rate = |tasks: usize| [1.0, 2.0 / 1.2, 3.0 / 1.5][tasks.min(3) - 1];
    let weights = Vec::from_iter((0..200).map(|tasks| (1..=tasks).map(|it| 1.2 / rate(it)).product::<f64>()));
    let tasks =
        weights.iter().zip(0..).map(|(weight, it)| weight * f64::from(it)).sum::<f64>() / weights.iter().sum::<f64>();
    assert_agrees(&report, "latency.mean", tasks / 1.2, 0.0, "");
}

#[test]
fn a_machine_gives_its_contention_to_hosts() {
    for (settings, r, latency) in [
        ("", 1, 1.0),
        ("hosts.servers=4 hosts.cores=2", 1, 0.8),
        ("hosts.servers=4 hosts.cores=2", 2, 1.0),
        ("hosts.servers=4 hosts.cores=2", 4, 2.0 * 1.2),
        ("hosts.servers=4 hosts.cores=2 hosts.contention=[1]", 4, 2.0 * 0.8),
    ] {
        let report = on_machine(&format!("n=4 arrival_rate=0 {settings}"), r, json!({"contention": [0.8, 1, 1.2]}));
        assert_agrees(&report, "latency.mean", latency, 0.0, settings);
    }
}

#[test]
fn each_point_of_a_sweep_adds_its_own_task_to_its_own_overhead() {
    let scenario = kofn::Scenario::from_json(
        r#"{"n": 1, "r": 1, "code": "uncoded", "arrival_rate": 0, "machine": {"product": {"per_flop": 5e-7}},
            "sweep": {"case": {
                "a": {"shape": "1x1000x1000", "overhead.task": "uniform:min=0,max=1"},
                "b": {"shape": "2x1000x1000", "overhead.task": "uniform:min=0,max=1"},
                "c": {"shape": "2x1000x1000", "overhead.task": "uniform:min=0,max=3"}}}}"#,
    );
    let sweep = kofn::Runner::new().threads(1).sweep(&scenario.unwrap()).unwrap();
    assert_eq!(sweep.points().len(), 3);
    for (point, truth) in sweep.points().iter().zip([1.5, 2.5, 3.5]) {
        assert_agrees(point.result().unwrap(), "latency.mean", truth, 0.0, "");
    }
}

#[test]
fn a_master_on_the_host_decodes_on_its_cores() {
    let system = "n=1 k=1 service=1 overhead.decode=0.5 hosts.servers=1 hosts.cores=1";
    // The second task shares the core with the first decoding, which so takes 0.5 from it.
    for (master, makespan, capacity) in [(false, 2.5, 1.0), (true, 3.0, 1.0 / 1.5)] {
        let batch = run(&format!("{system} hosts.master={master} interarrival=0 run.batch=2"));
        assert_agrees(&batch, "makespan", makespan, 0.0, "");
        assert_agrees(
            &run(&format!("{system} hosts.master={master} arrival_rate=0.1")),
            "capacity",
            capacity,
            1e-3,
            "",
        );
    }
}

#[test]
fn tasks_that_were_measured_together_stay_together_on_one_host() {
    let noise = with_size(json!({"noise": [0.5, 0.5, 1.5, 1.5], "round": 2, "persistence": 2}));
    // On hosts of their own, the slower of two tasks is slow three times out of four.
    for (settings, latency) in [("hosts.servers=2 hosts.cores=2", 1.0), ("", 1.25)] {
        let report = on_machine(&format!("n=2 arrival_rate=0 {settings}"), 2, noise.clone());
        assert_agrees(&report, "latency.mean", latency, 0.0, settings);
    }
    let samples = "n=2 k=2 arrival_rate=0 service=empirical:samples=[1,1,3,3],order=job,exact=true";
    assert_agrees(&run(&format!("{samples} service.round=2")), "latency.mean", 2.0, 0.0, "");
}

#[test]
fn slow_spells_of_a_machine_build_up_a_queue() {
    let noise = [[0.5; 20], [1.5; 20]].concat();
    let report = on_machine("n=1 interarrival=1.25", 1, with_size(json!({"noise": noise, "persistence": 20})));
    // The waits rise by 0.25 over twenty slow tasks, from 0 to 5, and then fall by 0.75.
    let waits = (0..=20).map(|it| 0.25 * f64::from(it)).chain((1..=6).map(|it| 5.0 - 0.75 * f64::from(it)));
    assert_agrees(&report, "latency.mean", 1.0 + waits.sum::<f64>() / 40.0, 0.0, "");
}

#[test]
fn a_stall_of_one_task_in_thousands_is_kept() {
    let noise = [&[0.5; 2999][..], &[1500.5]].concat();
    let report = on_machine("n=1 arrival_rate=0 run.quantiles=[0.999,0.9999]", 1, with_size(json!({"noise": noise})));
    assert_agrees(&report, "latency.mean", 1.0, 0.0, "");
    assert_eq!(["latency.p999", "latency.p9999"].map(|metric| value(&report, metric)), [0.5, 1500.5]);
}

#[test]
fn the_error_of_a_machine_gives_data_intervals() {
    // 95% of Student's t with nine degrees of freedom lies within 2.26.
    let [fast, slow] = [-2.26, 2.26].map(|errors: f64| (0.05 * errors).exp());
    let ends = |report: &Report, metric| {
        report.metric(metric).map(|it| [it.data_low, it.data_high].map(Option::unwrap)).unwrap()
    };
    let is_near =
        |found: [f64; 2], truth: [f64; 2], share: f64| (0..2).all(|end| (found[end] / truth[end] - 1.0).abs() < share);
    let alone = on_machine("n=1 arrival_rate=0", 1, json!({"error": 0.05}));
    assert!(
        is_near(ends(&alone, "latency.mean"), [fast, slow], 1e-6)
            && is_near(ends(&alone, "capacity"), [slow, fast].map(f64::recip), 1e-6)
    );

    // M/D/1. The short runs find the distance to each end, which is a fifth of the latency, to about a tenth.
    let latency = |time: f64| time + 0.5 * time * time / (2.0 * (1.0 - 0.5 * time));
    let queued = on_machine("n=1 arrival_rate=0.5", 1, json!({"error": 0.05}));
    assert!(
        is_near(ends(&queued, "latency.mean"), [fast, slow].map(latency), 4.0 * 0.02),
        "{:?}",
        queued.metric("latency.mean")
    );

    // The dispatcher sets this capacity, and the cores that one.
    let dispatched = on_machine("n=40 arrival_rate=0.2 overhead.dispatch=1", 1, json!({"error": 0.05}));
    assert!(is_near(ends(&dispatched, "capacity"), [1.0; 2], 0.01), "{:?}", dispatched.metric("capacity"));
    let crowded =
        on_machine("n=40 arrival_rate=0.2 hosts.servers=40 hosts.cores=1 overhead.task=9", 1, json!({"error": 0.05}));
    assert!(
        is_near(ends(&crowded, "capacity"), [slow, fast].map(f64::recip), 0.01),
        "{:?}",
        crowded.metric("capacity")
    );

    let full = on_machine("n=1 arrival_rate=0.92 run.precision=0.05", 1, json!({"error": 0.05}));
    assert!(ends(&full, "latency.mean")[1].is_infinite() && codes(&full).contains(&"may-be-unstable"));
    assert_eq!(on_machine("n=1 arrival_rate=0", 1, json!({})).metric("latency.mean").unwrap().data_low, None);
}
