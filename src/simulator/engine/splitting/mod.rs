//! Far tails by splitting: latencies and failures that are too rare for a plain run to meet.
//!
//! An [ensemble](ensemble) holds weighted copies of the system. Every few jobs it splits those with a great backlog and
//! merges those with a usual one, which changes no expected value. Independent ensembles give the intervals.

mod ensemble;
mod long_jobs;

use self::ensemble::{Design, Ensemble};
use self::long_jobs::is_tame;
use super::{Plan, Workload};
use crate::error::Result;
use crate::model::{HasFeatures, Method, Metric, System, Traffic};
use crate::numerics::{Interval, Purpose, Stream, Totals, WeightedTail, small_share, threads};

const ENSEMBLES: usize = 16;
/// The periods of the warm-up. Each round then lasts as long as all before it, and only the last one is measured.
const FIRST_PERIODS: u64 = 256;
/// Copies are chosen afresh this many times in a relaxation time, in which a backlog gets rarer by about as many factors of e.
const PERIODS_TO_RELAX: f64 = 8.0;
/// Backlogs are followed down to this share of the rarest event that is asked for.
const DEPTH: f64 = 0.01;
/// A share with a greater relative standard error rests on a few heavy copies, and may have missed heavier ones.
const MOST_ERROR: f64 = 0.15;
/// The warm-up is long enough for this many times a latency's backlog to build up and to drain.
const DRAINS: f64 = 3.0;
/// Jobs that are too long to drain in the warm-up may delay at most this part of the share that is sought.
const UNDRAINED: f64 = 0.02;
/// No lower rate of failure is told, as a rate of success could not show it.
const RAREST_FAILURE: f64 = 1e-14;
/// With more queues than this side by side, the whole backlog says too little of the few that a job meets.
const MOST_QUEUES: usize = 8;
/// The same for jobs that run side by side from one queue.
const MOST_GANGS: usize = 32;
/// Of a job's sets of r − k + 1 forks, at least this share must be among the r that start.
const LEAST_STARTING: f64 = 0.05;

/// Independent ensembles of one system in its steady state.
pub struct Splitting {
    design: Design,
    ensembles: Vec<Ensemble>,
    /// The jobs that arrive while a unit of backlog drains.
    draining: f64,
    least_warmup: f64,
    /// The most periods that it may take in all.
    budget: u64,
    periods: u64,
}

/// What the last round has seen.
struct Round {
    latencies: WeightedTail,
    waits: WeightedTail,
    failures: Totals,
}

/// What a round says of one quantity.
enum Finding {
    Known(Interval),
    /// It takes about this many times the periods so far to know it.
    Lacking(f64),
}

impl Splitting {
    /// For events as rare as this `share` of the jobs, within `max_jobs`. It is `None` where splitting does not apply.
    pub fn new(workload: Workload, plan: &Plan, share: f64, max_jobs: u64) -> Option<Self> {
        let Traffic::Steady { arrival_rate, load, is_poisson, .. } = plan.traffic else { return None };
        let groups = if is_poisson && workload.system.is_grouped() { workload.system.groups() } else { 1 };
        let whole = Workload { seed: Stream::new(workload.seed, 0, Purpose::Splitting).seed(), backlog: 0, ..workload };
        let whole = Workload { arrivals: (whole.seed, 1), ..whole };
        let workload = if groups > 1 { whole.one_group() } else { whole };
        is_suited(&workload.system).then_some(())?;
        let period = (plan.memory / PERIODS_TO_RELAX).max(1.0) as usize;
        let design = Design::new(workload, period, DEPTH * share);
        let budget = max_jobs / design.jobs() / ENSEMBLES as u64;
        (budget >= 2 * FIRST_PERIODS && design.length.typical() > 0.0).then_some(())?;
        let ensembles = (0..ENSEMBLES).map(|index| Ensemble::new(&design, index)).collect::<Option<_>>()?;
        let [draining, least_warmup] =
            [arrival_rate / (1.0 - load), plan.wanted_warmup as f64].map(|it| it / groups as f64);
        Some(Self { design, ensembles, draining, least_warmup, budget, periods: 0 })
    }

    /// The same, for the rate at which jobs miss their deadline.
    pub fn of_failures(workload: Workload, plan: &Plan, max_jobs: u64) -> Option<Self> {
        Self::new(workload, plan, RAREST_FAILURE, max_jobs)
    }

    /// Runs until it knows each `wanted` quantile to the precision beside it, and gives those of `all` that it trusts.
    pub fn quantiles(mut self, wanted: &[(Metric, f64)], all: &[Metric]) -> Result<Vec<(Metric, Interval)>> {
        let round = self.run(|this, round| {
            let lacking = |&(metric, precision)| this.quantile(round, metric).lacking(Interval::precision, precision);
            wanted.iter().map(lacking).collect()
        })?;
        Ok(all.iter().filter_map(|&metric| Some((metric, self.quantile(&round, metric).known()?))).collect())
    }

    /// The share of the jobs that fail, with its logarithm to this `precision`.
    pub fn failure_rate(mut self, precision: f64) -> Result<Option<Interval>> {
        let of_logarithm = |rate: &Interval| if rate.low > 0.0 { rate.map(|it| -it.ln()).precision() } else { 0.0 };
        let round = self.run(|this, round| vec![this.failures(round).lacking(of_logarithm, precision)])?;
        Ok(self.failures(&round).known())
    }

