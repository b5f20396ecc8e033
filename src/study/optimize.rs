//! The heuristic's r, and the best r and r_f by simulation.

use super::race::{Finish, Race};
use super::{entrant::Entrant, point::Simulation, simulated::ProgressFn, simulation, space::Space};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::Metric;
use crate::numerics::{Interval, round_to, sort_by, threads};
use crate::output::report::{Candidate, CandidateStatus, Optimum, Status};
use crate::simulator::Engine;
use crate::theory::ACCURACY;
use crate::warning::{Warning, WarningCode};

/// Most candidates need their capacity only to be judged stable.
const CAPACITY_PRECISION: f64 = 0.01;
/// Where not all pairs are tried, those around the winner join another race, up to this many races in all.
const MOST_RACES: usize = 4;

/// The candidates, in order of r and then of r_f, and how their last race ended.
struct Search {
    entrants: Vec<Entrant>,
    race: Race,
    /// The metric by which that race ranked them.
    metric: Metric,
    finish: Option<Finish>,
}

/// The r and r_f of `experiment` are not used.
pub fn optimize(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Optimum> {
    let mut space = Space::new(experiment)?;
    let Search { entrants, race, metric, finish } = search(&mut space, experiment, engine, on_progress)?;
    let heuristic = heuristic(&entrants, &space, experiment.budget);
    let winner = entrants.iter().position(|entrant| entrant.outcome == Some(CandidateStatus::Best));
    let gap = finish.and_then(|finish| finish.gap).map(|gap| round_to(gap, 4));
    let shortfall = race.shortfall(&entrants, gap);

    // The two choices are reported as precisely as a run would be.
    let candidate = |(index, entrant): (usize, Entrant)| {
        let is_chosen = Some(index) == heuristic || entrant.outcome == Some(CandidateStatus::Best);
        let ((r, r_f), outcome) =
            (entrant.pair(), entrant.outcome.unwrap_or(entrant.or_near_capacity(CandidateStatus::Infinite)));
        let report = match is_chosen && !race.is_precise(&entrant) {
            true => simulation::report(&entrant.point.experiment, engine)?,
            false => entrant.report,
        };
        let outcome = if report.status == Status::Unstable { CandidateStatus::Unstable } else { outcome };
        Ok(Candidate { r, r_f, outcome, report, best_for_r: None })
    };
    let mut candidates: Vec<Candidate> = entrants.into_iter().enumerate().map(candidate).collect::<Result<_>>()?;

    let heuristic = heuristic.map(|index| candidates[index].clone());
    let best = candidates.iter().find(|candidate| candidate.outcome == CandidateStatus::Best).cloned();
    mark_best_for_r(&mut candidates, metric);

    let near_capacity = candidates.iter().position(|candidate| candidate.outcome == CandidateStatus::NearCapacity);
    let (status, mut warnings) = match (finish, near_capacity, winner) {
        (Some(Finish { is_sure: true, .. }), _, _) if best.is_some() => (Status::Ok, Vec::new()),
        (_, _, Some(index)) if best.is_none() => (Status::Imprecise, vec![collapsed(&candidates[index])]),
        (Some(Finish { undecided: Some(index), .. }), _, _) | (None, Some(index), _) => {
            (Status::Imprecise, vec![undecided(&candidates[index], metric).unwrap_or(shortfall)])
        }
        (Some(_), _, _) => (Status::Imprecise, vec![shortfall]),
        (None, None, _) => (Status::Infeasible, vec![infeasible(&candidates)]),
    };
    // Complex points explain why a greater r loses, so the warning is kept even if no chosen candidate has it.
    let complex = |it: &Candidate| {
        let warning = it.report.warnings.iter().find(|warning| warning.is(WarningCode::ComplexPoints))?;
        Some(Warning::new(WarningCode::ComplexPoints, format!("from r = {} on: {}", it.r, warning.message())))
    };
    warnings.extend(candidates.iter().find_map(complex));
    let mut optimum = Optimum {
        status,
        metric,
        gap: gap.filter(|_| best.is_some()),
        regret: None,
        regret_half_width: None,
        metric_regret: None,
        samples: None,
        data_confidence: None,
        heuristic,
        best,
        rare_straggler: None,
        searched: space.searched(),
        candidates,
        warnings,
    };
    (optimum.regret, optimum.regret_half_width) = optimum.regret_in(Metric::MEAN_LATENCY).unzip();
    optimum.metric_regret = optimum.regret_in(metric).map(|(regret, _)| regret);
    Ok(optimum)
}

/// Marks the r_f that did best with each r. A tie goes to the widest r_f, which is the heuristic's.
fn mark_best_for_r(candidates: &mut [Candidate], metric: Metric) {
    let rank = |it: &Candidate| (it.outcome, it.report.get(metric).map_or(f64::INFINITY, |found| found.value));
    for same_r in candidates.chunk_by_mut(|a, b| a.r == b.r) {
        let best = (0..same_r.len()).rev().reduce(|a, b| if rank(&same_r[b]) < rank(&same_r[a]) { b } else { a });
        same_r.iter_mut().enumerate().for_each(|(index, it)| it.best_for_r = Some(Some(index) == best));
    }
}

fn search(space: &mut Space, experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Search> {
    let will_do = |metric, found: Interval| metric != Metric::Capacity || found.precision() <= CAPACITY_PRECISION;
    let enter = |candidates: Vec<Experiment>| -> Result<Vec<Entrant>> {
        let one = |candidate| Ok(Entrant::new(Simulation::with_capacity(candidate, engine, &will_do)?.0));
        threads::map(candidates, one).into_iter().collect()
    };
    let (mut entrants, races) = (enter(space.first())?, if space.is_sparse() { MOST_RACES } else { 1 });
    let (mut races_run, mut least) = (0, f64::INFINITY);
    loop {
        let (race, mut metric) = (Race::new(experiment, races * entrants.len()), experiment.settings.metric);
        let mut finish = race.run(&mut entrants, metric, on_progress)?;
        // Those whose mean is infinite race by their medians, and only if no other may be feasible.
        let left = || entrants.iter().filter(|entrant| entrant.outcome.is_none());
        if finish.is_none() && left().count() > 0 && left().all(|it| it.report.subject != metric) {
            metric = Metric::MEDIAN_LATENCY;
            finish = race.run(&mut entrants, metric, on_progress)?;
        }
        races_run += 1;

        // A winner that is no real gain on the last is one of many equals, and its neighbours would be more.
        let winner = entrants.iter().find(|entrant| entrant.outcome == Some(CandidateStatus::Best));
        let winner = winner.filter(|it| races_run < races && race.is_a_gain(it.standing.value, least));
        least = winner.map_or(least, |it| it.standing.value);
        let more = winner.map_or(Vec::new(), |it| space.around(it.pair()));
        if more.is_empty() {
            return Ok(Search { entrants, race, metric, finish });
        }
        entrants.iter_mut().for_each(Entrant::reopen);
        entrants.extend(enter(more)?);
        sort_by(&mut entrants, |a, b| a.pair().cmp(&b.pair()));
    }
}

/// The least T̂ with Ĉ within the budget, and of equals the first.
fn heuristic(entrants: &[Entrant], space: &Space, budget: Option<f64>) -> Option<usize> {
    let t_hat = |entrant: &Entrant| {
        let estimate = entrant.report.estimate;
        let is_affordable = |budget| estimate.c_hat().is_some_and(|c_hat| c_hat <= budget * (1.0 + ACCURACY));
        estimate.t_hat().filter(|_| space.is_of_heuristic(entrant.pair()) && budget.is_none_or(is_affordable))
    };
    let least = entrants.iter().filter_map(t_hat).reduce(f64::min)?;
    entrants.iter().position(|entrant| t_hat(entrant).is_some_and(|t_hat| t_hat <= least * (1.0 + ACCURACY)))
}

/// Why a candidate that may be the best has no `metric`, unless more jobs would give it one.
fn undecided(candidate: &Candidate, metric: Metric) -> Option<Warning> {
    let place = format!("r = {}, r_f = {} may be the best", candidate.r, candidate.r_f);
    match candidate.outcome {
        CandidateStatus::NearCapacity => {
            candidate.report.warnings.iter().find(|it| it.is(WarningCode::NearCapacity)).map(|it| it.about(place))
        }
        _ if candidate.report.subject != metric => {
            let message = format!("{place}, but no run can bound its {metric}; make run.metric a quantile");
            Some(Warning::new(WarningCode::InfiniteMean, message))
        }
        _ => None,
    }
}

fn infeasible(candidates: &[Candidate]) -> Warning {
    let value = |candidate: &Candidate, metric| Some(round_to(candidate.report.get(metric)?.value, 4));
    let over_budget = || candidates.iter().filter(|it| it.outcome == CandidateStatus::OverBudget);
    let message = match over_budget().filter_map(|it| value(it, Metric::Cost)).reduce(f64::min) {
        _ if candidates.iter().any(|it| it.outcome == CandidateStatus::FailsMore) => {
            "nearly every job fails, whatever r is; lengthen the deadline or the times up, or lower λ".into()
        }
        Some(least) => format!("every stable r costs more than the budget, the cheapest about {least}; raise it"),
        None if over_budget().next().is_some() => {
            "every stable r has an infinite cost; drop the budget, or allow a greater r".into()
        }
        None => {
            let greatest = candidates.iter().filter_map(|it| value(it, Metric::Capacity)).fold(0.0, f64::max);
            format!("no r is stable, as the greatest capacity is {greatest}; lower λ, or add servers")
        }
    };
    Warning::new(WarningCode::Infeasible, message)
}

/// Warns of a winner that its own, longer run has shown to be unstable.
fn collapsed(Candidate { r, r_f, .. }: &Candidate) -> Warning {
    let cause = format!("r = {r}, r_f = {r_f} won the race, but its backlog kept growing in a longer run");
    Warning::new(WarningCode::GrowingBacklog, format!("{cause}; compare the others with `kofn sweep`"))
}
