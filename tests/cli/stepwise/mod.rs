//! Shared resources, speed patterns and closed loops agree job by job with a plain second implementation.

mod plain;

use std::ops::Range;

use itertools::Itertools;
use kofn::Rng;
use serde_json::{Value, json};

use self::plain::{Job, Policy, System};
use crate::{Desk, up_to};

const SYSTEMS: u64 = 400;
const MORE_SYSTEMS: u64 = 4000;
const JOBS: usize = 25;
const NEAR: f64 = 1e-6;

/// A system whose master's link is always a limit, so that its tasks are followed step by step.
fn random_system(seed: u64) -> System {
    let rng = &mut Rng::new(seed);
    let (n, holds) = (up_to(rng, 7), up_to(rng, 2) == 1);
    let policy = if up_to(rng, 2) == 1 { Policy::Gang { holds } } else { Policy::RoundRobin { shares: holds } };
    let is_queued = policy == Policy::RoundRobin { shares: false };
    let (r, gap, mut arrival) = (up_to(rng, n), 0.5 + 5.0 * rng.uniform(), 0.0);
    let mut job = |number: usize| {
        let r = if let Policy::Gang { .. } = policy { up_to(rng, n) } else { r };
        // Where tasks start one by one, the order of starting would decide which has which time.
        let same = 2.0 * rng.uniform();
        let times = (0..r).map(|_| if is_queued { same } else { 2.0 * rng.uniform() }).collect();
        arrival += gap * rng.uniform();
        Job { arrival, k: up_to(rng, r), times, servers: (0..r).map(|task| (number * r + task) % n).collect() }
    };
    let jobs = (0..JOBS).map(&mut job).collect();
    let maybe = |rng: &mut Rng, scale: f64, or: f64| if up_to(rng, 3) > 1 { scale * (0.2 + rng.uniform()) } else { or };
    let pattern = (0..up_to(rng, 3)).map(|index| (maybe(rng, 1.0, f64::from(index == 0)), 0.3 + 2.0 * rng.uniform()));
    System {
        pattern: pattern.collect(),
        speeds: (0..n).map(|_| 0.5 + rng.uniform()).collect(),
        policy,
        cancels_running: up_to(rng, 3) > 1,
        deadline: if up_to(rng, 4) == 1 { 3.0 + 8.0 * rng.uniform() } else { f64::INFINITY },
        bandwidth: maybe(rng, 4.0, f64::INFINITY),
        master: maybe(rng, 5.0, 1e3),
        latency: maybe(rng, 0.2, 0.0),
        bytes: [maybe(rng, 1.0, 0.0), maybe(rng, 1.0, 0.0)],
        fetches_needed: up_to(rng, 2) == 1,
        // The docs do not say in which order tasks start on servers that come free at one instant.
        overheads: [if is_queued { 0.0 } else { 0.3 }, 0.3, 0.3, 0.3].map(|scale| maybe(rng, scale, 0.0)),
        hosts: (up_to(rng, n), up_to(rng, 4) as f64 / 2.0),
        clients: (up_to(rng, 3) == 1).then(|| (up_to(rng, 4), maybe(rng, 2.0, 0.0))),
        jobs,
    }
}

fn scenario(system: &System) -> Value {
    let [dispatch, task, cancel, decode] = system.overheads;
    let (levels, durations): (Vec<f64>, Vec<f64>) = system.pattern.iter().copied().unzip();
    let mut scenario = json!({
        "n": system.speeds.len(), "speeds": system.speeds, "trace": "trace.csv", "run": {"replications": 2},
        "policy": match system.policy {
            Policy::Gang { holds } => format!("gang:release={}", if holds { "job" } else { "task" }),
            Policy::RoundRobin { shares } => format!("fcfs:placement=round-robin,busy={}", if shares { "share" } else { "queue" }),
        },
        "cancel": if system.cancels_running { "all" } else { "queued" },
        "network": {
            "bandwidth": system.bandwidth.min(1e9), "master": system.master, "latency": system.latency,
            "bytes": {"in": system.bytes[0], "out": system.bytes[1]},
            "fetch": if system.fetches_needed { "needed" } else { "all" },
        },
        "overhead": {"dispatch": dispatch, "task": task, "cancel": cancel, "decode": decode},
        "hosts": {"servers": system.hosts.0, "cores": system.hosts.1},
        "speed_pattern": {"levels": levels, "durations": durations},
    });
    if system.deadline.is_finite() {
        scenario["deadline"] = system.deadline.into();
    }
    if let Some((count, think)) = system.clients {
        scenario["clients"] = json!({"count": count, "think": think});
    }
    scenario
}

fn rows(desk: &Desk, name: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap_or(f64::NAN)).collect();
    desk.read(name).lines().skip(1).map(row).collect()
}

#[test]
fn random_systems_agree_job_by_job_with_a_plain_implementation() {
    assert_systems_agree(0..SYSTEMS);
}

#[test]
#[ignore = "it takes a minute or two; run it after a change to the event engine"]
fn many_more_systems_agree_too() {
    assert_systems_agree(SYSTEMS..MORE_SYSTEMS);
}

fn assert_systems_agree(seeds: Range<u64>) {
    let (desk, mut failed, mut metered) = (Desk::new(), 0, 0);
    for seed in seeds {
        let mut system = random_system(seed);
        let row = |job: &Job| format!("{},{},{},{}\n", job.arrival, job.times.len(), job.k, job.times.iter().join(" "));
        desk.write("trace.csv", format!("arrival,r,k,service\n{}", String::from_iter(system.jobs.iter().map(row))));
        desk.write("s.json", scenario(&system).to_string());
        let report = desk.json("run s.json --job-log jobs.csv --task-log tasks.csv");
        if let Policy::Gang { .. } = system.policy {
            // Which of the free servers a gang gets is left to chance, and is all that is taken from kofn.
            rows(&desk, "tasks.csv")
                .iter()
                .for_each(|it| system.jobs[it[0] as usize].servers[it[1] as usize] = it[2] as usize);
        }
        let (outcomes, logged) = (system.run(), rows(&desk, "jobs.csv"));
        assert_eq!(logged.len(), JOBS);
        for (plain, row) in outcomes.iter().zip(&logged) {
            let pairs = [(plain.arrival, row[1]), (plain.finish.unwrap(), row[3]), (plain.cost, row[5])];
            let agrees = pairs.iter().all(|(a, b)| (a - b).abs() < NEAR) && plain.has_failed == row[4].is_nan();
            assert!(agrees, "seed {seed}: {plain:?} against {row:?} in {}", scenario(&system));
            failed += usize::from(plain.has_failed);
        }
        for (direction, name) in ["in", "out"].into_iter().enumerate() {
            let (plain, found) = (outcomes.iter().map(|it| it.bytes[direction]).sum::<f64>(), &report["traffic"][name]);
            // The report is of two replays, which are the same only where no gang draws its servers.
            let is_fixed = matches!(system.policy, Policy::RoundRobin { .. }) && found["low"] == found["high"];
            metered += usize::from(is_fixed);
            assert!(
                !is_fixed || (plain / JOBS as f64 - found["value"].as_f64().unwrap()).abs() < NEAR,
                "seed {seed}: {found}"
            );
        }
    }
    assert!(failed > 0 && metered > 100, "{failed}, {metered}");
}
