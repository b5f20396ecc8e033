//! The two engines, given the same draws, agree job by job.

use super::outcomes::{Outcomes, Simulator};
use super::{FollowedRun, Workload, event::Events, recursion};
use crate::Rng;
use crate::model::{
    Access, AnyDistribution, Cancel, Cancellation, Completion, Discipline, Gamma, HasFeatures, Kind, Loads, Method,
    Mix, Objects, Order, Pareto, Placement, Queue, Release, Request, Scheme, Source, System, TaskTime, Trace,
    TracedJob, Uniform,
};
use crate::numerics::{LANES, pick};
use crate::theory::{OrderStatistic, alternating};

const DISCIPLINES: [Discipline; 10] = [
    Discipline::Fcfs { placement: Placement::RoundRobin },
    Discipline::Gang { release: Release::Job, queue: Queue::Central, order: Order::Backfill },
    Discipline::Gang { release: Release::Task, queue: Queue::Central, order: Order::FirstFit },
    Discipline::Gang { release: Release::Job, queue: Queue::Central, order: Order::ShortestFirst },
    Discipline::Fcfs { placement: Placement::Random },
    Discipline::Fcfs { placement: Placement::Group },
    Discipline::Gang { release: Release::Job, queue: Queue::Central, order: Order::Fcfs },
    Discipline::Gang { release: Release::Task, queue: Queue::Central, order: Order::Fcfs },
    Discipline::Gang { release: Release::Job, queue: Queue::Group, order: Order::Fcfs },
    Discipline::Gang { release: Release::Task, queue: Queue::Group, order: Order::Fcfs },
];

/// A random system of up to `most` servers, from lightly loaded to overloaded.
///
/// On a `lattice`, times are small multiples of a power of two: sums are exact, and ties abound.
fn random_workload(seed: u64, most: usize, lattice: bool) -> Workload {
    let mut rng = Rng::new(seed);
    let mut up_to = |most: usize| 1 + pick(rng.uniform(), most);
    let discipline = DISCIPLINES[seed as usize % DISCIPLINES.len()].clone();
    let n = up_to(most);
    let widest = [n, n, n.min(3)][up_to(3) - 1];
    let r_f = if up_to(4) == 1 { n } else { up_to(widest) };
    let r = if matches!(discipline, Discipline::Gang { .. }) || up_to(3) == 1 { r_f } else { up_to(r_f) };
    let k = up_to(r);
    let gap = 2f64.powi(up_to(4) as i32 - 2) / (n / r).next_power_of_two() as f64;
    let samples = |samples: &[f64]| AnyDistribution::discrete(samples.to_vec());
    let (service, gaps) = if lattice {
        let services = [AnyDistribution::constant(1.0), samples(&[1.0, 2.0]), samples(&[0.0, 0.5, 1.0, 1.0, 4.0])];
        (
            services[up_to(3) - 1].clone(),
            [AnyDistribution::constant(gap), samples(&[0.0, gap, 2.0 * gap])][up_to(2) - 1].clone(),
        )
    } else {
        let pareto = AnyDistribution::new(Pareto { scale: 0.5, shape: 1.5 });
        let services = [
            AnyDistribution::exponential(1.0).transformed(1.0, 0.25),
            pareto,
            AnyDistribution::new(Gamma::new(2.0, 0.5).unwrap()),
        ];
        (services[up_to(3) - 1].clone(), AnyDistribution::exponential(gap))
    };
    let batch = [None, None, None, Some(1), Some(17)][up_to(5) - 1];
    let mut system = System::plain([n, r_f, r, k], service, discipline);
    // Half the systems have some of what the recursion carries of real clusters.
    let is_real = up_to(2) == 1;
    let mut has = || is_real && up_to(3) == 1;
    let scale =
        || if lattice { samples(&[0.5, 1.0, 2.0]) } else { AnyDistribution::new(Uniform { min: 0.5, max: 2.0 }) };
    let mut speeds = Rng::new(!seed);
    system.conditions.speeds = has().then(|| (0..n).map(|_| scale().at(speeds.uniform())).collect());
    system.conditions.cancel = if has() { Cancel::Queued } else { [Cancel::All, Cancel::None][usize::from(has())] };
    (system.job_size, system.task.delay) = (has().then(scale), has().then(scale));
    if lattice && has() {
        system.task.work = AnyDistribution::grouped(vec![vec![0.5, 1.0], vec![0.0, 2.0, 4.0]]);
    }
    if lattice && has() {
        system.task.work = AnyDistribution::in_order(vec![0.5, 1.0, 0.0, 2.0, 4.0, 1.0], crate::model::RowOrder::Job);
    }
    let is_in_order = system.is_fcfs() || matches!(system.discipline, Discipline::Gang { order: Order::Fcfs, .. });
    if lattice && is_in_order && n <= 256 && has() {
        let rows = vec![0.5, 1.0, 0.0, 2.0, 4.0, 1.0, 0.25];
        system.task.work = AnyDistribution::in_order(rows, crate::model::RowOrder::Server).transformed(0.5, 0.0);
    }
    if is_real {
        add_reactions(&mut system, &mut Rng::new(seed << 32), lattice);
    }
    // So short a scale sets the clocks back every few jobs.
    Workload { batch, time_scale: 1.0 / 256.0, estimate: 1.0, ..Workload::new(system, seed, gaps) }
}

