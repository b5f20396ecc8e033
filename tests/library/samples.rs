//! How tasks take their times from samples: in the order of the rows, by weight, and as factors.

use kofn::{Rng, Status};
use serde_json::{Value, json};

use crate::common::{assert_agrees, codes, run, run_with_file, scenario, value};

fn in_order(rows: &[f64], order: &str) -> String {
    format!("service=empirical:samples={},order={order},exact=true", json!(rows))
}

#[test]
fn a_queue_meets_the_rows_in_their_order() {
    // One job comes to each server in a unit of time. Behind the long one, the latencies are 3, 2.2, 1.4 and 0.6.
    let rows = [3.0, 0.2, 0.2, 0.2];
    for (servers, order) in
        [("n=1 interarrival=1", "job"), ("n=1 interarrival=1", "server"), ("n=4 interarrival=0.25", "server")]
    {
        let report = run(&format!("{servers} r=1 k=1 policy=fcfs:placement=round-robin {}", in_order(&rows, order)));
        assert!((value(&report, "latency.mean") - 1.8).abs() < 1e-3, "{servers}, {order}: {report:?}");
        assert!(report.theory().iter().all(|known| known.metric() != "latency.mean"));
    }
}

#[test]
fn the_tasks_of_a_job_take_neighbouring_rows_from_any_start() {
    // Of the eight pairs of neighbours, three are both slow. Two rows that are chosen apart are both slow one time in four.
    let rows = [1.0, 1.0, 1.0, 1.0, 5.0, 5.0, 5.0, 5.0];
    for (order, truth) in [("job", 2.5), ("server", 2.0), ("independent", 2.0)] {
        let report = run(&format!("n=2 r=2 k=1 policy=gang arrival_rate=0 {}", in_order(&rows, order)));
        assert_eq!(report.status(), Status::Ok, "{order}");
        assert_agrees(&report, "latency.mean", truth, 0.0, order);
        assert_agrees(&report, "capacity", 1.0 / truth, 0.0, order);
        assert_eq!(report.estimate().c_hat(), Some(4.0), "Ĉ assumes independence");
    }
}

