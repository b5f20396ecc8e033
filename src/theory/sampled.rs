//! The moments of a run time that has no handy formula, from a fixed sample of jobs.

use crate::code::{Completion, Early, Progress};
use crate::random::Rng;
use crate::system::System;

/// The sample has about so many task times, in as many jobs as lie between these.
const SIZE: (usize, [usize; 2]) = (1_000_000, [20, 100_000]);

/// Whether the run time of a kind of job is more than an order statistic, or a multiple of one.
pub fn is_sampled(kind: &System) -> bool {
    let peels = kind.completion.as_ref().is_some_and(|completion| matches!(completion.early, Early::Peeling(_)));
    peels || kind.parts.is_some() || (kind.job_size.is_some() && kind.task.delay.is_some())
}

/// The mean, and E[Y²] / E[Y]², with all tasks starting together.
pub fn moments(kind: &System) -> (f64, f64) {
    let (each, needed) = kind.parts.map_or((1, kind.k), |parts| (parts.each, parts.needed));
    let completion = kind.completion.clone().unwrap_or(Completion::any(needed));
    let (mut rng, mut ends) = (Rng::new(1), Vec::new());
    let mut run_time = |_| {
        let size = kind.job_size.as_ref().map_or(1.0, |size| size.at(rng.uniform()));
        ends.clear();
        for task in 0..kind.r {
            let mut end = kind.task.delay.as_ref().map_or(0.0, |delay| delay.at(rng.uniform()));
            for _ in 0..each {
                end += size * kind.task.work.at(rng.uniform());
                ends.push((end, task));
            }
        }
        ends.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut progress = Progress::new(needed, kind.r);
        let completes = |&&(_, task): &&(f64, usize)| {
            completion.needs(&progress, task) && completion.record(&mut progress, task, kind.r)
        };
        ends.iter().find(completes).map_or(f64::INFINITY, |&(end, _)| end)
    };
    let times: Vec<f64> = (0..(SIZE.0 / (kind.r * each)).clamp(SIZE.1[0], SIZE.1[1])).map(&mut run_time).collect();
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    let variability = times.iter().map(|time| (time / mean).powi(2)).sum::<f64>() / times.len() as f64;
    (mean, if mean > 0.0 { variability } else { 1.0 })
}
