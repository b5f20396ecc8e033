//! Codes, overheads and machine models in a simulation.

use kofn::{Code, Coder, Completion, Engine, ErrorKind, Runner, Weights};
use ndarray::array;

use crate::common::{assert_agrees, codes, run, scenario};

const ALONE: &str = "arrival_rate=0 run.jobs=400000";
/// A thousand flops a second, and nothing else.
const MACHINE: &str = r#"machine={"product":{"per_flop":0.001}}"#;

fn assert_means(settings: &str, latency: f64, cost: f64) {
    let report = run(&format!("{ALONE} {settings}"));
    assert_agrees(&report, "latency.mean", latency, 0.0, settings);
    assert_agrees(&report, "cost.mean", cost, 0.0, settings);
}

#[test]
fn a_code_that_takes_any_k_is_the_plain_system() {
    for (code, k) in [
        ("matdot:p=2", 3),
        ("khatri-rao:m=2,d=4", 8),
        ("polynomial:m=2,d=3", 6),
        ("polydot:m=2,p=2,d=2", 9),
        ("uncoded", 10),
    ] {
        let system = "n=20 r=10 arrival_rate=0.3 service=exponential:rate=1 run.jobs=20000";
        let (coded, plain) = (run(&format!("{system} code={code}")), run(&format!("{system} k={k}")));
        assert_eq!(coded.metric("latency.mean"), plain.metric("latency.mean"), "{code}");
        assert_eq!(coded.estimate().t_hat(), plain.estimate().t_hat(), "{code}");
    }
}

#[test]
fn replication_takes_the_slowest_piece_at_its_quickest_copy() {
    let copies = "service=exponential:rate=1 code=replication:pieces=2";
    // The greater of two Exp(2). Each piece occupies two servers for 1/2.
    assert_means(&format!("n=4 {copies}"), 0.75, 2.0);
    assert_means(&format!("n=6 r_f=6 r=4 {copies}"), 0.75, 2.0);
    assert_means(&format!("n=4 {copies} policy=gang"), 0.75, 3.0);
    // The greater of Exp(2) and Exp(1): 1/2 + 1 − 1/3.
    assert_means(&format!("n=3 {copies}"), 7.0 / 6.0, 2.0);
    let estimate = run(&format!("{ALONE} n=4 {copies}")).estimate().t_hat().unwrap();
    assert!((estimate - 0.75).abs() < 1e-9, "{estimate}");
}

#[test]
fn a_systematic_code_may_end_on_its_first_tasks() {
    // The first two to finish are the systematic ones once in three, and otherwise it takes the third.
    let latency = 1.0 / 3.0 + 1.0 / 2.0 + 2.0 / 3.0;
    assert_means("n=3 service=exponential:rate=1 code=matdot:p=2,systematic=true", latency, 2.0 + 2.0 / 3.0);
}

#[test]
fn each_overhead_falls_where_it_should() {
    let system = "n=2 k=1 service=exponential:rate=1";
    assert_means(&format!("{system} overhead.task=0.25"), 0.75, 1.5);
    assert_means(&format!("{system} overhead.decode=exponential:mean=2"), 2.5, 1.0);
    assert_means(&format!("{system} overhead.cancel=uniform:min=0,max=1"), 0.5, 1.5);
    // The lesser of two Erlang(2, 1) has the mean 5/4.
    let sum = format!("{system} overhead.task=exponential:rate=1");
    assert_means(&sum, 1.25, 2.5);
    assert!((run(&format!("{ALONE} {sum}")).estimate().t_hat().unwrap() - 1.25).abs() < 1e-5);
}

#[test]
fn slow_cancellation_lowers_the_capacity() {
    // Each job holds both servers for Exp(2) and then 0.5, so this is M/G/1 with E[S] = 1 and E[S²] = 5/4.
    let report = run("n=2 k=1 service=exponential:rate=1 overhead.cancel=0.5 policy=gang arrival_rate=0.5");
    assert_agrees(&report, "capacity", 1.0, 0.0, "capacity");
    assert_agrees(&report, "latency.mean", 0.5 * 1.25 / (2.0 * 0.5) + 0.5, 0.0, "Pollaczek–Khinchine");
    assert_eq!(codes(&report), ["estimate-omits"]);
}

#[test]
fn a_machine_charges_each_task_its_flops() {
    for (code, r, flops) in [
        ("uncoded", 4, 2.0 * 5.0 * 10.0 * 5.0),
        ("matdot:p=2", 4, 2.0 * 10.0 * 5.0 * 10.0),
        ("matdot:p=3", 5, 2.0 * 10.0 * 4.0 * 10.0),
        ("polydot:m=2,p=2,d=2,points=unit-circle", 9, 4.0 * 2.0 * 125.0),
    ] {
        let seconds = flops / 1000.0;
        assert_means(&format!("n={r} code={code} shape=10 {MACHINE}"), seconds, f64::from(r) * seconds);
    }
}

