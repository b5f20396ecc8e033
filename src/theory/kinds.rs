//! The run times of a system whose jobs differ.

use super::{Moments, OrderStatistic, parts, sampled, sizes};
use crate::model::{Adaptation, AnyDistribution, Busy, Cancel, System, TaskTime};

/// How long one sort of job runs.
pub struct RunTime {
    /// Its share of all jobs.
    pub share: f64,
    pub class: usize,
    /// The system as it would be if no other jobs came.
    pub system: System,
    /// X(k:r), up to where a deadline or a failure would cut it off.
    pub job: OrderStatistic,
    /// Whether it is of tasks that outlive their job, and so no part of its latency.
    pub is_aside: bool,
    /// Whether it is of the job's size, with tasks of their mean time. If not, it is the other way round.
    pub(super) is_of_size: bool,
    /// The other of those two, which multiplies it once it is divided by its mean.
    pub(super) factor: Option<OrderStatistic>,
    /// The moments of the run time at the scenario's r, and that r. A kind has them in one entry only.
    pub(super) moments: Option<(Moments, usize)>,
}

impl RunTime {
    /// All the ways in which a job of the system may come to be long. There is one at least.
    pub fn all(system: &System) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, (share, kind)) in system.kinds().enumerate().filter(|(_, (share, _))| *share > 0.0) {
            let class = system.class_of(index);
            all.extend(Self::of_kind(kind).into_iter().map(|it| Self { share, class, ..it }));
        }
        // The r that `adapt` starts from is no part of a steady state, so neither is its tail.
        if let Some(Adaptation { final_r: Some(r), r_max, .. }) = system.adapt {
            let r_f = if system.is_fcfs() { r_max } else { r };
            let moments = all.iter().find_map(|it| it.moments);
            let settled = Self::of_kind(&System { r, r_f, ..system.clone() });
            all = settled.into_iter().map(|it| Self { moments: it.moments.and(moments), ..it }).collect();
        }
        if let Some(adapt) = system.adapt.filter(|adapt| adapt.explore > 0.0) {
            let system = System { r: system.k, ..system.clone() };
            all.push(Self { share: adapt.explore, ..Self::new(&system, OrderStatistic::of_job(&system)) });
        }
        all
    }

    fn new(system: &System, job: OrderStatistic) -> Self {
        let job = job.capped(system.conditions.longest_task());
        let system = system.clone();
        Self { share: 1.0, class: 0, system, job, is_aside: false, is_of_size: false, factor: None, moments: None }
    }

    fn of_kind(kind: &System) -> Vec<Self> {
        let (mut all, mut job) = (Vec::new(), OrderStatistic::of_job(kind));
        let (moments, mut system) = (Some((moments(kind, &job), kind.r)), kind.clone());
        if let Some(service) = at_mean_speed(kind) {
            system.service = service;
            job = OrderStatistic::of_job(&system);
        }
        // A great size, and then a long draw for a job of the mean size.
        let size = kind.job_size.as_ref().map(OrderStatistic::single);
        if let Some(size) = &size {
            let sized = |system: &System, job: OrderStatistic| {
                let time = OrderStatistic::single(&size.distribution.clone().transformed(job.finite_mean(), 0.0));
                Self { is_of_size: true, factor: Some(job), ..Self::new(system, time) }
            };
            all.push(sized(kind, job));
            if kind.k < kind.r && kind.conditions.cancel != Cancel::All {
                let last = OrderStatistic::new(&system.service, kind.r, kind.r);
                all.push(Self { is_aside: true, ..sized(&System { k: kind.r, ..kind.clone() }, last) });
            }
            system.service = system.service.transformed(size.finite_mean(), 0.0);
            job = OrderStatistic::of_job(&system);
        }
        all.push(Self { moments, factor: size.clone(), ..Self::new(&system, job) });

        // One long task is enough: in a slow group, where the others are rejected, or where it runs on.
        let is_felt = kind.task.work.is_coupled() || kind.conditions.busy == Busy::Reject;
        if kind.k < kind.r && (is_felt || kind.conditions.cancel != Cancel::All) {
            let task = Self::new(&System { k: kind.r, ..system.clone() }, OrderStatistic::single(&system.service));
            all.push(Self { is_aside: !is_felt, factor: size, ..task });
        }
        all
    }

    /// The mean run time over all jobs, at the r of the scenario.
    pub fn mean(all: &[Self]) -> f64 {
        all.iter().filter_map(|it| Some(it.share * it.moments?.0.mean)).sum()
    }

    /// Of those that are part of a latency, the one with the heaviest tail, and of equals the longest.
    pub fn heaviest(all: &[Self]) -> &Self {
        let weight = |it: &Self| (-it.job.tail_index(), it.job.mean());
        let felt = all.iter().filter(|it| !it.is_aside);
        felt.reduce(|a, b| if weight(b) > weight(a) { b } else { a }).expect("a system has jobs")
    }
}

/// The time of a task, if the servers' speeds put it on another scale than `service`.
fn at_mean_speed(kind: &System) -> Option<AnyDistribution> {
    let speed = Some(nominal_speed(kind)).filter(|&speed| speed != 1.0)?;
    Some(kind.task.whole(kind.parts.map_or(1, |parts| parts.each) as f64 / speed))
}

/// The speed that run times are taken at: the mean of the servers', unless that is near 1.
pub(super) fn nominal_speed(kind: &System) -> f64 {
    let mean = kind.conditions.speeds.as_deref().map(|speeds| speeds.iter().sum::<f64>() / speeds.len() as f64);
    mean.filter(|speed| !(0.5..=2.0).contains(speed)).unwrap_or(1.0)
}

/// The moments of the run time of one `kind` of job, whose X(k:r) is `job`.
pub fn moments(kind: &System, job: &OrderStatistic) -> Moments {
    let ranks = sampled::Ranks::of_peeling(kind);
    // The transfers of parts are scaled as the `delays` are, if those are scaled.
    let of_tasks = |task: &TaskTime, delays: f64| match (kind.parts, &ranks) {
        (Some(parts), _) => {
            let task = TaskTime { work: task.work.clone().transformed(1.0, delays * parts.transfer), ..task.clone() };
            parts::moments(&task, parts, kind.r).unwrap_or_else(|| sampled::in_parts(&task, parts, kind.r))
        }
        (None, Some(ranks)) => ranks.moments(&task.whole_roughly(1.0)),
        (None, None) => {
            Moments::of(&OrderStatistic::of_job(&System { service: task.whole_roughly(1.0), ..kind.clone() }))
        }
    };
    let size = kind.job_size.as_ref().map(OrderStatistic::single);
    let sized = |moments: Moments| size.as_ref().map_or(moments, |size| moments.times(Moments::of(size)));
    match (kind.task.delay.as_ref().map(|delay| delay.value()), &size) {
        (None, _) | (_, None) if kind.parts.is_none() && ranks.is_none() => sized(Moments::of(job)),
        (Some(delay), Some(size)) if delay.is_none() || kind.parts.is_some_and(|parts| parts.transfer > 0.0) => {
            sizes::moments(size, &kind.task, of_tasks)
        }
        // A constant delay moves the end of every task alike.
        (Some(Some(delay)), _) => sized(of_tasks(&TaskTime { delay: None, ..kind.task.clone() }, 1.0)).delayed(delay),
        _ => sized(of_tasks(&kind.task, 1.0)),
    }
}
