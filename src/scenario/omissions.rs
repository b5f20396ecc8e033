//! Where the assumptions of T̂ and Ĉ fail.

use crate::code::Early;
use crate::system::{Busy, Cancel, Discipline, Release, System};
use crate::theory::is_sampled;
use crate::warning::Warning;

/// A machine model always takes some time to decode and to cancel, so the caller says if those are worth a word.
pub fn of_estimates(system: &System, decodes: bool, stops: bool) -> impl Iterator<Item = Warning> + use<> {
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
    let sampled = "T̂ and Ĉ rest on a sample of run times, which have no formula here, and are good to about 1%";
    let omits = (!omitted.is_empty()).then(|| Warning::new("estimate-omits", omits));
    omits.into_iter().chain(is_sampled(system).then(|| Warning::new("estimate-sampled", sampled)))
}