#[test]
fn parts_get_their_operands_first_and_send_each_result_by_itself() {
    // A strip of A and a result have 80 bytes each, and B has 800. So the operands take 0.5 + 3, and a result 0.25.
    let network = "shape=4x10x10 network.bandwidth=320 network.latency=0.25";
    let system = format!("n=2 code=mds:k=4,parts=2 {network} service=1");
    assert_means(&system, 6.0, 12.0);
    // Speeds and sizes change the work alone.
    assert_means(&format!("{system} speeds=[2,4] job_size=3"), 7.0, 12.5);
    // The third server's first result is the fourth of the job, at 3.5 + 2.25, after two of the fastest and one more.
    assert_means(&format!("n=3 code=mds:k=4,parts=2 {network} service=1 speeds=[4,0.8,0.5]"), 5.75, 16.0);
    let t_hat = |more: &str| run(&format!("{ALONE} {system} {more}")).estimate().t_hat().unwrap();
    assert_eq!(t_hat(""), 6.0);
    assert!((t_hat("job_size=exponential:mean=3") / 10.0 - 1.0).abs() < 1e-3);
}

#[test]
fn overheads_may_have_heavy_tails() {
    let system = "n=2 k=1 policy=gang service=exponential:rate=1 arrival_rate=0.4";
    // It is M/G/1, with a service of Exp(2) and then the time to stop, whose moments are 0.5 and 1/3.
    let report = run(&format!("{system} overhead.cancel=pareto:scale=0.3333333333333333,shape=3"));
    assert_agrees(&report, "latency.mean", 0.5 + 0.4 * (0.5 + 0.5 + 1.0 / 3.0) / 1.2, 0.0, "cancel");
    assert!(codes(&report).contains(&"heavy-tail"));
    // Decoding holds up no other job of this M/M/1 queue.
    let report = run(&format!("{system} overhead.decode=pareto:scale=0.3,shape=2.5"));
    assert_agrees(&report, "latency.mean", 1.0 / 1.6 + 0.5, 0.0, "decode");
    assert!(codes(&report).contains(&"heavy-tail"));

    for settings in [
        "n=2 k=1 overhead.cancel=pareto:scale=0.1,shape=1.9",
        "n=2 code=mds:k=3,parts=2 overhead.cancel=pareto:scale=0.1,shape=1.9",
        "n=4 r=2 k=1 adapt.after=3000 overhead.cancel=pareto:scale=0.1,shape=1.9",
        // Two long times at once leave no room for a job, and the lesser of their rests has the index 0.8.
        "n=4 r=3 k=1 overhead.cancel=pareto:scale=0.1,shape=1.4",
        "n=4 r=3 k=1 cancel=queued service=pareto:scale=0.1,shape=1.4",
        "n=4 serving=parity:k=2 deadline=5 overhead.decode=pareto:scale=0.1,shape=0.9",
    ] {
        let report = run(&format!("policy=gang service=exponential:rate=1 arrival_rate=0.1 run.jobs=50000 {settings}"));
        assert!(report.metric("latency.mean").is_none() && codes(&report).contains(&"infinite-mean"), "{settings}");
    }
    let report = run(&format!("{system} overhead.decode=pareto:scale=0.1,shape=0.9"));
    assert!(report.metric("latency.mean").is_none() && codes(&report).contains(&"infinite-mean"));
    assert_agrees(&report, "wait.mean", 1.0 / 1.6 - 0.5, 0.0, "the wait beside an endless decoding");
    let endless = kofn::run(&scenario(&format!("{system} overhead.cancel=pareto:scale=0.1,shape=1"))).unwrap_err();
    assert!(endless.to_string().contains("overhead.cancel: has an infinite mean"), "{endless}");
}

#[test]
fn a_network_carries_the_operands_and_the_result() {
    // 8 bytes each for 10 × 5, 5 × 10 and 10 × 10 entries, and the latency both ways.
    let (system, transfer) = ("n=3 code=matdot:p=2 shape=10 network.bandwidth=800 network.latency=0.25", 2.5);
    assert_means(&format!("{system} {MACHINE}"), 1.0 + transfer, 3.0 * (1.0 + transfer));
    assert_means(&format!("{system} service=2"), 2.0 + transfer, 3.0 * (2.0 + transfer));
}

