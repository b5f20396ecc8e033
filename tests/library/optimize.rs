//! The choice of r, on systems whose best r is known.

use kofn::{Candidate, Optimum, Status};

use crate::common::{self, assert_agrees};

const TWENTY: &str = "n=20 k=3 policy=gang service=exponential:rate=1,shift=1 arrival_rate=0.5";

fn optimize(settings: &str) -> Optimum {
    kofn::optimize(&common::scenario(settings)).unwrap().points()[0].result().unwrap().clone()
}

/// The heuristic's r, and the best.
fn choices(optimum: &Optimum) -> [Option<usize>; 2] {
    [optimum.heuristic(), optimum.best()].map(|choice| choice.map(Candidate::r))
}

/// The independent values are good to 0.5%, which is two standard errors.
#[track_caller]
fn assert_latency(candidate: Option<&Candidate>, independent: f64) {
    assert_agrees(candidate.unwrap().report(), "latency.mean", independent, 0.0025 * independent, "");
}

#[test]
fn the_heuristic_misses_that_two_jobs_no_longer_fit() {
    let optimum = optimize(TWENTY);
    assert_eq!((optimum.status(), choices(&optimum)), (Status::Ok, [Some(11), Some(10)]));
    assert_latency(optimum.heuristic(), 2.54);
    assert_latency(optimum.best(), 1.431);
    let [slow, fast] =
        [optimum.heuristic(), optimum.best()].map(|it| it.unwrap().report().metric("latency.mean").unwrap());
    assert!((optimum.regret().unwrap() - (slow.value / fast.value - 1.0)).abs() < 1e-9);
    assert!(slow.half_width() <= 0.01 * slow.value);
    // Losers are dropped before they are known as well as the winner.
    assert!(optimum.candidates()[0].report().jobs() < optimum.best().unwrap().report().jobs());
}

#[test]
fn an_unstable_choice_has_no_regret() {
    let optimum = optimize(&format!("{TWENTY} service.shift=0.1 arrival_rate=3.5"));
    assert_eq!((choices(&optimum), optimum.regret()), ([Some(13), Some(10)], None));
    assert_eq!(optimum.heuristic().unwrap().report().status(), Status::Unstable);
    assert_latency(optimum.best(), 0.809);
}

#[test]
fn under_fcfs_every_candidate_forks_to_r_max() {
    let optimum =
        optimize("n=10 k=1 service=pareto:scale=1,shape=2.2 arrival_rate=0.25 optimize.budget=5 optimize.r_max=7");
    assert_eq!((choices(&optimum), optimum.regret()), ([Some(4), Some(4)], Some(0.0)));
    assert!(optimum.candidates().iter().map(|it| (it.r(), it.r_f())).eq((1..=7).map(|r| (r, 7))));
    assert_latency(optimum.best(), 1.135);
}

#[test]
fn the_budget_is_on_true_cost() {
    // Ĉ is over 3 for every r, but with exponential times any r costs exactly 3, and more is faster.
    let optimum = optimize("n=6 k=3 service=exponential:rate=1 arrival_rate=0.5 optimize.budget=3");
    assert_eq!(choices(&optimum), [None, Some(6)]);
    // Jobs that never meet cost r + 3, which only simulation tells. Ĉ is 8.92 at r = 5, and 9.7 at r = 6.
    let optimum = optimize(&format!("{TWENTY} policy=gang:release=task arrival_rate=0 optimize.budget=9.5"));
    assert_eq!(choices(&optimum), [Some(5), Some(6)]);
}

#[test]
fn a_quantile_can_choose_another_r_than_the_mean() {
    // One task in fifty is slow. Two copies raise the load from 0.59 to 0.86, and remove that from the 99th percentile.
    let service = r#"mixture:components=[{"weight":49,"distribution":1},{"weight":1,"distribution":20}]"#;
    let settings = format!("n=8 k=1 policy=gang service={service} arrival_rate=3.4 optimize.r_max=2");
    let best = |metric: &str| optimize(&format!("{settings} run.metric={metric}")).best().map(Candidate::r);
    assert_eq!([best("latency.mean"), best("latency.p99")], [Some(1), Some(2)]);
}

#[test]
fn equal_candidates_give_the_smallest_r() {
    assert_eq!(choices(&optimize("n=6 k=2 arrival_rate=0 service=0.3")), [Some(2), Some(2)]);
}

#[test]
fn an_infinite_mean_loses_unless_nothing_else_is_feasible() {
    // One copy costs 2.11, and two cost 2.71.
    let settings = "n=10 k=1 arrival_rate=0.3 service=pareto:scale=1,shape=1.9 policy=gang:queue=group";
    assert_eq!(choices(&optimize(&format!("{settings} optimize.budget=3"))), [Some(2), Some(2)]);
    assert_eq!(choices(&optimize(&format!("{settings} optimize.budget=2.5"))), [None, Some(1)]);
}

#[test]
fn it_says_when_there_is_no_answer_or_no_sure_one() {
    for (settings, status, code) in [
        ("arrival_rate=2.5", Status::Infeasible, "infeasible"),
        ("optimize.budget=8", Status::Infeasible, "infeasible"),
        ("arrival_rate=1 run.max_jobs=2000 run.precision=0.001", Status::Imprecise, "max-jobs"),
    ] {
        let optimum = optimize(&format!("{TWENTY} {settings}"));
        assert_eq!((optimum.status(), optimum.warnings()[0].code()), (status, code), "{settings}");
        assert_eq!(optimum.best().is_none(), status == Status::Infeasible);
    }
    let one = "n=6 k=4 r=4 optimize.r_max=4 policy=gang:release=task service=exponential:rate=1,shift=1";
    // The capacity of the only candidate, as far as a saturated run can tell.
    let capacity = common::run(&format!("{one} load=0.99999")).metric("capacity").unwrap().value;
    let optimum = optimize(&format!("{one} arrival_rate={capacity}"));
    assert_eq!((optimum.status(), optimum.warnings()[0].code()), (Status::Imprecise, "near-capacity"));
}
