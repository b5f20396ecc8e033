//! A resource that its activities share equally.

use std::collections::BTreeSet;

/// Runs each of m activities at min(1, `capacity` / m) of its full rate. Joining and leaving take O(log m).
///
/// All its activities advance alike, so it keeps one count of the work that each is given, and never updates them.
#[derive(Clone)]
pub struct Resource {
    capacity: f64,
    /// The work that an activity would have had `at` that time, if it had been here since the resource was last idle.
    served: f64,
    at: f64,
    joined: u64,
    tickets: BTreeSet<Ticket>,
}

/// An activity's place on a resource.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    /// What `served` will be when it ends. The bits of a number that is not negative sort as it does.
    end: u64,
    sequence: u64,
    seat: usize,
}

impl Resource {
    pub fn new(capacity: f64) -> Self {
        Self { capacity, served: 0.0, at: 0.0, joined: 0, tickets: BTreeSet::new() }
    }

    fn slowdown(&self) -> f64 {
        (self.tickets.len() as f64 / self.capacity).max(1.0)
    }

    fn advance(&mut self, now: f64) {
        self.served = if self.tickets.is_empty() { 0.0 } else { self.served + (now - self.at) / self.slowdown() };
        self.at = now;
    }

    fn work_left(&self, ticket: &Ticket) -> f64 {
        (f64::from_bits(ticket.end) - self.served).max(0.0)
    }

    pub fn join(&mut self, now: f64, seat: usize, work: f64) -> Ticket {
        self.advance(now);
        self.joined += 1;
        let ticket = Ticket { end: (self.served + work).to_bits(), sequence: self.joined, seat };
        self.tickets.insert(ticket);
        ticket
    }

    /// Gives the work that the activity had left.
    pub fn leave(&mut self, now: f64, ticket: Ticket) -> f64 {
        self.advance(now);
        self.tickets.remove(&ticket);
        self.work_left(&ticket)
    }

    /// When its first activity ends, unless another joins or leaves.
    pub fn next_end(&self) -> Option<f64> {
        self.tickets.first().map(|first| self.at + self.work_left(first) * self.slowdown())
    }

    /// Ends that activity, and gives its seat.
    pub fn finish(&mut self, now: f64) -> usize {
        let first = self.tickets.pop_first().expect("only a resource with an activity has an end");
        // This is set outright, so that activities that tie end together whatever the rounding.
        (self.served, self.at) = (f64::from_bits(first.end), now);
        first.seat
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.at -= elapsed;
    }
}

#[test]
fn activities_slow_down_only_past_the_capacity() {
    let mut cores = Resource::new(2.0);
    let [_, _, long] = [(0, 2.0), (1, 4.0), (2, 9.0)].map(|(seat, work)| cores.join(0.0, seat, work));
    // Three run at 2/3 until the first has had 2, and then two run at the full rate.
    assert_eq!((cores.next_end(), cores.finish(3.0), cores.next_end()), (Some(3.0), 0, Some(5.0)));
    assert_eq!((cores.leave(4.0, long), cores.next_end()), (6.0, Some(5.0)));
}
