//! The timers that a policy has set.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Debug, Default)]
pub struct Timers {
    /// The bits of each one's time, which sort as it does; its place in the order of setting; its token.
    pending: BinaryHeap<Reverse<(u64, u64, u64)>>,
    set: u64,
}

impl Timers {
    /// `time` is not negative.
    pub fn set(&mut self, time: f64, token: u64) {
        self.set += 1;
        self.pending.push(Reverse((time.to_bits(), self.set, token)));
    }

    pub fn len(&self) -> usize {
        self.pending.len()
    }

    /// Infinite if there is none.
    pub fn next(&self) -> f64 {
        self.pending.peek().map_or(f64::INFINITY, |Reverse((time, ..))| f64::from_bits(*time))
    }

    pub fn pop_due(&mut self, now: f64) -> Option<u64> {
        if self.next() <= now { self.pending.pop().map(|Reverse((.., token))| token) } else { None }
    }

    pub fn rebase(&mut self, elapsed: f64) {
        if !self.pending.is_empty() {
            let mut pending = std::mem::take(&mut self.pending).into_vec();
            pending
                .iter_mut()
                .for_each(|Reverse((time, ..))| *time = (f64::from_bits(*time) - elapsed).max(0.0).to_bits());
            self.pending = pending.into();
        }
    }
}
