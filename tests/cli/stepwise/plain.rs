//! A plain simulator of shared resources, written from the docs. It recomputes every rate at every event.

use std::collections::VecDeque;

/// Work or time below this is rounding noise.
const NOISE: f64 = 1e-10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Policy {
    Gang { holds: bool },
    RoundRobin { shares: bool },
}

/// A system in which only the choice of a gang's servers is left to chance.
#[derive(Debug)]
pub struct System {
    pub speeds: Vec<f64>,
    pub policy: Policy,
    pub cancels_running: bool,
    pub deadline: f64,
    pub bandwidth: f64,
    pub master: f64,
    pub latency: f64,
    pub bytes: [f64; 2],
    pub fetches_needed: bool,
    /// Those of dispatch, of a task, of cancelling and of decoding.
    pub overheads: [f64; 4],
    /// The servers of a host, and its cores.
    pub hosts: (usize, f64),
    /// Each level of speed, and how long it lasts.
    pub pattern: Vec<(f64, f64)>,
    /// The number of clients, and their time to think.
    pub clients: Option<(usize, f64)>,
    pub jobs: Vec<Job>,
}

#[derive(Debug)]
pub struct Job {
    pub arrival: f64,
    pub k: usize,
    pub times: Vec<f64>,
    /// The server of each task.
    pub servers: Vec<usize>,
}

/// What has become of a job.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    pub arrival: f64,
    pub finish: Option<f64>,
    pub has_failed: bool,
    pub cost: f64,
    pub bytes: [f64; 2],
    results: usize,
    /// Whether it wants no more results.
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Dispatch,
    Wait,
    Receive,
    Compute,
    Overhead,
    Send,
    Stop,
}

/// A task, or a fetch if it has no server. With no steps left, it only holds its server.
struct Task {
    job: usize,
    server: Option<usize>,
    steps: VecDeque<(Step, f64)>,
}

impl Task {
    fn step(&self) -> Option<Step> {
        self.steps.front().map(|it| it.0)
    }
}

struct Run<'a> {
    system: &'a System,
    now: f64,
    /// The times of the arrivals that are known and have not come.
    coming: Vec<f64>,
    outcomes: Vec<Outcome>,
    /// The job and the number of each task that has not started.
    queued: Vec<(usize, usize)>,
    /// In order of starting.
    tasks: Vec<Task>,
}

impl System {
    pub fn run(&self) -> Vec<Outcome> {
        let coming =
            self.clients.map_or(self.jobs.iter().map(|job| job.arrival).collect(), |(count, _)| vec![0.0; count]);
        let mut run = Run { system: self, now: 0.0, coming, outcomes: vec![], queued: vec![], tasks: vec![] };
        while run.outcomes.len() < self.jobs.len() || !run.tasks.is_empty() || !run.queued.is_empty() {
            run.advance();
            run.end_steps();
            run.expire();
            run.release();
            run.arrive();
            run.start();
        }
        run.outcomes
    }

    /// The level of speed at a `time`, and how long it still lasts.
    fn level(&self, time: f64) -> (f64, f64) {
        let mut ends = time - time % self.pattern.iter().map(|it| it.1).sum::<f64>();
        let mut spells = self.pattern.iter().cycle().map(|&(level, length)| {
            ends += length;
            (level, ends - time)
        });
        spells.find(|(_, left)| *left > NOISE).unwrap()
    }

    fn shares(&self) -> bool {
        self.policy == Policy::RoundRobin { shares: true }
    }

    /// Whether a `task` competes for its server's time.
    fn is_working(&self, task: &Task) -> bool {
        task.step() == Some(Step::Compute)
            || (self.shares() && matches!(task.step(), Some(Step::Overhead | Step::Stop)))
    }
}

