//! The table of servers, and of the seats on them.
//!
//! A task occupies a seat. Server i has the one seat i, unless servers are shared. Then each task gets a seat of its own,
//! numbered from n on, so that every server that is up stays free.

use super::{Ending, JobId, Task};

/// Which of its job's tasks a seat runs. It decides the task's random numbers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Assignment {
    /// The task's number, below r.
    pub task: u32,
    /// The number of its fork, below r_f.
    pub slot: u32,
    /// How many of the job's tasks started before it.
    pub rank: u32,
    /// How many parts it has finished.
    pub part: u32,
    /// It is 0 unless the task was lost before.
    pub attempt: u32,
}

/// The task on a seat. It fills one line of the cache.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub struct Occupant {
    pub job: JobId,
    pub assignment: Assignment,
    pub server: u32,
    pub state: State,
    pub(super) ending: Ending,
    pub(super) start: f64,
    /// When its state last changed.
    pub(super) since: f64,
    /// When it last gave a result that its job took, or else its start. Its time up to then has been booked.
    pub(super) useful_until: f64,
}

impl Occupant {
    /// A task that starts `now`. It counts as cancelled unless it finishes or is lost.
    pub(super) fn new(job: JobId, assignment: Assignment, server: u32, now: f64) -> Self {
        let (state, ending) = (State::Running, Ending::Cancelled);
        Self { job, assignment, server, state, ending, start: now, since: now, useful_until: now }
    }

    /// The task as a policy sees it, if it has worked `until` that time.
    pub(super) fn task_until(&self, until: f64) -> Task {
        Task { job: self.job, server: self.server as usize, elapsed: until - self.start }
    }
}

/// What a task on a seat is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// It has been told to stop.
    Stopping,
    /// The task is over, but the job keeps the server.
    Held,
}

/// Whether a server works.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Up,
    Down,
    /// It is down for good.
    Gone,
}

/// All servers and seats, with counts that would otherwise take a scan.
#[derive(Debug)]
pub struct ServerTable {
    pub seats: Vec<Option<Occupant>>,
    pub health: Vec<Health>,
    pub shared: Option<SharedSeats>,
    pub idle: usize,
    /// How many servers are down for a while.
    pub returning: usize,
    /// How many tasks run, or are stopping.
    pub under_way: usize,
}

impl ServerTable {
    pub fn new(n: usize, are_shared: bool) -> Self {
        let shared =
            are_shared.then(|| SharedSeats { taken: vec![Vec::new(); n], seats: vec![(0, 0.0); n], spare: Vec::new() });
        Self { seats: vec![None; n], health: vec![Health::Up; n], shared, idle: n, returning: 0, under_way: 0 }
    }

    pub fn is_up(&self, server: usize) -> bool {
        self.health.get(server) == Some(&Health::Up)
    }

    pub fn is_free(&self, server: usize) -> bool {
        self.is_up(server) && self.seats[server].is_none()
    }

    /// An empty seat on a free `server`.
    #[inline(always)]
    pub fn take_seat(&mut self, server: usize) -> usize {
        let Some(shared) = &mut self.shared else { return server };
        let seat = shared.spare.pop().unwrap_or_else(|| {
            self.seats.push(None);
            shared.seats.push((0, 0.0));
            self.seats.len() - 1
        });
        shared.seats[seat] = (shared.taken[server].len(), 0.0);
        shared.taken[server].push(seat);
        seat
    }

    /// The seats of a `server` that are occupied.
    pub fn seats_of(&self, server: usize) -> Vec<usize> {
        let own = || Vec::from_iter(self.seats[server].map(|_| server));
        self.shared.as_ref().map_or_else(own, |shared| shared.taken[server].clone())
    }
}

/// The seats of servers that run all their tasks at once.
#[derive(Debug)]
pub struct SharedSeats {
    /// The seats of each server.
    taken: Vec<Vec<usize>>,
    /// Each seat's place in that list, and the service that it has had and that is not yet booked.
    seats: Vec<(usize, f64)>,
    spare: Vec<usize>,
}

impl SharedSeats {
    pub fn leave(&mut self, server: usize, seat: usize) {
        let (place, _) = self.seats[seat];
        self.taken[server].swap_remove(place);
        self.taken[server].get(place).into_iter().for_each(|&moved| self.seats[moved].0 = place);
        self.spare.push(seat);
    }

    pub fn unbooked(&mut self, seat: usize) -> &mut f64 {
        &mut self.seats[seat].1
    }
}
