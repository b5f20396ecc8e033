//! Ranking and selection by successive elimination, on common random numbers.
//!
//! In each round the candidates that are left meet the same jobs, and each is compared with the
//! leader replication by replication. One that is surely worse is dropped. The race ends when the
//! leader is surely within the precision of all that are left.
//!
//! It can only go wrong if a bound on some candidate's distance from the true best fails in some
//! round, or a bound on a cost does. The risk of 5% is shared out among all those bounds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::point::{Point, Tell};
use crate::engine::{Length, Plan, Settings};
use crate::error::Result;
use crate::metric::Metric;
use crate::report::{Outcome, Report, Status};
use crate::scenario::Experiment;
use crate::stats::{RESOLUTION, Sample, round_to, students_t};
use crate::theory::{ACCURACY, exact_cost};
use crate::warning::Warning;

const RISK: f64 = 0.05;
const REPLICATIONS: u64 = 32;
/// Each round has so many times the jobs of the last. It starts afresh, so that no simulation is kept in memory.
const GROWTH: u64 = 4;

pub struct Entrant {
    pub point: Point,
    /// Of its latest round.
    pub report: Report,
    /// `None` while it is in the race.
    pub outcome: Option<Outcome>,
    /// Whether its cost is known to be within the budget.
    is_affordable: bool,
    /// Whether `sample` holds. If not, its round had too short a warm-up or too few jobs, which
    /// flatters it: it can be dropped, but cannot lead.
    is_trusted: bool,
    sample: Option<Sample>,
}

impl Entrant {
    pub fn new(point: Point) -> Self {
        let (budget, report) = (point.experiment.budget, point.known.clone());
        let cost = exact_cost(&point.experiment.system, &point.job);
        let cost = if point.is_infinite(Metric::Cost) { Some(f64::INFINITY) } else { cost };
        let is_affordable = budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ACCURACY)));
        let outcome = match report.status {
            Status::Unstable => Some(Outcome::Unstable),
            Status::Imprecise => Some(Outcome::NearCapacity),
            _ => (cost.is_some() && !is_affordable).then_some(Outcome::OverBudget),
        };
        Self { point, report, outcome, is_affordable, is_trusted: false, sample: None }
    }

    fn value(&self) -> f64 {
        self.sample.as_ref().map_or(f64::INFINITY, |sample| sample.interval().value)
    }
}

/// How a race ended in which some candidate may be feasible.
#[derive(Clone, Copy)]
pub struct Finish {
    /// The winner is at most this share above any other.
    pub gap: Option<f64>,
    /// Whether the race met its guarantee or, with a fixed number of jobs, whether `gap` holds.
    pub is_sure: bool,
}

pub struct Race {
    settings: Settings,
    budget: Option<f64>,
    precision: f64,
    /// The jobs of each round.
    rounds: Vec<u64>,
    /// The standard errors in a bound.
    critical: f64,
}

impl Race {
    pub fn new(experiment: &Experiment, candidates: usize) -> Self {
        let Experiment { system, settings, budget, r_max, .. } = experiment;
        let (most, batch) = (settings.length.most_jobs(), settings.batch.unwrap_or(1));
        let replications = settings.replications.unwrap_or(most.div_ceil(batch).clamp(2, REPLICATIONS) as usize);
        let (first, precision) = match settings.length {
            Length::Jobs(jobs) => (jobs, Length::DEFAULT_PRECISION),
            Length::Precision { target, .. } => {
                let first = (4_000_000 / r_max.unwrap_or(system.n) as u64).clamp(1024, 1 << 15);
                (first.next_multiple_of(batch * replications as u64).min(most), target)
            }
        };
        let rounds: Vec<u64> =
            std::iter::successors(Some(first), |&jobs| (jobs < most).then(|| most.min(GROWTH * jobs))).collect();
        let bounds = rounds.len() * candidates * if budget.is_some() { 2 } else { 1 };
        let critical = students_t(replications, RISK / bounds as f64);
        let settings = Settings { replications: Some(replications), ..settings.clone() };
        Self { settings, budget: *budget, precision, rounds, critical }
    }

    /// Races those of `entrants` that have a finite `metric`, and gives each its outcome.
    pub fn run(&self, entrants: &mut [Entrant], metric: Metric, tell: Tell<'_>) -> Result<Option<Finish>> {
        let mut field: Vec<&mut Entrant> = entrants.iter_mut().filter(|it| it.report.subject == metric).collect();
        // Those that are over the budget run once, to show what more would buy.
        field.retain(|entrant| matches!(entrant.outcome, None | Some(Outcome::OverBudget)));
        let mut finish = Finish { gap: None, is_sure: false };
        for &jobs in &self.rounds {
            let (done, count) = (AtomicUsize::new(0), field.len());
            let advance = |entrant: &mut &mut Entrant| {
                self.advance(entrant, metric, jobs).inspect(|()| tell(done.fetch_add(1, Relaxed) as f64 / count as f64))
            };
            field
                .par_iter_mut()
                .with_max_len(1)
                .map(advance)
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Result<()>>()?;
            field.retain(|entrant| entrant.outcome.is_none());

            finish = self.eliminate(&mut field);
            field.retain(|entrant| entrant.outcome.is_none());
            let is_reported = field.len() == 1 || leader(&field).is_some_and(|index| self.is_precise(field[index]));
            if field.is_empty() || (finish.is_sure && is_reported) {
                break;
            }
        }

        // If the jobs ran out, the best guess must do.
        let guess = || {
            let seems_affordable = |it: &Entrant| {
                it.is_affordable || it.report.get(Metric::Cost).is_some_and(|cost| Some(cost.value) <= self.budget)
            };
            least(&field, seems_affordable)
        };
        let winner = leader(&field).or_else(guess);
        for (index, entrant) in field.iter_mut().enumerate() {
            entrant.outcome = Some(if Some(index) == winner { Outcome::Best } else { Outcome::Close });
        }
        Ok((!field.is_empty()).then_some(finish))
    }