    /// Doubles the run until none of the factors that it is `lacking` is above 1 and within its budget.
    fn run(&mut self, lacking: impl Fn(&Self, &Round) -> Vec<f64>) -> Result<Round> {
        self.advance(FIRST_PERIODS)?;
        loop {
            let round = self.advance(self.periods)?;
            let room = self.budget as f64 / self.periods as f64;
            if room < 2.0 || !lacking(self, &round).into_iter().any(|factor| 1.0 < factor && factor <= room) {
                return Ok(round);
            }
        }
    }

    fn advance(&mut self, periods: u64) -> Result<Round> {
        let seen = threads::map(&mut self.ensembles, |ensemble| ensemble.advance(&self.design, periods));
        let seen: Vec<_> = seen.into_iter().collect::<Result<_>>()?;
        self.periods += periods;
        let failures = seen.iter().map(|seen| (seen.failed, seen.jobs)).collect();
        let (latencies, waits) = seen.into_iter().map(|seen| (seen.latencies, seen.waits)).unzip();
        Ok(Round { latencies: WeightedTail::new(latencies), waits: WeightedTail::new(waits), failures })
    }

    fn quantile(&self, round: &Round, metric: Metric) -> Finding {
        let times = if let Metric::Wait(_) = metric { &round.waits } else { &round.latencies };
        let share = metric.share_beyond();
        let (time, error) = times.quantile(share);
        self.judge(time, error, (time.high, share))
    }

    fn failures(&self, round: &Round) -> Finding {
        let deadline = self.design.workload.system.conditions.deadline.unwrap_or(f64::INFINITY);
        let (rate, error) = small_share(&round.failures);
        if rate.value >= RAREST_FAILURE / 10.0 {
            return self.judge(rate, error, (deadline, rate.value));
        }
        // All that can be said is that the deadline lies beyond the farthest quantile.
        let (latency, error) = round.latencies.quantile(RAREST_FAILURE);
        self.judge(Interval::new(0.0, 0.0, RAREST_FAILURE), error, (latency.high, RAREST_FAILURE))
    }

    /// Whether to trust what was `found` of the `share` of jobs that exceed a `latency`, which has this relative `error`.
    fn judge(&self, found: Interval, error: f64, (latency, share): (f64, f64)) -> Finding {
        let (Workload { system, gaps, .. }, length) = (&self.design.workload, &self.design.length);
        let (rate, least) =
            (-share.ln() / (latency - length.mean()).max(latency / 10.0), share * DEPTH / self.draining_of(latency));
        let mut delays = system.stopping.iter().map(|stopping| &stopping.time).chain(&system.decode);
        if error.is_nan() || !is_tame(gaps, true, rate, least) || !delays.all(|it| is_tame(it, false, rate, least)) {
            return Finding::Lacking(f64::INFINITY);
        }
        let warmup = (self.periods / 2) as f64 * self.design.period as f64;
        let wanted = self.draining_of(self.longest_backlog(latency, share)).max(self.least_warmup);
        match (wanted / warmup).max((error / MOST_ERROR).powi(2)) {
            ..=1.0 => Finding::Known(found),
            lacking => Finding::Lacking(lacking),
        }
    }

    /// The jobs that arrive while a `backlog` drains.
    fn draining_of(&self, backlog: f64) -> f64 {
        (self.draining * backlog).max(1.0)
    }

    /// The longest backlog that matters to the `share` of jobs beyond a `latency`. Under a heavy tail it is far longer.
    fn longest_backlog(&self, latency: f64, share: f64) -> f64 {
        let deadline = self.design.workload.system.conditions.deadline.unwrap_or(f64::INFINITY);
        let length = &self.design.length;
        let is_enough =
            |&backlog: &f64| backlog > deadline || self.draining * length.norm_above(1, backlog) <= UNDRAINED * share;
        let mut backlogs = std::iter::successors(Some(DRAINS * latency), |backlog| Some(2.0 * backlog)).take(20);
        backlogs.find(is_enough).unwrap_or(f64::INFINITY)
    }
}

impl Finding {
    fn known(self) -> Option<Interval> {
        if let Self::Known(found) = self { Some(found) } else { None }
    }

    /// How many times the periods so far it takes for its `precision` to reach the `target`.
    fn lacking(self, precision: impl Fn(&Interval) -> f64, target: f64) -> f64 {
        match self {
            // What is known is worth narrowing, even if the target is out of reach.
            Self::Known(found) => (precision(&found) / target).powi(2).min(2.0),
            Self::Lacking(factor) => factor,
        }
    }
}

/// Whether a great backlog and a long job are all that makes a job of this `system` late.
fn is_suited(system: &System) -> bool {
    let &System { n, r_f, r, k, .. } = system;
    let most = if system.is_gang() && !system.is_grouped() { MOST_GANGS } else { MOST_QUEUES };
    let starting: f64 = (0..=r - k).map(|fork| (r - fork) as f64 / (r_f - fork) as f64).product();
    system.suits(Method::Splitting) && n <= most * r_f && starting >= LEAST_STARTING
}
