//! Random combinations of shared resources and patterns with all else, judged from the steps of their tasks.
//!
//! The rates are worked out here anew, from the steps that overlap and from the spells.

use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::{Value, json};

use super::demand;
use crate::model::{Busy, System};
use crate::numerics::{Rng, pick};
use crate::simulator::{Ending, Fate, FollowedRun, History, Record, Span, Step, StepSpan};
use crate::theory::RunTime;
use crate::{Cluster, Policy, Scenario};

const SYSTEMS: u64 = 200;
const JOBS: u64 = 30;
const NEAR: f64 = 1e-6;

/// A user's policy, which starts the oldest job on whichever servers are free.
struct Oldest;

impl Policy for Oldest {
    fn schedule(&mut self, cluster: &mut Cluster) {
        let Some(job) = cluster.waiting().next().filter(|job| job.r() <= cluster.idle()) else { return };
        let servers: Vec<usize> = cluster.free_servers().take(job.r()).collect();
        servers.into_iter().for_each(|server| cluster.start(job.id(), server));
    }
}

/// Every task asks for the same work: 0.1 to dispatch, 2 bytes in, 1 to compute for each part, and 3 bytes out.
fn random_scenario(seed: u64) -> Value {
    let rng = &mut Rng::new(seed);
    let mut one_of = |choices: &[Value]| choices[pick(rng.uniform(), choices.len())].clone();
    let policies =
        ["fcfs", "fcfs:busy=share", "fcfs:busy=reject", "fcfs:placement=shortest-queue", "fcfs:placement=group"];
    let gangs = ["gang", "gang:release=task", "gang:queue=group", "backfill", "oldest-first"];
    let policy = one_of(&Vec::from_iter(policies.into_iter().chain(gangs).map(Value::from)));
    let spells = json!({"kind": "exponential", "mean": 2});
    let mut scenario = json!({
        "n": 6, "r": 3, "policy": policy, "service": 1, "arrival_rate": one_of(&[0.3, 1.0, 3.0].map(Value::from)),
        "code": one_of(&["mds:k=2", "mds:k=3", "replication:pieces=2", "mds:k=4,parts=2"].map(Value::from)),
        "network": {"master": 7, "bandwidth": 4, "latency": 0.05, "bytes": {"in": 2, "out": 3},
                    "fetch": one_of(&["all", "needed"].map(Value::from))},
        "overhead": {"dispatch": 0.1, "decode": 0.2, "cancel": one_of(&[json!(0), json!("uniform:min=0,max=0.3")])},
        "hosts": {"servers": one_of(&[1, 4, 6].map(Value::from)), "cores": one_of(&[0.5, 2.0].map(Value::from))},
        "speed_pattern": {"levels": [1, 0.3, 0, 2], "durations": spells, "shared": one_of(&[true, false].map(Value::from))},
        "run": {"seed": seed, "batch": JOBS},
    });
    let parts = [
        ("cancel", json!("queued")),
        ("speeds", json!([1, 2, 0.5, 1, 1.5, 0.8])),
        ("deadline", json!(9)),
        ("classes", json!([{"name": "a"}, {"name": "b", "weight": 2}])),
        (
            "failures",
            json!({"up": "exponential:mean=30", "down": 1, "lost": one_of(&["drop", "retry"].map(Value::from))}),
        ),
        ("hedge", json!({"first": 2, "after": 1})),
        ("arrival_pattern", json!({"levels": [0, 1, 5], "durations": spells})),
        ("clients", json!({"count": one_of(&[1, 2, 5].map(Value::from)), "think": 0.7})),
    ];
    for (key, value) in parts {
        if one_of(&[0, 1, 2].map(Value::from)) == 0 && (key != "hedge" || policies.iter().any(|it| policy == *it)) {
            scenario[key] = value;
        }
    }
    if scenario.get("clients").is_some() {
        scenario.as_object_mut().unwrap().retain(|key, _| !key.starts_with("arrival"));
    }
    scenario
}

/// All that has happened in the first batch.
struct Course {
    system: System,
    jobs: Vec<Record>,
    spans: Vec<Span>,
    history: History,
}