/// Adds some of what a job may do or suffer: a deadline, objects, classes, a code, and a time to stop.
fn add_reactions(system: &mut System, rng: &mut Rng, lattice: bool) {
    let (n, is_grouped) = (system.n, system.is_grouped() && system.r_f < system.n);
    let mut up_to = |most: usize| 1 + pick(rng.uniform(), most);
    system.conditions.deadline = [Some(0.5), Some(2.0), Some(8.0), None, None, None][up_to(6) - 1];
    if system.is_fcfs() && up_to(4) == 1 {
        let objects = Objects { count: up_to(9), copies: system.r_f - 1 + up_to(n - system.r_f + 1), zipf: 1.0 };
        system.conditions.access = Some(Access::new(n, objects, &[&Vec::from_iter(0..n as u32)]).into());
    }
    let is_in_order = matches!(system.discipline, Discipline::Gang { order: Order::Fcfs, .. }) || system.is_fcfs();
    let has_classes = is_in_order && system.task.work.ordered().is_none() && up_to(3) == 1;
    let keeps_width = is_grouped
        || matches!(system.discipline, Discipline::Gang { queue: Queue::Group, .. })
        || system.discipline == Discipline::Fcfs { placement: Placement::Group };
    let mut kinds = vec![system.clone(); if has_classes { [1, 2, 3, 20][up_to(4) - 1] } else { 1 }];
    for (class, kind) in kinds.iter_mut().enumerate() {
        if class > 0 {
            kind.r_f = if keeps_width { kind.r_f } else { up_to(kind.r_f) };
            kind.r = if kind.is_gang() { kind.r_f } else { up_to(2 * kind.r_f).min(kind.r_f) };
            (kind.k, kind.task.work) = (up_to(kind.r), kind.task.work.clone().transformed(up_to(2) as f64, 0.0));
        }
        if kind.r == kind.r_f && up_to(2) == 1 {
            add_code(kind, &mut up_to, lattice);
        }
        let time =
            if lattice { AnyDistribution::discrete(vec![0.0, 0.25, 2.0]) } else { AnyDistribution::exponential(0.3) };
        let (product, panel) = [(0.0, 0.0), (1.5, 0.375)][up_to(2) - 1];
        kind.stopping = (up_to(2) == 1).then_some(Cancellation { time, product, panel });
    }
    *system = kinds[0].clone();
    if has_classes {
        let shares = vec![1.0 / kinds.len() as f64; kinds.len()];
        let kind = |(class, system): (u32, System)| Kind {
            request: Request { kind: class, class, ..system.request(1.0) },
            share: shares[0],
            system,
        };
        let names = (0..kinds.len()).map(|class| class.to_string()).collect();
        system.mix = Some(Mix::drawn(names, &shares, (0..).zip(kinds).map(kind).collect(), None).into());
    }
}

