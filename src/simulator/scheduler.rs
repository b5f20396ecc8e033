//! The scheduler: a state machine with no clock and no threads.
//!
//! Events go in with their time, and commands come out. At one instant the caller reports every
//! finish, in start order, then failures and repairs, then rings the timers, then reports every arrival, and only then calls
//! [`Scheduler::decide`] until it returns nothing. So a task that ends together with its job's k-th
//! has finished, and is not cancelled.

use crate::error::Result;
use crate::model::system::{Discipline, Request, System};
use crate::numerics::random::{Purpose, Stream};
use crate::simulator::cluster::{Cluster, Command, MAX_TIMERS, Record, Task};
use crate::simulator::policy::{self, Adapter, Chosen, Policy, Retrier};

pub struct Scheduler {
    cluster: Cluster,
    policy: Chosen,
    adapter: Option<Adapter>,
    retrier: Option<Retrier>,
    arrived: u64,
    /// Timers that have rung since a task ended.
    rung: usize,
}

impl Scheduler {
    /// With the system's policy, fresh for one replication.
    pub fn new(system: &System, seed: u64, replication: usize) -> Result<Self> {
        let policy = match system.discipline {
            Discipline::Fcfs { placement } => Chosen::Fcfs(policy::fcfs(system, placement, seed, replication)),
            Discipline::Gang { release, order, .. } => {
                Chosen::Other(policy::gang(system, release, order, seed, replication))
            }
            Discipline::Custom(ref custom) => {
                let json = custom.as_ref();
                let plugin = crate::simulator::registry::POLICIES
                    .find("policy", json, &[])
                    .expect("no name is ever unregistered");
                Chosen::Other(plugin.build(Stream::new(seed, replication, Purpose::Policy).generator())?)
            }
        };
        let adapter = system.adapt.map(|settings| Adapter::new(system, settings, seed, replication));
        // Under fcfs a lost task joins a queue, as any other does.
        let is_central = !matches!(system.discipline, Discipline::Fcfs { .. });
        let retrier = (is_central && system.conditions.retries()).then(|| Retrier::new(seed, replication));
        let cluster = Cluster::new(system, policy.holds_servers());
        Ok(Self { cluster, policy, adapter, retrier, arrived: 0, rung: 0 })
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The last r that `adapt` chose.
    pub fn adapted_r(&self) -> Option<usize> {
        self.adapter.as_ref()?.r()
    }

    /// A new batch begins, in which `adapt` knows nothing of the last.
    pub fn begin_batch(&mut self) {
        self.adapter.iter_mut().for_each(Adapter::forget);
    }

    /// The next job has arrived.
    pub fn arrived(&mut self, now: f64, mut request: Request) {
        self.cluster.set_time(now);
        if let Some(adapter) = &mut self.adapter {
            request = adapter.shape(self.arrived, self.cluster.now(), request);
        }
        self.arrived += 1;
        let job = self.cluster.admit(request);
        self.policy.on_arrival(job, &self.cluster);
    }

    /// The seat's task has run to the end of a part. Says whether that completes its job.
    #[inline(always)]
    pub fn finished(&mut self, now: f64, seat: usize) -> bool {
        self.cluster.set_time(now);
        let (task, completes) = self.cluster.finish(seat);
        if let Some(task) = task {
            self.ended(task, true);
        }
        completes
    }

    /// The seat's task has obeyed a [`Command::Cancel`]. Only now is the seat free.
    #[inline(always)]
    pub fn stopped(&mut self, now: f64, seat: usize) {
        self.cluster.set_time(now);
        let task = self.cluster.stop(seat);
        self.ended(task, false);
    }

    pub fn went_down(&mut self, now: f64, server: usize, is_for_good: bool) {
        self.cluster.set_time(now);
        self.cluster.take_down(server, is_for_good).into_iter().for_each(|task| self.ended(task, false));
        self.policy.on_taken(server, &self.cluster);
        self.notify_policy();
    }

    pub fn came_up(&mut self, now: f64, server: usize) {
        self.cluster.set_time(now);
        self.cluster.bring_up(server);
        self.notify_policy();
    }

    #[inline(always)]
    fn ended(&mut self, task: Task, has_finished: bool) {
        self.rung = 0;
        if let Some(adapter) = &mut self.adapter {
            adapter.observe(task.elapsed(), has_finished);
        }
        self.policy.on_task_end(task, has_finished, &self.cluster);
        self.notify_policy();
    }

    /// Infinite if none is set.
    #[inline(always)]
    pub fn next_timer(&self) -> f64 {
        self.cluster.next_alarm()
    }

    /// Deals with the deadlines, the hedges and the timers that are due.
    pub fn fire_timers(&mut self, now: f64) {
        self.cluster.set_time(now);
        self.cluster.expire();
        self.notify_policy();
        while let Some(job) = self.cluster.pop_hedged() {
            self.policy.on_timer(job, &self.cluster);
        }
        while let Some(token) = self.cluster.timers.pop_due(now) {
            self.policy.on_timer(token, &self.cluster);
            self.rung += 1;
            if self.rung > MAX_TIMERS {
                self.cluster.stall(&format!("{MAX_TIMERS} timers have rung with no task ending"));
            }
        }
    }

    /// Replaces `commands` by the cancellations that are due or, if none is, by what the policy does next.
    #[inline(always)]
    pub fn decide(&mut self, now: f64, commands: &mut Vec<Command>) -> Result<()> {
        self.cluster.set_time(now);
        loop {
            if self.cluster.has_needless() {
                self.cluster.cancel_needless();
            }
            self.notify_policy();
            if let Some(retrier) = self.retrier.as_mut().filter(|_| self.cluster.commands.is_empty()) {
                retrier.schedule(&mut self.cluster, &mut self.policy);
            }
            if !self.cluster.commands.is_empty() {
                break;
            }
            self.policy.schedule(&mut self.cluster);
            if !self.cluster.has_news() {
                self.cluster.check_stall();
                break;
            }
        }
        commands.clear();
        std::mem::swap(commands, &mut self.cluster.commands);
        match &self.cluster.violation {
            None => Ok(()),
            Some(violation) => Err(violation.clone()),
        }
    }

    /// Tells the policy of the jobs that have failed, and of the servers that have come free.
    #[inline(always)]
    fn notify_policy(&mut self) {
        if self.cluster.has_news() {
            self.tell_failures();
        }
        for &server in &self.cluster.freed {
            self.policy.on_free(server, &self.cluster);
        }
        self.cluster.freed.clear();
    }

    #[cold]
    fn tell_failures(&mut self) {
        self.cluster.failed.iter().for_each(|&job| self.policy.on_failure(job, &self.cluster));
        self.cluster.failed.clear();
    }

    /// The oldest job, once it has left. So they come in order of arrival.
    #[inline(always)]
    pub fn retire(&mut self) -> Option<Record> {
        self.cluster.retire()
    }

    pub fn keep_spans(&mut self) {
        self.cluster.spans = Some(Vec::new());
    }

    /// The tasks that have left their servers since the last call, if they are kept.
    pub fn spans(&mut self) -> impl Iterator<Item = crate::simulator::cluster::Span> {
        self.cluster.spans.iter_mut().flat_map(|spans| spans.drain(..))
    }

    /// The number of jobs that have arrived and are not retired.
    pub fn backlog(&self) -> usize {
        self.cluster.backlog()
    }

    /// Moves the origin of time forward by `elapsed`, so that long runs lose no precision.
    pub fn rebase(&mut self, elapsed: f64) {
        self.cluster.rebase(elapsed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::code::Scheme;
    use crate::model::distribution::AnyDistribution;
    use crate::model::system::{Order, Placement, Queue, Release};
    use crate::simulator::cluster::{Outcome, Start};

    const FCFS: Discipline = Discipline::Fcfs { placement: Placement::Random };

    fn with_a_job(system: &System, seed: u64) -> Scheduler {
        let mut scheduler = Scheduler::new(system, seed, 0).unwrap();
        scheduler.arrived(0.0, system.request(1.0));
        scheduler
    }

    fn scheduler(counts: [usize; 4], discipline: Discipline, seed: u64) -> Scheduler {
        with_a_job(&System::plain(counts, AnyDistribution::constant(1.0), discipline), seed)
    }

    fn coded(r_f: usize, scheme: &Scheme, discipline: Discipline) -> Scheduler {
        let counts = [r_f, r_f, scheme.r(), scheme.threshold()];
        let system = System::plain(counts, AnyDistribution::constant(1.0), discipline);
        with_a_job(&System { completion: Some(scheme.completion()), ..system }, 1)
    }

    /// The server of each task that starts now.
    fn servers(scheduler: &mut Scheduler, now: f64) -> Vec<usize> {
        let start =
            |command| if let Command::Start(Start { server, task, .. }) = command { (task, server) } else { panic!() };
        let starts: std::collections::BTreeMap<_, _> = decide(scheduler, now).into_iter().map(start).collect();
        starts.into_values().collect()
    }

    fn decide(scheduler: &mut Scheduler, now: f64) -> Vec<Command> {
        let mut commands = Vec::new();
        scheduler.decide(now, &mut commands).unwrap();
        commands
    }

    #[test]
    fn two_of_three_with_times_1_2_and_5() {
        let gang = |release| Discipline::Gang { release, queue: Queue::Central, order: Order::Fcfs };
        for (discipline, cost) in [(FCFS, 5.0), (gang(Release::Job), 6.0), (gang(Release::Task), 5.0)] {
            let mut scheduler = scheduler([3, 3, 3, 2], discipline, 1);
            assert_eq!(decide(&mut scheduler, 0.0).len(), 3);
            scheduler.finished(1.0, 2);
            assert_eq!(decide(&mut scheduler, 1.0), []);
            scheduler.finished(2.0, 0);
            assert_eq!(decide(&mut scheduler, 2.0), [Command::Cancel { seat: 1 }]);
            assert_eq!(scheduler.retire().map(|job| job.outcome), None, "the server has not stopped yet");
            scheduler.stopped(2.0, 1);
            assert_eq!(
                scheduler.retire().map(|job| job.outcome),
                Some(Outcome { latency: 2.0, wait: 0.0, cost, waste: cost - 3.0, ..Outcome::default() })
            );
        }
    }

    #[test]
    fn a_task_that_ends_with_the_kth_is_not_cancelled() {
        let mut scheduler = scheduler([2, 2, 2, 1], FCFS, 1);
        decide(&mut scheduler, 0.0);
        scheduler.finished(1.0, 0);
        scheduler.finished(1.0, 1);
        assert_eq!(decide(&mut scheduler, 1.0), []);
        assert_eq!(
            scheduler.retire().map(|job| job.outcome),
            Some(Outcome { latency: 1.0, wait: 0.0, cost: 2.0, waste: 1.0, ..Outcome::default() })
        );
    }

    #[test]
    fn a_finished_piece_cancels_its_copies() {
        let gang = |release| Discipline::Gang { release, queue: Queue::Central, order: Order::Fcfs };
        for (r_f, discipline, idle, cost) in [(4, FCFS, 2, 8.0), (6, FCFS, 4, 8.0), (4, gang(Release::Job), 0, 12.0)] {
            let mut scheduler = coded(r_f, &Scheme::replication(2, 4, None), discipline);
            let servers = servers(&mut scheduler, 0.0);
            assert!(!scheduler.finished(1.0, servers[2]));
            assert_eq!(decide(&mut scheduler, 1.0), [Command::Cancel { seat: servers[0] }]);
            scheduler.stopped(1.0, servers[0]);
            assert_eq!(scheduler.cluster().idle(), idle);
            assert!(scheduler.finished(3.0, servers[1]));
            assert_eq!(decide(&mut scheduler, 3.0), [Command::Cancel { seat: servers[3] }]);
            scheduler.stopped(3.0, servers[3]);
            assert_eq!(
                scheduler.retire().map(|job| job.outcome),
                Some(Outcome { latency: 3.0, wait: 0.0, cost, waste: cost - 4.0, ..Outcome::default() })
            );
        }
    }

    #[test]
    fn the_first_tasks_of_a_systematic_code_leave_the_others_unused() {
        let mut scheduler = coded(5, &Scheme::systematic_matdot(3, 5, None), FCFS);
        let servers = servers(&mut scheduler, 0.0);
        let finishes =
            [(1.0, 4), (2.0, 0), (3.0, 1), (4.0, 2)].map(|(now, task)| scheduler.finished(now, servers[task]));
        assert_eq!(finishes, [false, false, false, true]);
        assert_eq!(decide(&mut scheduler, 4.0), [Command::Cancel { seat: servers[3] }]);
        scheduler.stopped(4.0, servers[3]);
        assert_eq!(
            scheduler.retire().map(|job| job.outcome),
            Some(Outcome { latency: 4.0, wait: 0.0, cost: 14.0, waste: 5.0, ..Outcome::default() })
        );
    }

    #[test]
    fn every_subset_of_tied_servers_is_equally_likely() {
        const TRIES: u64 = 60_000;
        let mut counts = std::collections::BTreeMap::new();
        for seed in 0..TRIES {
            let mut scheduler = scheduler([4, 4, 2, 1], FCFS, seed);
            *counts.entry(format!("{:?}", decide(&mut scheduler, 0.0))).or_insert(0.0) += 1.0;
        }
        let expected = TRIES as f64 / 6.0;
        let se = (expected * 5.0 / 6.0).sqrt();
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count: &f64| (count - expected).abs() < 4.0 * se), "{counts:?}");
    }
}