impl Course {
    fn of(scenario: &Value) -> Self {
        let (experiment, _) = Scenario::from_json(&scenario.to_string()).unwrap().experiment().unwrap();
        let gaps = demand::gaps(&experiment, experiment.given_rate().unwrap_or(0.0));
        let workload = demand::workload(&experiment, &RunTime::all(&experiment.system), gaps, Some(JOBS));
        let mut run = FollowedRun::with_history(&workload, 0).unwrap();
        let jobs = (0..JOBS).map(|_| run.next_job().unwrap()).collect();
        run.complete_history();
        Self { system: experiment.system, jobs, spans: run.spans, history: run.history }
    }

    /// Whether a `step` competes for its server, and so for a core.
    fn is_on_core(&self, step: &StepSpan) -> bool {
        step.step == Step::Compute || (step.step == Step::Stop && self.system.conditions.busy == Busy::Share)
    }

    /// The work that each step has been given, and the busy time of each shared resource.
    fn work_done(&self) -> (Vec<f64>, [f64; 4]) {
        let (History { steps, spells, .. }, hosts) = (&self.history, self.system.conditions.hosts.clone().unwrap());
        let edges = steps.iter().flat_map(|it| [it.start, it.end]).chain(spells.iter().map(|it| it.start));
        let (mut work, mut busy) = (vec![0.0; steps.len()], [0.0; 4]);
        for (from, to) in edges.sorted_by(f64::total_cmp).tuple_windows().filter(|(from, to)| to - from > 1e-11) {
            let time = from.midpoint(to);
            let active = Vec::from_iter(steps.iter().enumerate().filter(|(_, it)| it.start < time && time < it.end));
            let among = |is_rival: &dyn Fn(&StepSpan) -> bool| {
                Vec::from_iter(active.iter().map(|it| it.1).filter(|it| is_rival(it)))
            };
            for &(index, step) in &active {
                let alike = among(&|it| it.step == step.step);
                let (rate, shared, share) = match step.step {
                    Step::Receive | Step::Send | Step::Fetch => {
                        let rate = (7.0 / alike.len() as f64).min(4.0);
                        (rate, usize::from(step.step != Step::Receive), rate / 7.0)
                    }
                    // Whichever of them is served, the dispatcher is busy.
                    Step::Dispatch => (0.0, 2, (alike.len() as f64).recip()),
                    _ if self.is_on_core(step) => {
                        let on_host = among(&|it| {
                            self.is_on_core(it) && it.server / hosts.servers == step.server / hosts.servers
                        });
                        let servers = on_host.iter().map(|it| it.server).counts();
                        let of_core = (hosts.cores / servers.len() as f64).min(1.0) / servers[&step.server] as f64;
                        let own = spells.iter().filter(|it| it.server.is_none_or(|server| server == step.server));
                        let level = own.rev().find(|it| it.start < time).unwrap().level;
                        let speed = self.system.conditions.speeds.as_ref().map_or(1.0, |speeds| speeds[step.server]);
                        (speed * level * of_core, 3, of_core / self.system.cores().unwrap())
                    }
                    _ => (1.0, 0, 0.0),
                };
                work[index] += rate * (to - from);
                busy[shared] += share * (to - from);
            }
        }
        (work, busy)
    }
}

fn courses() -> &'static [(Value, Course)] {
    static COURSES: LazyLock<Vec<(Value, Course)>> = LazyLock::new(|| {
        crate::register_policy("oldest-first", |_, _| Ok(Oldest)).unwrap();
        (0..SYSTEMS).map(random_scenario).map(|scenario| (scenario.clone(), Course::of(&scenario))).collect()
    });
    &COURSES
}

