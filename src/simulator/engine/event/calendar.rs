//! The one list of all that will happen in a replication, and when.

use std::cmp::Reverse;

use prefetch_index::prefetch_index;

use super::tournament::{NO_KEY, Tournament};
use crate::numerics::earlier;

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

    #[inline(always)]
    fn of_leaf(leaf: usize) -> Self {
        leaf.checked_sub(Self::OTHERS.len()).map_or_else(|| Self::OTHERS[leaf], Self::End)
    }

    fn kind(self) -> Self {
        if let Self::End(_) = self { Self::End(0) } else { self }
    }
}

/// Events by time, kind and sequence. It holds each [`Event`] at most once.
///
/// Each event has a leaf of a tournament. Its key there is its time, with the last bits replaced by the number of the
/// leaf, so the least key names the next event. Only events whose keys are alike in all other bits are *close*, and must
/// be told apart by their entries.
pub struct Calendar {
    keys: Tournament,
    /// The bits of a key that hold its leaf.
    leaf_bits: u64,
    entries: Vec<Entry>,
    scheduled: u64,
    /// No event comes before this time. It spares a second look at events that are close.
    not_before: f64,
    /// The leaves that were close to the least key when that was last looked into.
    close: Vec<usize>,
    /// The leaves that tie in time and kind and are yet to be given out, with the first of them last.
    tied: Vec<usize>,
    /// Whether several events were close, or some of `tied` may be left. The next one is then sought among its entries.
    is_crowded: bool,
}

/// The event of one leaf.
#[derive(Clone, Copy)]
struct Entry {
    /// It is infinite if the event is not in the calendar.
    time: f64,
    /// Its place in the order of scheduling.
    sequence: u64,
}

impl Calendar {
    pub fn new(tracks: usize) -> Self {
        let leaves = Event::OTHERS.len() + tracks;
        Self {
            keys: Tournament::new(leaves),
            leaf_bits: leaves.next_power_of_two() as u64 - 1,
            entries: vec![Entry { time: f64::INFINITY, sequence: 0 }; leaves],
            scheduled: 0,
            not_before: 0.0,
            close: Vec::new(),
            tied: Vec::new(),
            is_crowded: false,
        }
    }

    /// The greatest key that is close to this one.
    #[inline(always)]
    fn last_close_to(&self, key: u64) -> u64 {
        key | self.leaf_bits
    }

    /// Adds an `event` that is not in the calendar. At an infinite `time` it stays out.
    #[inline(always)]
    pub fn schedule(&mut self, event: Event, time: f64) {
        debug_assert!(time >= 0.0 && self.entries[event.leaf()].time.is_infinite(), "{event:?} at {time}");
        self.scheduled += 1;
        self.entries[event.leaf()] = Entry { time, sequence: self.scheduled };
        self.not_before = earlier(self.not_before, time);
        self.insert_key(event.leaf(), time);
    }

    #[inline(always)]
    fn insert_key(&mut self, leaf: usize, time: f64) {
        // The bits of a negative zero would come last.
        let bits = time.to_bits() << 1 >> 1;
        if bits < NO_KEY {
            self.keys.insert(leaf, bits & !self.leaf_bits | leaf as u64);
        }
    }

    /// Moves an `event` that is no end, whether it is in the calendar or not.
    #[inline(always)]
    pub fn reschedule(&mut self, event: Event, time: f64) {
        if self.entries[event.leaf()].time != time {
            self.cancel(event);
            self.schedule(event, time);
        }
    }

    /// Gives the time at which the `event` would have happened.
    #[inline(always)]
    pub fn cancel(&mut self, event: Event) -> f64 {
        let time = self.take_time(event.leaf());
        if time < f64::INFINITY {
            self.keys.remove(event.leaf());
        }
        time
    }

    #[inline(always)]
    fn take_time(&mut self, leaf: usize) -> f64 {
        std::mem::replace(&mut self.entries[leaf].time, f64::INFINITY)
    }

    /// When the next event happens. It is infinite if there is none.
    pub fn next_time(&mut self) -> f64 {
        self.close.clear();
        if self.keys.least() < NO_KEY {
            self.keys.list_up_to(self.last_close_to(self.keys.least()), &mut self.close);
        }
        self.not_before = self.close.iter().map(|&leaf| self.entries[leaf].time).fold(f64::INFINITY, earlier);
        self.not_before
    }