#[test]
fn a_machine_warns_beyond_the_sizes_that_it_measured() {
    let machine = r#"machine={"product":{"per_flop":1e-9},"sizes":[{"flops":2000,"bytes":2400,"seconds":2e-6}]}"#;
    let warns = |side| codes(&run(&format!("{ALONE} n=1 code=uncoded shape={side} {machine}"))) == ["extrapolation"];
    assert_eq!([5, 10, 20].map(warns), [false, false, true]);
}

#[test]
fn the_search_for_r_starts_at_the_threshold() {
    // Alone and with exponential times, every further task helps.
    let optima = kofn::optimize(&scenario("n=6 code=matdot:p=2 arrival_rate=0 service=exponential:rate=1")).unwrap();
    let optimum = optima.points()[0].result().unwrap();
    assert_eq!(optimum.best().unwrap().r(), 6);
    assert_eq!(optimum.candidates().iter().map(|candidate| candidate.r()).collect::<Vec<_>>(), [3, 4, 5, 6]);
}

#[test]
fn the_recursion_refuses_what_it_cannot_simulate() {
    let system = scenario(&format!("{ALONE} n=4 service=1 code=mds:k=4,parts=2"));
    let error = Runner::new().engine(Engine::Recursion).run(&system).unwrap_err();
    assert!(error.to_string().contains("the recursion cannot simulate"), "{error}");
}

/// Strassen's seven products.
#[derive(Debug)]
struct Strassen;

impl Code for Strassen {
    fn tasks(&self) -> usize {
        7
    }

    fn grid(&self) -> [usize; 3] {
        [2, 2, 2]
    }

    fn completion(&self) -> Completion {
        Completion::any(7)
    }

    fn weights(&self, task: usize) -> Weights {
        let a = [[1, 0, 0, 1], [0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0], [-1, 0, 1, 0], [0, 1, 0, -1]];
        let b = [[1, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, -1], [-1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]];
        let add = |sum: Weights, i: usize| sum.a(i / 2, i % 2, a[task][i].into()).b(i / 2, i % 2, b[task][i].into());
        (0..4).fold(Weights::new(), add)
    }
}

/// It claims that either task will do, but one of them has only half of A.
#[derive(Debug)]
struct Boastful;

impl Code for Boastful {
    fn tasks(&self) -> usize {
        2
    }

    fn grid(&self) -> [usize; 3] {
        [2, 1, 1]
    }

    fn completion(&self) -> Completion {
        Completion::any(1)
    }

    fn weights(&self, task: usize) -> Weights {
        Weights::new().a(task, 0, 1.0).b(0, 0, 1.0)
    }
}

#[test]
fn the_decoder_of_a_users_code_is_found_or_found_not_to_exist() {
    let (a, b) = (array![[1.0, 2.0], [3.0, 4.0]], array![[5.0, 6.0], [7.0, 8.0]]);
    let product = Coder::with_code(Strassen, [2, 2, 2]).unwrap().multiply(a.view(), b.view(), &[]).unwrap();
    assert!((product.matrix() - array![[19.0, 22.0], [43.0, 50.0]]).iter().all(|error| error.abs() < 1e-12));

    let error = Coder::with_code(Boastful, [2, 2, 2]).unwrap().multiply(a.view(), b.view(), &[1]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Undecodable);
}

#[test]
fn rows_or_columns_that_larger_ones_swamp_are_warned_of() {
    let (even, uneven) = (array![[1.0, 2.0], [3.0, 4.0]], array![[1e18, 2e18], [3.0, 4.0]]);
    let empty = array![[1.0, 2.0], [0.0, 0.0]];
    let coder = Coder::new("polynomial:m=2,d=2", 5, [2; 3]).unwrap();
    let warnings =
        |a, b| coder.multiply(a, b, &[]).unwrap().warnings().iter().map(ToString::to_string).collect::<String>();
    assert!(warnings(uneven.view(), even.view()).contains("from row 2 on"));
    assert!(warnings(even.view(), uneven.t()).contains("from column 2 on"));
    assert_eq!(warnings(empty.view(), even.view()), "");
}

#[test]
fn a_change_to_two_points_for_each_task_is_warned_of() {
    let system = r#"n=45 code=matdot:p=8 shape=100 arrival_rate=0 machine={"product":{"per_flop":1e-9}}"#;
    assert_eq!([40, 41].map(|r| codes(&run(&format!("{system} r={r}"))).contains(&"paired-points")), [false, true]);
    assert!(kofn::optimize(&scenario(system)).unwrap().to_json().contains("from r = 41 on"));
}

/// Rounds with a 12 × 12 matrix of ones.
fn rounds(scenario: &str, count: usize) -> Result<Vec<kofn::Round>, kofn::Error> {
    let ones = ndarray::Array2::ones((12, 12));
    let mut matrix = kofn::CodedMatrix::new(&kofn::Scenario::from_json(scenario)?, ones.view())?;
    (0..count).map(|_| matrix.multiply(ones.slice(ndarray::s![.., ..1]))).collect()
}

