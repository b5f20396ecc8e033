//! The event engine's list of what will end, and when.

use std::cmp::Reverse;

use fearless_simd::{Level, dispatch, prelude::*};

use crate::numerics::simd::{LANES, Lanes, earlier};

const NEVER: Lanes = Lanes([f64::INFINITY; LANES]);

/// When each server's task will end, as the leaves of a tree in which a cell holds the least of eight.
///
/// Unlike a heap it cancels in place, and takes few branches that depend on a time.
pub struct Calendar {
    /// Cell c stands for row c + 1.
    rows: Vec<Lanes>,
    first_leaf: usize,
    next: f64,
    /// The place of each server's task among the starts.
    serials: Vec<u64>,
    started: u64,
    /// Servers whose tasks end together, and are yet to be given out, the first to start last.
    tied: Vec<usize>,
}

impl Calendar {
    pub fn new(servers: usize) -> Self {
        let first_leaf =
            std::iter::successors(Some(LANES), |width| Some(width * LANES)).take_while(|&it| it < servers).sum();
        let rows = vec![NEVER; usize::div_ceil(first_leaf + servers, LANES)];
        Self { rows, first_leaf, next: f64::INFINITY, serials: vec![0; servers], started: 0, tied: Vec::new() }
    }

    /// The server has no task.
    #[inline(always)]
    pub fn start(&mut self, server: usize, end: f64) {
        self.started += 1;
        (self.serials[server], self.next) = (self.started, earlier(end, self.next));
        let mut cell = self.first_leaf + server;
        let cells: &mut [f64] = bytemuck::cast_slice_mut(&mut self.rows);
        loop {
            cells[cell] = earlier(cells[cell], end);
            let Some(parent) = (cell / LANES).checked_sub(1) else { return };
            cell = parent;
        }
    }

    /// Returns when the task would have ended.
    #[inline(always)]
    pub fn cancel(&mut self, server: usize) -> f64 {
        let (cell, cells) = (self.first_leaf + server, bytemuck::cast_slice_mut(&mut self.rows));
        let end: f64 = std::mem::replace(&mut cells[cell], f64::INFINITY);
        if (cell / LANES).checked_sub(1).map_or(self.next, |parent| cells[parent]) >= end {
            self.mend(cell / LANES);
        }
        end
    }

    /// For when the least of a row may have risen.
    #[inline(always)]
    fn mend(&mut self, mut row: usize) {
        loop {
            let cells = &self.rows[row].0;
            let half =
                |from: usize| earlier(earlier(cells[from], cells[from + 1]), earlier(cells[from + 2], cells[from + 3]));
            self.next = earlier(half(0), half(4));
            let Some(parent) = row.checked_sub(1) else { return };
            row = parent / LANES;
            self.rows[row].0[parent % LANES] = self.next;
        }
    }

    /// Infinite if nothing runs.
    #[inline(always)]
    pub fn next_end(&self) -> f64 {
        self.next
    }

    /// Of tasks that end together, it gives first the one that started first. They must all be taken at once.
    #[inline(always)]
    pub fn pop_due(&mut self, now: f64) -> Option<usize> {
        if self.next > now {
            return None;
        }
        let server = self.tied.pop().unwrap_or_else(|| self.find_next());
        self.cancel(server);
        Some(server)
    }

    /// A bit for each cell of the row that holds the next end.
    #[inline(always)]
    fn matches(&self, row: usize) -> u32 {
        dispatch!(Level::baseline(), simd => self.rows[row].load(simd).simd_le(self.next).to_bitmask() as u32)
    }

    #[inline(always)]
    fn find_next(&mut self) -> usize {
        let (mut row, mut ties) = (0, 0);
        loop {
            let matches = self.matches(row);
            let cell = row * LANES + matches.trailing_zeros() as usize;
            ties |= matches & (matches - 1);
            match cell.checked_sub(self.first_leaf) {
                None => row = cell + 1,
                Some(server) if ties == 0 => return server,
                Some(_) => return self.break_tie(),
            }
        }
    }

    #[cold]
    fn break_tie(&mut self) -> usize {
        self.gather(0);
        self.tied.sort_unstable_by_key(|&server| Reverse(self.serials[server]));
        self.tied.pop().expect("a task is due")
    }

    fn gather(&mut self, row: usize) {
        let matches = self.matches(row);
        for cell in (0..LANES).rev().filter(|place| matches >> place & 1 == 1).map(|place| row * LANES + place) {
            match cell.checked_sub(self.first_leaf) {
                Some(server) => self.tied.push(server),
                None => self.gather(cell + 1),
            }
        }
    }

    /// No running task ends before `elapsed`.
    pub fn rebase(&mut self, elapsed: f64) {
        let times = self.rows.iter_mut().flat_map(|row| &mut row.0).chain([&mut self.next]);
        times.for_each(|time| *time = (*time - elapsed).max(0.0));
    }
}
