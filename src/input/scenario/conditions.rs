//! The keys of real clusters that hold for all jobs, and which of them go together.

use std::sync::Arc;

use super::distribution::Reader;
use super::node::{Node, Object};
use super::population::count;
use super::{failures, speeds};
use crate::error::{Error, Result};
use crate::model::distribution::Distribution;
use crate::model::system::{Busy, Cancel, Conditions, Discipline, Hedge, Serving, System};

const CANCELS: [(&str, Cancel); 3] = [("all", Cancel::All), ("queued", Cancel::Queued), ("none", Cancel::None)];
pub const BUSY: [(&str, Busy); 3] = [("queue", Busy::Queue), ("reject", Busy::Reject), ("share", Busy::Share)];
const MAX_GROUP: u64 = 1000;

/// A run `is_from_start` if it is a trace or a batch, and so has a time 0.
pub fn read(top: &Object<'_>, is_from_start: bool, reader: &mut Reader<'_>) -> Result<Conditions> {
    let n = count(top.require("n", "the number of servers")?)?;
    top.exclusive(
        &["serving"],
        &["trace", "classes", "adapt", "code", "machine", "job_size", "split", "speeds", "hedge", "deadline", "cancel"],
    )?;
    top.exclusive(&["adapt"], &["hedge", "speeds"])?;
    let policy = top.get("policy").filter(|policy| policy.value["kind"] == "fcfs");
    let busy =
        policy.map(|policy| policy.entries()?.find(|(key, _)| *key == "busy").map(|it| it.1.choice(&BUSY)).transpose());
    Ok(Conditions {
        cancel: top.optional("cancel", |node| node.choice(&CANCELS))?.unwrap_or_default(),
        busy: busy.transpose()?.flatten().unwrap_or_default(),
        speeds: top.optional("speeds", |node| speeds::read(&node, n, reader))?.flatten(),
        keeps_sets: false,
        hedge: top.optional("hedge", |node| hedge(&node))?,
        deadline: top.optional("deadline", |node| node.positive())?,
        failures: top.optional("failures", |node| failures::read(&node, n, is_from_start, reader))?.map(Arc::new),
        serving: top.optional("serving", |node| serving(&node))?,
    })
}

/// Refuses what the jobs or the policy of a `system` cannot go with.
pub fn check(system: &System) -> Result<()> {
    let Conditions { cancel, busy, hedge, deadline, speeds, .. } = &system.conditions;
    let forks_wide = match system.trace() {
        Some(trace) => trace.jobs.iter().any(|job| job.request.r_f > job.request.r),
        None => system.kinds().any(|(_, kind)| kind.r_f > kind.r),
    };
    let is_fcfs = matches!(system.discipline, Discipline::Fcfs { .. });
    let is_endless = system.conditions.retries()
        && system.is_uniform()
        && (deadline.is_none() && speeds.is_none() && system.job_size.is_none())
        && system.task.work.survival(system.conditions.longest_task()) >= 1.0;
    let (key, problem) = match hedge {
        _ if is_endless => ("failures.up", "is shorter than any task, which would be retried for ever; lengthen it"),
        Some(_) if !is_fcfs => ("hedge", "needs the policy `fcfs`; use that, or remove it"),
        Some(_) if forks_wide => ("hedge", "needs r_f = r; leave r_f out"),
        Some(hedge) if hedge.first > system.r && system.mix.is_none() => {
            ("hedge.first", "is above r; lower it, or raise r")
        }
        _ if *cancel == Cancel::None && system.is_custom() => {
            ("cancel", "cannot be `none` under a registered policy, which sees no job that is done; use `queued`")
        }
        _ if system.adapt.is_some() && *busy != Busy::Queue => {
            ("adapt", "needs `policy.busy` to be `queue`, as T̂ does")
        }
        _ if system.adapt.is_some() && system.task.work.groups().is_some() => {
            ("adapt", "cannot go with samples in groups, as it takes task times to be independent; leave `group` out")
        }
        _ => return Ok(()),
    };
    Err(Error::out_of_range(problem).at(key))
}

fn hedge(node: &Node<'_>) -> Result<Hedge> {
    let object = node.object(&["first", "after"])?;
    Ok(Hedge {
        first: count(object.require("first", "how many tasks a job forks when it arrives")?)?,
        after: object.require("after", "how long it waits before it forks the rest")?.non_negative()?,
    })
}

fn serving(node: &Node<'_>) -> Result<Serving> {
    let ((), object) = node.variant(&[("parity", (&["k", "accuracy"], ()))], &[])?;
    let accuracy = |node: Node<'_>| {
        let object = node.object(&["direct", "reconstructed"])?;
        let share = |name| {
            let node = object.require(name, "the share of such answers that are right")?;
            node.number_where(|x| (0.0..=1.0).contains(&x), "a share from 0 to 1")
        };
        Ok([share("direct")?, share("reconstructed")?])
    };
    let k = object.require("k", "how many queries share a parity task")?.count(1..=MAX_GROUP)? as usize;
    Ok(Serving { k, accuracy: object.optional("accuracy", accuracy)? })
}
