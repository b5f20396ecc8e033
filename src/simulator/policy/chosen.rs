//! The policy of a run.

use super::{News, Policy, fcfs::Fcfs, gang::Gang, reorder::Reordering};
use crate::error::Result;
use crate::model::{Discipline, Order, Queue, System};
use crate::numerics::{Purpose, Stream};
use crate::simulator::cluster::Cluster;
use crate::simulator::registry::POLICIES;

/// The first three act on the ledger itself, and are inlined. All others search and act through the validating view.
pub enum Chosen {
    Fcfs(Box<Fcfs>),
    Gang(Box<Gang>),
    Reordering(Box<Reordering>),
    Other(Box<dyn Policy>),
}

impl Chosen {
    /// The policy of a `system`, for one replication.
    pub fn new(system: &System, seed: u64, replication: usize) -> Result<Self> {
        let stream = |purpose| Stream::new(seed, replication, purpose);
        let lots = system.servers_differ().then(|| stream(Purpose::Tie));
        Ok(match &system.discipline {
            &Discipline::Fcfs { placement } => Self::Fcfs(Fcfs::new(system, placement, seed, replication).into()),
            &Discipline::Gang { order, queue, .. } if order == Order::Fcfs || queue == Queue::Group => {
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
            Self::Gang(policy) => policy.notify(news),
            Self::Reordering(policy) => policy.notify(news, cluster),
            Self::Other(policy) => policy.notify(news, cluster),
        }
    }

    #[inline(always)]
    pub fn schedule<const PLAIN: bool>(&mut self, cluster: &mut Cluster) {
        match self {
            Self::Fcfs(policy) => policy.schedule::<PLAIN>(&mut cluster.ledger),
            Self::Gang(policy) => policy.schedule::<PLAIN>(&mut cluster.ledger),
            Self::Reordering(policy) => policy.schedule(cluster),
            Self::Other(policy) => policy.schedule(cluster),
        }
    }
}
