//! The queues of fcfs, and which of their tasks may start next.

use prefetch_index::prefetch_index;

use super::lines::{Line, Tickets};
use super::{forks::Fork, wait_queue::WaitQueue};
use crate::model::{Busy, System, TaskOrder};
use crate::numerics::Rng;
use crate::simulator::cluster::{Ledger, Slot, State};

/// A queue for each server.
pub struct Queues {
    servers: Vec<Queue>,
    tickets: Tickets,
    /// The heads of the free servers' queues. The first `taken` are spent, and the first `sorted` are in order.
    heads: Vec<Fork>,
    taken: usize,
    sorted: usize,
    reordered: Option<Reordered>,
    /// Whether a busy server turns a task away.
    rejects: bool,
    /// The tasks that were turned away, or met a server that is down. The policy takes them out.
    pub refused: Vec<Fork>,
}

/// The queues of a system in which a later task may go first. They take the place of the tasks of the lines.
struct Reordered {
    queues: Vec<WaitQueue>,
    order: TaskOrder,
    preempts: bool,
    lots: Rng,
    /// The servers that may now call or pause a task. They do so once all the tasks of this instant have joined.
    stirred: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Queue {
    /// A withdrawn or cancelled task stays until it reaches the head, and is dropped there.
    line: Line,
    status: Status,
}

/// What a task that comes to a server finds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    /// The task would be the next to start there.
    #[default]
    Open,
    /// The server runs a task, or has called one.
    Busy,
    Down,
}

impl Queues {
    /// `lots` decide a random order.
    pub fn new(&System { n, ref conditions, .. }: &System, lots: Rng) -> Self {
        let (order, preempts) = (conditions.queueing.order, conditions.queueing.preempts);
        let reordered = (conditions.queueing.reorders()).then(|| Reordered {
            queues: vec![WaitQueue::default(); n],
            order,
            preempts,
            lots,
            stirred: Vec::new(),
        });
        let (servers, tickets) = (vec![Queue::default(); n], Tickets::new());
        let (rejects, heads, refused) = (conditions.busy == Busy::Reject, Vec::new(), Vec::new());
        Self { servers, tickets, heads, taken: 0, sorted: 0, reordered, rejects, refused }
    }

    pub fn prefetch(&self, server: usize) {
        prefetch_index(&self.servers, server);
    }

    pub fn is_down(&self, server: usize) -> bool {
        self.servers[server].status == Status::Down
    }

    /// Some `forks` of one job come to their servers in order of their slots, and join the queues unless they are refused.
    #[inline(always)]
    pub fn join<const PLAIN: bool>(&mut self, forks: impl IntoIterator<Item = Fork>, ledger: &Ledger) {
        let (servers, rejects, are_alone) = (&mut self.servers[..], self.rejects, self.heads.is_empty());
        for Fork { job, slot, server } in forks {
            let Queue { line, status } = &mut servers[server as usize];
            debug_assert!(*status != Status::Open || ledger.servers.is_free(server as usize));
            let reordered = if PLAIN { None } else { self.reordered.as_mut() };
            match (*status, reordered) {
                (Status::Open, None) => {
                    *status = Status::Busy;
                    self.heads.push(Fork { job, slot, server });
                }
                _ if *status == Status::Down || (rejects && *status == Status::Busy) => {
                    self.refused.push(Fork { job, slot, server })
                }
                (_, None) => self.tickets.push(line, job, slot),
                (_, Some(reordered)) => {
                    reordered.queues[server as usize].push((job, slot), 0, matches!(slot, Slot::Paused(_)), ledger);
                    reordered.stirred.push(server as usize);
                }
            }
        }
        if are_alone {
            self.sorted = self.heads.len();
        }
    }

    /// Makes the next task in the queue of a free `server` ready.
    #[inline(always)]
    pub fn call_next(&mut self, server: usize, ledger: &Ledger) {
        debug_assert!(ledger.servers.is_free(server));
        let Queue { line, status } = &mut self.servers[server];
        while let Some((job, slot)) = self.tickets.pop(line) {
            if ledger.wants(job, slot) {
                return self.heads.push(Fork { job, slot, server: server as u32 });
            }
        }
        *status = Status::Open;
        self.stir(server);
    }

    /// Has a `server` look at its queue again, if tasks are reordered.
    #[inline(always)]
    pub fn stir(&mut self, server: usize) {
        self.reordered.iter_mut().for_each(|reordered| reordered.stirred.push(server));
    }

    /// Lets the free servers that were stirred call their next tasks. Stops at one whose task is to be paused for another.
    pub fn settle(&mut self, ledger: &Ledger) -> Option<usize> {
        let Reordered { queues, order, preempts, lots, stirred } = self.reordered.as_mut()?;
        while let Some(server) = stirred.pop() {
            let Some((claim, _)) = queues[server].claim(*order, ledger) else { continue };
            let running = ledger.servers.seats[server].filter(|task| task.state == State::Running);
            if *preempts && running.is_some_and(|task| ledger.priority(task.job) < claim.priority) {
                return Some(server);
            }
            if self.servers[server].status == Status::Open {
                let next = queues[server].take(*order, || lots.uniform(), ledger);
                self.heads.extend(next.map(|(job, slot)| Fork { job, slot, server: server as u32 }));
                self.servers[server].status = if next.is_some() { Status::Busy } else { Status::Open };
                stirred.extend(next.is_none().then_some(server));
            }
        }
        None
    }

    /// A `server` has gone down. This takes all that waits at it.
    pub fn close(&mut self, server: usize) -> impl Iterator<Item = Fork> {
        let Queue { line, status } = &mut self.servers[server];
        *status = Status::Down;
        let reordered = self.reordered.as_mut().map_or(Vec::new(), |it| it.queues[server].drain());
        let waiting = std::iter::from_fn(|| self.tickets.pop(line)).chain(reordered);
        let called = self.heads.extract_if(.., move |it| it.server as usize == server);
        called.chain(waiting.map(move |(job, slot)| Fork { job, slot, server: server as u32 }))
    }

    pub fn are_reordered(&self) -> bool {
        self.reordered.is_some()
    }

    pub fn has_ready(&self) -> bool {
        !self.heads.is_empty()
    }

    /// The ready tasks of the oldest job that has any, in order of their slots.
    #[inline(always)]
    pub fn oldest(&mut self) -> &[Fork] {
        if self.sorted < self.heads.len() && self.heads.len() > 1 {
            self.heads[self.taken..].sort_unstable_by_key(|it| (it.job, it.slot));
            self.sorted = self.heads.len();
        }
        let heads = &self.heads[self.taken..];
        let job = heads[0].job;
        if heads[heads.len() - 1].job == job {
            heads
        } else {
            &heads[..heads.iter().take_while(|it| it.job == job).count()]
        }
    }

    /// Takes the `count` tasks that [`oldest`](Self::oldest) gave.
    ///
    /// Each of their servers that stays free must [call the next](Self::call_next).
    #[inline(always)]
    pub fn take(&mut self, count: usize) {
        self.taken += count;
        if self.taken == self.heads.len() {
            self.heads.clear();
            (self.taken, self.sorted) = (0, 0);
        }
    }
}
