//! How many servers a job may use, and the r_f and r that it then has.

use super::format::{MAX_COUNT, out_of_range};
use super::job::JobSpec;
use crate::error::{Error, Result};
use crate::model::{Discipline, Reach};

/// The names of the counts that a class or a row of a trace can give, in the order of [`Counts`].
pub const COUNTS: [&str; 3] = ["k", "r", "r_f"];

/// k, r and r_f, as far as they are given.
pub type Counts = [Option<usize>; 3];

impl JobSpec {
    /// How many servers it may use, unless it may use all.
    pub(super) fn allowed(&self) -> Option<Reach> {
        Some(self.conditions.access.as_ref()?.reach(self.class))
    }

    /// The fewest servers that it may use, over all the objects that it can read.
    pub fn reach(&self) -> usize {
        self.allowed().map_or(self.n, |reach| reach.fewest)
    }

    /// The most tasks that it can have.
    pub fn widest(&self) -> usize {
        if self.discipline == Discipline::Pool { MAX_COUNT as usize } else { self.reach() }
    }

    /// What messages call that number, and how to raise it if it is not the value of a key.
    fn name_of_widest(&self) -> (String, Option<&'static str>) {
        let (class, access) = (self.class, self.conditions.access.as_ref());
        match (self.allowed().filter(|reach| reach.is_class_confined), access.and_then(|access| access.copies)) {
            _ if self.discipline == Discipline::Pool => ("the limit".into(), None),
            (None, None) => ("n".into(), None),
            (None, Some(_)) => ("objects.copies".into(), None),
            (Some(_), None) => (format!("the number of classes.{class}.servers"), Some("give the class more servers")),
            (Some(Reach { narrowest_object, .. }), Some(_)) => (
                format!("the number of copies of object {narrowest_object} on classes.{class}.servers"),
                Some("give the class more copies of each object"),
            ),
        }
    }

    /// Whether it may be forked to more servers than it starts tasks on.
    pub fn can_fork_wide(&self) -> bool {
        self.discipline.can_fork_wide() && self.hedge.is_none()
    }

    /// Whether r_f is by default the number of copies of an object.
    pub fn forks_to_copies(&self) -> bool {
        self.has_copies && self.can_fork_wide()
    }

    /// Refuses a sample of servers that is too small for a job with this `r_f` and `k`.
    pub fn check_sample(&self, r_f: usize, k: usize) -> Result<()> {
        let (name, least) = if self.discipline.can_fork_wide() { ("r_f", r_f) } else { ("k", k) };
        match self.conditions.queueing.sample {
            Some(sample) if sample < least => Err(out_of_range(
                "policy.sample",
                sample,
                &format!("at least {name} = {least}; raise it, or give a lower {name}"),
            )),
            _ => Ok(()),
        }
    }

    /// The greatest r to choose from, which may be `given` at a `key`.
    pub fn r_max(&self, key: &str, given: Option<usize>, k: usize) -> Result<usize> {
        // A job is forked to no more servers than it looks at.
        let seen = self.conditions.queueing.seen(self.reach());
        // In a pool, tasks past those would not start before the k-th has finished.
        let usual = if k > seen && self.discipline == Discipline::Pool { k + seen - 1 } else { seen.max(k) };
        let (most, r_max) = (self.widest(), given.unwrap_or(usual));
        let refusal = || out_of_range(key, r_max, &format!("from k = {k} to {} = {most}", self.name_of_widest().0));
        (k..=most).contains(&r_max).then_some(r_max).ok_or_else(refusal)
    }
}

/// r_f and r of a `job`, from the counts that are given. An error comes with the place in [`COUNTS`] of the count at fault.
pub fn widths([k, r, r_f]: Counts, job: &JobSpec) -> Result<[usize; 2], (usize, Error)> {
    // Loads stand for r, and k then counts results.
    let (k, r) = job.loads.as_ref().map_or((k, r), |loads| (None, r.or(Some(loads.len()))));
    // An error names only counts that were given, as the others follow them.
    let counts =
        [k, r, r_f, Some(job.widest())].into_iter().enumerate().filter_map(|(place, count)| Some((place, count?)));
    if let Some(((place, a), (next, b))) = counts.clone().zip(counts.skip(1)).find(|(low, high)| low.1 > high.1) {
        let (limit, remedy) = job.name_of_widest();
        let (low, high) = (COUNTS[place], COUNTS.get(next).copied().unwrap_or(&limit));
        let message = match remedy {
            Some(remedy) if next == COUNTS.len() => {
                format!("{low} = {a} is above {limit} = {b}; lower {low}, or {remedy}")
            }
            _ => {
                format!("{low} = {a} is above {high} = {b}; lower {low} or raise {high}, so that k ≤ r ≤ r_f ≤ {limit}")
            }
        };
        let pool = if high == "n" && place < 2 { ", or use the policy `pool`" } else { "" };
        return Err((place, Error::out_of_range(message + pool)));
    }
    // Only in a pool can k be above the number of servers.
    let r = r.or(r_f).unwrap_or(job.reach().max(k.unwrap_or(0)));
    Ok([r_f.unwrap_or(if job.forks_to_copies() { job.reach() } else { r }), r])
}
