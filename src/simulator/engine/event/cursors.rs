//! Which row each task takes, where task times are the rows of a table in their order.

use std::collections::{HashMap, VecDeque};

use crate::model::{Ordered, RowOrder, System};
use crate::numerics::{Purpose, Stream};
use crate::simulator::cluster::{Assignment, JobId};
use crate::simulator::engine::Workload;

/// The cursors of one replication. Each table has its own.
pub struct Cursors {
    starts: Stream,
    classes: Stream,
    /// The rows that each cursor has read, by the address of its table and by its server. That of jobs has no server.
    read: HashMap<(usize, Option<u32>), u64>,
    /// For each job from `first_job` on, the rows that its cursor had read when it came.
    read_before: VecDeque<u64>,
    first_job: JobId,
}

impl Cursors {
    pub fn new(workload: &Workload, replication: usize) -> Self {
        let [starts, classes] = [Purpose::Row, Purpose::Class].map(|it| Stream::new(workload.seed, replication, it));
        Self { starts, classes, read: HashMap::new(), read_before: VecDeque::new(), first_job: 0 }
    }

    /// The number that draws a task's row of a `table`. All its parts take the same row.
    ///
    /// It is `None` for a task whose row is not decided by the order: one that is tried again under `job`.
    pub fn uniform(
        &mut self,
        system: &System,
        table: &Ordered,
        job: JobId,
        task: Assignment,
        server: u32,
    ) -> Option<f64> {
        let (read, cursor) = match table.order {
            RowOrder::Server => {
                let read = self.read.entry((address(table), Some(server))).or_default();
                *read += u64::from(task.part == 0);
                (*read - 1, server as usize + 1)
            }
            _ if task.attempt > 0 => return None,
            _ => (self.read_before(system, job) + u64::from(task.slot), 0),
        };
        Some(table.uniform(read, system.rows_of_job(), |epoch| self.starts.uniform(epoch, cursor)))
    }

    /// Forgets the jobs before the `oldest`, which will start no more tasks.
    pub fn forget_before(&mut self, oldest: JobId) {
        let done = (oldest.saturating_sub(self.first_job) as usize).min(self.read_before.len());
        self.read_before.drain(..done);
        self.first_job += done as JobId;
    }

    /// The rows of its table that the jobs before this one have taken.
    fn read_before(&mut self, system: &System, job: JobId) -> u64 {
        let Some(mix) = &system.mix else { return job * system.rows_of_job() as u64 };
        for next in self.first_job + self.read_before.len() as JobId..=job {
            let request = mix.request(next, self.classes.uniform(next, 0));
            let table = system.kind(request.kind as usize).task.work.ordered().map_or(0, address);
            let read = self.read.entry((table, None)).or_default();
            self.read_before.push_back(*read);
            *read += u64::from(request.r_f);
        }
        self.read_before[(job - self.first_job) as usize]
    }
}

fn address(table: &Ordered) -> usize {
    std::ptr::from_ref(table).addr()
}
