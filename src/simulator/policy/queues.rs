//! The queues of fcfs, and which of their tasks may start next.

use std::collections::VecDeque;

use super::forks::Fork;
use crate::simulator::cluster::{JobId, Ledger, Slot};

/// A queue for each server.
pub struct Queues {
    lines: Vec<Line>,
    /// The heads of the free servers' queues. The first `taken` are spent, and the first `sorted` are in order.
    heads: Vec<Fork>,
    taken: usize,
    sorted: usize,
}

#[derive(Clone, Default)]
struct Line {
    /// A withdrawn or cancelled task stays until it reaches the head, and is dropped there.
    tasks: VecDeque<(JobId, Slot)>,
    /// Whether its head has left it, and waits to be started.
    is_called: bool,
}

impl Queues {
    pub fn new(n: usize) -> Self {
        Self { lines: vec![Line::default(); n], heads: Vec::new(), taken: 0, sorted: 0 }
    }

    /// Whether a task that came now would be the next to start there.
    pub fn is_open(&self, server: usize, ledger: &Ledger) -> bool {
        ledger.servers.is_free(server) && !self.lines[server].is_called
    }

    #[inline(always)]
    pub fn join(&mut self, fork: Fork, is_open: bool) {
        let line = &mut self.lines[fork.server as usize];
        line.is_called |= is_open;
        if is_open { self.heads.push(fork) } else { line.tasks.push_back((fork.job, fork.slot)) }
    }

    /// Makes the next task in the queue of a free `server` ready.
    #[inline(always)]
    pub fn call_next(&mut self, server: usize, ledger: &Ledger) {
        let line = &mut self.lines[server];
        while let Some((job, slot)) = line.tasks.pop_front() {
            if ledger.wants(job, slot) {
                line.is_called = true;
                return self.heads.push(Fork { job, slot, server: server as u32 });
            }
        }
    }

    /// Takes all that waits at a server.
    pub fn drain(&mut self, server: usize) -> impl Iterator<Item = Fork> {
        let line = std::mem::take(&mut self.lines[server]);
        let waiting = line.tasks.into_iter().map(move |(job, slot)| Fork { job, slot, server: server as u32 });
        self.heads.extract_if(.., move |it| it.server as usize == server).chain(waiting)
    }

    pub fn has_ready(&self) -> bool {
        !self.heads.is_empty()
    }

    /// Replaces `ready` by the ready tasks of the oldest job that has any, in order of their slots.
    ///
    /// Each of their servers that stays free must [call the next](Self::call_next).
    #[inline(always)]
    pub fn take_oldest(&mut self, ready: &mut Vec<Fork>) {
        if self.sorted < self.heads.len() && self.heads.len() > 1 {
            self.heads[self.taken..].sort_unstable_by_key(|it| (it.job, it.slot));
        }
        ready.clear();
        let (heads, job) = (&self.heads[self.taken..], self.heads[self.taken].job);
        if heads[heads.len() - 1].job == job {
            std::mem::swap(ready, &mut self.heads);
            ready.drain(..self.taken);
            (self.taken, self.sorted) = (0, 0);
        } else {
            ready.extend(heads.iter().take_while(|it| it.job == job));
            (self.taken, self.sorted) = (self.taken + ready.len(), self.heads.len());
        }
        let lines = &mut self.lines[..];
        ready.iter().for_each(|task| lines[task.server as usize].is_called = false);
    }
}
