//! The keys of real clusters that hold for all jobs, and which of them go together.

use std::path::Path;
use std::sync::Arc;

use super::distribution::Reader;
use super::node::{Node, Object};
use super::population::count;
use super::speeds;
use crate::distribution::{Distribution, Law};
use crate::error::{Error, Result};
use crate::io::faults;
use crate::system::{Busy, Cancel, Conditions, Discipline, Failures, Faults, Hedge, Outages, Serving, Spells, System};
use crate::theory::{HEAVY_TAIL, OrderStatistic, residual_life};
use crate::warning::Warning;

const CANCELS: [(&str, Cancel); 3] = [("all", Cancel::All), ("queued", Cancel::Queued), ("none", Cancel::None)];
pub const BUSY: [(&str, Busy); 3] = [("queue", Busy::Queue), ("reject", Busy::Reject), ("share", Busy::Share)];
/// A time from here on may be in seconds since 1970.
const DATE: f64 = 1e8;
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
        failures: top.optional("failures", |node| failures(&node, n, is_from_start, reader))?.map(Arc::new),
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
        _ if system.adapt.is_some() && system.has_correlated_tasks() => {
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

fn failures(node: &Node<'_>, n: usize, is_from_start: bool, reader: &mut Reader<'_>) -> Result<Failures> {
    let object = node.object(&["up", "down", "trace", "decimal", "lost"])?;
    object.exclusive(&["trace", "decimal"], &["up", "down"])?;
    let retries = object.optional("lost", |node| node.choice(&[("drop", false), ("retry", true)]))? == Some(true);
    if let Some(file) = object.get("trace") {
        let decimal = object.optional("decimal", |node| node.choice(&super::distribution::DECIMALS))?;
        let faults = faults::read(&reader.sources.tables, Path::new(file.text()?), n, decimal)
            .map_err(|error| error.at(&file.key))?;
        return traced(faults, n, is_from_start, &mut reader.warnings)
            .map(|it| Failures { retries, ..it })
            .map_err(|error| error.at(&file.key));
    }
    let mut spells = |name: &str| -> Result<(Law, OrderStatistic)> {
        let node = object.require(name, "distributions for the times `up` and `down`, or else a `trace`")?;
        let law = reader.read(&node)?;
        match OrderStatistic::single(&law) {
            spell if spell.mean().is_infinite() => {
                Err(Error::out_of_range("has an infinite mean; lighten its tail").at(&node.key))
            }
            spell if spell.mean() == 0.0 && name == "up" => {
                Err(Error::out_of_range("is always 0; lengthen it").at(&node.key))
            }
            spell => Ok((law, spell)),
        }
    };
    let spells = [spells("up")?, spells("down")?];
    if spells.iter().all(|(law, _)| law.value().is_some()) && n > 1 {
        let message = "with constant times up and down, all servers fail together; to stagger them, let one vary";
        reader.warnings.push(Warning::new("failures-in-step", message));
    }
    if let index @ ..=HEAVY_TAIL = spells[1].1.tail_index() {
        let message = format!(
            "`failures.down` has a tail of index {index}, so means take many jobs to settle if jobs wait for \
             repairs; use quantiles, or give a `deadline`"
        );
        reader.warnings.push(Warning::new("heavy-tail", message));
    }
    let ([up, down], longest_up) = (spells.each_ref().map(|(_, spell)| spell.mean()), spells[0].1.exceeded_by(1e-12));
    let source = Outages::Drawn(spells.map(|(law, spell)| Spells { law, rest: residual_life(&spell) }).into());
    Ok(Failures { source, retries, is_from_start, availability: up / (up + down), cycle: up + down, down, longest_up })
}

fn traced(mut faults: Faults, n: usize, is_from_start: bool, warnings: &mut Vec<Warning>) -> Result<Failures> {
    let gone = faults.by_server.iter().filter(|own| Faults::never_returns(own)).count();
    let first = faults.by_server.iter().filter_map(|own| own.first()).fold(f64::INFINITY, |first, it| first.min(it.0));
    let message =
        format!("the first fault is at {first}, and servers are up from 0 until then; if it is a date, count from 0");
    warnings.extend((first >= DATE && first > 0.9 * faults.span).then(|| Warning::new("faults-late", message)));
    if !is_from_start {
        // In the long run, a server that never returns is never there.
        faults
            .by_server
            .iter_mut()
            .filter(|own| Faults::never_returns(own))
            .for_each(|own| *own = vec![(0.0, f64::INFINITY)]);
        let message = format!("servers that never return are down throughout, as the trace repeats: {gone}");
        warnings.extend((gone > 0).then(|| Warning::new("down-for-good", message)));
        if faults.span == 0.0 && faults.by_server.iter().flatten().count() > gone {
            return Err(Error::out_of_range("ends at time 0, so it cannot repeat; give `run.batch`, or a longer one"));
        }
    }
    let lengths = || faults.by_server.iter().flatten().map(|(down, up)| up - down).filter(|length| length.is_finite());
    let (count, availability) =
        (lengths().count() as f64, faults.availability(n, 0.0, faults.span.max(f64::MIN_POSITIVE)));
    let (cycle, down) = if count > 0.0 {
        (faults.span * n as f64 / count, lengths().sum::<f64>() / count)
    } else {
        (f64::INFINITY, 0.0)
    };
    let source = Outages::Traced(faults.into());
    Ok(Failures { source, retries: false, is_from_start, availability, cycle, down, longest_up: f64::INFINITY })
}
