//! Parity serving against theory.

use kofn::Status;

use crate::common::{assert_agrees, run, run_with_file, value};

const EXPONENTIAL: &str = "service=exponential:rate=1";

#[test]
fn a_parity_task_stands_in_for_the_last_query_of_its_group() {
    let serving = "serving.kind=parity serving.accuracy.direct=0.9 serving.accuracy.reconstructed=0.6";
    // A group of one is replication.
    let copied = run(&format!("n=40 {EXPONENTIAL} arrival_rate=1 {serving} serving.k=1"));
    // Of two queries that come ln 2 apart, the first outlasts the other's arrival half the time. Then each of
    // three is last with chance 1/3, and otherwise each of two with chance 1/2.
    let paired = run(&format!("n=80 {EXPONENTIAL} interarrival={} {serving} serving.k=2", 2f64.ln()));
    for (report, latency, share, cost) in [(copied, 0.5, 0.5, 2.0), (paired, 17.0 / 24.0, 7.0 / 24.0, 1.5)] {
        assert_agrees(&report, "latency.mean", latency, 0.0, "");
        assert_agrees(&report, "serving.reconstructed", share, 0.0, "");
        assert_agrees(&report, "serving.accuracy", 0.9 - 0.3 * share, 0.0, "");
        assert_agrees(&report, "cost.mean", cost, 0.0, "");
    }
}

#[test]
fn parity_servers_fail_in_step_with_the_others() {
    // A third of the queries come during an outage of 5. Its end finds the whole group ready, and there is no other help.
    for keys in ["serving.k=1 arrival_rate=0.1", "serving.k=2 arrival_rate=0.1", "serving.k=2 arrival_rate=0.001"] {
        let report =
            run(&format!("n=8 service=1e-6 serving.kind=parity {keys} failures.up=10 failures.down=5 run.jobs=50000"));
        assert_agrees(&report, "latency.mean", 2.5 / 3.0, 0.0, keys);
    }
}

#[test]
fn a_copy_of_a_query_meets_deadlines_decoding_and_sizes() {
    // With groups of one and idle servers, a query takes the lesser of two exponential times.
    let copied = |keys| run(&format!("n=40 {EXPONENTIAL} arrival_rate=1 serving=parity:k=1 {keys}"));
    let (late, decoded) = (copied("deadline=0.5"), copied("overhead.decode=1"));
    assert_agrees(&late, "success_rate", 1.0 - (-1f64).exp(), 0.0, "");
    assert_agrees(&late, "latency.mean", 0.5 - 0.5 / 1f64.exp_m1(), 0.0, "");
    // The copy can win only if the query outlasts the decoding, and then does so half the time.
    assert_agrees(&decoded, "serving.reconstructed", (-1f64).exp() / 2.0, 0.0, "");
    assert_agrees(&decoded, "latency.mean", 1.0 - (-1f64).exp() / 2.0, 0.0, "");
    assert_agrees(&copied("job_size=2 split=true overhead.cancel=1"), "latency.mean", 1.0, 0.0, "");
}

#[test]
fn of_queries_that_never_meet_only_the_last_of_a_group_is_helped() {
    let alone = |keys: &str| run(&format!("n=4 {EXPONENTIAL} arrival_rate=0 {keys}"));
    // One query in k takes the lesser of two times. A group of 100 is more than a replication's share of the jobs.
    for (k, keys) in [(1, ""), (2, ""), (5, ""), (100, "run.jobs=3000")] {
        let report = alone(&format!("serving=parity:k={k} {keys}"));
        assert_agrees(&report, "latency.mean", 1.0 - 0.5 / f64::from(k), 0.0, keys);
        assert_agrees(&report, "serving.reconstructed", 0.5 / f64::from(k), 0.0, keys);
    }
    // The second query has two chances only if the first was in time.
    let once = 1.0 - (-0.5f64).exp();
    let second = once + (1.0 - once) * once * once;
    assert_agrees(&alone("serving=parity:k=2 deadline=0.5"), "success_rate", once.midpoint(second), 0.0, "");
}

