//! Short runs from an empty start. They underestimate delays, so they can show that a limit is broken, but not that it is met.

use std::sync::atomic::Ordering::Relaxed;

use super::judge::Tally;
use super::space::Ranking;
use crate::error::Result;
use crate::model::{Bound, Metric, Quantity};
use crate::numerics::{Purpose, Stream, students_t};
use crate::simulator::{Engine, Replications, Run, Unmet, Workload};
use crate::theory::Allowances;

const REPLICATIONS: usize = 16;
/// The chance that one floor is above the truth. Only the floors of the best candidate matter, and it has some dozens.
const RISK: f64 = 3e-5;
/// In the first stage each replication has this many jobs, and this many more for each that fits side by side, up to
/// the last number.
const FIRST_STAGE: (f64, f64, f64) = (16.0, 2.0, 2048.0);
const GROWTH: u64 = 4;
/// A value above this share of its limit may prove to be past it.
const NEAR: f64 = 0.8;

/// How many stages a trial has: `usual` ones while a limit is near, and up to the `most` while it seems to be broken.
#[derive(Clone, Copy)]
pub struct Stages {
    pub usual: u32,
    pub most: u32,
}

/// What a trial has found. All but `broken` and `work` are rough.
#[derive(Clone, Copy)]
pub struct Finding {
    /// The place of a limit that is surely broken.
    pub broken: Option<usize>,
    /// The greatest factor by which a delay is above its limit.
    pub excess: f64,
    /// The ranked quantity, on a scale where less is better, and the cost.
    pub value: f64,
    pub cost: f64,
    /// The server time that a job surely takes for the tasks that it uses, or for all if it holds its servers.
    pub work: f64,
}

/// Tries a `workload` against those of the `limits` that are on delays.
pub fn trial(
    workload: Workload,
    limits: &[Bound],
    ranking: &Ranking,
    stages: Stages,
    tally: &Tally,
) -> Result<Finding> {
    // A race has other jobs, so its risk does not depend on which candidates were lucky here.
    let seed = Stream::new(workload.seed, 0, Purpose::Trial).seed();
    let workload = Workload { seed, arrivals: (seed, 1), ..workload };
    let (system, critical) = (&workload.system, students_t(REPLICATIONS, RISK));
    let is_lone = workload.batch == Some(1);
    let side_by_side = if is_lone { 0.0 } else { system.side_by_side() };
    let first = (FIRST_STAGE.0 + FIRST_STAGE.1 * side_by_side).min(FIRST_STAGE.2) as u64;
    let mut stage = 1;
    loop {
        let each = first * GROWTH.pow(stage - 1);
        let (warmup, unmet) =
            (if is_lone { 0 } else { first.max(each / GROWTH) }, Unmet::new(Allowances::none(system)));
        let mut run = Replications::new(workload.clone(), unmet, Engine::best_for(system), REPLICATIONS)?;
        run.warm_up(warmup, &|_| {})?;
        run.measure(each * REPLICATIONS as u64, &|_| {})?;
        tally.jobs.fetch_add((warmup + each) * REPLICATIONS as u64, Relaxed);

        let class = |quantity: &Quantity| system.class_named(quantity.class.as_deref());
        let rough = |quantity: &Quantity| run.rough(class(quantity), quantity.metric).unwrap_or(f64::NAN);
        let (mut broken, mut excess, mut goes_on) = (None, 0.0_f64, false);
        for (place, bound @ Bound { quantity, limit, .. }) in limits.iter().enumerate().filter(|it| it.1.limits_delay())
        {
            let (value, floor) = (rough(quantity), run.floor(class(quantity), quantity.metric, critical));
            broken = broken.or((floor > *limit).then_some(place));
            excess = excess.max(bound.excess(value));
            // Each further stage halves the distance of the floor.
            let may_break = value - (value - floor) / f64::from(1 << (stages.most - stage)) > *limit;
            goes_on |= (stage < stages.usual && value > NEAR * limit) || may_break;
        }
        if broken.is_some() || !goes_on || stage == stages.most {
            let value = if ranking.is_maximized { rough(&ranking.quantity).recip() } else { rough(&ranking.quantity) };
            let work = match (run.sample_of(None, Metric::Cost), run.sample_of(None, Metric::Waste)) {
                (Some(cost), _) if system.holds_servers() => cost.bounds(critical).0,
                (Some(cost), Some(waste)) => -waste.most_above(&cost, critical),
                _ => 0.0,
            };
            return Ok(Finding { broken, excess, value, cost: rough(&Metric::Cost.into()), work: work.max(0.0) });
        }
        stage += 1;
    }
}