#[test]
fn work_done_equals_work_asked_for() {
    let mut finished = 0;
    for (scenario, course) in courses() {
        let ((work, busy), steps) = (course.work_done(), &course.history.steps);
        let sum = |is_wanted: &dyn Fn(&StepSpan) -> bool| -> f64 {
            steps.iter().zip(&work).filter(|(step, _)| is_wanted(step)).map(|(_, work)| work).sum()
        };
        let (parts, fetches) =
            (course.system.parts.map_or(1.0, |it| it.each as f64), course.system.conditions.fetches_needed());
        let has_lost = |job| course.spans.iter().any(|it| it.job == job && it.ending == Ending::Lost);
        for span in &course.spans {
            let is_own = |it: &StepSpan| {
                (it.job, it.server) == (span.job, span.server) && (span.start..span.end).contains(&it.start)
            };
            for (step, asked) in
                [(Step::Receive, 2.0), (Step::Compute, parts), (Step::Send, if fetches { 0.0 } else { 3.0 })]
            {
                let done = sum(&|it| it.step == step && is_own(it));
                // A task that is tried again keeps the parts that it has finished.
                let is_whole = span.ending == Ending::Finished && (parts == 1.0 || !has_lost(span.job));
                assert!(
                    done < asked + NEAR && (!is_whole || done > asked - NEAR),
                    "{step:?} did {done} for {span:?} in {scenario}"
                );
                finished += usize::from(is_whole);
            }
        }
        for job in course.jobs.iter().filter(|job| fetches && job.outcome.fate != Fate::Failed) {
            let results = course
                .system
                .parts
                .map_or(course.system.completion.as_ref().map_or(job.request.k as usize, |_| 2), |it| it.needed);
            let fetched = sum(&|it| it.step == Step::Fetch && it.job == job.job);
            assert!(
                (fetched - 3.0 / parts * results as f64).abs() < NEAR,
                "{fetched} were fetched for {job:?} in {scenario}"
            );
        }
        let (_, metered) = course.history.busy[course.history.busy.len() - 1];
        assert!(
            busy.iter().zip(metered).all(|(a, b)| (a - b).abs() < NEAR),
            "{busy:?} against {metered:?} in {scenario}"
        );
    }
    assert!(finished > 10_000, "{finished}");
}

#[test]
fn no_resource_gives_more_than_its_capacity() {
    for (scenario, Course { system, spans, history, .. }) in courses() {
        let is_finished = |step: &&StepSpan| {
            let has_it = |span: &&Span| {
                (span.job, span.server) == (step.job, step.server) && (span.start..span.end).contains(&step.start)
            };
            spans.iter().find(has_it).is_some_and(|span| span.ending == Ending::Finished)
        };
        let (hosts, parts) = (system.conditions.hosts.clone().unwrap(), system.parts.map_or(1.0, |it| it.each as f64));
        // The least time of the whole resource that each step needs. No server is faster than 2, and no level either.
        let needs = [
            (Step::Dispatch, 0.1),
            (Step::Receive, 2.0 / 7.0),
            (Step::Send, 3.0 / parts / 7.0),
            (Step::Compute, 0.25 / hosts.cores),
        ];
        for (step, need) in needs {
            let is_on_it = |it: &&StepSpan| it.step == step && (step != Step::Compute || it.server < hosts.servers);
            let whole = Vec::from_iter(history.steps.iter().filter(is_on_it).filter(is_finished));
            for from in whole.iter().map(|it| it.start) {
                for (count, last) in (1..).zip(whole.iter().filter(|it| it.start >= from)) {
                    assert!(
                        f64::from(count) * need <= last.end - from + NEAR,
                        "{step:?} from {from} to {last:?} in {scenario}"
                    );
                }
            }
        }
        for ((from, before), (to, after)) in history.busy.iter().tuple_windows() {
            assert!(
                before.iter().zip(after).all(|(a, b)| b - a <= to - from + NEAR),
                "from {from} to {to} in {scenario}"
            );
        }
    }
}

#[test]
fn littles_law_holds_in_closed_loops() {
    let mut loops = 0;
    for (scenario, Course { system, jobs, .. }) in courses() {
        let Some(clients) = &system.conditions.clients else { continue };
        // Up to the last arrival, each client has always been waiting for a job or thinking after one.
        let end = jobs[jobs.len() - 1].arrival;
        let cycle = |job: &Record| (job.outcome.latency + clients.think.mean).min(end - job.arrival);
        let present = jobs.iter().map(cycle).sum::<f64>() / end;
        assert!((present - clients.count as f64).abs() < NEAR, "{present} clients in {scenario}");
        loops += 1;
    }
    assert!(loops > 40, "{loops}");
}
