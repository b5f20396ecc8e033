//! Random scenarios, which between them use every key that describes a system.

use std::fmt::Write;
use std::path::Path;

use kofn::Rng;
use serde_json::{Value, json};

#[rustfmt::skip]
pub const KEYS: [&str; 52] = [
    "n", "r_f", "r", "k", "code", "code.parts", "service", "service.group", "machine", "shape", "network", "split",
    "overhead.task", "overhead.cancel", "overhead.decode", "job_size", "speeds", "cancel", "hedge", "deadline",
    "failures.up", "failures.down", "failures.trace", "failures.lost", "serving", "classes", "arrival_rate", "load",
    "interarrival", "trace", "policy.placement", "policy.busy", "policy.release", "policy.queue", "policy.order",
    "failures.start", "adapt", "run.batch", "run.metric", "run.replications",
    "stages", "stages.0.repeat", "loads", "objects", "classes.1.servers", "classes.1.priority", "policy.sample",
    "policy.preempt", "hedge.finished", "hedge.relaunch", "code.draw", "code.thresholds",
];

pub const TRACED_JOBS: u64 = 4000;

struct Dice<'a>(&'a mut Rng);

impl Dice<'_> {
    fn chance(&mut self, chance: f64) -> bool {
        self.0.uniform() < chance
    }

    fn up_to(&mut self, most: u64) -> u64 {
        1 + (self.0.uniform() * most as f64) as u64
    }

    /// Evenly in the logarithm, to three digits.
    fn between(&mut self, least: f64, most: f64) -> f64 {
        format!("{:.2e}", least * (most / least).powf(self.0.uniform())).parse().unwrap_or(least)
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() as u64) as usize - 1].clone()
    }

    /// A distribution with about this `mean`. One in seven has a rare, long time.
    fn time(&mut self, mean: f64) -> Value {
        let usual = match self.up_to(8) {
            1 => json!(mean),
            2 => json!({"kind": "exponential", "mean": mean}),
            3 => json!({"kind": "exponential", "mean": 0.3 * mean, "shift": 0.7 * mean}),
            4 => json!({"kind": "uniform", "min": 0.5 * mean, "max": 1.5 * mean}),
            5 => json!({"kind": "lognormal", "mean": mean, "sd": mean * self.between(0.3, 2.0)}),
            6 => json!({"kind": "pareto", "scale": 0.75 * mean, "shape": self.between(2.5, 6.0)}),
            7 => json!({"kind": self.one_of(&["gamma", "weibull"]), "shape": self.between(0.7, 1.5), "scale": mean}),
            _ => json!({"kind": "empirical", "samples": ([0.5, 0.5, 0.5, 1.0, 2.5].map(|it| it * mean))}),
        };
        let chance = self.between(1e-6, 1e-2);
        let long = json!({"weight": chance, "distribution": self.between(0.1, 1.0) / chance.sqrt()});
        let rare = json!({"kind": "mixture", "components": [{"weight": 1, "distribution": usual}, long]});
        if self.chance(1.0 / 7.0) { rare } else { usual }
    }
}

/// Tasks take about 1. The keys may not go together, and files are written to the `folder`.
pub fn random(rng: &mut Rng, folder: &Path) -> std::io::Result<Value> {
    let dice = &mut Dice(rng);
    let n = dice.one_of(&[1, 2, 3, 4, 6, 8, 12, 20]);
    let r = dice.up_to(n.min(4));
    let k = dice.up_to(r);
    let mut scenario = json!({"n": n, "r": r, "k": k, "service": dice.time(1.0), "run": {}});
    add_policy(dice, &mut scenario, n, r);
    add_conditions(dice, &mut scenario, n, r, folder)?;

    // Between a light load and somewhat more than all r tasks of every job would allow.
    let rate = dice.between(0.2, 1.2) * n as f64 / dice.one_of(&[r, r, k]) as f64;
    match dice.up_to(20) {
        1..=3 => scenario["load"] = json!(dice.between(0.3, 0.95)),
        4..=6 => scenario["interarrival"] = dice.time(1.0 / rate),
        7 => scenario["arrival_rate"] = json!(0),
        _ => scenario["arrival_rate"] = json!(rate),
    }
    match dice.up_to(25) {
        1 | 2 => scenario["run"]["batch"] = json!(dice.one_of(&[5, 200])),
        3 | 4 => scenario["run"]["metric"] = json!(dice.one_of(&["latency.p99", "cost.mean", "wait.mean"])),
        5 => scenario["run"]["replications"] = json!(12),
        _ => {}
    }
    vary_jobs(dice, &mut scenario, rate, folder)?;
    while dice.chance(0.6) {
        add_part(dice, &mut scenario, [n, r, k]);
    }
    Ok(scenario)
}

