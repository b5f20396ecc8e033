//! Where the assumptions of T̂ and Ĉ fail.

use crate::model::code::Early;
use crate::model::system::{Busy, Cancel, Discipline, Release, System};
use crate::numerics::stats::round_to;
use crate::theory::Estimate;
use crate::warning::{Warning, WarningCode};

/// A machine model always takes some time to decode and to cancel, so the caller says if those are worth a word.
pub fn of_estimates(system: &System, decodes: bool, stops: bool) -> Option<Warning> {
    let (early, it) = (system.completion.as_ref().map(|completion| &completion.early), &system.conditions);
    let holds = matches!(system.discipline, Discipline::Gang { release: Release::Job, .. });
    let omitted = [
        (decodes, "the time to decode"),
        (stops && system.stopping.is_some(), "the time to cancel"),
        (system.uncoded.is_some(), "that the first tasks need no encoding"),
        (matches!(early, Some(Early::When(_))), "that some sets of fewer than k tasks suffice"),
        (matches!(early, Some(Early::Pieces(_))) && !holds, "that a finished piece cancels its copies"),
        (system.task.work.groups().is_some(), "that a job's tasks share a group of samples"),
        (it.cancel != Cancel::All, "the tasks that run on"),
        (it.speeds.is_some(), "the servers' speeds"),
        (it.hedge.is_some(), "the hedge"),
        (it.deadline.is_some(), "the deadline"),
        (it.failures.is_some(), "failures"),
        (it.busy != Busy::Queue, "that tasks do not queue"),
        (it.serving.is_some(), "the parity tasks"),
    ];
    let omitted: Vec<&str> = omitted.into_iter().filter_map(|(is_omitted, what)| is_omitted.then_some(what)).collect();
    let omits = format!("T̂ and Ĉ leave out {}; go by the simulated values", omitted.join(", and "));
    (!omitted.is_empty()).then(|| Warning::new(WarningCode::EstimateOmits, omits))
}

/// Gives the greatest errors among those of the `estimates` that rest on a sample.
pub fn of_sampling(estimates: impl IntoIterator<Item = Estimate>) -> Option<Warning> {
    let worse = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
    let [t_hat, c_hat] = estimates.into_iter().filter_map(|it| it.errors).reduce(worse)?;
    let doubt = |name: &str, error: f64| match error {
        f64::INFINITY => format!("the sample cannot tell whether {name} is finite"),
        _ => format!("{name} is good to {}%", round_to((100.0 * error).max(1e-3), 2)),
    };
    let message = format!(
        "T̂ and Ĉ rest on a sample of jobs, as no integral is affordable here; with 95% confidence {}, and {}",
        doubt("T̂", t_hat),
        doubt("Ĉ", c_hat)
    );
    Some(Warning::new(WarningCode::EstimateSampled, message))
}