/// Times in 40 rounds of 50, in every fifth of which they are three times as long.
fn rounds() -> Vec<f64> {
    let mut rng = Rng::new(1);
    (0..2000).map(|row| (0.5 + rng.uniform()) * if row / 50 % 5 == 0 { 3.0 } else { 1.0 }).collect()
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn correlated_rows_with_no_order_are_imprecise_and_cover_all_three() {
    let settings =
        |rows: &[f64]| format!("n=2 r=1 k=1 arrival_rate=0.8 policy=gang service=empirical:samples={}", json!(rows));
    let open = run(&settings(&rounds()));
    let found = open.metric("latency.mean").unwrap();
    assert_eq!(open.status(), Status::Imprecise);
    let message = open.warnings().iter().find(|it| it.code() == "correlated").unwrap().message();
    assert!(message.contains("service.order"), "{message}");
    let told: Vec<f64> = message.split(' ').filter_map(|word| word.parse().ok()).collect();

    for (order, told) in ["independent", "server", "job"].into_iter().zip(told) {
        let chosen = run(&format!("{},order={order}", settings(&rounds())));
        let latency = value(&chosen, "latency.mean");
        assert!(chosen.status() == Status::Ok && !codes(&chosen).contains(&"correlated"), "{order}");
        assert!(
            found.data_low < Some(latency) && Some(latency) < found.data_high,
            "{order}: {latency} against {found:?}"
        );
        // The two other readings are run to 3%, which is two standard errors.
        assert!((told / latency - 1.0).abs() < 0.07, "{order}: {told} against {latency}");
        assert_eq!(latency == found.value, order == "independent");
    }

    let (mut sorted, mut rng) = (rounds(), Rng::new(2));
    sorted.sort_by(f64::total_cmp);
    let mut shuffled = sorted.clone();
    shuffled.sort_by_cached_key(|_| rng.uniform().to_bits());
    for rows in [sorted, shuffled] {
        let report = run(&settings(&rows));
        assert_eq!((report.status(), value(&report, "latency.mean")), (Status::Ok, found.value));
    }
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn an_open_order_leaves_the_choice_of_r_open() {
    // A second task dodges a slow row only if the two rows are drawn apart. Under `job` it just halves the capacity.
    let rows =
        Vec::from_iter((0..2000).map(|row| if row / 50 % 10 == 3 { 6.0 } else { 1.0 } + 1e-6 * f64::from(row % 7)));
    let system = scenario(&format!("n=2 k=1 arrival_rate=0.2 policy=gang service=empirical:samples={}", json!(rows)));
    let optima = kofn::optimize(&system).unwrap();
    let optimum = optima.points()[0].result().unwrap();
    assert_eq!((optimum.status(), optimum.best().unwrap().r()), (Status::Imprecise, 2));
    assert!(optimum.data_confidence() < Some(0.2), "{:?}", optimum.data_confidence());
    assert!(
        optimum.warnings().iter().any(|it| it.code() == "order-open" && it.message().contains("r = 1 under `job`"))
    );

    let exact = kofn::run(&system.set("service.exact", true).unwrap()).unwrap();
    assert_eq!((exact.status(), exact.metric("latency.mean").unwrap().data_low), (Status::Imprecise, None));
}

#[test]
fn correlation_that_changes_no_answer_is_no_fault() {
    let report = run(&format!("n=1 k=1 arrival_rate=0 service=empirical:samples={}", json!(rounds())));
    assert_eq!(report.status(), Status::Ok);
}

#[test]
fn correlated_gaps_are_not_passed_off_as_independent() {
    let settings = format!("n=1 k=1 service=0.7 interarrival=empirical:samples={}", json!(rounds()));
    let open = run(&settings);
    assert!(open.status() == Status::Imprecise && codes(&open).contains(&"correlated"));
    assert_eq!(run(&format!("{settings},order=independent")).status(), Status::Ok);
    let error = kofn::run(&scenario(&format!("{settings},order=job"))).unwrap_err().to_string();
    assert!(error.starts_with("interarrival.order: must be `independent`"), "{error}");
}

#[test]
fn relative_samples_are_divided_by_their_median() {
    for (samples, median) in [("[2,4,30]", 4.0), ("[2,4,8,34]", 6.0)] {
        let report = run(&format!("n=1 k=1 arrival_rate=0 service=empirical:samples={samples},relative=true,factor=5"));
        assert!((report.estimate().c_hat().unwrap() - 5.0 * 12.0 / median).abs() < 1e-9, "{samples}");
    }
    let zeros = kofn::run(&scenario("n=1 k=1 arrival_rate=0 service=empirical:samples=[0,0,1],relative=true"));
    assert!(zeros.unwrap_err().to_string().starts_with("service.relative"));
}

/// Each of two tasks multiplies 10 × 10 × 10, which takes this machine 2. Its own noise would double that.
const PRODUCT: &str = r#"n=2 r=2 policy=gang arrival_rate=0 code=replication:pieces=1 shape=10
    machine={"product":{"per_flop":0.001},"dispatch":[0.25],"sizes":[{"flops":2000,"bytes":2400,"seconds":2,"noise":[2]}]}"#;

#[test]
fn noise_takes_the_place_of_a_machines_own() {
    assert!((value(&run(PRODUCT), "latency.mean") - 4.25).abs() < 1e-9);
    assert_agrees(&run(&format!("{PRODUCT} noise=exponential:mean=1")), "latency.mean", 1.25, 0.0, "the least of two");

    // Both tasks of a job are in the same round, whose times are 0.5 or 1.5 times the median.
    let (noise, table) = ("noise=empirical:file=$,column=ms,relative=true", "round,ms\n1,100\n1,100\n2,300\n2,300\n");
    for (group, factor) in [(",group=round", 1.0), ("", 0.75)] {
        let report = run_with_file(&format!("{PRODUCT} {noise}{group}"), table).unwrap();
        assert_agrees(&report, "latency.mean", 2.0 * factor + 0.25, 0.0, group);
    }
    let alone = kofn::run(&scenario("n=1 k=1 arrival_rate=0 service=1 noise=2")).unwrap_err().to_string();
    assert!(alone.starts_with("machine: is missing"), "{alone}");
}

#[test]
fn a_histogram_gives_what_its_samples_would() {
    let settings = "n=3 k=2 arrival_rate=0.3 service=empirical:file=$,column=time";
    let weighted = run_with_file(&format!("{settings},weight=count"), "time,count\n2.5,30\n1.5,60\n9.5,10\n").unwrap();
    let listed = format!("time\n{}{}{}", "1.5\n".repeat(60), "2.5\n".repeat(30), "9.5\n".repeat(10));
    assert_eq!(weighted.metric("latency.mean"), run_with_file(settings, &listed).unwrap().metric("latency.mean"));

    // A hundred million samples know their mean of 2.6 to a ten-thousandth, so only the run's error is left.
    let table = "time,count\n1.5,60000000\n2.5,30000000\n9.5,10000000\n";
    let report = run_with_file(
        "n=1 k=1 arrival_rate=0 run.jobs=131072 service=empirical:file=$,column=time,weight=count",
        table,
    )
    .unwrap();
    assert_agrees(&report, "latency.mean", 2.6, 0.0, "great weights");
    let found = report.metric("latency.mean").unwrap();
    assert!(found.for_real_system().half_width() < 1.5 * found.half_width(), "{found:?}");
}

#[test]
fn censored_times_pass_their_weight_on_unless_the_longest_is_censored() {
    let settings = "n=1 k=1 arrival_rate=0 service=empirical:file=$,column=time,censored=stopped";
    // The task that was stopped at 2 would have taken 3 or 5, so the mean is (1 + 4 + 3 + 5) / 4.
    let report = run_with_file(settings, "time,stopped\n1,no\n2,yes\n3,no\n5,no\n").unwrap();
    assert!((report.estimate().c_hat().unwrap() - 3.25).abs() < 1e-9);
    let error = run_with_file(settings, "time,stopped\n1,no\n2,no\n3,no\n5,yes\n").unwrap_err().to_string();
    assert!(error.contains("slowest 25%") && error.contains("kofn fit"), "{error}");
}

#[test]
fn the_report_says_what_was_read() {
    let report =
        run_with_file("n=1 k=1 arrival_rate=0 service=empirical:file=$,column=b", "a,b\n1,2.5\n2,\n3,4.5\n").unwrap();
    let read = &report.to_json().parse::<Value>().unwrap()["read"][0];
    assert_eq!((&read["count"], &read["column"]), (&json!(2), &json!("b")));
    assert_eq!(read["left_out"].as_object().unwrap().values().collect::<Vec<_>>(), [1]);
}
