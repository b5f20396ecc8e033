//! One candidate in the race for the best r: its rounds, and what they have shown.
//!
//! Some candidates have no value of the metric: a quantile is out of reach, the mean may be infinite, or the system may
//! be unstable. Each still gets a floor under its metric. So it can be shown to lose, and nobody wins by its absence.

use super::{point::Simulation, space::Pair};
use crate::error::Result;
use crate::model::Metric;
use crate::numerics::{Interval, Sample};
use crate::output::report::standing::{self, SUCCESS_MARGIN, Standing};
use crate::output::report::{CandidateStatus, Report, Status};
use crate::simulator::{Length, Plan, Replications, Run, Settings};
use crate::theory::{ACCURACY, exact_cost};

/// Each round has this many times the jobs of the last. It starts afresh, so that no simulation is kept in memory.
pub const GROWTH: u64 = 4;

/// What all entrants run.
pub struct Round<'a> {
    pub settings: &'a Settings,
    pub metric: Metric,
    pub jobs: u64,
    pub is_last: bool,
    /// The standard errors in a bound.
    pub critical: f64,
}

pub struct Entrant {
    pub point: Simulation,
    /// The report of its latest round.
    pub report: Report,
    /// `None` while it is in the race.
    pub outcome: Option<CandidateStatus>,
    /// Whether its cost is known to be within the budget.
    pub is_affordable: bool,
    /// Whether it is known to fail about as few jobs as any rival.
    pub is_reliable: bool,
    /// Whether `sample` holds. If not, its round had too short a warm-up or too few jobs. That
    /// underestimates latency, so it can be dropped but cannot lead.
    pub is_trusted: bool,
    /// The sample of the metric. Where that is missing, `standing` has a floor.
    pub sample: Option<Sample>,
    pub standing: Standing,
    /// The number of jobs that a run of its own would take, if the race has run out of jobs.
    pub wanted_jobs: f64,
    /// Whether it is not known to be stable, nor to be unstable.
    is_near_capacity: bool,
    success: Option<Sample>,
    cost: Option<Sample>,
}