#[test]
fn a_coded_matrix_takes_the_times_of_theory() {
    const COUNT: usize = 4000;
    // The k-th of six exponential times is a sum of independent ones, at these rates; and so is the last of three pairs.
    for (code, share, rates) in [
        ("uncoded", 1.0 / 6.0, &[6.0, 5.0, 4.0, 3.0, 2.0, 1.0][..]),
        ("replication:pieces=3", 1.0 / 3.0, &[6.0, 4.0, 2.0]),
        ("matdot:p=2", 0.5, &[6.0, 5.0, 4.0]),
        ("matdot:p=2,points=antipodal", 1.0, &[6.0, 5.0, 4.0]),
        ("khatri-rao:m=3,d=1", 1.0 / 3.0, &[6.0, 5.0, 4.0]),
        ("matdot:p=2,points=unit-circle", 2.0, &[6.0, 5.0, 4.0]),
    ] {
        let rounds =
            rounds(&format!(r#"{{"n": 6, "code": "{code}", "service": "exponential:rate=1"}}"#), COUNT).unwrap();
        let [mean, variance] = [1, 2].map(|power| rates.iter().map(|rate| f64::powi(share / rate, power)).sum::<f64>());
        let found = rounds.iter().map(kofn::Round::time).sum::<f64>() / COUNT as f64;
        assert!((found - mean).abs() < 4.0 * (variance / COUNT as f64).sqrt(), "{code}: {found}");
        assert!(rounds.iter().all(|it| it.tasks().len() == rates.len() && (it.matrix()[[11, 0]] - 12.0).abs() < 1e-9));
    }
}

#[test]
fn all_codes_of_a_matrix_meet_the_same_stragglers() {
    let of =
        |code| rounds(&format!(r#"{{"n": 6, "code": "{code}", "service": "pareto:scale=1,shape=2"}}"#), 50).unwrap();
    assert!(of("uncoded").iter().zip(of("mds:k=4")).all(|(uncoded, coded)| uncoded.tasks()[..4] == *coded.tasks()));
}

#[test]
fn the_servers_of_a_matrix_fail_on_from_one_product_to_the_next() {
    // Ten products of 1 fit into a time up; the eleventh is lost, and waits until the server is back.
    let scenario = r#"{"n": 1, "code": "uncoded", "service": 1, "failures": {"up": 10.5, "down": 7, "lost": "retry"}}"#;
    let times: Vec<f64> = rounds(scenario, 111).unwrap().iter().skip(11).map(kofn::Round::time).collect();
    assert!((times.iter().sum::<f64>() - 10.0 * 17.5).abs() < 1e-9, "{times:?}");
}

#[test]
fn a_product_that_misses_its_deadline_is_nan_where_it_is_unknown() {
    let scenario = r#"{"n": 2, "code": "uncoded", "service": 2, "speeds": [1, 0.1], "deadline": 3}"#;
    let round = &rounds(scenario, 1).unwrap()[0];
    assert_eq!((round.time(), round.tasks()), (3.0, &[0][..]));
    assert!(round.matrix()[[5, 0]] == 12.0 && round.matrix()[[6, 0]].is_nan());

    let error = rounds(&scenario.replace("deadline", "arrival_rate"), 1).unwrap_err();
    assert!(error.to_string().starts_with("arrival_rate: does not apply"));
}

#[test]
fn an_uncoded_matrix_with_few_rows_is_cut_along_its_columns() {
    let scenario = kofn::Scenario::from_json(r#"{"n": 10, "code": "uncoded", "service": 1}"#).unwrap();
    let (a, b) = (ndarray::Array2::ones((2, 65)), ndarray::Array2::ones((65, 1)));
    let round = kofn::CodedMatrix::new(&scenario, a.view()).unwrap().multiply(b.view()).unwrap();
    assert_eq!((round.time(), round.matrix()[[1, 0]]), (0.1, 65.0));

    let padded = kofn::CodedMatrix::new(&scenario.set("code", "mds:k=8").unwrap(), a.view()).unwrap();
    assert_eq!(padded.warnings()[0].code(), "padding");
}

#[test]
fn a_share_stays_on_its_server() {
    let scenario = r#"{"n": 4, "code": "replication:pieces=2", "service": 2, "speeds": [1, 0.5, 0.1, 0.1]}"#;
    assert!(rounds(scenario, 20).unwrap().iter().all(|round| round.tasks() == [0, 1] && round.time() == 2.0));
}
