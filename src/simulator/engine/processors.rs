//! When the event engine's tasks end, on servers that run one at a time or that share themselves.

use std::collections::BTreeSet;

use super::calendar::Calendar;
use crate::simulator::cluster::ServiceClock;

pub struct Processors {
    /// The next end on each server.
    calendar: Calendar,
    sharing: Option<Sharing>,
}

struct Sharing {
    servers: Vec<(ServiceClock, BTreeSet<Entry>)>,
    /// The server and the entry of each seat.
    seats: Vec<(usize, Entry)>,
    started: u64,
}

/// The bits of the clock's reading at which a task ends, which sort as it does; its place among the starts; its seat.
type Entry = (u64, u64, usize);

impl Sharing {
    /// For when a server's tasks have changed.
    fn replan(&mut self, now: f64, server: usize, calendar: &mut Calendar) {
        let (clock, tasks) = &mut self.servers[server];
        clock.change(now, tasks.len());
        calendar.cancel(server);
        if let Some(&(end, ..)) = tasks.first() {
            calendar.start(server, now + (f64::from_bits(end) - clock.reading).max(0.0) * tasks.len() as f64);
        }
    }

    #[cold]
    fn start(&mut self, now: f64, server: usize, seat: usize, work: f64, calendar: &mut Calendar) {
        let (clock, tasks) = &mut self.servers[server];
        self.started += 1;
        let entry = ((clock.read(now) + work).to_bits(), self.started, seat);
        tasks.insert(entry);
        self.seats.resize(self.seats.len().max(seat + 1), Default::default());
        self.seats[seat] = (server, entry);
        self.replan(now, server, calendar);
    }

    #[cold]
    fn cancel(&mut self, now: f64, seat: usize, calendar: &mut Calendar) -> f64 {
        let (server, entry) = self.seats[seat];
        let (clock, tasks) = &mut self.servers[server];
        let left = (f64::from_bits(entry.0) - clock.read(now)).max(0.0);
        tasks.remove(&entry);
        self.replan(now, server, calendar);
        left
    }

    #[cold]
    fn finish(&mut self, now: f64, server: usize, calendar: &mut Calendar) -> Option<usize> {
        let (clock, tasks) = &mut self.servers[server];
        let (end, _, seat) = tasks.pop_first()?;
        // Set outright, so that tasks that tie end together whatever the rounding.
        (clock.reading, clock.at) = (f64::from_bits(end), now);
        self.replan(now, server, calendar);
        Some(seat)
    }
}

impl Processors {
    pub fn new(n: usize, is_shared: bool) -> Self {
        let sharing =
            is_shared.then(|| Sharing { servers: vec![Default::default(); n], seats: Vec::new(), started: 0 });
        Self { calendar: Calendar::new(n), sharing }
    }

    /// The task takes so much `work`, if it has the server to itself.
    #[inline(always)]
    pub fn start(&mut self, now: f64, server: usize, seat: usize, work: f64) {
        match &mut self.sharing {
            None => self.calendar.start(server, now + work),
            Some(sharing) => sharing.start(now, server, seat, work, &mut self.calendar),
        }
    }

    /// Gives the work that the task had left.
    #[inline(always)]
    pub fn cancel(&mut self, now: f64, seat: usize) -> f64 {
        match &mut self.sharing {
            None => self.calendar.cancel(seat) - now,
            Some(sharing) => sharing.cancel(now, seat, &mut self.calendar),
        }
    }

    /// Infinite if nothing runs.
    #[inline(always)]
    pub fn next_end(&self) -> f64 {
        self.calendar.next_end()
    }

    /// The seat of a task that ends by `now`.
    #[inline(always)]
    pub fn pop_due(&mut self, now: f64) -> Option<usize> {
        let server = self.calendar.pop_due(now)?;
        match &mut self.sharing {
            None => Some(server),
            Some(sharing) => sharing.finish(now, server, &mut self.calendar),
        }
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.calendar.rebase(elapsed);
        self.sharing.iter_mut().flat_map(|sharing| &mut sharing.servers).for_each(|(clock, _)| clock.at -= elapsed);
    }
}