fn add_code(kind: &mut System, up_to: &mut impl FnMut(usize) -> usize, lattice: bool) {
    let (r, k) = (kind.r, kind.k);
    let completion = match up_to(7) {
        1 | 2 => Scheme::replication(k, r, None).completion,
        3 => {
            let (p, delay) = (k.div_ceil(2), kind.task.delay.clone().filter(|_| up_to(2) == 1));
            // A machine may have slow spells in tasks of one size only.
            let in_spells = AnyDistribution::in_order(vec![0.5, 0.0, 2.0], crate::model::RowOrder::Server);
            let work = if lattice && up_to(3) == 1 { in_spells } else { kind.task.work.clone().transformed(0.5, 0.0) };
            let task = TaskTime::new(work, delay);
            kind.uncoded = kind.rows_by_server().is_none().then_some((p, task));
            Scheme::systematic_matdot(p, r, None).completion
        }
        4 => Completion::of_loads(Loads { counts: (0..r).map(|_| up_to(3)).collect(), needed: k }),
        5 => Completion::any(k).or_when(|finished| finished[0]),
        6 => Completion::any(k).provided(|finished| finished[0]),
        _ => Scheme::lt(k, r, 0.1, 0.5).map_or(Completion::any(k), |scheme| scheme.completion),
    };
    (kind.k, kind.most_r, kind.completion) = (completion.k, r, Some(completion));
}

fn assert_agreement(workload: &Workload, jobs: usize, tolerance: f64) {
    assert!(workload.system.suits(Method::Recursion), "{workload:?}");
    let outcomes = |simulator: &mut dyn Simulator| {
        let mut outcomes = vec![Outcomes::default(); jobs];
        simulator.simulate(&mut outcomes, LANES).unwrap();
        outcomes
    };
    let by_events = outcomes(&mut Events::new(workload, 0, LANES).unwrap());
    let by_recursion = outcomes(&mut *recursion::build(workload, 0).unwrap());
    for (job, (a, b)) in by_events.iter().zip(&by_recursion).enumerate() {
        assert_eq!(a.fates, b.fates, "job {job}\n{workload:?}");
        for lane in 0..LANES {
            let [a, b] = [a, b].map(|o| [o.latency, o.wait, o.cost, o.waste, o.stay].map(|metric| metric.0[lane]));
            let agree = a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance * (1.0 + a));
            assert!(agree, "job {job}, lane {lane}: events {a:?}, recursion {b:?}\n{workload:?}");
        }
    }
}

#[test]
fn exactly_when_times_tie() {
    (0..1500).for_each(|seed| assert_agreement(&random_workload(seed, 24, true), 300, 0.0));
}

#[test]
fn to_rounding_when_times_are_continuous() {
    (0..1500).for_each(|seed| assert_agreement(&random_workload(seed, 24, false), 300, 1e-9));
}

#[test]
fn on_systems_wide_enough_for_heaps_and_linear_selection() {
    for seed in 0..60 {
        assert_agreement(&random_workload(seed, 400, true), 400, 0.0);
        assert_agreement(&random_workload(seed, 3000, true), 40, 0.0);
    }
}

#[test]
fn in_saturation() {
    for seed in 0..300 {
        let mut workload =
            Workload { gaps: AnyDistribution::constant(0.0), batch: None, ..random_workload(seed, 24, seed % 7 == 0) };
        let conditions = &mut workload.system.conditions;
        (conditions.speeds, conditions.deadline, conditions.access) = (None, None, None);
        // Groups are saturated one at a time.
        let workload = if workload.system.is_grouped() { workload.one_group() } else { workload };
        assert_agreement(&workload, 200, 1e-9);
    }
}

/// A random system under fcfs whose servers fail, from seldom to every few jobs.
fn failing_workload(seed: u64) -> Workload {
    let mut workload = random_workload(seed, 24, seed.is_multiple_of(3));
    let mut rng = Rng::new(!seed << 8);
    let mut up_to = |most: usize| 1 + pick(rng.uniform(), most);
    let spells = [[0.25, 4.0, 200.0][up_to(3) - 1], [0.0, 0.01, 3.0][up_to(3) - 1]].map(|mean| match up_to(3) {
        1 => AnyDistribution::constant(mean),
        2 => AnyDistribution::new(Pareto { scale: 0.5, shape: 2.0 }).transformed(mean, 0.0),
        _ => AnyDistribution::exponential(1.0).transformed(mean, 0.0),
    });
    workload.system.conditions.failures = Some(alternating(&spells.each_ref().map(OrderStatistic::single)).into());
    // Some gaps are so long that the outages are drawn afresh.
    Workload { gaps: workload.gaps.clone().transformed([1.0, 1.0, 1.0, 64.0][up_to(4) - 1], 0.0), ..workload }
}

