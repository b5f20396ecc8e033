//! The accounts of every job from the oldest that has not left, by number.

use std::ops::{Index, IndexMut, Range};

use super::{Account, JobId};

/// A ring whose length is a power of two, so that a job's place is the last bits of its number.
#[derive(Debug)]
pub(super) struct Ledger {
    ring: Vec<Account>,
    pub ids: Range<JobId>,
}

impl Ledger {
    pub fn new() -> Self {
        Self { ring: Vec::from([Account::default()]), ids: 0..0 }
    }

    pub fn len(&self) -> usize {
        (self.ids.end - self.ids.start) as usize
    }

    #[inline(always)]
    pub fn get(&self, job: JobId) -> Option<&Account> {
        self.ids.contains(&job).then(|| &self[job])
    }

    #[inline(always)]
    pub fn oldest(&self) -> Option<&Account> {
        self.get(self.ids.start)
    }

    #[inline(always)]
    pub fn push(&mut self, account: Account) -> JobId {
        if self.len() == self.ring.len() {
            self.grow();
        }
        let job = self.ids.end;
        self.ids.end += 1;
        self[job] = account;
        job
    }

    #[cold]
    fn grow(&mut self) {
        let half = self.ring.len();
        self.ring.resize_with(2 * half, Account::default);
        let moving = self.ids.clone().map(|job| job as usize % (2 * half)).filter(|&place| place >= half);
        moving.for_each(|place| self.ring.swap(place - half, place));
    }
}

impl Index<JobId> for Ledger {
    type Output = Account;

    #[inline(always)]
    fn index(&self, job: JobId) -> &Account {
        &self.ring[job as usize & (self.ring.len() - 1)]
    }
}

impl IndexMut<JobId> for Ledger {
    #[inline(always)]
    fn index_mut(&mut self, job: JobId) -> &mut Account {
        let last = self.ring.len() - 1;
        &mut self.ring[job as usize & last]
    }
}
