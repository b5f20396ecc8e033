//! The one list of all that will happen in a replication, and when.

use std::cmp::Reverse;

use fearless_simd::{Level, dispatch, f64x2, prelude::*};

use crate::numerics::{LANES, Lanes, earlier};

const NEVER: Lanes = Lanes([f64::INFINITY; LANES]);

/// Something that happens. At one instant the kinds come in this order, and ends in the order of their scheduling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// An activity ends on this track, which is a seat or a resource.
    End(usize),
    /// Servers go down or come up.
    Outage,
    /// A deadline, a hedge or a policy's timer is due.
    Timer,
    Arrival,
}

impl Event {
    /// The events that are no ends have the first leaves.
    const OTHERS: [Self; 3] = [Self::Outage, Self::Timer, Self::Arrival];

    #[inline(always)]
    fn leaf(self) -> usize {
        match self {
            Self::Outage => 0,
            Self::Timer => 1,
            Self::Arrival => 2,
            Self::End(track) => Self::OTHERS.len() + track,
        }
    }

    fn of_leaf(leaf: usize) -> Self {
        leaf.checked_sub(Self::OTHERS.len()).map_or_else(|| Self::OTHERS[leaf], Self::End)
    }

    fn kind(self) -> Self {
        if let Self::End(_) = self { Self::End(0) } else { self }
    }
}

/// Events by time, kind and sequence. It holds each [`Event`] at most once.
///
/// The times are the leaves of a tree in which a cell holds the least of eight, so a change takes O(log₈ tracks). Unlike
/// a heap it cancels in place, and takes few branches that depend on a time.
pub struct Calendar {
    /// Cell c stands for row c + 1.
    rows: Vec<Lanes>,
    first_leaf: usize,
    next: f64,
    /// The place of each leaf's event in the order of scheduling.
    sequence: Vec<u64>,
    scheduled: u64,
    /// The leaves that tie in time and kind and are yet to be given out, with the first of them last.
    tied: Vec<usize>,
}

impl Calendar {
    pub fn new(tracks: usize) -> Self {
        let leaves = Event::OTHERS.len() + tracks;
        let first_leaf =
            std::iter::successors(Some(LANES), |width| Some(width * LANES)).take_while(|&it| it < leaves).sum();
        let rows = vec![NEVER; usize::div_ceil(first_leaf + leaves, LANES)];
        Self { rows, first_leaf, next: f64::INFINITY, sequence: vec![0; leaves], scheduled: 0, tied: Vec::new() }
    }

    /// When the `event` happens. It is infinite if that is not in the calendar.
    fn time_of(&self, event: Event) -> f64 {
        bytemuck::cast_slice(&self.rows)[self.first_leaf + event.leaf()]
    }

    /// Adds an `event` that is not in the calendar.
    #[inline(always)]
    pub fn schedule(&mut self, event: Event, time: f64) {
        debug_assert!(time >= 0.0 && self.time_of(event).is_infinite(), "{event:?} at {time}");
        self.scheduled += 1;
        (self.sequence[event.leaf()], self.next) = (self.scheduled, earlier(time, self.next));
        let mut cell = self.first_leaf + event.leaf();
        let cells: &mut [f64] = bytemuck::cast_slice_mut(&mut self.rows);
        cells[cell] = time;
        while let Some(parent) = (cell / LANES).checked_sub(1) {
            (cells[parent], cell) = (earlier(cells[parent], time), parent);
        }
    }

    /// Moves an `event` that is no end, whether it is in the calendar or not.
    #[inline(always)]
    pub fn reschedule(&mut self, event: Event, time: f64) {
        if self.time_of(event) != time {
            self.cancel(event);
            self.schedule(event, time);
        }
    }

    /// Gives the time at which the `event` would have happened.
    #[inline(always)]
    pub fn cancel(&mut self, event: Event) -> f64 {
        let (cell, cells) = (self.first_leaf + event.leaf(), bytemuck::cast_slice_mut(&mut self.rows));
        let time: f64 = std::mem::replace(&mut cells[cell], f64::INFINITY);
        if time < f64::INFINITY && (cell / LANES).checked_sub(1).map_or(self.next, |parent| cells[parent]) >= time {
            self.mend(cell / LANES);
        }
        time
    }

