//! Shared links, the dispatcher, cores and closed loops match theory.

use kofn::{Report, Status};

use crate::common::{assert_agrees, codes, rarely, run, run_with_file, scenario, value};
use crate::truth;

const AMPLE: &str = "n=200 r=1 k=1 policy=gang run.precision=0.03";

#[track_caller]
fn assert_all(report: &Report, truths: &[(&str, f64)]) {
    truths.iter().for_each(|&(metric, truth)| assert_agrees(report, metric, truth, 0.0, ""));
}

#[test]
fn a_link_is_a_queue_with_processor_sharing_in_each_direction() {
    let network = "network.master=16bit network.bytes.in=1.5 network.bytes.out=0.5";
    let report = run(&format!("{AMPLE} arrival_rate=0.8 service=exponential:mean=3 {network}"));
    // Stations with processor sharing have a product form, so each is M/M/1.
    assert_all(&report, &[("latency.mean", 0.75 / 0.4 + 3.0 + 0.25 / 0.8), ("traffic.in", 1.5), ("traffic.out", 0.5)]);
    assert_all(&report, &[("bandwidth.in", 1.2), ("resources.master_in", 0.6), ("resources.master_out", 0.2)]);
    assert_agrees(&report, "capacity", 2.0 / 1.5, 1e-4, "");
    assert_eq!(report.bottleneck().unwrap(), "master_in");
}

#[test]
fn each_direction_of_a_link_may_have_its_own_bandwidth() {
    let network = "network.master=2 network.master_out=0.8 network.bytes.in=1.5 network.bytes.out=0.5";
    let report = run(&format!("{AMPLE} arrival_rate=0.8 service=1 {network}"));
    assert_all(&report, &[("latency.mean", 0.75 / 0.4 + 1.0 + 0.625 / 0.5), ("resources.master_out", 0.5)]);
}

#[test]
fn an_unfair_link_ends_the_first_transfer_sooner_and_the_last_no_later() {
    let system = "n=2 arrival_rate=0 service=0 network.master=1 network.bytes.in=1 network.unfairness=20";
    // The first ends at 1 + the ratio of the two weights, whose logarithm has a triangular distribution.
    let span = 20f64.ln();
    let ratio = 2.0 * (span - 1.0 + (-span).exp()) / (span * span);
    assert_all(&run(&format!("{system} k=1")), &[("latency.mean", 1.0 + ratio), ("traffic.in", 1.0 + ratio)]);
    assert_all(&run(&format!("{system} k=2")), &[("latency.mean", 2.0)]);
}

#[test]
fn the_dispatcher_is_a_queue_in_order_of_starting() {
    let report = run(&format!("{AMPLE} arrival_rate=1.2 service=2 overhead.dispatch=uniform:min=0,max=1"));
    assert_all(
        &report,
        &[("latency.mean", 2.5 + truth::mg1_wait(1.2, [0.5, 1.0 / 3.0])), ("resources.dispatcher", 0.6)],
    );
    assert_all(&report, &[("capacity", 2.0)]);
    assert_eq!(report.bottleneck().unwrap(), "dispatcher");
}

#[test]
fn a_host_is_a_queue_with_as_many_servers_as_cores() {
    let report =
        run(&format!("{AMPLE} arrival_rate=2.1 service=gamma:shape=2,scale=0.5 hosts.servers=200 hosts.cores=3"));
    assert_all(&report, &[("latency.mean", truth::mmc(3, 2.1, 1.0).mean), ("resources.cores", 0.7), ("capacity", 3.0)]);
    assert_eq!(report.bottleneck().unwrap(), "cores");
    let ample = run("n=4 r=1 k=1 arrival_rate=2 service=1 hosts.servers=2 hosts.cores=4 run.jobs=1e4");
    assert_eq!(ample.bottleneck().unwrap(), "servers");
}