    /// Runs one round, and judges the cost if it can.
    fn advance(&self, entrant: &mut Entrant, metric: Metric, jobs: u64) -> Result<()> {
        let Some(full) = entrant.point.plan(&self.settings) else { return Ok(()) };
        // A candidate near its capacity has usually lost long before its warm-up would be over.
        let each = jobs / full.replications as u64;
        let is_warm = full.warmup <= GROWTH * each || self.rounds.last() == Some(&jobs);
        let plan = if is_warm { full } else { Plan { warmup: each, ..full } };
        let (report, replications) = entrant.point.run(&plan, Length::Jobs(jobs), |_| None, &|_| {})?;
        let sample = replications.sample(metric);
        entrant.is_trusted = is_warm && report.status == Status::Ok && sample.is_some();
        // A quantile that is out of reach is no less than a lower one.
        let lower = [0.99, 0.9, 0.5].into_iter().filter_map(|level| metric.at_lower_level(level));
        entrant.sample = sample.or_else(|| lower.filter_map(|lower| replications.sample(lower)).next());
        entrant.report = report;
        // One whose jobs all but never succeed would hold up the race for ever.
        if entrant.sample.is_none() && replications.latencies().is_none() {
            entrant.outcome = Some(Outcome::Worse);
        }

        let is_open = entrant.is_trusted && !entrant.is_affordable && entrant.outcome.is_none();
        if let Some((budget, cost)) =
            self.budget.filter(|_| is_open).and_then(|it| Some((it, replications.sample(Metric::Cost)?)))
        {
            let (low, high) = cost.bounds(self.critical);
            // A cost so near the budget may be judged either way.
            if high <= budget || low > budget || high - low <= self.precision * budget {
                entrant.is_affordable = cost.interval().value <= budget;
                entrant.outcome = (!entrant.is_affordable).then_some(Outcome::OverBudget);
            }
        }
        Ok(())
    }

    /// Drops those that are surely worse than the leader, and bounds its distance from the rest.
    fn eliminate(&self, field: &mut [&mut Entrant]) -> Finish {
        if let [only] = field
            && only.is_affordable
        {
            return Finish { gap: Some(0.0), is_sure: true };
        }
        let Some((index, lead)) = leader(field).and_then(|index| Some((index, field[index].sample.clone()?))) else {
            return Finish { gap: None, is_sure: false };
        };
        let mut gap = 0.0_f64;
        for (_, rival) in field.iter_mut().enumerate().filter(|(other, _)| *other != index) {
            match rival.sample.as_ref().map(|sample| (lead.most_above(sample, self.critical), sample.interval().low)) {
                Some((..0.0, _)) => rival.outcome = Some(Outcome::Worse),
                Some((0.0, _)) => {}
                Some((above, low)) if above.is_finite() => gap = gap.max(above / low),
                _ => gap = f64::INFINITY,
            }
        }
        let is_fixed = matches!(self.settings.length, Length::Jobs(_));
        let gap = Some(gap).filter(|gap| gap.is_finite());
        Finish { gap, is_sure: gap.is_some_and(|gap| is_fixed || gap <= self.precision) }
    }

    /// Whether its latest round is as good as a run of its own.
    pub fn is_precise(&self, entrant: &Entrant) -> bool {
        let found = entrant.report.get(entrant.report.subject);
        let target =
            if entrant.report.subject.level().is_some() { self.precision.max(RESOLUTION) } else { self.precision };
        let is_last = self.rounds.last().is_some_and(|&jobs| entrant.report.jobs >= jobs);
        let is_fixed = matches!(self.settings.length, Length::Jobs(_));
        let is_long =
            is_last || entrant.point.plan(&self.settings).is_some_and(|plan| entrant.report.jobs >= plan.first_round);
        (is_fixed && is_last)
            || (is_long && entrant.is_trusted && found.is_some_and(|found| found.precision() <= target))
    }

    /// For a race that was not sure of its winner.
    pub fn shortfall(&self, gap: Option<f64>) -> Warning {
        let (code, key) = match self.settings.length {
            Length::Jobs(_) => ("short-run", "run.jobs"),
            Length::Precision { .. } => ("max-jobs", "run.max_jobs"),
        };
        let lacking = gap.map_or(0.0, |gap| (gap / self.precision).powi(2)).max(GROWTH as f64);
        let wanted = (self.settings.length.most_jobs() as f64 * lacking).max(1e4);
        let state = gap.map_or("is not settled".into(), |gap| format!("may be {}% off", round_to(100.0 * gap, 2)));
        Warning::new(
            code,
            format!("{key} ran out, and the choice of the best r {state}; raise it to {wanted:.1e} or more"),
        )
    }
}

/// The least of those that can be relied on.
fn leader(field: &[&mut Entrant]) -> Option<usize> {
    least(field, |entrant| entrant.is_trusted && entrant.is_affordable)
}

/// Of equals, the one with the smallest r.
fn least(field: &[&mut Entrant], is_eligible: impl Fn(&Entrant) -> bool) -> Option<usize> {
    (0..field.len())
        .filter(|&index| is_eligible(field[index]))
        .min_by(|&a, &b| field[a].value().total_cmp(&field[b].value()))
}
