//! The policy of a run.

use super::{News, Policy, fcfs::Fcfs, filling::Filling, gang::Gang, pool::Pool, ranked::Ranked, reorder::Reordering};
use crate::error::Result;
use crate::model::{Discipline, Order, Queue, System};
use crate::numerics::{Purpose, Stream};
use crate::simulator::cluster::{Cluster, Ended, JobId, Ledger};
use crate::simulator::registry::POLICIES;

/// Those that are built in act on the ledger itself. Any other searches and acts through the validating view.
///
/// Only the first two are inlined, as more would slow the engine's loop.
pub enum Chosen {
    Fcfs(Box<Fcfs>),
    Gang(Box<Gang>),
    Reordering(Box<Reordering>),
    Ranked(Box<Ranked>),
    Filling(Box<Filling>),
    Pool(Box<Pool>),
    Other(Box<dyn Policy>),
}

impl Chosen {
    /// The policy of a `system`, for one replication.
    pub fn new(system: &System, seed: u64, replication: usize) -> Result<Self> {
        let stream = |purpose| Stream::new(seed, replication, purpose);
        let lots = system.servers_differ().then(|| stream(Purpose::Tie));
        let conditions = &system.conditions;
        // A later stage may reach its deadline before an older job does.
        let has_ranks = conditions.queueing.reorders()
            || conditions.access.is_some()
            || (system.stages().is_some() && conditions.deadline.is_some());
        Ok(match &system.discipline {
            Discipline::Pool => Self::Pool(Pool::new(system, seed, replication).into()),
            _ if system.fills_servers() => Self::Filling(Filling::new(system, seed, replication).into()),
            &Discipline::Gang { order, .. } if has_ranks => {
                Self::Ranked(Ranked::new(system, order, seed, replication).into())
            }
            &Discipline::Fcfs { placement } => Self::Fcfs(Fcfs::new(system, placement, seed, replication).into()),
            &Discipline::Gang { order, queue, .. }
                if matches!(order, Order::Fcfs | Order::Filling) || queue == Queue::Group =>
            {
                Self::Gang(Gang::new(system, order, stream(Purpose::Placement), lots).into())
            }
            &Discipline::Gang { order, .. } => Self::Reordering(Reordering::new(system.n, order, lots).into()),
            Discipline::Custom(options) => {
                Self::Other(POLICIES.build("policy", options, &[], stream(Purpose::Policy).generator())?)
            }
        })
    }

    #[inline(always)]
    pub fn notify(&mut self, news: News, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(policy) => policy.notify(news, &cluster.ledger),
            Self::Gang(policy) => policy.notify(news, &cluster.ledger),
            Self::Reordering(policy) => policy.notify(news, cluster),
            Self::Ranked(policy) => policy.notify(news, &cluster.ledger),
            Self::Filling(policy) => policy.notify(news, &cluster.ledger),
            Self::Pool(policy) => policy.notify(news, &cluster.ledger),
            Self::Other(policy) => policy.notify(news, cluster),
        }
    }

    /// Tells the [`News::Arrival`] of a `job`. A snapshot is slow to take so soon, and few need one.
    #[inline(always)]
    pub fn on_arrival(&mut self, job: JobId, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(policy) => policy.on_arrival(job),
            Self::Gang(policy) => policy.on_arrival(job, &cluster.ledger.jobs[job].request),
            _ => self.notify(News::Arrival(cluster.ledger.snapshot(job)), cluster),
        }
    }

    /// Tells the [`News::TaskEnd`] of a task, and then the [`News::Free`] of its server, if that has come free.
    #[inline(always)]
    pub fn on_end(&mut self, Ended { task, has_freed }: Ended, has_finished: bool, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(policy) => policy.on_end(task, has_freed, &cluster.ledger),
            Self::Gang(policy) if has_freed => policy.on_free(task.server()),
            Self::Gang(_) => {}
            _ => self.notify_end(Ended { task, has_freed }, has_finished, cluster),
        }
    }

    #[inline(never)]
    fn notify_end(&mut self, Ended { task, has_freed }: Ended, has_finished: bool, cluster: &mut Cluster) {
        self.notify(News::TaskEnd(task, has_finished), cluster);
        if has_freed {
            self.notify(News::Free(task.server()), cluster);
        }
    }

    /// Tells the [`News::Free`] of a `server`.
    #[inline(always)]
    pub fn on_free(&mut self, server: usize, cluster: &mut Cluster) {
        match self {
            Self::Gang(policy) => policy.on_free(server),
            _ => self.notify(News::Free(server), cluster),
        }
    }

    /// The rest of the tasks of a `job` are due.
    pub fn on_hedge(&mut self, job: JobId, ledger: &Ledger) {
        match self {
            Self::Fcfs(policy) => policy.on_hedge(job),
            Self::Pool(policy) => policy.on_hedge(job, ledger),
            _ => unreachable!("only fcfs and a pool may have a hedge"),
        }
    }

    #[inline(always)]
    pub fn schedule<const PLAIN: bool>(&mut self, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(policy) => policy.schedule::<PLAIN>(&mut cluster.ledger),
            Self::Gang(policy) => policy.schedule::<PLAIN>(&mut cluster.ledger),
            _ => self.schedule_other(cluster),
        }
    }

    #[inline(never)]
    fn schedule_other(&mut self, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(_) | Self::Gang(_) => unreachable!("`schedule` calls these itself"),
            Self::Reordering(policy) => policy.schedule(cluster),
            Self::Ranked(policy) => policy.schedule(&mut cluster.ledger),
            Self::Filling(policy) => policy.schedule(&mut cluster.ledger),
            Self::Pool(policy) => policy.schedule(&mut cluster.ledger),
            Self::Other(policy) => policy.schedule(cluster),
        }
    }
}
