//! Ranking and selection by successive elimination, on common random numbers.
//!
//! In each round the candidates that are left meet the same jobs, and each is compared with the
//! leader replication by replication. One that is surely worse is dropped. The race ends when the
//! leader is surely within the precision of all that are left.
//!
//! It can only go wrong if a bound on some candidate's distance from the true best fails in some
//! round, or a bound on a cost or a success rate does. The risk of 5% is shared out among all those bounds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::entrant::{Entrant, GROWTH, Round};
use super::{caveats, simulated::ProgressFn, space::Pair};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::Metric;
use crate::numerics::{Interval, students_t, threads};
use crate::output::report::CandidateStatus;
use crate::output::report::standing::{self, SUCCESS_MARGIN};
use crate::simulator::{Length, Settings};
use crate::warning::Warning;

const RISK: f64 = 0.05;
const REPLICATIONS: u64 = 32;
/// If a candidate that cannot win is still in front after a round of this many jobs, and this many for each server,
/// the race is given up.
const PATIENCE: (u64, u64) = (500_000, 4000);

/// How a race ended in which some candidate may be feasible.
#[derive(Clone, Copy)]
pub struct Finish {
    /// The winner is at most this share above any other.
    pub gap: Option<f64>,
    /// Whether the race met its guarantee or, with a fixed number of jobs, whether `gap` holds.
    pub is_sure: bool,
    /// The index of the entrant that may be the best but has no metric, if that is why nobody has won.
    pub undecided: Option<usize>,
}

pub struct Race {
    settings: Settings,
    precision: f64,
    /// The jobs of each round.
    rounds: Vec<u64>,
    /// The standard errors in a bound.
    critical: f64,
    patience: u64,
}