    /// Works out the cells above a `row` whose least time may have risen.
    #[inline(always)]
    fn mend(&mut self, mut row: usize) {
        let rows = &mut self.rows[..];
        loop {
            let cells = &rows[row].0;
            let pair =
                |lane: usize| earlier(earlier(cells[lane], cells[lane + 2]), earlier(cells[lane + 4], cells[lane + 6]));
            self.next = earlier(pair(0), pair(1));
            let Some(parent) = row.checked_sub(1) else { return };
            row = parent / LANES;
            rows[row].0[parent % LANES] = self.next;
        }
    }

    /// When the next event happens. It is infinite if there is none.
    pub fn next_time(&self) -> f64 {
        self.next
    }

    /// Takes the next event, if it happens by `now`.
    #[inline(always)]
    pub fn pop_due(&mut self, now: f64) -> Option<Event> {
        if self.next > now {
            return None;
        }
        let leaf = if self.tied.is_empty() { self.find_next() } else { self.break_tie() };
        let cell = self.first_leaf + leaf;
        self.rows[cell / LANES].0[cell % LANES] = f64::INFINITY;
        self.mend(cell / LANES);
        Some(Event::of_leaf(leaf))
    }

    /// A bit for each cell of the row that holds the next time.
    #[inline(always)]
    fn matches(&self, row: usize) -> u32 {
        let (cells, mut bits) = (&self.rows[row].0, 0);
        dispatch!(Level::baseline(), simd => for pair in 0..LANES / 2 {
            bits |= f64x2::from_slice(simd, &cells[2 * pair..][..2]).simd_le(self.next).to_bitmask() << (2 * pair);
        });
        bits as u32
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
                Some(leaf) if ties == 0 => return leaf,
                Some(_) => return self.break_tie(),
            }
        }
    }

    /// The first of the leaves that hold the next time.
    fn break_tie(&mut self) -> usize {
        loop {
            match self.tied.pop() {
                Some(leaf) if self.time_of(Event::of_leaf(leaf)) <= self.next => return leaf,
                // Its event has been cancelled since.
                Some(_) => continue,
                None => self.gather(0),
            }
            // Later kinds are left where they are, as one end may lead to another at the same instant.
            let kind = |&leaf: &usize| Event::of_leaf(leaf).kind();
            let first = self.tied.iter().map(kind).min();
            self.tied.retain(|leaf| Some(kind(leaf)) == first);
            self.tied.sort_unstable_by_key(|&leaf| Reverse(self.sequence[leaf]));
        }
    }

    fn gather(&mut self, row: usize) {
        let matches = self.matches(row);
        for cell in (0..LANES).rev().filter(|place| matches >> place & 1 == 1).map(|place| row * LANES + place) {
            match cell.checked_sub(self.first_leaf) {
                Some(leaf) => self.tied.push(leaf),
                None => self.gather(cell + 1),
            }
        }
    }

    /// Moves the origin of time forward by `elapsed`, before which nothing happens.
    pub fn rebase(&mut self, elapsed: f64) {
        let times = self.rows.iter_mut().flat_map(|row| &mut row.0).chain([&mut self.next]);
        times.for_each(|time| *time = (*time - elapsed).max(0.0));
    }
}

#[test]
fn ties_go_by_kind_and_then_by_sequence() {
    let mut calendar = Calendar::new(100);
    let events = [Event::Arrival, Event::End(70), Event::Timer, Event::End(3), Event::Outage, Event::End(20)];
    events.into_iter().for_each(|event| calendar.schedule(event, 1.0));
    calendar.schedule(Event::End(0), 2.0);
    assert_eq!(calendar.pop_due(1.0), Some(Event::End(70)));
    calendar.cancel(Event::End(3));
    calendar.schedule(Event::End(70), 1.0);
    let rest = Vec::from_iter(std::iter::from_fn(|| calendar.pop_due(1.0)));
    assert_eq!(rest, [Event::End(20), Event::End(70), Event::Outage, Event::Timer, Event::Arrival]);
    assert_eq!(calendar.next_time(), 2.0);
}