impl Entrant {
    pub fn new(point: Simulation) -> Self {
        let (budget, report) = (point.experiment.budget, point.known.clone());
        let cost = exact_cost(&point.experiment.system, &point.job);
        let cost = if point.is_infinite(Metric::Cost) { Some(f64::INFINITY) } else { cost };
        let is_affordable = budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ACCURACY)));
        let outcome = match report.status {
            Status::Unstable => Some(CandidateStatus::Unstable),
            _ => (cost.is_some() && !is_affordable).then_some(CandidateStatus::OverBudget),
        };
        Self {
            standing: Standing::new(report.subject, &[], None),
            is_reliable: !point.experiment.system.conditions.can_fail(),
            is_near_capacity: report.status != Status::Unstable && point.plan(&point.experiment.settings).is_none(),
            point,
            report,
            outcome,
            is_affordable,
            is_trusted: false,
            wanted_jobs: 0.0,
            sample: None,
            success: None,
            cost: None,
        }
    }

    pub fn pair(&self) -> Pair {
        (self.point.experiment.system.r, self.point.experiment.system.r_f)
    }

    /// The `outcome` of a race, unless the entrant is not known to be stable, which says more.
    pub fn or_near_capacity(&self, outcome: CandidateStatus) -> CandidateStatus {
        if self.is_near_capacity { CandidateStatus::NearCapacity } else { outcome }
    }

    /// Whether enough jobs would give it a value of `metric`.
    pub fn can_win(&self, metric: Metric) -> bool {
        self.report.subject == metric && !self.is_near_capacity
    }

    /// With no capacity, there is no load by which theory could be sure that a wait is infinite.
    pub fn may_be_finite(&self, metric: Metric) -> bool {
        let is_unsure = self.point.known.get(Metric::Capacity).is_none() && self.point.job.mean().is_finite();
        self.report.subject == metric || (metric.needs_stability() && is_unsure)
    }

    pub fn seems_affordable(&self) -> bool {
        let is_within = |cost: &Sample| Some(cost.interval().value) <= self.point.experiment.budget;
        self.is_affordable || self.cost.as_ref().is_none_or(is_within)
    }

    /// Its success rate, with bounds at `critical` standard errors.
    pub fn success(&self, critical: f64) -> Interval {
        let Some(success) = &self.success else { return Interval::new(1.0, 0.0, 1.0) };
        let (low, high) = success.bounds(critical);
        Interval::new(success.interval().value, low.max(0.0), high.min(1.0))
    }

    /// The lower end of its metric.
    pub fn low(&self) -> f64 {
        self.sample.as_ref().map_or(self.standing.value, |sample| sample.interval().low)
    }

    /// An upper bound on how far its metric lies above a `rival`'s, once both are of equally many jobs.
    pub fn most_above(&self, rival: &Self, critical: f64) -> f64 {
        let Some(own) = &self.sample else { return f64::INFINITY };
        let high = own.bounds(critical).1;
        let above = match &rival.sample {
            // No time is below 0.
            Some(theirs) => own.most_above(theirs, critical).min(high),
            None => high - rival.standing.value,
        };
        let [own, theirs] = [self, rival].map(|it| it.success(critical));
        let extra = theirs.value - own.value + (theirs.high - theirs.value).hypot(own.value - own.low);
        above + self.standing.handicap(extra.min(1.5 * SUCCESS_MARGIN)) - rival.standing.handicap(-extra)
    }

    /// Puts it back in the race if new rivals could change its outcome.
    pub fn reopen(&mut self) {
        // A new rival that fails fewer jobs may put out the one that it has lost to.
        let can_fail = self.point.experiment.system.conditions.can_fail();
        use CandidateStatus::{Best, Close, NearCapacity, Worse};
        self.outcome.take_if(|it| matches!(it, Best | Close | NearCapacity) || (can_fail && *it == Worse));
        self.is_reliable = !can_fail;
    }

    /// Runs a `round`.
    pub fn advance(&mut self, round: &Round<'_>) -> Result<()> {
        let ((report, replications), is_warm) = match self.simulate(round) {
            Err(error) if error.is_overflow() && self.point.trusts_growth() => {
                (self.report, self.outcome) = (self.point.unstable(), Some(CandidateStatus::Unstable));
                return Ok(());
            }
            run => run?,
        };
        let Round { metric, critical, .. } = *round;
        self.sample = replications.sample_of(None, metric).filter(|_| self.can_win(metric));
        [self.success, self.cost] = [Metric::SuccessRate, Metric::Cost].map(|it| replications.sample_of(None, it));
        self.is_trusted = is_warm && report.status == Status::Ok && self.sample.is_some();
        self.standing = Standing::new(metric, &report.metrics, self.point.experiment.system.conditions.deadline);
        self.standing.is_floor = self.sample.is_none();
        self.standing.value =
            self.sample.as_ref().map_or_else(|| floor(&replications, metric, critical), |it| it.interval().value);
        if round.is_last {
            self.wanted_jobs = self.point.wanted_jobs(&replications).unwrap_or(0.0);
        }
        // One whose jobs all but never succeed would hold up the race for ever.
        if replications.latencies().is_none() && self.success(critical).high < SUCCESS_MARGIN {
            self.outcome.get_or_insert(CandidateStatus::FailsMore);
        }
        if report.status == Status::Unstable {
            self.outcome = Some(CandidateStatus::Unstable);
        }
        if !self.is_near_capacity {
            self.report = report;
        }
        Ok(())
    }

    /// Simulates a `round`, and also says whether the run had its whole warm-up.
    fn simulate(&self, round: &Round<'_>) -> Result<((Report, Replications), bool)> {
        let each = (round.jobs / round.settings.replications.unwrap_or(1) as u64).max(1);
        let run = |point: &Simulation, plan: Plan| point.run(&plan, Length::Jobs(round.jobs), |_| None, &|_| {});
        if let Some(full) = self.point.plan(round.settings) {
            // A candidate near its capacity has usually lost long before its warm-up would be over.
            let is_warm = full.warmup <= GROWTH * each || round.is_last;
            return Ok((run(&self.point, if is_warm { full } else { Plan { warmup: each, ..full } })?, is_warm));
        }
        // It may have no steady state. If it has one, jobs do no better there than in a batch that starts empty.
        let settings = Settings { batch: Some(each), warmup: None, ..round.settings.clone() };
        let mut experiment = self.point.experiment.clone();
        experiment.settings = settings.clone();
        let (batches, _) = Simulation::with_capacity(experiment, self.point.known.engine, &|_, _| true)?;
        Ok((run(&batches, batches.plan(&settings).expect("a batch can always be run"))?, false))
    }

    /// Judges its cost if it can. One within `precision` of the budget may be judged either way.
    pub fn judge_cost(&mut self, critical: f64, precision: f64) {
        let is_open = self.is_trusted && !self.is_affordable && self.outcome.is_none();
        let Some((budget, cost)) = self.point.experiment.budget.zip(self.cost.as_ref()).filter(|_| is_open) else {
            return;
        };
        let (low, high) = cost.bounds(critical);
        if high <= budget || low > budget || high - low <= precision * budget {
            self.is_affordable = cost.interval().value <= budget;
            self.outcome = (!self.is_affordable).then_some(CandidateStatus::OverBudget);
        }
    }
}

/// What `metric` is surely above. Quantiles give a bound where it is out of reach, or has a wild spread.
fn floor(replications: &Replications, metric: Metric, critical: f64) -> f64 {
    let low = |metric| Some(replications.sample_of(None, metric)?.bounds(critical).0.max(0.0));
    let levels = (1..50).map(|step| f64::from(step) / 50.0).chain([0.99, 0.995, 0.999, 0.9999]);
    let quantiles: Vec<_> = levels.filter_map(|level| Some((level, low(metric.at_level(level))?))).collect();
    standing::floor(metric, &quantiles).max(low(metric).unwrap_or(0.0))
}