impl Run<'_> {
    /// The number of tasks that compete for a `server`.
    fn crowd(&self, server: usize) -> f64 {
        self.tasks.iter().filter(|it| it.server == Some(server) && self.system.is_working(it)).count() as f64
    }

    fn rate(&self, index: usize) -> f64 {
        let (system, task) = (self.system, &self.tasks[index]);
        let alike = |tasks: &[Task]| tasks.iter().filter(|other| other.step() == task.step()).count() as f64;
        match (task.step(), task.server) {
            (Some(Step::Dispatch), _) => f64::from(alike(&self.tasks[..index]) == 0.0),
            (Some(Step::Receive | Step::Send), _) => system.bandwidth.min(system.master / alike(&self.tasks)),
            (_, Some(server)) if system.is_working(task) => {
                let (size, cores) = system.hosts;
                let neighbours = (0..system.speeds.len()).filter(|other| other / size == server / size);
                let busy = neighbours.filter(|&other| self.crowd(other) > 0.0).count() as f64;
                system.level(self.now).0 * (cores / busy).min(1.0) / self.crowd(server)
            }
            _ => 1.0,
        }
    }

    /// Moves the clock to the next event.
    fn advance(&mut self) {
        let (system, rates) = (self.system, Vec::from_iter((0..self.tasks.len()).map(|index| self.rate(index))));
        let ends = self.tasks.iter().zip(&rates).filter_map(|(task, rate)| Some(task.steps.front()?.1 / rate));
        let deadlines = self.outcomes.iter().filter(|it| it.finish.is_none()).map(|it| it.arrival + system.deadline);
        let arrivals = self.coming.iter().copied().filter(|_| self.outcomes.len() < system.jobs.len());
        let elapsed =
            ends.chain(deadlines.chain(arrivals).map(|time| time - self.now)).fold(system.level(self.now).1, f64::min);
        for (index, rate) in rates.into_iter().enumerate() {
            let task = &self.tasks[index];
            let occupied = match task.server {
                Some(server) if system.shares() && system.is_working(task) => self.crowd(server).recip(),
                server => f64::from(server.is_some() && !system.shares()),
            };
            let outcome = &mut self.outcomes[task.job];
            outcome.cost += occupied * elapsed;
            for (bytes, step) in outcome.bytes.iter_mut().zip([Step::Receive, Step::Send]) {
                *bytes += if task.step() == Some(step) { rate * elapsed } else { 0.0 };
            }
            self.tasks[index].steps.front_mut().into_iter().for_each(|step| step.1 -= rate * elapsed);
        }
        self.now += elapsed;
    }

    fn end_steps(&mut self) {
        for index in 0..self.tasks.len() {
            let task = &mut self.tasks[index];
            let (job, step) = (task.job, task.step());
            task.steps.drain(..task.steps.iter().take_while(|step| step.1 <= NOISE).count());
            if task.steps.is_empty() && task.server.is_some() && step.is_some_and(|step| step != Step::Stop) {
                self.take_result(job);
            }
        }
        for job in 0..self.outcomes.len() {
            let is_fetching = self.tasks.iter().any(|it| it.job == job && it.server.is_none() && it.step().is_some());
            if self.outcomes[job].is_closed && self.outcomes[job].finish.is_none() && !is_fetching {
                self.answer(job, self.now + self.system.overheads[3]);
            }
        }
    }

    fn take_result(&mut self, job: usize) {
        let (system, k) = (self.system, self.system.jobs[job].k);
        self.outcomes[job].results += 1;
        if self.outcomes[job].results == k && !self.outcomes[job].is_closed {
            self.close(job, system.cancels_running);
            let steps =
                [(Step::Send, system.bytes[1]), (Step::Wait, system.latency)].into_iter().filter(|it| it.1 > 0.0);
            let fetches = (0..k).map(|_| Task { job, server: None, steps: steps.clone().collect() });
            self.tasks.extend(fetches.filter(|_| system.fetches_needed));
        }
    }

    /// The job drops the tasks that have not started, and the others too if it `stops` them.
    fn close(&mut self, job: usize, stops: bool) {
        self.outcomes[job].is_closed = true;
        self.queued.retain(|it| it.0 != job);
        for task in
            self.tasks.iter_mut().filter(|it| stops && it.job == job && it.step().is_some_and(|it| it != Step::Stop))
        {
            let stopping =
                Some((Step::Stop, self.system.overheads[2])).filter(|it| it.1 > 0.0 && task.server.is_some());
            task.steps = stopping.into_iter().collect();
        }
    }

    fn answer(&mut self, job: usize, time: f64) {
        self.outcomes[job].finish = Some(time);
        self.coming.extend(self.system.clients.map(|(_, think)| time + think));
    }

    fn expire(&mut self) {
        for job in 0..self.outcomes.len() {
            if self.outcomes[job].finish.is_none()
                && self.outcomes[job].arrival + self.system.deadline <= self.now + NOISE
            {
                self.outcomes[job].has_failed = true;
                self.close(job, true);
                self.answer(job, self.now);
            }
        }
    }

    fn release(&mut self) {
        let holds = self.system.policy == Policy::Gang { holds: true };
        self.tasks.retain(|task| task.step().is_some() || (holds && !self.outcomes[task.job].is_closed));
    }

    fn arrive(&mut self) {
        let due = self.coming.extract_if(.., |time| *time <= self.now + NOISE).count();
        for job in self.outcomes.len()..(self.outcomes.len() + due).min(self.system.jobs.len()) {
            self.outcomes.push(Outcome { arrival: self.now, ..Outcome::default() });
            self.queued.extend((0..self.system.jobs[job].times.len()).map(|task| (job, task)));
        }
    }

    fn start(&mut self) {
        let system = self.system;
        let mut blocked = false;
        for (job, task) in std::mem::take(&mut self.queued) {
            let Job { times, servers, .. } = &system.jobs[job];
            let occupied = || self.tasks.iter().filter_map(|it| it.server);
            blocked = match system.policy {
                Policy::Gang { .. } => blocked || (task == 0 && occupied().count() + times.len() > system.speeds.len()),
                Policy::RoundRobin { shares } => !shares && occupied().any(|it| it == servers[task]),
            };
            if blocked {
                self.queued.push((job, task));
                continue;
            }
            assert!(system.shares() || occupied().all(|it| it != servers[task]), "job {job} takes a busy server");
            let ([dispatch, overhead, ..], [received, sent]) = (system.overheads, system.bytes);
            let inward = [(Step::Dispatch, dispatch), (Step::Wait, system.latency), (Step::Receive, received)];
            let own = [(Step::Compute, times[task] / system.speeds[servers[task]]), (Step::Overhead, overhead)];
            let outward =
                [(Step::Send, sent), (Step::Wait, system.latency)].into_iter().filter(|_| !system.fetches_needed);
            let steps = inward.into_iter().chain(own).chain(outward).filter(|step| step.1 > 0.0).collect();
            self.tasks.push(Task { job, server: Some(servers[task]), steps });
        }
    }
}