#[test]
fn a_group_that_comes_at_once_needs_any_two_of_three_tasks() {
    // The first of three exponential times has the mean 1/3, and the second 5/6.
    let system = format!("n=2 {EXPONENTIAL} serving=parity:k=2");
    let batch = run(&format!("{system} interarrival=0 run.batch=2"));
    for (metric, truth) in [("latency.mean", 2.0 / 3.0), ("makespan", 5.0 / 6.0), ("serving.reconstructed", 1.0 / 3.0)]
    {
        assert_agrees(&batch, metric, truth, 0.0, "");
    }
    // Batches of three take turns: a group and a lone query, and then a query with a copy and a group.
    let odd = run(&format!("n=4 {EXPONENTIAL} serving=parity:k=2 interarrival=0 run.batch=3"));
    assert_agrees(&odd, "latency.mean", (4.0 * 2.0 / 3.0 + 1.0 + 0.5) / 6.0, 0.0, "");
    // The fifth query of the trace has no group, so it has no parity task and nothing to decode.
    let traced = format!("{system} serving.accuracy.direct=1 serving.accuracy.reconstructed=0.5 trace=$");
    let trace = run_with_file(&traced, "arrival\n0\n0\n100\n100\n200\n").unwrap();
    for (metric, truth) in [("latency.mean", 11.0 / 15.0), ("cost.mean", 1.4), ("serving.accuracy", 13.0 / 15.0)] {
        assert_agrees(&trace, metric, truth, 0.0, "");
    }
    let short = run_with_file(&format!("{traced} overhead.decode=9"), "arrival\n0\n").unwrap();
    assert_agrees(&short, "latency.mean", 1.0, 0.0, "");
}

#[test]
fn parity_servers_have_speeds_of_their_own() {
    // An exponential time of rate 1 races one of rate 3.
    let race = run(&format!("n=1 {EXPONENTIAL} arrival_rate=0 serving=parity:k=1 speeds=[1,3]"));
    for (metric, truth) in [("latency.mean", 0.25), ("serving.reconstructed", 0.75), ("cost.mean", 4.0 / 3.0)] {
        assert_agrees(&race, metric, truth, 0.0, "");
    }
    let drawn = run("n=2 service=1 arrival_rate=0 serving=parity:k=2 speeds=uniform:min=1,max=5");
    assert_eq!(drawn.speeds(), Some(&[4.0, 2.0, 3.0][..]));
}

#[test]
fn the_slower_pool_limits_the_arrivals() {
    let system = format!("n=2 {EXPONENTIAL} serving=parity:k=2 run.jobs=50000");
    for (keys, capacity) in
        [("speeds=[1,2,4]", 3.0), ("speeds=[1,2,0.5]", 1.0), ("speeds=[1,2,4] policy=fcfs:placement=round-robin", 2.0)]
    {
        assert_agrees(&run(&format!("{system} arrival_rate=0.1 {keys}")), "capacity", capacity, 0.0, keys);
    }
    // With failures, pilot runs decide. A parity server that is up half the time bears one query in a unit of time.
    for (rate, is_stable) in [(0.3, true), (1.5, false)] {
        let keys = format!("{system} arrival_rate={rate} failures.trace=$ failures.lost=retry");
        let report = run_with_file(&keys, "server,down,up\n2,5,10\n").unwrap();
        assert_eq!(report.status() != Status::Unstable, is_stable, "{report:?}");
    }
}

#[test]
fn both_pools_are_at_the_same_time_of_a_fault_trace() {
    // A third of the queries come during an outage of 5. A parity server helps them only if it is not down too.
    for rate in [0.1, 0.001, 0.0] {
        let keys = format!("n=2 service=1e-6 arrival_rate={rate} failures.trace=$ run.jobs=50000 serving=parity:k");
        let together = run_with_file(&format!("{keys}=2"), "server,down,up\n0,10,15\n1,10,15\n2,10,15\n").unwrap();
        assert_agrees(&together, "latency.mean", 2.5 / 3.0, 0.0, &keys);
        let apart = run_with_file(&format!("{keys}=1"), "server,down,up\n0,10,15\n1,10,15\n").unwrap();
        assert_agrees(&apart, "serving.reconstructed", 1.0 / 3.0, 0.0, &keys);
        assert_agrees(&apart, "availability", 5.0 / 6.0, 0.0, &keys);
    }
}

