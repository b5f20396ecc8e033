//! The choice of r and r_f, with how surely the samples support it.

use super::bootstrap::Bootstrap;
use super::glance::Point;
use super::{orders, straggler};
use crate::error::Result;
use crate::input::scenario::{Experiment, Sampled, Supposed};
use crate::model::{Metric, RowOrder};
use crate::numerics::{round_to, sort_by};
use crate::output::report::{Candidate, CandidateStatus, Optimum, Status};
use crate::simulator::{Engine, Length};
use crate::study::draws::RESAMPLES;
use crate::study::point::Simulation;
use crate::study::simulated::{ProgressFn, Simulated};
use crate::warning::{Warning, WarningCode};

/// Rivals are tried from the best on, until this many in a row have beaten the choice in no further resample.
const PATIENCE: usize = 5;

/// Chooses r and r_f as [`optimize`](crate::study::optimize::optimize) does, and adds what the samples leave in doubt.
pub fn optimize(experiment: &Experiment, engine: Engine, on_progress: ProgressFn<'_>) -> Result<Optimum> {
    let mut optimum = crate::study::optimize::optimize(experiment, engine, on_progress)?;
    if !experiment.is_in_doubt() {
        return Ok(optimum);
    }
    optimum.samples = experiment.fewest_samples();
    if let Some(best) = optimum.best.as_ref().filter(|_| optimum.samples.is_some()) {
        optimum.data_confidence = confidence(experiment, &optimum, best)?;
        optimum.rare_straggler = straggler::test(experiment, &optimum, best)?;
        optimum
            .warnings
            .extend(optimum.rare_straggler.as_ref().and_then(|it| straggler::warning(it, best, optimum.metric)));
    }

    optimum.best = optimum.best.map(|best| with_doubts(experiment, best)).transpose()?;
    optimum.heuristic = match (optimum.heuristic, &optimum.best) {
        (Some(heuristic), Some(best)) if (heuristic.r, heuristic.r_f) == (best.r, best.r_f) => Some(best.clone()),
        (heuristic, _) => heuristic.map(|heuristic| with_doubts(experiment, heuristic)).transpose()?,
    };
    if let Some(best) =
        optimum.best.clone().filter(|it| it.report.warnings.iter().any(|it| it.is(WarningCode::Correlated)))
    {
        optimum.status = Status::Imprecise;
        allow_for_orders(experiment, &mut optimum, &best)?;
    }
    Ok(optimum)
}

/// Lowers the confidence in the `best` to the least that any order of the rows gives it, and names the choice of each.
fn allow_for_orders(experiment: &Experiment, optimum: &mut Optimum, best: &Candidate) -> Result<()> {
    if !experiment.sampled.iter().any(|it| Sampled::is_work(&it.key) && it.is_order_open()) {
        return Ok(());
    }
    let mut choices = Vec::new();
    for (order, name) in [(RowOrder::Server, "server"), (RowOrder::Job, "job")] {
        let supposed = Supposed { order: Some(order), ..Supposed::default() };
        let Some((experiment, again)) = straggler::choose_again(experiment, optimum, supposed)? else { continue };
        choices.push(again.best().map_or(format!("no r under `{name}`"), |it| format!("r = {} under `{name}`", it.r)));
        if let Some(known) = &mut optimum.data_confidence {
            let theirs = again.nearest_to(best).map(|same| confidence(&experiment, &again, same)).transpose()?;
            *known = known.min(theirs.flatten().unwrap_or(0.0));
        }
    }
    let message = format!(
        "the choice rests on the order `independent`; a rough search picks {}; set `order` to the one that is true",
        choices.join(", and ")
    );
    optimum.warnings.push(Warning::new(WarningCode::OrderOpen, message));
    Ok(())
}