    /// Takes the next event, and gives it with its time.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(f64, Event)> {
        let leaf = match self.pop_lone() {
            Some(leaf) => leaf,
            None => self.pop_close(f64::MAX)?,
        };
        Some((self.take_time(leaf), Event::of_leaf(leaf)))
    }

    /// Takes the least key and gives its leaf, unless another is close to it.
    #[inline(always)]
    fn pop_lone(&mut self) -> Option<usize> {
        let key = self.keys.least();
        if self.is_crowded || key == NO_KEY {
            return None;
        }
        let leaf = (key & self.leaf_bits) as usize;
        self.keys.remove_least(leaf);
        if self.keys.least() > self.last_close_to(key) {
            return Some(leaf);
        }
        self.keys.insert(leaf, key);
        None
    }

    /// It is false only if no event happens by `now`, and is quick to tell.
    #[inline(always)]
    pub fn may_have_due(&self, now: f64) -> bool {
        self.keys.least() <= self.last_close_to(now.to_bits()) && self.not_before <= now
    }

    /// It is true only if an event happens before this `time`, and is quick to tell.
    pub fn surely_has_before(&self, time: f64) -> bool {
        self.last_close_to(self.keys.least()) < time.to_bits()
    }

    /// Takes the next event, if it happens by `now`.
    pub fn pop_due(&mut self, now: f64) -> Option<Event> {
        let leaf = self.may_have_due(now).then(|| self.pop_close(now))??;
        self.take_time(leaf);
        Some(Event::of_leaf(leaf))
    }

    /// Takes the first end, if it happens by the `latest` time, whatever other events come before it.
    pub fn pop_end_by(&mut self, latest: f64) -> Option<Event> {
        let (mut leaves, last) = (Vec::new(), self.last_close_to(latest.to_bits()));
        (self.keys.least() <= last && last < NO_KEY).then(|| self.keys.list_up_to(last, &mut leaves))?;
        let ends = leaves.into_iter().filter(|&leaf| leaf >= Event::OTHERS.len() && self.entries[leaf].time <= latest);
        let first = ends.min_by_key(|&leaf| (self.entries[leaf].time.to_bits(), self.entries[leaf].sequence))?;
        self.cancel(Event::of_leaf(first));
        Some(Event::of_leaf(first))
    }

    /// Takes the key of the first of the events that are close and gives its leaf, if that happens by the `latest` time.
    #[inline(never)]
    fn pop_close(&mut self, latest: f64) -> Option<usize> {
        let is_next = |calendar: &Self, leaf: usize| calendar.entries[leaf].time <= calendar.not_before;
        if !self.tied.iter().rev().any(|&leaf| is_next(self, leaf)) {
            self.next_time();
            self.is_crowded = self.close.len() > 1 || !self.tied.is_empty();
        }
        while self.not_before <= latest {
            match self.tied.pop() {
                Some(leaf) if is_next(self, leaf) => {
                    self.keys.remove(leaf);
                    return Some(leaf);
                }
                // Its event has been cancelled since.
                Some(_) => {}
                None => self.line_up_ties(),
            }
        }
        None
    }

    /// Puts in order those of the close events that come first in time and kind.
    fn line_up_ties(&mut self) {
        self.tied.extend(self.close.iter().filter(|&&leaf| self.entries[leaf].time <= self.not_before));
        // Later kinds are left where they are, as one end may lead to another at the same instant.
        let kind = |&leaf: &usize| Event::of_leaf(leaf).kind();
        let first = self.tied.iter().map(kind).min();
        self.tied.retain(|leaf| Some(kind(leaf)) == first);
        self.tied.sort_unstable_by_key(|&leaf| Reverse(self.entries[leaf].sequence));
    }

    /// A track that will soon have an end, now that this `track` has had one. Few ends come without being named so.
    #[inline(always)]
    pub fn soon_after(&self, track: usize) -> Option<usize> {
        let key = self.keys.least_near(Event::End(track).leaf());
        ((key & self.leaf_bits) as usize).checked_sub(Event::OTHERS.len())
    }

    /// Brings what it knows of a `track` into the cache.
    #[inline(always)]
    pub fn prefetch(&self, track: usize) {
        prefetch_index(&self.entries, Event::End(track).leaf());
        self.keys.prefetch(Event::End(track).leaf());
    }

    /// Moves the origin of time forward by `elapsed`, before which nothing happens.
    pub fn rebase(&mut self, elapsed: f64) {
        self.keys.clear();
        self.not_before = 0.0;
        for leaf in 0..self.entries.len() {
            let time = (self.entries[leaf].time - elapsed).max(0.0);
            self.entries[leaf].time = time;
            self.insert_key(leaf, time);
        }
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

#[test]
fn times_that_differ_only_in_their_last_bits_come_in_order() {
    for tracks in [20, 100, 3000] {
        let mut calendar = Calendar::new(tracks);
        let time = |track: usize| f64::from_bits(((track % 3) as f64).to_bits() + (track * 7 % 11) as u64);
        (0..tracks).for_each(|track| calendar.schedule(Event::End(track), time(track)));
        (0..tracks).step_by(5).for_each(|track| assert_eq!(calendar.cancel(Event::End(track)), time(track)));
        let mut expected = Vec::from_iter((0..tracks).filter(|it| it % 5 > 0).map(|it| (time(it), Event::End(it))));
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut found = Vec::new();
        while let Some((now, event)) = calendar.pop() {
            found.push((now, event));
            found.extend(std::iter::from_fn(|| calendar.pop_due(now)).map(|event| (now, event)));
        }
        assert_eq!(found, expected);
    }
}