fn add_policy(dice: &mut Dice<'_>, scenario: &mut Value, n: u64, r: u64) {
    let release = dice.one_of(&["job", "task"]);
    scenario["policy"] = match dice.up_to(10) {
        1..=6 => {
            let placement = dice.one_of(&["random", "random", "group", "round-robin", "shortest-queue"]);
            let busy = dice.one_of(&["queue", "queue", "queue", "reject", "share"]);
            if dice.chance(0.25) {
                scenario["r_f"] = json!(n.min(r + dice.up_to(3)));
            } else if dice.chance(0.25) {
                scenario["hedge"] = json!({"first": dice.up_to(r), "after": dice.between(0.5, 10.0)});
            }
            json!({"kind": "fcfs", "placement": placement, "busy": busy})
        }
        7 | 8 => json!({"kind": "gang", "release": release, "queue": dice.one_of(&["central", "central", "group"])}),
        9 => json!({"kind": "gang", "release": release, "order": dice.one_of(&["shortest-first", "first-fit"])}),
        _ => json!({"kind": "backfill", "release": release}),
    };
}

fn add_conditions(dice: &mut Dice<'_>, scenario: &mut Value, n: u64, r: u64, folder: &Path) -> std::io::Result<()> {
    for overhead in ["task", "cancel", "decode"] {
        if dice.chance(0.12) {
            scenario["overhead"][overhead] = dice.time(0.1);
        }
    }
    let listed: Vec<f64> = (0..n).map(|_| dice.one_of(&[0.5, 1.0, 1.0, 3.0])).collect();
    for (key, chance, value) in [
        ("job_size", 0.12, dice.time(1.0)),
        ("split", 0.05, json!(true)),
        ("speeds", 0.15, dice.one_of(&[json!(listed), json!("uniform:min=0.5,max=1.5")])),
        ("cancel", 0.25 * f64::from(r > 1), json!(dice.one_of(&["queued", "none"]))),
        ("deadline", 0.12, json!(dice.between(2.0, 200.0))),
    ] {
        if dice.chance(chance) {
            scenario[key] = value;
        }
    }
    let (lost, down) = (dice.one_of(&["drop", "retry"]), dice.between(1.0, 100.0));
    let up = down * dice.between(5.0, 3000.0);
    if dice.chance(0.16) {
        let up = dice.one_of(&[
            json!(up),
            json!({"kind": "exponential", "mean": up}),
            json!({"kind": "uniform", "min": 0, "max": 2.0 * up}),
        ]);
        scenario["failures"] = json!({"up": up, "down": dice.time(down), "lost": lost});
    } else if dice.chance(0.05) {
        let (mut table, mut time) = (String::from("server,down,up\n"), 0.0);
        for _ in 0..20 {
            time += up * dice.between(0.01, 1.0) / n as f64;
            _ = writeln!(table, "{},{time},{}", dice.up_to(n) - 1, time + down * dice.between(0.2, 2.0));
        }
        std::fs::write(folder.join("faults.csv"), table)?;
        scenario["failures"] = json!({"trace": folder.join("faults.csv"), "start": 0.01 * time, "lost": lost});
    }
    Ok(())
}

/// Jobs that are more than any k of r tasks of one distribution.
fn vary_jobs(dice: &mut Dice<'_>, scenario: &mut Value, rate: f64, folder: &Path) -> std::io::Result<()> {
    let [n, r, k] = ["n", "r", "k"].map(|key| scenario[key].as_u64().unwrap_or(1));
    let (removed, added): (&[&str], Value) = match dice.up_to(22) {
        1 | 2 => {
            let wide = dice.up_to(n.min(6));
            let classes = json!([
                {"name": "usual", "weight": dice.between(1.0, 50.0), "r": r, "k": k},
                {"name": "other", "weight": 1, "r": wide, "k": dice.up_to(wide), "service": dice.time(2.0)},
            ]);
            (&["r", "k", "r_f"], json!({"classes": classes}))
        }
        3 => (&["k"], json!({"code": {"kind": "mds", "k": 2 * k, "parts": 2}, "split": true})),
        4 => (&["k"], json!({"code": {"kind": "replication", "k": k}})),
        5 => {
            let network = json!({"bandwidth": 1e8, "latency": 0.01});
            let machine = json!({"product": {"per_flop": 5e-10 * k as f64}});
            let code = json!({"kind": "mds", "k": k});
            (&["k", "service"], json!({"code": code, "shape": 1000, "machine": machine, "network": network}))
        }
        6 => (&[], json!({"adapt": {"after": 2000, "r_max": n.min(6)}})),
        7 | 8 => (
            &["r", "k", "r_f", "policy", "hedge", "cancel"],
            json!({"serving": {"kind": "parity", "k": 1 + dice.up_to(3)}}),
        ),
        9 => {
            let rows = (0..60).map(|row| format!("{},{}\n", row % 6, dice.between(0.3, 1.0 + (row % 6) as f64 / 2.0)));
            std::fs::write(folder.join("times.csv"), "round,seconds\n".to_owned() + &rows.collect::<String>())?;
            let file = folder.join("times.csv");
            (&[], json!({"service": {"kind": "empirical", "file": file, "column": "seconds", "group": "round"}}))
        }
        10 => {
            let rows = (0..TRACED_JOBS).map(|job| format!("{:.4},{r},{}\n", job as f64 / rate, dice.up_to(r)));
            std::fs::write(folder.join("jobs.csv"), "arrival,r,k\n".to_owned() + &rows.collect::<String>())?;
            (&["r", "k", "r_f", "load", "interarrival", "arrival_rate"], json!({"trace": folder.join("jobs.csv")}))
        }
        _ => return Ok(()),
    };
    replace(scenario, removed, added);
    Ok(())
}