/// The experiment of a `candidate`, and its run as far as its report tells.
fn rebuild(experiment: &Experiment, candidate: &Candidate) -> Result<(Experiment, Simulated)> {
    let experiment = experiment.with_r(candidate.r_f, candidate.r)?;
    let (point, _) = Simulation::with_capacity(experiment.clone(), Engine::Auto, &|_, _| true)?;
    Ok((experiment, point.reported(candidate.report.clone())))
}

fn with_doubts(experiment: &Experiment, candidate: Candidate) -> Result<Candidate> {
    let (experiment, mut run) = rebuild(experiment, &candidate)?;
    orders::add_doubts(&experiment, &mut run)?;
    Ok(Candidate { report: run.report, ..candidate })
}

/// The `metric` of a `candidate` in each resample. It is infinite where the candidate is unstable or over the budget.
fn resampled(experiment: &Experiment, candidate: &Candidate, metric: Metric) -> Result<Option<Vec<f64>>> {
    let Some((found, cost)) = candidate.report.get(metric).zip(candidate.report.get(Metric::Cost)) else {
        return Ok(None);
    };
    let (experiment, run) = rebuild(experiment, candidate)?;
    let Some((plan, _)) = &run.plan else { return Ok(None) };
    let point = Point { experiment: &experiment, report: &run.report, workload: &run.workload, plan: Some(plan) };
    let Bootstrap { values, costs, .. } = Bootstrap::new(point, &[((None, metric), found.value)])?;
    // A choice within the precision of the budget counts as within it, as it may in the race.
    let is_affordable =
        |ratio: f64| experiment.budget.is_none_or(|it| cost.value * ratio <= it * (1.0 + precision(&experiment)));
    let value = |(&value, ratio)| if is_affordable(ratio) { value } else { f64::INFINITY };
    Ok(Some(values[0].iter().zip(costs).map(value).collect()))
}

fn precision(experiment: &Experiment) -> f64 {
    experiment.settings.length.precision().unwrap_or(Length::DEFAULT_PRECISION)
}

/// The share of the resamples in which the `best` is feasible, and within the precision of every rival.
fn confidence(experiment: &Experiment, optimum: &Optimum, best: &Candidate) -> Result<Option<f64>> {
    let Some(own) = resampled(experiment, best, optimum.metric)? else { return Ok(None) };
    let mut holds: Vec<bool> = own.iter().map(|value| value.is_finite()).collect();

    use CandidateStatus::{Best, Close, OverBudget, Worse};
    let is_rival = |it: &&Candidate| {
        matches!(it.outcome, Best | Close | Worse | OverBudget) && (it.r, it.r_f) != (best.r, best.r_f)
    };
    let value = |it: &Candidate| it.report.get(optimum.metric).map_or(f64::INFINITY, |found| found.value);
    let mut rivals: Vec<&Candidate> = optimum.candidates.iter().filter(is_rival).collect();
    // Those over the budget come in order of cost, as the cheapest are the likeliest to be within it after all.
    let cost = |it: &Candidate| it.report.get(Metric::Cost).map_or(f64::INFINITY, |found| found.value);
    let rank = |it: &Candidate| if it.outcome == OverBudget { cost(it) } else { value(it) };
    // Many values of r_f with one r are much alike, and must not use up the patience with the other values of r.
    let list = |it: &Candidate| (it.outcome == OverBudget, it.best_for_r);
    sort_by(&mut rivals, |a, b| list(a).cmp(&list(b)).then(rank(a).total_cmp(&rank(b))));

    for list in rivals.chunk_by(|a, b| list(a) == list(b)) {
        let mut harmless = 0;
        for rival in list {
            harmless += 1;
            for (number, theirs) in resampled(experiment, rival, optimum.metric)?.into_iter().flatten().enumerate() {
                if holds[number] && own[number] > theirs * (1.0 + precision(experiment)) {
                    (holds[number], harmless) = (false, 0);
                }
            }
            if harmless == PATIENCE {
                break;
            }
        }
    }
    Ok(Some(round_to(holds.iter().filter(|&&it| it).count() as f64 / RESAMPLES as f64, 4)))
}
