//! The metrics of the jobs of a live run, or of a replay.

use super::stage::Stage;
use crate::lab::live::{Passage, Tally};
use crate::model::{Metric, System};
use crate::numerics::{Series, round_to};
use crate::output::report::Latencies;
use crate::study::latencies::summarise;
use crate::theory::OrderStatistic;

/// A closed loop's throughput has its interval from this many stretches of the run.
const STRETCHES: usize = 10;

/// The latency of some `jobs`, with the makespan, the throughput or the success rate where the `stage` has them.
pub fn of_jobs(stage: &Stage, jobs: &[Passage], can_fail: bool) -> Latencies {
    let (system, settings) = (&stage.experiment.system, &stage.experiment.settings);
    let mut found = latency(stage, jobs.iter());
    let mut add = |metric, values: Vec<f64>, map: fn(f64) -> f64| {
        found.metrics.push((metric, Series::new(values).mean().map(|mean| mean.map(|it| round_to(map(it), 7)))));
    };
    let ends =
        |jobs: &[Passage]| jobs.iter().map(|job| job.arrival + job.latency.unwrap_or(0.0)).fold(f64::MIN, f64::max);
    let batch = settings.batch.map(|batch| batch as usize).or(system.trace().map(|trace| trace.jobs.len()));
    if let Some(batch) = batch {
        add(Metric::Makespan, jobs.chunks_exact(batch).map(|jobs| ends(jobs) - jobs[0].arrival).collect(), |it| it);
    }
    if system.conditions.clients.is_some() && settings.batch.is_none() && !jobs.is_empty() {
        let (length, mut last) = (jobs.len().div_ceil(STRETCHES), jobs[0].arrival);
        let successes = jobs.iter().filter_map(|job| job.latency).count() as f64 / jobs.len().div_ceil(length) as f64;
        let pace = |stretch| {
            let end = ends(stretch).max(last);
            (end - std::mem::replace(&mut last, end)) / successes
        };
        add(Metric::Throughput, jobs.chunks(length).map(pace).collect(), |pace| pace.max(0.0).recip());
    }
    if can_fail {
        add(Metric::SuccessRate, jobs.iter().map(|job| f64::from(job.latency.is_some())).collect(), |it| {
            it.clamp(0.0, 1.0)
        });
    }
    found
}

/// The latency of those `jobs` that succeeded.
pub fn latency<'a>(stage: &Stage, jobs: impl Iterator<Item = &'a Passage>) -> Latencies {
    summarise(&Vec::from_iter(jobs.filter_map(|job| job.latency)), &stage.experiment.settings.quantiles)
}

/// The mean number of results that those `jobs` took which succeeded.
pub fn mean_results<'a>(jobs: impl Iterator<Item = &'a Passage>) -> Option<f64> {
    let results = Vec::from_iter(jobs.filter(|job| job.latency.is_some()).map(|job| f64::from(job.results)));
    (!results.is_empty()).then(|| round_to(results.iter().sum::<f64>() / results.len() as f64, 5))
}

/// The mean time of the tasks that computed to their end, apart from waiting for a core; and the model's for the same.
pub fn task_times(stage: &Stage, tally: &Tally) -> Option<(f64, f64)> {
    let (system, hosts) = (&stage.experiment.system, stage.hosts());
    // A task is taken to meet the others of its job, as far as there are cores for them.
    let slowdown = |r: usize| hosts.slowdown(r.min(hosts.servers).min(hosts.cores as usize));
    let of_kind = |(_, kind): (f64, &System)| {
        let (count, uncoded) = kind.uncoded.as_ref().map_or((0, &kind.task), |(count, task)| (*count, task));
        (count, [uncoded, &kind.task].map(|task| OrderStatistic::single(&task.work).mean() * slowdown(kind.r)))
    };
    let modelled = Vec::from_iter(system.kinds().map(of_kind));
    let (mut sums, mut count) = ([0.0; 2], 0.0);
    for (task, work) in tally.works(hosts).filter(|(task, _)| task.computed.is_whole) {
        let (uncoded, times) = modelled[task.kind];
        let result = task.part.1 as usize + task.part.2 as usize * system.kind(task.kind).r;
        (sums, count) =
            ([sums[0] + work, sums[1] + times[usize::from(result >= uncoded)] - stage.usual_wait(task)], count + 1.0);
    }
    // On a busy machine the waits that are taken off can outweigh short tasks, whose time is then not known.
    (count > 0.0 && sums[1] >= 0.0).then(|| sums.map(|sum| round_to(sum / count, 5)).into())
}
