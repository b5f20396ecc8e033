//! The heuristic's r, and the best r by simulation.

use rayon::prelude::*;

use super::point::{Point, Tell};
use super::race::{Entrant, Race};
use super::simulated;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::report::{Candidate, Optimum, Outcome, Status};
use crate::scenario::Experiment;
use crate::stats::{Interval, round_to};
use crate::system::{Arrivals, Discipline, System};
use crate::theory::ACCURACY;
use crate::warning::Warning;

/// Most candidates need their capacity only to be judged stable.
const CAPACITY_PRECISION: f64 = 0.01;

/// The r and r_f of `experiment` are not used.
pub fn optimize(experiment: &Experiment, engine: Engine, tell: Tell<'_>) -> Result<Optimum> {
    let will_do = |metric, found: Interval| metric != Metric::Capacity || found.precision() <= CAPACITY_PRECISION;
    let enter = |candidate| Ok(Entrant::new(Point::with_capacity(candidate, engine, &will_do)?.0));
    let entered: Vec<Result<Entrant>> = candidates(experiment)?.into_par_iter().with_max_len(1).map(enter).collect();
    let mut entrants: Vec<Entrant> = entered.into_iter().collect::<Result<_>>()?;
    let heuristic = heuristic(&entrants, experiment.budget);

    // Those whose mean is infinite race by their medians, and only if no other is feasible.
    let race = Race::new(experiment, entrants.len());
    let mut metric = experiment.settings.metric;
    let mut finish = race.run(&mut entrants, metric, tell)?;
    if finish.is_none() && entrants.iter().any(|entrant| entrant.outcome.is_none()) {
        metric = Metric::MEDIAN_LATENCY;
        finish = race.run(&mut entrants, metric, tell)?;
    }

    // The two choices are reported as precisely as a run would be.
    let candidate = |(index, entrant): (usize, Entrant)| {
        let is_chosen = Some(index) == heuristic || entrant.outcome == Some(Outcome::Best);
        let System { r, r_f, .. } = entrant.point.experiment.system;
        let report = match is_chosen && !race.is_precise(&entrant) {
            true => simulated::report(&entrant.point.experiment, engine, &|_| {})?,
            false => entrant.report,
        };
        Ok(Candidate { r, r_f, outcome: entrant.outcome.unwrap_or(Outcome::Infinite), report })
    };
    let candidates: Vec<Candidate> = entrants.into_iter().enumerate().map(candidate).collect::<Result<_>>()?;

    let gap = finish.and_then(|finish| finish.gap).map(|gap| round_to(gap, 4));
    let (status, mut warnings) = match finish {
        Some(finish) if finish.is_sure => (Status::Ok, Vec::new()),
        Some(_) => (Status::Imprecise, vec![race.shortfall(gap)]),
        None => match candidates.iter().find(|candidate| candidate.outcome == Outcome::NearCapacity) {
            Some(doubtful) => (
                Status::Imprecise,
                doubtful.report.warnings.iter().filter(|it| it.code() == "near-capacity").cloned().collect(),
            ),
            None => (Status::Infeasible, vec![infeasible(&candidates)]),
        },
    };
    // It is why the greater r lose, whether or not the chosen ones have it.
    let complex = |it: &Candidate| {
        let warning = it.report.warnings.iter().find(|warning| warning.code() == "complex-points")?;
        Some(Warning::new("complex-points", format!("from r = {} on: {}", it.r, warning.message())))
    };
    warnings.extend(candidates.iter().find_map(complex));
    let fails = candidates.iter().any(|it| it.report.get(Metric::SuccessRate).is_some_and(|rate| rate.value < 1.0));
    let message =
        "candidates are compared on the jobs that succeed, which flatters those that fail more; see success_rate";
    warnings.extend(fails.then(|| Warning::new("jobs-failed", message)));
    Ok(Optimum { status, metric, gap, heuristic, candidates, warnings })
}

fn candidates(experiment: &Experiment) -> Result<Vec<Experiment>> {
    let (System { n, discipline, .. }, k) = (&experiment.system, experiment.job.k.unwrap_or(1));
    let (n, system) = (*n, &experiment.system);
    let others = [
        ("trace", system.trace().is_some()),
        ("classes", system.mix.is_some()),
        ("adapt", system.adapt.is_some()),
        ("serving", system.conditions.serving.is_some()),
    ];
    if let Some((key, _)) = others.into_iter().find(|(_, is_there)| *is_there) {
        return Err(
            Error::input("cannot go with optimize, which chooses one r for all jobs; remove it, or use sweep").at(key)
        );
    }
    if experiment.settings.metric == Metric::SuccessRate {
        return Err(Error::input("must be a time for optimize, which finds the least; use sweep").at("run.metric"));
    }
    if let Arrivals::Load(_) = experiment.arrivals {
        let message = "is a share of the capacity, which differs for each r; give `arrival_rate` instead";
        return Err(Error::input(message).at("load"));
    }
    let r_max = experiment.r_max.unwrap_or(n);
    if !(k..=n).contains(&r_max) {
        return Err(
            Error::out_of_range(format!("is {r_max}, but must be from k = {k} to n = {n}")).at("optimize.r_max")
        );
    }
    let forks_wide = matches!(discipline, Discipline::Fcfs { .. }) && system.conditions.hedge.is_none();
    let candidate = |r| experiment.with_r(if forks_wide { r_max } else { r }, r);
    // A code refuses the r that are below its threshold.
    let least = system.conditions.hedge.map_or(k, |hedge| hedge.first.max(k));
    let candidates: Vec<Experiment> = (least..=r_max).filter_map(|r| candidate(r).ok()).collect();
    match candidates.is_empty() {
        true => candidate(r_max).map(|only| vec![only]),
        false => Ok(candidates),
    }
}

/// The least T̂ with Ĉ within the budget, and of equals the first.
fn heuristic(entrants: &[Entrant], budget: Option<f64>) -> Option<usize> {
    let t_hat = |entrant: &Entrant| {
        let estimate = entrant.report.estimate;
        let is_affordable = |budget| estimate.c_hat().is_some_and(|c_hat| c_hat <= budget * (1.0 + ACCURACY));
        estimate.t_hat().filter(|_| budget.is_none_or(is_affordable))
    };
    let least = entrants.iter().filter_map(t_hat).reduce(f64::min)?;
    entrants.iter().position(|entrant| t_hat(entrant).is_some_and(|t_hat| t_hat <= least * (1.0 + ACCURACY)))
}

fn infeasible(candidates: &[Candidate]) -> Warning {
    let values = |metric| {
        candidates
            .iter()
            .filter(move |it| metric != Metric::Cost || it.outcome == Outcome::OverBudget)
            .filter_map(move |it| Some(round_to(it.report.get(metric)?.value, 4)))
    };
    let message = match values(Metric::Cost).reduce(f64::min) {
        Some(least) => format!("every stable r costs more than the budget, the cheapest about {least}; raise it"),
        None if candidates.iter().any(|it| it.outcome == Outcome::OverBudget) => {
            "every stable r has an infinite cost; drop the budget, or allow a greater r".into()
        }
        None => {
            let greatest = values(Metric::Capacity).fold(0.0, f64::max);
            format!("no r is stable, as the greatest capacity is {greatest}; lower λ, or add servers")
        }
    };
    Warning::new("infeasible", message)
}
