//! The policy of a run.

use super::Policy;
use super::fcfs::Fcfs;
use crate::simulator::cluster::{Cluster, Job, Task};

/// The default policy hears of every task, so it is called directly, where it can be inlined.
pub enum Chosen {
    Fcfs(Box<Fcfs>),
    Other(Box<dyn Policy>),
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline(always)]
        fn $method(&mut self, $($argument: $type),*) {
            match self {
                Self::Fcfs(policy) => policy.$method($($argument),*),
                Self::Other(policy) => policy.$method($($argument),*),
            }
        }
    )*};
}

impl Policy for Chosen {
    forward! {
        schedule(cluster: &mut Cluster);
        on_arrival(job: Job, cluster: &Cluster);
        on_task_end(task: Task, has_finished: bool, cluster: &Cluster);
        on_free(server: usize, cluster: &Cluster);
        on_taken(server: usize, cluster: &Cluster);
        on_failure(job: Job, cluster: &Cluster);
        on_timer(token: u64, cluster: &Cluster);
    }

    fn holds_servers(&self) -> bool {
        matches!(self, Self::Other(policy) if policy.holds_servers())
    }
}
