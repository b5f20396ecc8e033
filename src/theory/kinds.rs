//! The run times of a system whose jobs differ.

use super::OrderStatistic;
use crate::system::System;

/// How long one sort of job runs.
pub struct RunTime {
    /// Of all jobs.
    pub share: f64,
    pub class: usize,
    /// As if no other jobs came.
    pub system: System,
    /// X(k:r).
    pub job: OrderStatistic,
    /// See [`moments`]. A kind has them in one entry only.
    pub(super) moments: Option<(f64, f64)>,
}

impl RunTime {
    /// All the ways in which a job of the system may come to be long. There is one at least.
    ///
    /// With `job_size`, a kind has two: a long draw for a job of the mean size, and a great size.
    pub fn all(system: &System) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, (share, kind)) in system.kinds().enumerate().filter(|(_, (share, _))| *share > 0.0) {
            let class = system.mix.as_ref().map_or(0, |mix| mix.kinds[index].request.class as usize);
            let mut add = |system: System, job, moments| all.push(Self { share, class, system, job, moments });
            let job = OrderStatistic::of_job(kind);
            let moments = Some(moments(kind, &job));
            let Some(size) = &kind.job_size else {
                add(kind.clone(), job, moments);
                continue;
            };
            let finite = |job: OrderStatistic| if job.mean().is_finite() { job.mean() } else { job.typical() };
            add(kind.clone(), OrderStatistic::single(&size.clone().transformed(finite(job), 0.0)), None);
            let service = kind.service.clone().transformed(finite(OrderStatistic::single(size)), 0.0);
            let sized = System { service, ..kind.clone() };
            add(sized.clone(), OrderStatistic::of_job(&sized), moments);
        }
        if let Some(adapt) = system.adapt.filter(|adapt| adapt.explore > 0.0) {
            let system = System { r: system.k, ..system.clone() };
            all.push(Self {
                share: adapt.explore,
                class: 0,
                job: OrderStatistic::of_job(&system),
                system,
                moments: None,
            });
        }
        all
    }

    /// Over all jobs, at the r of the scenario.
    pub fn mean(all: &[Self]) -> f64 {
        all.iter().filter_map(|it| Some(it.share * it.moments?.0)).sum()
    }

    /// The one with the heaviest tail, and of equals the longest.
    pub fn heaviest(all: &[Self]) -> &Self {
        let weight = |it: &Self| (-it.job.tail_index(), it.job.mean());
        all.iter().reduce(|a, b| if weight(b) > weight(a) { b } else { a }).expect("a system has jobs")
    }
}

/// The mean of a kind's run time, and E[Y²] / E[Y]². `job` is its X(k:r).
pub fn moments(kind: &System, job: &OrderStatistic) -> (f64, f64) {
    let size = kind.job_size.as_ref().map(OrderStatistic::single);
    let (mean, variability) = size.map_or((1.0, 1.0), |size| (size.mean(), size.variability()));
    (if mean == 0.0 || job.mean() == 0.0 { 0.0 } else { mean * job.mean() }, variability * job.variability())
}
