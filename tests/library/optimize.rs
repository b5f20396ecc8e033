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
fn under_fcfs_every_pair_is_tried_and_the_heuristic_forks_to_r_max() {
    let optimum =
        optimize("n=10 k=1 service=pareto:scale=1,shape=2.2 arrival_rate=0.25 optimize.budget=5 optimize.r_max=7");
    assert_eq!((choices(&optimum), optimum.heuristic().unwrap().r_f()), ([Some(4), Some(4)], 7));
    let pairs = (1..=7).flat_map(|r| (r..=7).map(move |r_f| (r, r_f)));
    assert!(optimum.is_exhaustive() && optimum.candidates().iter().map(|it| (it.r(), it.r_f())).eq(pairs));
    assert_latency(optimum.heuristic(), 1.135);
}

fn best_pair(optimum: &Optimum) -> Option<(usize, usize)> {
    optimum.best().map(|best| (best.r(), best.r_f()))
}

#[test]
fn a_narrower_fork_can_be_far_better_or_the_only_stable_one() {
    // The expected pairs and the latency are those of sweeps over every pair.
    let service = r#"mixture:components=[{"weight":19,"distribution":1},{"weight":1,"distribution":20}]"#;
    let optimum = optimize(&format!("n=10 k=1 arrival_rate=4.5 service={service}"));
    assert_eq!((optimum.status(), best_pair(&optimum)), (Status::Ok, Some((2, 3))));
    assert_agrees(optimum.best().unwrap().report(), "latency.mean", 1.48, 0.005, "");
    // A job costs 4 at r = 2, so one group of six has a capacity of 1.5, and two groups of five have 2.5.
    let grouped = "n=10 k=2 arrival_rate=1.5 service=exponential:mean=1,shift=1 policy=fcfs:placement=group";
    assert_eq!(best_pair(&optimize(&format!("{grouped} optimize.r_max=6"))), Some((2, 5)));
}

#[test]
fn where_the_pairs_are_many_it_searches_some_and_says_so() {
    // With exponential times and k = 1, a group of r_f is an M/M/1 queue of rate r_f at r = r_f, and slower at any
    // other r. So the mean latency is 1 / (r_f − λ / groups), and two groups of 21 are stable where one of 22 is not.
    let system = "n=42 k=1 arrival_rate=30 service=exponential:mean=1 policy=fcfs:placement=group optimize.r_max=22";
    let optimum = optimize(&format!("{system} run.precision=0.05"));
    assert!(!optimum.is_exhaustive() && optimum.candidates().len() < 22 * 23 / 2);
    let (r, r_f) = best_pair(&optimum).unwrap();
    assert!(r >= 18 && r_f == 21, "{r}, {r_f}");
}

#[test]
fn nobody_wins_because_a_rivals_quantile_is_out_of_reach() {
    let system = format!("{TWENTY} arrival_rate=1.6 optimize.r_max=6 run.metric=latency.p99");
    let short = optimize(&format!("{system} run.jobs=20000"));
    assert_eq!((short.status(), best_pair(&short), short.warnings()[0].code()), (Status::Imprecise, None, "short-run"));
    // The warning advises this. The p99 of r = 5 is within the precision of that of r = 4.
    assert!(matches!(best_pair(&optimize(&system)), Some((4, 4) | (5, 5))));
}

#[test]
fn a_rival_near_its_capacity_has_to_lose_like_any_other() {
    let system = "n=8 k=2 policy=gang:release=task service=exponential:rate=1,shift=1 optimize.r_max=4";
    let capacity = common::run(&format!("{system} r=4 load=0.99999")).metric("capacity").unwrap().value;
    // The queue of r = 4 is long, even from an empty start.
    let by_latency = optimize(&format!("{system} arrival_rate={capacity}"));
    assert_eq!((by_latency.status(), by_latency.candidates()[2].report().status()), (Status::Ok, Status::Imprecise));

    // One copy costs 0.3 + 1 and two cost 2 × (0.3 + 0.25), so r = 2 wins if it is stable.
    let service = "weibull:shape=0.5,scale=0.5,shift=0.3";
    let system = format!("n=3 k=1 policy=gang service={service} overhead.cancel=0.001 optimize.r_max=2");
    let capacity = common::run(&format!("{system} r=2 load=0.99999")).metric("capacity").unwrap().value;
    let by_cost = optimize(&format!("{system} arrival_rate={capacity} run.metric=cost.mean"));
    assert_eq!((best_pair(&by_cost), by_cost.warnings()[0].code()), (None, "near-capacity"));
}

#[test]
fn a_mean_that_may_be_infinite_has_to_lose_like_any_other() {
    let system = "n=2 k=1 service=pareto:scale=1,shape=1.95 hedge.first=1 hedge.after=0 run.precision=0.05";
    let optimum = optimize(&format!("{system} arrival_rate=0.1"));
    // Two copies are one M/G/1 queue whose service has a mean of 1.34, and one copy alone takes 2.05.
    assert_eq!((optimum.status(), best_pair(&optimum)), (Status::Ok, Some((2, 2))));
    assert!(optimum.candidates()[0].report().jobs() > 0, "r = 1 was not run");
}

#[test]
fn nobody_wins_by_failing_more_jobs() {
    // A job takes 1 unless all its copies are slow, and then misses the deadline. Those that succeed are all as fast.
    let service = r#"mixture:components=[{"weight":4,"distribution":1},{"weight":1,"distribution":20}]"#;
    let system = format!("n=4 k=1 policy=gang arrival_rate=0 service={service}");
    // 20%, 4%, 0.8% and 0.16% fail. The last two are within the margin, but 0.64% × 10 is more than the precision.
    let optimum = optimize(&format!("{system} deadline=10"));
    assert_eq!((optimum.status(), best_pair(&optimum)), (Status::Ok, Some((4, 4))));

    // No task is as short as this deadline.
    let lossy = "n=4 k=1 policy=gang service=exponential:mean=1,shift=1 arrival_rate=1 deadline=1e-9";
    assert_eq!(optimize(lossy).status(), Status::Infeasible);

    // More tasks are faster, but keep more servers busy, so that more jobs are rejected.
    let rejecting = "n=4 k=2 service=exponential:mean=1,shift=1 arrival_rate=1 policy=fcfs:busy=reject";
    let optimum = optimize(&format!("{rejecting} run.precision=0.03"));
    let success = |it: &Candidate| it.report().metric("success_rate").unwrap();
    let highest = optimum.candidates().iter().map(|it| success(it).low).fold(0.0, f64::max);
    assert!(success(optimum.best().unwrap()).high > highest - 0.015, "{:?}", best_pair(&optimum));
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