#[test]
fn a_saturated_resource_is_unstable_and_named() {
    for (keys, name, words) in [
        ("network.master=1 network.bytes.in=1", "master_in", "the master's link"),
        ("network.master=1 network.bytes.out=1", "master_out", "the master's link"),
        ("network.master=1 network.bytes.out=1 network.fetch=needed", "master_out", "the master's link"),
        (
            "network.master=1 network.bytes.out=1 network.fetch=needed policy=fcfs:busy=reject",
            "master_out",
            "the master's link",
        ),
        ("overhead.dispatch=1 policy=fcfs:placement=shortest-queue", "dispatcher", "dispatcher"),
        ("hosts.servers=40 hosts.cores=1", "cores", "cores"),
    ] {
        let system = format!("{AMPLE} n=40 service=1 {keys}");
        let report = run(&format!("{system} arrival_rate=1.3"));
        assert_eq!((report.status(), report.bottleneck().as_deref()), (Status::Unstable, Some(name)), "{keys}");
        assert!(report.warnings().iter().any(|it| it.code() == "saturated" && it.message().contains(words)), "{keys}");
        assert_eq!(run(&format!("{system} arrival_rate=0.7 run.precision=0.1")).status(), Status::Ok, "{keys}");
    }
}

#[test]
fn equal_transfers_in_both_directions_do_not_halve_the_capacity() {
    // Tasks that all started together would leave each direction idle in turn.
    let report =
        run(&format!("{AMPLE} arrival_rate=0.8 service=1 network.master=1 network.bytes.in=1 network.bytes.out=1"));
    assert_all(&report, &[("latency.mean", 11.0)]);
    assert!(value(&report, "capacity") > 0.95);
}