#[test]
fn outages_count_from_the_first_query_of_a_run() {
    // The first query takes 1. The second comes at 4, and the parity server returns at 6, so that query takes 3.
    let (system, batches) = ("n=2 service=1 serving=parity:k=2", "interarrival=4 run.batch=2 run.jobs=400");
    let in_step = "failures.up=3 failures.down=3";
    for (keys, file) in [
        (format!("{batches} failures.trace=$"), "server,down,up\n0,3,100\n1,3,100\n2,0,6\n"),
        (format!("{batches} {in_step}"), ""),
        (format!("trace=$ {in_step}"), "arrival\n0\n4\n"),
    ] {
        assert_eq!(value(&run_with_file(&format!("{system} {keys}"), file).unwrap(), "latency.mean"), 2.0, "{keys}");
    }
    // In batches of three, the first and the third query take 1. In every other batch the second ends a group, and
    // takes 3 as before. In the rest it begins one, and waits for its own task until 9.
    let keys = format!("{system} interarrival=4 run.batch=3 run.jobs=600 failures.trace=$");
    let odd = run_with_file(&keys, "server,down,up\n0,3,8\n1,3,8\n2,0,6\n").unwrap();
    assert_eq!(value(&odd, "latency.mean"), (1.0 + 3.0 + 1.0 + 1.0 + 5.0 + 1.0) / 6.0);
}

#[test]
fn each_pool_follows_the_policy() {
    // A query and its copy each go to one of very many servers, which are all but independent. Each is M/M/1 at
    // half its capacity, where a stay is exponential with a mean of 2, or else M/M/1/1, which loses a third.
    let system = format!("n=1000 {EXPONENTIAL} arrival_rate=500 serving=parity:k=1");
    assert_agrees(&run(&format!("{system} policy=fcfs:placement=group")), "latency.mean", 1.0, 0.0, "");
    assert_agrees(&run(&format!("{system} policy=fcfs:busy=reject")), "success_rate", 8.0 / 9.0, 0.0, "");
}

#[test]
fn round_robin_keeps_its_place_in_the_groups() {
    // The slow server always has the second query of a group, which the parity task answers after 1.
    let report =
        run("n=2 service=1 serving=parity:k=2 arrival_rate=0 speeds=[1,0.1,1] policy=fcfs:placement=round-robin");
    assert_eq!((report.status(), value(&report, "latency.mean")), (Status::Ok, 1.0));
    // A query and its copy meet the two slow servers in turn, and never together.
    let copied =
        run("n=2 service=1 serving=parity:k=1 arrival_rate=0 speeds=[1,0.1,0.1,1] policy=fcfs:placement=round-robin");
    assert_eq!(value(&copied, "latency.mean"), 1.0);
}

#[test]
fn no_interval_claims_more_than_the_run_has_seen() {
    // One group is too little for two replications.
    let short = run(&format!("n=2 {EXPONENTIAL} serving=parity:k=100 arrival_rate=0 run.jobs=100"));
    assert_eq!(short.jobs(), 200);
    // A query is reconstructed with the chance exp(−11) / 3.
    let keys = format!("n=2 {EXPONENTIAL} serving=parity:k=2 overhead.decode=11 trace=$ run.replications=100");
    let rare = run_with_file(&keys, "arrival\n0\n0\n").unwrap().metric("serving.reconstructed").unwrap();
    assert!(rare.high > (-11f64).exp() / 3.0, "{rare:?}");
}

#[test]
fn a_parity_pool_that_is_gone_is_named() {
    for arrivals in ["arrival_rate=1", "arrival_rate=0"] {
        let keys = format!("n=2 service=1 serving=parity:k=2 {arrivals} failures.trace=$");
        let error = run_with_file(&keys, "server,down,up\n2,0,\n").unwrap_err().to_string();
        assert!(error.contains("the parity servers") && error.contains("`deadline`"), "{error}");
    }
}
