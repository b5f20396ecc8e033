//! When servers are occupied, down or slow, from what a followed run gives piece by piece.

use std::collections::{BTreeMap, VecDeque};

use crate::model::{Busy, System};
use crate::simulator::{FollowedRun, Span, Spell};

/// Turns the spans of tasks into times in which a server is occupied. Tasks that share a server count once.
pub struct Occupancy {
    /// The times already counted on each server, apart and in order. It is empty if no server is ever shared.
    counted: Vec<VecDeque<(f64, f64)>>,
}

impl Occupancy {
    pub fn new(system: &System) -> Self {
        let shared = if system.conditions.busy == Busy::Share { system.all_servers() } else { 0 };
        Self { counted: vec![VecDeque::new(); shared] }
    }

    /// Gives `each` part of a `span` that no earlier one has covered. No later span starts before the `horizon`.
    pub fn add(&mut self, span: &Span, horizon: f64, mut each: impl FnMut((f64, f64))) {
        let Some(counted) = self.counted.get_mut(span.server) else { return each((span.start, span.released)) };
        counted.drain(..counted.partition_point(|it| it.1 < horizon));
        let first = counted.partition_point(|it| it.1 < span.start);
        let (mut from, mut reached) = (span.start, span.start);
        for (start, end) in counted.drain(first..counted.partition_point(|it| it.0 <= span.released)) {
            each((reached, start));
            (from, reached) = (from.min(start), end);
        }
        each((reached, span.released));
        counted.insert(first, (from, reached.max(span.released)));
    }
}

/// Pairs the times at which servers go down with those at which they come up.
#[derive(Default)]
pub struct Downtime {
    since: BTreeMap<usize, f64>,
}

impl Downtime {
    /// Takes the news of outages from a `run`, and gives `each` that has ended, as its server, its start and its end.
    pub fn drain(&mut self, run: &mut FollowedRun<'_>, mut each: impl FnMut((usize, f64, f64))) {
        for (time, server, is_down) in run.history.outages.drain(..) {
            if is_down {
                self.since.entry(server).or_insert(time);
            } else if let Some(start) = self.since.remove(&server) {
                each((server, start, time));
            }
        }
    }

    /// The outages that still last at the `end` of the run.
    pub fn open(self, end: f64) -> impl Iterator<Item = (usize, f64, f64)> {
        self.since.into_iter().map(move |(server, start)| (server, start, end))
    }
}

/// Gives each spell of a speed pattern its true end, which is known only when the next one of its server has begun.
#[derive(Default)]
pub struct Levels {
    latest: BTreeMap<Option<usize>, Spell>,
}

impl Levels {
    /// Takes the spells from a `run`, and gives `each` that has ended.
    pub fn drain(&mut self, run: &mut FollowedRun<'_>, mut each: impl FnMut(Spell)) {
        for spell in run.history.spells.drain(..) {
            if let Some(earlier) = self.latest.insert(spell.server, spell) {
                each(Spell { end: earlier.end.min(spell.start), ..earlier });
            }
        }
    }

    /// The spells that were the last to begin before the `end` of the run.
    pub fn open(self, end: f64) -> impl Iterator<Item = Spell> {
        self.latest.into_values().map(move |spell| Spell { end: spell.end.min(end), ..spell })
    }
}
