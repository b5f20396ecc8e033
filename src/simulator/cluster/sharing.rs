//! Processor sharing: a server's tasks all run at once, each on a seat of its own.

/// The service that a task would have had, if it had been on a server since that was last empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct ServiceClock {
    /// As it stood `at` the last change.
    pub reading: f64,
    pub at: f64,
    pub tasks: u32,
}

impl ServiceClock {
    pub fn read(&self, now: f64) -> f64 {
        if self.tasks == 0 { 0.0 } else { self.reading + (now - self.at) / f64::from(self.tasks) }
    }

    /// From `now` on the server has so many `tasks`.
    pub fn change(&mut self, now: f64, tasks: usize) {
        *self = Self { reading: self.read(now), at: now, tasks: tasks as u32 };
    }
}

/// Seats are numbered from n on, so that every server that is up stays free.
#[derive(Debug)]
pub struct Seats {
    /// Of each server.
    clocks: Vec<ServiceClock>,
    taken: Vec<Vec<usize>>,
    /// The server of each seat, and its place among that one's.
    places: Vec<(usize, usize)>,
    spare: Vec<usize>,
}

impl Seats {
    pub fn new(n: usize) -> Self {
        let (clocks, taken) = (vec![ServiceClock::default(); n], vec![Vec::new(); n]);
        Self { clocks, taken, places: vec![(0, 0); n], spare: Vec::new() }
    }

    #[cold]
    pub fn take(&mut self, server: usize, now: f64) -> usize {
        let seat = self.spare.pop().unwrap_or(self.places.len());
        self.places.resize(self.places.len().max(seat + 1), (0, 0));
        self.places[seat] = (server, self.taken[server].len());
        self.taken[server].push(seat);
        self.clocks[server].change(now, self.taken[server].len());
        seat
    }

    #[cold]
    pub fn leave(&mut self, seat: usize, now: f64) {
        let (server, place) = self.places[seat];
        self.taken[server].swap_remove(place);
        self.taken[server].get(place).into_iter().for_each(|&moved| self.places[moved].1 = place);
        self.clocks[server].change(now, self.taken[server].len());
        self.spare.push(seat);
    }

    pub fn server(&self, seat: usize) -> usize {
        self.places[seat].0
    }

    pub fn of(&self, server: usize) -> &[usize] {
        &self.taken[server]
    }

    #[cold]
    pub fn service(&self, seat: usize, now: f64) -> f64 {
        self.clocks[self.server(seat)].read(now)
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.clocks.iter_mut().for_each(|clock| clock.at -= elapsed);
    }
}
