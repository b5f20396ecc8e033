//! The scheduler: a state machine with no clock and no threads.
//!
//! Events go in with their time, and commands come out. At one instant the caller reports every
//! finish, in start order, then every arrival, and only then calls [`Scheduler::decide`] until it
//! returns nothing. So a task that ends together with its job's k-th has finished, and is not
//! cancelled.

use crate::cluster::{Cluster, Command, Outcome};
use crate::policy::{self, Policy};
use crate::system::{Discipline, Release, System};

pub struct Scheduler {
    cluster: Cluster,
    policy: Box<dyn Policy>,
}

impl Scheduler {
    pub fn new(system: &System, seed: u64, replication: usize) -> Self {
        let holds = matches!(system.discipline, Discipline::Gang { release: Release::Job, .. });
        Self {
            cluster: Cluster::new(system.n, system.r, system.k, holds),
            policy: policy::build(system, seed, replication),
        }
    }

    /// The next job has arrived.
    pub fn arrived(&mut self, now: f64) {
        self.cluster.set_time(now);
        let job = self.cluster.admit();
        self.policy.on_arrival(job, &self.cluster);
    }

    /// The server's task has run to its end.
    pub fn finished(&mut self, now: f64, server: usize) {
        self.cluster.set_time(now);
        self.cluster.finish(server);
        self.offer_freed();
    }

    /// The server has obeyed a [`Command::Cancel`]. Only now is it free.
    pub fn stopped(&mut self, now: f64, server: usize) {
        self.cluster.set_time(now);
        self.cluster.vacate(server);
        self.offer_freed();
    }

    /// Replaces `commands` by the cancellations that are due or, if none is, by one job's starts.
    pub fn decide(&mut self, now: f64, commands: &mut Vec<Command>) {
        self.cluster.set_time(now);
        self.cluster.cancel_completed();
        self.offer_freed();
        if self.cluster.commands.is_empty() {
            self.policy.start_next(&mut self.cluster);
        }
        commands.clear();
        std::mem::swap(commands, &mut self.cluster.commands);
    }

    fn offer_freed(&mut self) {
        for server in self.cluster.freed.drain(..) {
            self.policy.on_free(server);
        }
    }

    /// The oldest job's outcome, once it has left. Outcomes come in order of arrival.
    pub fn retire(&mut self) -> Option<Outcome> {
        self.cluster.retire()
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
    use crate::distribution::Law;
    use crate::system::{Placement, Queue};

    const FCFS: Discipline = Discipline::Fcfs { placement: Placement::Random };

    fn scheduler([n, r_f, r, k]: [usize; 4], discipline: Discipline, seed: u64) -> Scheduler {
        Scheduler::new(&System { n, r_f, r, k, service: Law::constant(1.0), discipline }, seed, 0)
    }

    fn decide(scheduler: &mut Scheduler, now: f64) -> Vec<Command> {
        let mut commands = Vec::new();
        scheduler.decide(now, &mut commands);
        commands
    }

    #[test]
    fn two_of_three_with_times_1_2_and_5() {
        let gang = |release| Discipline::Gang { release, queue: Queue::Central };
        for (discipline, cost) in [(FCFS, 5.0), (gang(Release::Job), 6.0), (gang(Release::Task), 5.0)] {
            let mut scheduler = scheduler([3, 3, 3, 2], discipline, 1);
            scheduler.arrived(0.0);
            assert_eq!(decide(&mut scheduler, 0.0).len(), 3);
            scheduler.finished(1.0, 2);
            assert_eq!(decide(&mut scheduler, 1.0), []);
            scheduler.finished(2.0, 0);
            assert_eq!(decide(&mut scheduler, 2.0), [Command::Cancel { server: 1 }]);
            assert_eq!(scheduler.retire(), None, "the server has not stopped yet");
            scheduler.stopped(2.0, 1);
            assert_eq!(scheduler.retire(), Some(Outcome { latency: 2.0, wait: 0.0, cost, waste: cost - 3.0 }));
        }
    }

    #[test]
    fn a_task_that_ends_with_the_kth_is_not_cancelled() {
        let mut scheduler = scheduler([2, 2, 2, 1], FCFS, 1);
        scheduler.arrived(0.0);
        decide(&mut scheduler, 0.0);
        scheduler.finished(1.0, 0);
        scheduler.finished(1.0, 1);
        assert_eq!(decide(&mut scheduler, 1.0), []);
        assert_eq!(scheduler.retire(), Some(Outcome { latency: 1.0, wait: 0.0, cost: 2.0, waste: 1.0 }));
    }

    #[test]
    fn every_subset_of_tied_servers_is_equally_likely() {
        const TRIES: u64 = 60_000;
        let mut counts = std::collections::BTreeMap::new();
        for seed in 0..TRIES {
            let mut scheduler = scheduler([4, 4, 2, 1], FCFS, seed);
            scheduler.arrived(0.0);
            *counts.entry(format!("{:?}", decide(&mut scheduler, 0.0))).or_insert(0.0) += 1.0;
        }
        let expected = TRIES as f64 / 6.0;
        let se = (expected * 5.0 / 6.0).sqrt();
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count: &f64| (count - expected).abs() < 4.0 * se), "{counts:?}");
    }
}