/// One of the parts of jobs and policies, which may be added in any number.
fn add_part(dice: &mut Dice<'_>, scenario: &mut Value, [n, r, k]: [u64; 3]) {
    let (order, preempt) = (dice.one_of(&["fcfs", "random", "last-first"]), dice.chance(0.5));
    let (first, after) = (dice.up_to(r), dice.one_of(&[json!(1.5), json!("p50"), json!("p95")]));
    let two_classes = |other: Value| json!([{"name": "usual", "weight": 3}, other]);
    let (removed, added): (&[&str], Value) = match dice.up_to(15) {
        1 => (&["r_f"], json!({"policy": {"kind": "pool", "order": order}})),
        2 => {
            let tasks = n * dice.up_to(4) + 1;
            (&["r_f"], json!({"policy": {"kind": "pool"}, "r": tasks, "k": tasks - dice.up_to(2) + 1, "split": true}))
        }
        3 => {
            let last = json!({"r": 1, "k": 1, "service": dice.time(0.2)});
            (&["r_f"], json!({"stages": [{"repeat": dice.up_to(3), "service": dice.time(0.3)}, last]}))
        }
        4 => (&[], json!({"loads": Vec::from_iter((0..r).map(|_| dice.up_to(3))), "split": true})),
        5 => (&[], json!({"objects": {"count": dice.up_to(30), "copies": n.min(r + dice.up_to(2) - 1), "zipf": 0.7}})),
        6 => {
            let servers = Vec::from_iter(0..n.min(r + dice.up_to(2) - 1));
            (
                &[],
                json!({"classes": two_classes(json!({"name": "local", "weight": dice.between(0.2, 2.0), "servers": servers}))}),
            )
        }
        7 | 8 => {
            scenario["policy"]["preempt"] = preempt.into();
            let other = json!({"name": "other", "priority": dice.one_of(&[-1, 1]), "service": dice.time(1.0)});
            (&[], json!({"classes": two_classes(other)}))
        }
        9 => {
            let placement = dice.one_of(&["shortest-queue", "idle"]);
            (&[], json!({"policy": {"kind": "fcfs", "placement": placement, "sample": r + dice.up_to(3) - 1}}))
        }
        10 => (&[], json!({"policy": {"kind": "fcfs", "order": order}})),
        11 => {
            let wide = dice.up_to(n);
            let classes = two_classes(json!({"name": "wide", "weight": 0.3, "r": wide, "k": wide}));
            (&["r_f", "hedge"], json!({"policy": {"kind": "server-filling"}, "classes": classes}))
        }
        12 => (&["r_f"], json!({"hedge": {"first": first, "finished": dice.up_to(first), "relaunch": preempt}})),
        13 => (&["r_f"], json!({"hedge": {"first": first, "after": after, "relaunch": preempt}})),
        14 => {
            // The class lacks a copy of some objects only, so its jobs differ in how many servers they may use.
            let local = json!({"name": "local", "weight": dice.between(0.2, 2.0), "servers": Vec::from_iter(1..n)});
            let objects = json!({"count": dice.up_to(30), "copies": n.min(r + dice.up_to(2)), "zipf": 0.7});
            (&[], json!({"objects": objects, "classes": two_classes(local)}))
        }
        _ => {
            let draw = dice.one_of(&["part", "task"]);
            let codes = [
                json!({"kind": "layered", "thresholds": [r, k], "draw": draw}),
                json!({"kind": "lt", "k": 2 * k, "parts": 4, "draw": draw}),
                json!({"kind": "gradient", "s": r - k}),
            ];
            (&["k"], json!({"code": dice.one_of(&codes), "split": true}))
        }
    };
    replace(scenario, removed, added);
}

fn replace(scenario: &mut Value, removed: &[&str], added: Value) {
    if let (Value::Object(keys), Value::Object(added)) = (scenario, added) {
        keys.retain(|key, _| !removed.contains(&key.as_str()));
        keys.extend(added);
    }
}
