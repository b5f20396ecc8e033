//! The event engine's list of what will end, and when.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The end of a running task. Ordered by time, then by start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct End {
    /// The bits of a time, which is not negative and so sorts as they do.
    time: u64,
    serial: u64,
    server: usize,
}

/// When the running tasks will end.
pub struct Calendar {
    /// The end of a cancelled task stays here until it comes up, or until there are too many.
    ends: BinaryHeap<Reverse<End>>,
    /// The serial number of each server's task, or 0.
    running: Vec<u64>,
    /// When each server's task will end.
    due: Vec<f64>,
    started: u64,
    cancelled: usize,
}

impl Calendar {
    pub fn new(servers: usize) -> Self {
        Self { ends: BinaryHeap::new(), running: vec![0; servers], due: vec![0.0; servers], started: 0, cancelled: 0 }
    }

    pub fn start(&mut self, server: usize, end: f64) {
        self.started += 1;
        (self.running[server], self.due[server]) = (self.started, end);
        self.ends.push(Reverse(End { time: end.to_bits(), serial: self.started, server }));
    }

    /// Returns when the task would have ended.
    pub fn cancel(&mut self, server: usize) -> f64 {
        self.cancelled += usize::from(std::mem::take(&mut self.running[server]) > 0);
        if self.cancelled > self.ends.len() / 2 + 16 {
            self.ends.retain(|Reverse(end)| self.running[end.server] == end.serial);
            self.cancelled = 0;
        }
        self.due[server]
    }

    /// Infinite if nothing runs.
    pub fn next_end(&mut self) -> f64 {
        while let Some(Reverse(end)) = self.ends.peek() {
            if self.running[end.server] == end.serial {
                return f64::from_bits(end.time);
            }
            self.ends.pop();
            self.cancelled -= 1;
        }
        f64::INFINITY
    }

    pub fn pop_due(&mut self, now: f64) -> Option<usize> {
        let Reverse(End { server, .. }) = (self.next_end() <= now).then(|| self.ends.pop())??;
        self.running[server] = 0;
        Some(server)
    }

    /// No running task ends before `elapsed`.
    pub fn rebase(&mut self, elapsed: f64) {
        let mut ends = std::mem::take(&mut self.ends).into_vec();
        ends.iter_mut().for_each(|Reverse(end)| end.time = (f64::from_bits(end.time) - elapsed).max(0.0).to_bits());
        self.ends = ends.into();
        self.due.iter_mut().for_each(|end| *end -= elapsed);
    }
}