#[test]
fn without_a_master_the_report_gives_the_bandwidth_that_one_would_need() {
    // Each of 5 tasks receives two blocks of 100 × 50, and 3 of them send 100 × 100, at 8 bytes an entry.
    let product = "n=10 r=5 policy=gang code=matdot:p=2 shape=100 service=exponential:mean=1 network.latency=0.01";
    let report = run(&format!("{product} arrival_rate=0.5"));
    // Each of the other two may have sent its result while the third's was on its way.
    let sent = 8e4 * (3.0 + 2.0 * (1.0 - (-0.01_f64).exp()));
    assert_all(
        &report,
        &[("traffic.in", 4e5), ("traffic.out", sent), ("bandwidth.in", 2e5), ("bandwidth.out", sent / 2.0)],
    );
    assert_eq!((report.bottleneck(), report.engine()), (None, kofn::Engine::Recursion));
    for (resident, bytes) in [(r#"["a"]"#, 2e5), (r#"["b","a"]"#, 0.0)] {
        assert_all(&run(&format!("{product} arrival_rate=0 network.resident={resident}")), &[("traffic.in", bytes)]);
    }
    let traced =
        run_with_file("n=2 policy=gang trace=$ network.bytes.in=10", "arrival,r,service\n0,2,1\n3,1,2\n").unwrap();
    assert_all(&traced, &[("traffic.in", 15.0), ("bandwidth.in", 6.0)]);
}

#[test]
fn resident_operands_are_not_encoded_again() {
    let machine = r#"machine={"product":{"per_flop":1e-6},"encode":{"fixed":7}}"#;
    let product = format!("n=3 code=matdot:p=2 shape=100 arrival_rate=0 {machine}");
    // A task multiplies 100 × 50 by 50 × 100.
    assert_all(&run(&format!(r#"{product} network.resident=["a"]"#)), &[("latency.mean", 8.0)]);
    assert_all(&run(&format!(r#"{product} network.resident=["a","b"]"#)), &[("latency.mean", 1.0)]);
}

#[test]
fn bandwidths_can_be_written_with_units() {
    let latency = |text: &str| {
        let keys = scenario("n=1 k=1 arrival_rate=0 service=0 network.bytes.in=1GB run.jobs=100");
        kofn::run(&keys.set("network.bandwidth", text)?).map(|report| value(&report, "latency.mean"))
    };
    for (text, seconds) in
        [("10Gbit", 0.8), ("125MB", 8.0), ("1 Gbit/s", 8.0), ("2.5e9", 0.4), ("100Mbps", 80.0), ("8bit", 1e9)]
    {
        assert_eq!(latency(text).unwrap(), seconds, "{text}");
    }
    assert_eq!(latency("1000KiB").unwrap(), 976.5625);
    for text in ["10Gb", "10mB", "fast", "0MB", "-1Gbit", "1,5GB", "Gbit", "1e999MB"] {
        assert!(latency(text).unwrap_err().to_string().starts_with("network.bandwidth"), "{text}");
    }
}

#[test]
fn a_rare_long_dispatch_is_allowed_for() {
    let report =
        run(&format!("{AMPLE} arrival_rate=0.5 service=1 run.jobs=2e4 overhead.dispatch={}", rarely("0.1", 3e3, 1e-6)));
    let found = report.metric("latency.mean").unwrap();
    assert!((found.low..found.high).contains(&(1.103 + truth::mg1_wait(0.5, [0.103, 9.01]))), "{found:?}");
}

#[test]
fn closed_loops_match_mean_value_analysis() {
    for (count, think, mean) in [(1, "0", 0.0), (3, "exponential:mean=2", 2.0), (40, "uniform:min=20,max=40", 30.0)] {
        let (throughput, latency) = truth::repairman(count, mean);
        let report = run(&format!("n=1 k=1 service=exponential:mean=1 clients.count={count} clients.think={think}"));
        assert_all(&report, &[("throughput", throughput), ("latency.mean", latency), ("utilization", throughput)]);
        assert_eq!((report.status(), report.estimate().t_hat()), (Status::Ok, None));
    }
}

#[test]
fn throughput_counts_only_the_jobs_that_succeed() {
    // A job takes the lesser of Exp(1) and its deadline, so successes come at the rate 1 while the client waits.
    let report = run("n=1 k=1 service=exponential:mean=1 deadline=1 clients.count=1 clients.think=0.5");
    let succeeding = 1.0 - (-1.0_f64).exp();
    assert_all(&report, &[("throughput", succeeding / (succeeding + 0.5)), ("success_rate", succeeding)]);
}

#[test]
fn clients_submit_a_batch_or_a_trace() {
    // Two clients on two servers take three rounds for five jobs, and think twice between those.
    let batch = run("n=2 r=1 k=1 policy=gang service=2 clients.count=2 clients.think=1 run.batch=5");
    assert_all(&batch, &[("makespan", 8.0), ("throughput", 5.0 / 8.0)]);
    let traced =
        run_with_file("n=2 policy=gang trace=$ clients.count=1", "arrival,r,service\n0,2,1\n0,1,2\n50,1,4\n").unwrap();
    assert_all(&traced, &[("makespan", 7.0), ("throughput", 3.0 / 7.0), ("wait.mean", 0.0)]);
}

#[test]
fn a_closed_loop_is_unstable_only_if_tasks_pile_up_behind_it() {
    let system = "n=2 k=1 service=1 speeds=[1,3] clients.count=2";
    assert_all(&run(system), &[("throughput", 3.0)]);
    let report = run(&format!("{system} cancel=none"));
    assert!(report.status() == Status::Unstable && codes(&report).contains(&"growing-backlog"));
    let endless = kofn::run(&scenario("n=1 k=1 service=1 policy=fcfs:busy=reject clients.count=2")).unwrap_err();
    assert!(endless.to_string().starts_with("clients.think"), "{endless}");
}

#[test]
fn clients_whose_jobs_fail_at_once_do_not_crowd_out_the_others() {
    let outages = "n=2 k=2 service=1 clients.count=1 failures.up=exponential:mean=100 failures.down=1 run.jobs=2e4";
    assert!(kofn::run(&scenario(outages)).unwrap_err().to_string().starts_with("clients.think"));
    // The second client tries again every 0.02 or so, and takes the server about 0.01 after it comes free.
    let report = run("n=1 k=1 service=1 policy=fcfs:busy=reject clients.count=2 clients.think=exponential:mean=0.02");
    assert_all(&report, &[("throughput", 1.0 / 1.01)]);
}

#[test]
fn a_few_equal_tasks_fall_into_step() {
    // Two tasks receive together for 2, and then compute together for 1.
    let report = run("n=2 r=1 k=1 policy=gang service=1 network.master=1 network.bytes.in=1 arrival_rate=0.72");
    assert_all(&report, &[("capacity", 2.0 / 3.0)]);
    assert_eq!(report.status(), Status::Unstable);
}

#[test]
fn the_traffic_of_a_large_system_is_that_of_all_its_servers() {
    // Each pair of servers is M/M/1 with the rate 2, and both tasks of every job start.
    let pairs = "r=2 k=1 policy=fcfs:placement=group service=exponential:mean=1 network.bytes.in=1 run.jobs=1e5";
    let expecting = r#"expect={"traffic.in":{"min":1}}"#;
    for (n, more) in [(1000, ""), (200_000, ""), (200_000, expecting)] {
        let report = run(&format!("{pairs} n={n} arrival_rate={} {more}", n / 2));
        assert_all(&report, &[("traffic.in", 2.0), ("bandwidth.in", f64::from(n))]);
    }
}