impl Race {
    /// The risk is shared among this many `candidates`, each counted once for every race that it may run.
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
        let bounds_each = 1 + usize::from(budget.is_some()) + 2 * usize::from(system.conditions.can_fail());
        let critical = students_t(replications, RISK / (rounds.len() * candidates * bounds_each) as f64);
        let settings = Settings { replications: Some(replications), ..settings.clone() };
        Self { settings, precision, rounds, critical, patience: PATIENCE.0.max(PATIENCE.1 * system.n as u64) }
    }

    /// Races those of `entrants` that may have a finite `metric`, and gives each its outcome.
    ///
    /// `None` if none that could win is feasible. The others that are left then have no outcome.
    pub fn run(&self, entrants: &mut [Entrant], metric: Metric, on_progress: ProgressFn<'_>) -> Result<Option<Finish>> {
        // Those that are over the budget run once, to show what more would buy.
        let runs = |it: &&mut Entrant| match it.outcome {
            None => it.may_be_finite(metric),
            Some(outcome) => outcome == CandidateStatus::OverBudget && it.can_win(metric) && it.report.jobs == 0,
        };
        let (mut field, mut lead): (Vec<&mut Entrant>, _) = (entrants.iter_mut().filter(runs).collect(), None);
        let mut is_waiting = false;
        for &jobs in &self.rounds {
            let is_last = self.rounds.last() == Some(&jobs);
            let round = Round { settings: &self.settings, metric, jobs, is_last, critical: self.critical };
            // A rival that cannot be trusted may take many rounds to lose, which the others need not run.
            let others_rest = is_waiting && jobs <= self.patience && !is_last;
            let runners = field.iter_mut().map(|it| &mut **it).filter(|it| !(others_rest && it.is_trusted));
            Self::advance(runners.collect(), &round, on_progress)?;
            field.iter_mut().for_each(|entrant| entrant.judge_cost(self.critical, self.precision));
            field.retain(|entrant| entrant.outcome.is_none());
            if !field.iter().any(|entrant| entrant.can_win(metric)) {
                return Ok(None);
            }
            self.judge_failures(&mut field);
            field.retain(|entrant| entrant.outcome.is_none());
            lead = self.eliminate(&mut field);
            field.retain(|entrant| entrant.outcome.is_none());

            let is_reported =
                |pair| field.len() == 1 || field.iter().any(|it| it.pair() == pair && self.is_precise(it));
            let is_blocked = first(&field, |_| true).is_some_and(|index| !field[index].can_win(metric));
            is_waiting = leader(&field).is_some_and(|index| {
                let is_beaten = |it: &Entrant| field[index].most_above(it, self.critical) <= self.precision * it.low();
                let mut rivals = field.iter().enumerate().filter(|(other, it)| *other != index && it.is_trusted);
                self.is_precise(field[index]) && rivals.all(|(_, rival)| is_beaten(rival))
            });
            match lead.filter(|&(_, gap)| gap <= self.precision) {
                Some((pair, _)) if is_reported(pair) => break,
                None if is_blocked && jobs >= self.patience => break,
                _ => {}
            }
        }

        // If the jobs ran out, the best guess must do, unless its metric is missing.
        let (pair, gap) = lead.unzip();
        let leader = field.iter().position(|it| Some(it.pair()) == pair);
        let is_settled = gap.is_some_and(|gap| gap <= self.precision);
        let guess = if is_settled { leader } else { first(&field, Entrant::seems_affordable) };
        let winner = guess.filter(|&index| is_settled || !field[index].standing.is_floor);
        let gap = gap.filter(|_| winner == leader);
        let is_fixed = matches!(self.settings.length, Length::Jobs(_));
        let is_sure = is_settled
            || (is_fixed && gap.is_some_and(|gap| gap <= standing::WIDEST_GAP) && first(&field, |_| true) == winner);
        for (index, entrant) in field.iter_mut().enumerate() {
            let as_loser = entrant.or_near_capacity(CandidateStatus::Close);
            entrant.outcome = Some(if Some(index) == winner { CandidateStatus::Best } else { as_loser });
        }
        let undecided = guess.filter(|_| winner.is_none()).map(|index| field[index].pair());
        Ok(Some(Finish { gap, is_sure, undecided: entrants.iter().position(|it| Some(it.pair()) == undecided) }))
    }

    /// Runs a `round` for each entrant of the `field`, in parallel.
    fn advance(field: Vec<&mut Entrant>, round: &Round<'_>, on_progress: ProgressFn<'_>) -> Result<()> {
        let (done, count) = (AtomicUsize::new(0), field.len());
        let advance = |entrant: &mut Entrant| {
            entrant.advance(round).inspect(|()| on_progress(done.fetch_add(1, Relaxed) as f64 / count as f64))
        };
        threads::map(field, advance).into_iter().collect()
    }

    /// Drops those that fail too many more jobs than a feasible rival, and clears those that do not.
    ///
    /// A difference within half the margin of the margin itself may be judged either way.
    fn judge_failures(&self, field: &mut [&mut Entrant]) {
        let highest = highest_success(field, self.critical);
        let highs: Vec<f64> = field.iter().map(|it| it.success(self.critical).high).collect();
        for (index, entrant) in field.iter_mut().enumerate().filter(|(_, it)| !it.is_reliable) {
            let own = entrant.success(self.critical);
            let rivals = highs.iter().enumerate().filter(|(other, _)| *other != index);
            let ceiling = rivals.fold(0.0, |most, (_, high)| high.max(most));
            if highest.value - own.value <= SUCCESS_MARGIN {
                entrant.is_reliable = entrant.is_trusted && ceiling - own.low <= 1.5 * SUCCESS_MARGIN;
            } else if highest.low - own.high > 0.5 * SUCCESS_MARGIN {
                entrant.outcome = Some(entrant.or_near_capacity(CandidateStatus::FailsMore));
            }
        }
    }

    /// Drops those that are surely worse than the leader, and gives it with the most share by which it is above the rest.
    fn eliminate(&self, field: &mut [&mut Entrant]) -> Option<(Pair, f64)> {
        if let [only] = field
            && only.is_affordable
        {
            return Some((only.pair(), 0.0));
        }
        let index = leader(field)?;
        let distances: Vec<f64> = field.iter().map(|rival| field[index].most_above(rival, self.critical)).collect();
        // One that may fail the fewest jobs stays as long as a faster one has to be measured against it.
        let highest = highest_success(field, self.critical);
        let is_open = |it: &Entrant| !it.is_reliable && highest.low > it.success(self.critical).low;
        let needs_yardstick = field.iter().zip(&distances).any(|(it, &above)| above >= 0.0 && is_open(it));
        let mut gap = 0.0_f64;
        for (_, (rival, above)) in field.iter_mut().zip(distances).enumerate().filter(|(other, _)| *other != index) {
            match above {
                ..0.0 if needs_yardstick && rival.success(self.critical).high >= highest.value => {}
                ..0.0 => rival.outcome = Some(rival.or_near_capacity(CandidateStatus::Worse)),
                0.0 => {}
                _ if above.is_finite() => gap = gap.max(above / rival.low()),
                _ => gap = f64::INFINITY,
            }
        }
        gap.is_finite().then(|| (field[index].pair(), gap))
    }

    /// Whether a `value` of the metric is below the `last` by more than the precision.
    pub fn is_a_gain(&self, value: f64, last: f64) -> bool {
        value * (1.0 + self.precision) < last
    }

    /// Whether its latest round is as good as a run of its own.
    pub fn is_precise(&self, entrant: &Entrant) -> bool {
        let found = entrant.report.get(entrant.report.subject);
        let target = entrant.point.reachable(self.precision);
        let is_last = self.rounds.last().is_some_and(|&jobs| entrant.report.jobs >= jobs);
        let is_fixed = matches!(self.settings.length, Length::Jobs(_));
        let is_long =
            is_last || entrant.point.plan(&self.settings).is_some_and(|plan| entrant.report.jobs >= plan.first_round);
        (is_fixed && is_last)
            || (is_long && entrant.is_trusted && found.is_some_and(|found| entrant.point.precision(found) <= target))
    }

    /// The warning for a race of these `entrants` that was not sure of its winner.
    pub fn shortfall(&self, entrants: &[Entrant], gap: Option<f64>) -> Warning {
        let Length::Precision { max_jobs, .. } = self.settings.length else { return caveats::race_too_short() };
        let is_left = |it: &&Entrant| matches!(it.outcome, Some(CandidateStatus::Best | CandidateStatus::Close));
        let alone = entrants.iter().filter(is_left).map(|it| it.wanted_jobs).fold(max_jobs as f64, f64::max);
        // A race has wider bounds than a run's two standard errors, and each of a pair has an error.
        let lacking = gap.map_or(0.0, |gap| (gap / self.precision).powi(2));
        let wanted = (max_jobs as f64 * lacking).max(alone * self.critical.powi(2) / 2.0);
        caveats::race_unsettled(self.settings.metric, gap, wanted)
    }
}

/// The index of the best entrant among those that are trusted, affordable and reliable.
fn leader(field: &[&mut Entrant]) -> Option<usize> {
    first(field, |entrant| entrant.is_trusted && entrant.is_affordable && entrant.is_reliable)
}

/// The index of the best eligible entrant. Of equals it is the one with the smallest r, and then the smallest r_f.
fn first(field: &[&mut Entrant], is_eligible: impl Fn(&Entrant) -> bool + Copy) -> Option<usize> {
    let eligible = field.iter().enumerate().filter(move |(_, entrant)| is_eligible(entrant));
    standing::first(eligible.map(|(index, entrant)| (index, &entrant.standing)))
}

/// The highest success rate among the entrants that are surely feasible, or 0 if none is.
fn highest_success(field: &[&mut Entrant], critical: f64) -> Interval {
    let rates = field.iter().filter(|it| it.is_trusted && it.is_affordable).map(|it| it.success(critical));
    rates.max_by(|a, b| a.value.total_cmp(&b.value)).unwrap_or(Interval::exact(0.0))
}
