//! When the event engine's tasks end, on servers that run one at a time or that share themselves.

use std::collections::BTreeSet;

use super::calendar::Calendar;
use crate::cluster::ServiceClock;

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
}

impl Processors {
    pub fn new(n: usize, is_shared: bool) -> Self {
        let sharing =
            is_shared.then(|| Sharing { servers: vec![Default::default(); n], seats: Vec::new(), started: 0 });
        Self { calendar: Calendar::new(n), sharing }
    }

    /// The task takes so much `work`, if it has the server to itself.
    pub fn start(&mut self, now: f64, server: usize, seat: usize, work: f64) {
        let Some(sharing) = &mut self.sharing else { return self.calendar.start(server, now + work) };
        let (clock, tasks) = &mut sharing.servers[server];
        sharing.started += 1;
        let entry = ((clock.read(now) + work).to_bits(), sharing.started, seat);
        tasks.insert(entry);
        sharing.seats.resize(sharing.seats.len().max(seat + 1), Default::default());
        sharing.seats[seat] = (server, entry);
        sharing.replan(now, server, &mut self.calendar);
    }

    /// Gives the work that the task had left.
    pub fn cancel(&mut self, now: f64, seat: usize) -> f64 {
        let Some(sharing) = &mut self.sharing else { return self.calendar.cancel(seat) - now };
        let (server, entry) = sharing.seats[seat];
        let (clock, tasks) = &mut sharing.servers[server];
        let left = (f64::from_bits(entry.0) - clock.read(now)).max(0.0);
        tasks.remove(&entry);
        sharing.replan(now, server, &mut self.calendar);
        left
    }

    /// Infinite if nothing runs.
    pub fn next_end(&mut self) -> f64 {
        self.calendar.next_end()
    }

    /// The seat of a task that ends by `now`.
    pub fn pop_due(&mut self, now: f64) -> Option<usize> {
        let server = self.calendar.pop_due(now)?;
        let Some(sharing) = &mut self.sharing else { return Some(server) };
        let (clock, tasks) = &mut sharing.servers[server];
        let (end, _, seat) = tasks.pop_first()?;
        // Set outright, so that tasks that tie end together whatever the rounding.
        (clock.reading, clock.at) = (f64::from_bits(end), now);
        sharing.replan(now, server, &mut self.calendar);
        Some(seat)
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.calendar.rebase(elapsed);
        self.sharing.iter_mut().flat_map(|sharing| &mut sharing.servers).for_each(|(clock, _)| clock.at -= elapsed);
    }
}
