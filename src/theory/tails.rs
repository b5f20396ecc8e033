//! Which jobs a long job holds up, and when that makes the mean latency infinite in a stable system.

use statrs::function::factorial::ln_binomial;

use super::RunTime;
use super::leeway::Leeway;
use crate::model::{Discipline, Family, HasFeatures, Method, Placement, Queue, Reach, Release, System};

/// The servers that a long job keeps to its end. A great size makes all its tasks long.
pub fn held(system: &System, is_of_size: bool) -> usize {
    if is_of_size || system.holds_servers() { system.r } else { system.r - system.k + 1 }.min(system.most_reach())
}

/// How many long jobs at once, each on `held` servers, can hold up a later job of this `kind` for as long as they last.
fn long_jobs_to_block(kind: &System, held: usize) -> usize {
    kind.servers_to_block().div_ceil(held)
}

/// Whether one long job holds up later ones, as in an M/G/1 queue.
pub fn one_job_can_block(system: &System) -> bool {
    long_jobs_to_block(system, held(system, false)) == 1
}

/// The share of all jobs that come to the same queues as one of this `kind`.
pub fn share_of_queue(kind: &System) -> f64 {
    match &kind.conditions.access {
        // Behind a gang that cannot start, all others wait too.
        Some(access) if !kind.is_gang() => access.most_shared(),
        _ if kind.is_grouped() => (kind.groups() as f64).recip(),
        _ => 1.0,
    }
}

/// The share of later jobs of this `kind` that cannot finish while one long job keeps `held` servers.
pub fn blocked_share(kind: &System, held: usize) -> f64 {
    if let Some(Reach { fewest: n, .. }) = kind.allowed {
        return share_of_queue(kind) * blocked_share(&System { n, allowed: None, ..kind.clone() }, held.min(n));
    }
    let &System { n, r_f, k, .. } = kind;
    // A job is blocked if it is forked to this many of them.
    let needed = r_f - k + 1;
    match kind.discipline {
        _ if long_jobs_to_block(kind, held) > 1 => 0.0,
        Discipline::Fcfs { placement: Placement::Group } | Discipline::Gang { queue: Queue::Group, .. } => {
            1.0 / kind.groups() as f64
        }
        Discipline::Gang { .. } | Discipline::Pool => 1.0,
        // The same sets come round again. This is Markov's inequality, since a job meets held × r_f / n on average.
        Discipline::Fcfs { placement: Placement::RoundRobin } => {
            (held as f64 / needed as f64 * r_f as f64 / n as f64).min(1.0)
        }
        _ => {
            let ln_ways = |of: usize, chosen: usize| ln_binomial(of as u64, chosen as u64);
            let chance = |met| (ln_ways(held, met) + ln_ways(n - held, r_f - met) - ln_ways(n, r_f)).exp();
            (needed..=held.min(r_f)).map(chance).sum::<f64>().min(1.0)
        }
    }
}

/// The kinds of job that share the servers of a mix, with their shares. Of a trace, the widest stands for all.
pub fn neighbours(whole: &System) -> impl Iterator<Item = (f64, &System)> + Clone {
    let is_traced = whole.trace().is_some();
    let classes = whole.kinds().take_while(move |_| whole.mix.is_some() && !is_traced);
    classes.filter(|(share, _)| *share > 0.0).chain(is_traced.then_some((1.0, whole)))
}

/// Whether a job's r servers are taken together and come free together.
pub fn is_in_step(system: &System) -> bool {
    let end_together = system.k == 1 || system.service.family() == Family::Deterministic;
    match system.discipline {
        _ if !system.suits(Method::Queueing) => false,
        Discipline::Gang { release, .. } => release == Release::Job || end_together,
        _ => end_together && system.is_grouped() && system.r_f.is_multiple_of(system.r),
    }
}

/// The c of a system that is one or more M/G/c queues with service X(k:r).
pub fn servers_to_a_queue(system: &System) -> Option<usize> {
    match system.discipline {
        _ if !system.suits(Method::Queueing) => None,
        Discipline::Gang { .. } if one_job_can_block(system) => Some(1),
        Discipline::Gang { .. } => is_in_step(system).then_some(system.groups()),
        _ => is_in_step(system).then_some(system.r_f / system.r),
    }
}

/// How many long jobs on `held` servers it takes to leave a queue with no capacity, if they take it away evenly.
pub fn long_jobs_to_fill(system: &System, held: usize) -> f64 {
    let shared = if system.is_grouped() { system.r_f } else { system.reach() };
    match (servers_to_a_queue(system), &system.discipline) {
        (Some(servers), _) => servers as f64,
        (None, Discipline::Gang { release: Release::Job, .. }) => (shared / system.r) as f64,
        (None, _) => shared as f64 / held as f64,
    }
}

/// Whether the mean latency of the `whole` is infinite at a `load` between 0 and 1, by the tails of its `run_times`.
pub fn queueing_mean_is_infinite(whole: &System, run_times: &[RunTime], load: f64) -> bool {
    if !whole.suits(Method::InfiniteMean) {
        return false;
    }
    let to_block = |leeway: Option<Leeway>, held: usize| {
        let others = neighbours(whole).map(|(_, kind)| long_jobs_to_block(kind, held));
        let anywhere = others.min().unwrap_or_else(|| long_jobs_to_block(whole, held));
        leeway.map_or(anywhere as f64, |leeway| (leeway.to_block / held as f64).ceil())
    };
    let is_too_heavy = |&RunTime { ref system, ref job, is_of_size, .. }: &RunTime| {
        let (held, leeway) = (held(system, is_of_size), Leeway::of(whole, run_times, job.tail_index(), load));
        // A backlog builds once long jobs have taken the spare capacity: Scheller-Wolf's result for M/G/c.
        let to_fill = leeway.and_then(|leeway| leeway.spare).map(|spare| spare / held as f64);
        let to_fill = to_fill.unwrap_or_else(|| long_jobs_to_fill(system, held) * (1.0 - load)).ceil();
        let long_jobs = to_fill.min(to_block(leeway, held)).min(long_jobs_to_block(system, held) as f64);
        long_jobs * (job.tail_index() - 1.0) <= 1.0 && !super::sampled::peels(system)
    };
    // A task that runs on, or is slow to stop, keeps one server.
    let [cancel, _] = whole.overhead_tails();
    let outliving = run_times.iter().filter(|it| it.is_aside).fold(cancel, |least, it| least.min(it.job.tail_index()));
    run_times.iter().filter(|it| !it.is_aside && it.job.tail_index() <= 2.0).any(is_too_heavy)
        || (outliving <= 2.0 && to_block(Leeway::of(whole, run_times, outliving, load), 1) * (outliving - 1.0) <= 1.0)
}