#[test]
fn when_servers_fail() {
    let workloads = (0..6000).map(failing_workload).filter(|it| it.system.suits(Method::Recursion));
    assert!(workloads.map(|workload| assert_agreement(&workload, 200, 1e-9)).count() > 500);
}

/// A trace of the jobs of a random system, with many a k and r where they have no code.
fn traced_workload(seed: u64) -> Workload {
    let mut workload = random_workload(seed, if seed.is_multiple_of(7) { 400 } else { 24 }, seed % 4 < 2);
    let (system, mut rng) = (&mut workload.system, Rng::new(!seed << 16));
    let alone = || vec![Kind { request: system.request(1.0), share: 1.0, system: system.clone() }];
    let (kinds, mut arrival) = (system.mix.as_ref().map_or_else(alone, |mix| mix.kinds.clone()), 0.0);
    let job = |job: usize| {
        let Kind { system: kind, request, .. } = &kinds[pick(rng.uniform(), kinds.len())];
        let r = 1 + pick(rng.uniform(), kind.r) as u32;
        let own = Request { r_f: r, r, k: 1 + pick(rng.uniform(), r as usize) as u32, ..*request };
        arrival += if job == 0 { 0.0 } else { workload.gaps.at(rng.uniform()) };
        TracedJob { arrival, request: if kind.completion.is_some() { *request } else { own }, times: 0..0 }
    };
    let (jobs, is_timed, (times, latencies)) = (Vec::from_iter((0..150).map(job)), seed % 3 == 1, Default::default());
    let Request { r_f, r, k, .. } = jobs[0].request;
    [system.r_f, system.r, system.k] = [r_f, r, k].map(|count| count as usize);
    let source = Source::Trace(Trace { jobs, is_timed, times, latencies, origin: 0.0 });
    system.mix = Some(Mix { classes: Vec::new(), kinds, source, stages: None }.into());
    system.amend(|it| it.decode = seed.is_multiple_of(5).then(|| AnyDistribution::exponential(0.5)));
    let batch = workload.batch.filter(|&batch| batch == 1 && !is_timed);
    Workload { batch, time_scale: f64::INFINITY, ..workload }
}

#[test]
fn on_traces() {
    let assert_agreement = |workload: Workload| {
        let (mut replayer, mut jobs) = (recursion::Replayer::new(&workload), Vec::new());
        replayer.replay(0, &mut |_, _, _| {}).unwrap();
        let ends = replayer.replay(3, &mut |_, arrival, job| jobs.push((*arrival, *job))).unwrap();
        let agree = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + a);
        for lane in 0..LANES {
            let mut run = FollowedRun::new(&workload, 3 + lane, false).unwrap();
            for (arrival, outcomes) in &jobs {
                let (record, own) = (run.next_job().unwrap(), (arrival.0[lane], outcomes.get(lane)));
                let [a, b] = [(record.arrival, record.outcome), own]
                    .map(|(arrival, it)| [arrival, it.latency, it.wait, it.cost, it.waste, f64::from(it.fate as u8)]);
                assert!((0..a.len()).all(|i| agree(a[i], b[i])), "job {}: {a:?}, {b:?}\n{workload:?}", record.job);
            }
            assert!(agree(run.elapsed(), ends.0[lane]), "{workload:?}");
        }
    };
    let workloads = (0..1500).map(traced_workload).filter(|it| it.system.suits(Method::Recursion));
    assert!(workloads.map(assert_agreement).count() > 300);
}

#[test]
fn when_cursors_start_anew() {
    let workloads =
        (0..200).map(|seed| random_workload(seed, 3, true)).filter(|it| it.system.rows_by_server().is_some());
    assert!(workloads.map(|workload| assert_agreement(&workload, 15_000, 0.0)).count() > 10);
}
