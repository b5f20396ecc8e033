//! The key `failures`: times up and down that are drawn, or a trace of faults.

use std::path::Path;

use super::distribution::Reader;
use super::node::Node;
use crate::error::{Error, Result};
use crate::input::io::faults;
use crate::model::system::{Failures, Faults, OutageSource, System};
use crate::theory::{HEAVY_TAIL, OrderStatistic, alternating};
use crate::warning::{Warning, WarningCode};

/// The years from 1989 to 2096, in seconds since 1970.
const DATES: std::ops::Range<f64> = 6e8..4e9;
/// Two files are on different clocks if the times in them lie further apart than this share of a date.
const APART: f64 = 0.01;

/// A run `is_from_start` if it is a trace or a batch, and so has a time 0.
pub fn read(node: &Node<'_>, n: usize, is_from_start: bool, reader: &mut Reader<'_>) -> Result<Failures> {
    let object = node.object(&["up", "down", "trace", "decimal", "start", "lost"])?;
    object.exclusive(&["trace", "decimal", "start"], &["up", "down"])?;
    let retries = object.optional("lost", |node| node.choice(&[("drop", false), ("retry", true)]))? == Some(true);
    if let Some(file) = object.get("trace") {
        let decimal = object.optional("decimal", |node| node.choice(&super::distribution::DECIMALS))?;
        let faults = faults::read(&reader.sources.tables, Path::new(file.text()?), n, decimal)
            .map_err(|error| error.at(&file.key))?;
        let faults = object.optional("start", |node| counted_from(&node, &faults))?.unwrap_or(faults);
        return traced(faults, n, is_from_start, &mut reader.warnings)
            .map(|it| Failures { retries, has_start: object.get("start").is_some(), ..it })
            .map_err(|error| error.at(&file.key));
    }
    let mut spells = |name: &str| -> Result<OrderStatistic> {
        let node = object.require(name, "distributions for the times `up` and `down`, or else a `trace`")?;
        match OrderStatistic::single(&reader.read(&node)?) {
            spell if spell.mean().is_infinite() => {
                Err(Error::out_of_range("has an infinite mean; lighten its tail").at(&node.key))
            }
            spell if spell.mean() == 0.0 && name == "up" => {
                Err(Error::out_of_range("is always 0; lengthen it").at(&node.key))
            }
            spell => Ok(spell),
        }
    };
    let spells = [spells("up")?, spells("down")?];
    let failures = Failures { retries, is_from_start, ..alternating(&spells) };
    if failures.is_in_step() && n > 1 {
        let message = "with constant times up and down, all servers fail together; to stagger them, let one vary";
        reader.warnings.push(Warning::new(WarningCode::FailuresInStep, message));
    }
    if let index @ ..=HEAVY_TAIL = spells[1].tail_index() {
        let message = format!(
            "`failures.down` has a tail of index {index}, so means take many jobs to settle if jobs wait for \
             repairs; use quantiles, or give a `deadline`"
        );
        reader.warnings.push(Warning::new(WarningCode::HeavyTail, message));
    }
    Ok(failures)
}

/// The `faults` on a clock that reads 0 at the time that the `node` gives.
fn counted_from(node: &Node<'_>, faults: &Faults) -> Result<Faults> {
    let start = node.non_negative()?;
    if start > faults.span {
        let message = format!("is after the last event of the fault trace, at {}; lower it", faults.span);
        return Err(Error::out_of_range(message).at(&node.key));
    }
    let moved = |own: &Vec<(f64, f64)>| {
        let later = own.iter().filter(|&&(down, up)| up > start || down == start);
        later.map(|(down, up)| ((down - start).max(0.0), up - start)).collect()
    };
    Ok(Faults { by_server: faults.by_server.iter().map(moved).collect(), span: faults.span - start })
}

fn traced(mut faults: Faults, n: usize, is_from_start: bool, warnings: &mut Vec<Warning>) -> Result<Failures> {
    let gone = faults.by_server.iter().filter(|own| Faults::never_returns(own)).count();
    if !is_from_start {
        // In the long run, a server that never returns is never there.
        faults
            .by_server
            .iter_mut()
            .filter(|own| Faults::never_returns(own))
            .for_each(|own| *own = vec![(0.0, f64::INFINITY)]);
        let message = format!("servers that never return are down throughout, as the trace repeats: {gone}");
        warnings.extend((gone > 0).then(|| Warning::new(WarningCode::DownForGood, message)));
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
    let source = OutageSource::Traced(faults.into());
    Ok(Failures {
        source,
        retries: false,
        is_from_start,
        has_start: false,
        availability,
        cycle,
        down,
        longest_up: f64::INFINITY,
        planted: None,
    })
}

/// Refuses a fault trace that seems to be on another clock than the jobs, unless `failures.start` says how the two lie.
///
/// Dates that counted from 0 would leave the servers up for fifty years before the first fault.
pub fn check_clock(system: &System) -> Result<()> {
    let failures = system.conditions.failures.as_deref().filter(|it| !it.has_start);
    let Some(OutageSource::Traced(faults)) = failures.map(|it| &it.source) else { return Ok(()) };
    // In a steady state, a server that never returns has been down from 0.
    let downs = faults.by_server.iter().flatten().filter(|&&fault| fault != (0.0, f64::INFINITY));
    let Some(first) = downs.map(|fault| fault.0).reduce(f64::min) else { return Ok(()) };
    let (origin, jobs) = system.trace().map_or((0.0, &[][..]), |trace| (trace.origin, &trace.jobs));
    let [soonest, latest] = [jobs.first(), jobs.last()].map(|job| job.map_or(0.0, |job| job.arrival));

    let is_date = |time: f64| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| DATES.contains(&(time / unit)));
    // No log of dates covers three times the years from 1970 to its start.
    let has_dates = is_date(first) && 4.0 * first > faults.span;
    let is_later = has_dates && first - origin - latest > APART * first;
    let is_earlier = origin - faults.span > APART * origin;
    if !is_later && !is_earlier {
        return Ok(());
    }
    let cause = format!("the faults lie from {first} to {}, and jobs come from {} on", faults.span, origin + soonest);
    let remedy = match has_dates {
        true if is_date(origin) && (first / origin).log10().abs() > 2.0 => "write both in one unit of time".into(),
        _ => {
            let start = if has_dates { first - soonest } else { 0.0 };
            format!("set failures.start to the time in this file at which the run begins, such as {start}")
        }
    };
    Err(Error::input(format!("{cause}, so they seem to be on different clocks; {remedy}")).at("failures.trace"))
}
