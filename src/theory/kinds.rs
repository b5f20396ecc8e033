//! The run times of a system whose jobs differ.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Moments, OrderStatistic, parts, rules, sampled, sizes};
use crate::model::{Adaptation, AnyDistribution, Busy, Cancel, Discipline, Early, Family, Placement, System, TaskTime};

/// Which of the estimates mean something for a kind of job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Estimated {
    /// Its r tasks do not start together even on idle servers, or it has no one r.
    Neither,
    /// Its servers need not be as loaded as the others.
    Cost,
    #[default]
    Both,
}

impl Estimated {
    pub(super) fn of(kind: &System) -> Self {
        match kind.discipline {
            Discipline::Fcfs { placement: Placement::Idle } => Self::Neither,
            _ if kind.r > kind.reach() => Self::Neither,
            _ if kind.allowed.is_some() => Self::Cost,
            _ => Self::Both,
        }
    }
}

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
    pub(super) estimated: Estimated,
}

impl RunTime {
    /// All the ways in which a job of the system may come to be long. There is one at least.
    pub fn all(system: &System) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, (share, kind)) in system.kinds().enumerate().filter(|(_, (share, _))| *share > 0.0) {
            let class = system.class_of(index);
            let own = Self::of_kind(kind).into_iter().chain(Self::of_leftovers(system, index, share, kind));
            all.extend(own.map(|it| Self { share, class, ..it }));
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
        let (system, (is_aside, is_of_size, factor, moments, estimated)) = (system.clone(), Default::default());
        Self { share: 1.0, class: 0, system, job, is_aside, is_of_size, factor, moments, estimated }
    }

    /// How long the tasks that outlive a stage hold up a later one of their own job, if there are enough of them.
    ///
    /// The stage is the `kind` at this `index` of the `whole`, and has this `share`.
    fn of_leftovers(whole: &System, index: usize, share: f64, kind: &System) -> Option<Self> {
        let (entries, kind) = (whole.stages()?.entries(), stand_in(kind));
        let of_class = || whole.kinds().skip(index - index % entries).take(entries);
        let repeats = share * whole.visits() as f64 / of_class().map(|(share, _)| share).sum::<f64>();
        let later = of_class().skip(index % entries + usize::from(repeats < 1.5));
        let needed = later.map(|(_, kind)| kind.servers_to_block()).min()?;
        (kind.conditions.cancel != Cancel::All && needed <= kind.r - kind.k).then_some(())?;
        let k = kind.r - needed + 1;
        let time = OrderStatistic::new(&kind.service, k, kind.r);
        Some(Self {
            factor: kind.job_size.as_ref().map(OrderStatistic::single),
            ..Self::new(&System { k, ..kind }, time)
        })
    }

    fn of_kind(kind: &System) -> Vec<Self> {
        let (estimated, kind) = (Estimated::of(kind), &stand_in(kind));
        let (mut all, mut job) = (Vec::new(), OrderStatistic::of_job(kind));
        let moments = Some((moments(kind, &job), kind.r));
        let fewer = with_fewest_tasks(kind);
        fewer.iter().for_each(|kind| job = OrderStatistic::of_job(kind));
        let kind = fewer.as_ref().unwrap_or(kind);
        let mut system = kind.clone();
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
        all.push(Self { moments, estimated, factor: size.clone(), ..Self::new(&system, job) });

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

/// A job whose tasks start together, and which runs for about as long as one of this `kind`, with the same tail.
///
/// It is the kind itself, unless that may wait for more than k results, or has more tasks than servers. Those then run
/// in waves.
pub fn stand_in(kind: &System) -> System {
    let kind = &System { k: kind.most_needed().map_or(kind.k, |most| most.clamp(kind.k, kind.r)), ..kind.clone() };
    let (servers, k) = (kind.reach(), kind.k);
    if kind.r <= servers {
        return kind.clone();
    }
    // A job is complete before any later task than these can start.
    let r = kind.r.min(k + servers - 1);
    let waves = k.saturating_sub(servers) as f64 / servers as f64;
    let work = kind.task.work.clone().transformed(kind.longest_load(), 0.0);
    let earlier = waves * OrderStatistic::single(&kind.service).finite_mean();
    let task = TaskTime { work: work.transformed(1.0, earlier), ..kind.task.clone() };
    let service = kind.service.clone().transformed(1.0, earlier);
    System { r, r_f: r, task, service, parts: None, completion: None, ..kind.clone() }
}

/// A job of this `kind` with only the tasks that it is sure to have, if those may be fewer than r. Its tail is heavier.
fn with_fewest_tasks(kind: &System) -> Option<System> {
    // This is the job with r tasks. It waits for no more of them than `most`.
    let with = |r: usize, most: usize| {
        let (k, completion) = match kind.completion.as_ref().map(|completion| &completion.early) {
            Some(&Early::Pieces(pieces)) if pieces <= r && r - r / pieces < most => {
                (r - r / pieces + 1, kind.completion.clone())
            }
            _ => (kind.k.min(most), None),
        };
        System { r, r_f: r, k, completion, ..kind.clone() }
    };
    if kind.discipline == (Discipline::Fcfs { placement: Placement::Idle }) {
        return Some(with(kind.k, kind.k));
    }
    let hedge = kind.hedge.filter(|hedge| hedge.first < kind.r)?;
    let awaited = hedge.finished.filter(|_| hedge.after.is_infinite());
    let left = kind.r - hedge.first + awaited.unwrap_or(0);
    let (after, spare) = (hedge.relaunches.then(|| with(left, left)), |it: &System| it.r - it.k);
    let before = awaited.map(|finished| with(hedge.first, finished));
    before.filter(|before| spare(before) < spare(after.as_ref().unwrap_or(kind))).or(after)
}

/// The time of a task, if the servers' speeds put it on another scale than `service`.
fn at_mean_speed(kind: &System) -> Option<AnyDistribution> {
    let speed = Some(nominal_speed(kind)).filter(|&speed| speed != 1.0)?;
    Some(kind.task.whole(kind.longest_load() / speed))
}

/// The speed that run times are taken at: the mean of the servers', unless that is near 1.
pub(super) fn nominal_speed(kind: &System) -> f64 {
    let mean = kind.conditions.speeds.as_deref().map(|speeds| speeds.iter().sum::<f64>() / speeds.len() as f64);
    mean.filter(|speed| !(0.5..=2.0).contains(speed)).unwrap_or(1.0)
}

/// The moments of the run time of one `kind` of job, whose X(k:r) is `job`.
pub fn moments(kind: &System, job: &OrderStatistic) -> Moments {
    let ranks = sampled::Ranks::of(kind).filter(|_| kind.parts.is_none());
    let is_simple = kind.parts.is_none() && kind.loads().is_none();
    // The transfers of parts are scaled as the `delays` are, if those are scaled.
    let of_tasks = |task: &TaskTime, delays: f64| match &ranks {
        Some(ranks) => ranks.moments(&task.whole_roughly(1.0)),
        None if is_simple => {
            Moments::of(&OrderStatistic::of_job(&System { service: task.whole_roughly(1.0), ..kind.clone() }))
        }
        None => {
            let transfer = delays * kind.parts.map_or(0.0, |parts| parts.transfer);
            let task = TaskTime { work: task.work.clone().transformed(1.0, transfer), ..task.clone() };
            by_rule(kind, &task).unwrap_or_else(|| sampled::by_results(kind, &task))
        }
    };
    let size = kind.job_size.as_ref().map(OrderStatistic::single);
    let sized = |moments: Moments| size.as_ref().map_or(moments, |size| moments.times(Moments::of(size)));
    match (kind.task.delay.as_ref().map(|delay| delay.value()), &size) {
        (None, _) | (_, None) if is_simple && ranks.is_none() => sized(Moments::of(job)),
        (Some(delay), Some(size)) if delay.is_none() || kind.parts.is_some_and(|parts| parts.transfer > 0.0) => {
            sizes::moments(size, &kind.task, of_tasks)
        }
        // A constant delay moves the end of every task alike.
        (Some(Some(delay)), _) => sized(of_tasks(&TaskTime { delay: None, ..kind.task.clone() }, 1.0)).delayed(delay),
        _ => sized(of_tasks(&kind.task, 1.0)),
    }
}

/// The moments of a job of a `kind` with parts or loads, if its tasks take this time and an integral is affordable.
fn by_rule(kind: &System, task: &TaskTime) -> Option<Moments> {
    let job = match (kind.completion.as_ref().map(|completion| &completion.early), kind.parts) {
        (Some(Early::Loads(loads)), _) => {
            let of_load: HashMap<_, _> =
                loads.counts.iter().unique().map(|&it| (it, task.whole_roughly(it as f64))).collect();
            rules::of_loads(
                loads,
                loads.counts.iter().map(|count| of_load[count].clone()).collect(),
                kind.r - kind.k + 1,
            )
        }
        (Some(Early::Layers(layers)), Some(parts)) => rules::of_layers(layers, parts::ends(task, parts)?),
        (None, Some(parts)) => return parts::moments(task, parts, kind.r),
        _ => None,
    };
    job.as_ref().map(Moments::of)
}

/// The mean time of a task, by the speed of its server.
pub(super) fn mean_task(system: &System) -> impl Fn(f64) -> f64 {
    let mean = |time: Option<&AnyDistribution>, or: f64| time.map_or(or, |time| OrderStatistic::single(time).mean());
    let (work, size) = (mean(Some(&system.task.work), 0.0), mean(system.job_size.as_ref(), 1.0));
    let delay = mean(system.task.delay.as_ref(), 0.0);
    move |speed| delay + if work == 0.0 || size == 0.0 { 0.0 } else { work * size / speed }
}

/// The mean of the task times, if those are exponential.
pub(super) fn mean_if_memoryless(kind: &System) -> Option<f64> {
    (kind.service.family() == Family::Exponential).then(|| OrderStatistic::single(&kind.service).mean())
}

/// The mean time to decode a job.
pub(super) fn mean_decoding(kind: &System) -> f64 {
    kind.decode.as_ref().map_or(0.0, |decode| OrderStatistic::single(decode).mean())
}
