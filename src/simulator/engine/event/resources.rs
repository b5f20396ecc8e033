//! All the resources of one replication, and their tracks in the calendar.
//!
//! A server is a resource if its tasks share it, or if its speed changes. It then runs on the clock of its host, if it
//! has one. So a change on one server or one host updates no other, and takes O(log m).

use super::calendar::{Calendar, Event};
use super::meter::Meter;
use super::resource::{Resource, Ticket, User};
use super::speeds::Speeds;
use crate::error::{Error, Result};
use crate::model::{Busy, Direction, Shared, System};
use crate::numerics::Purpose;
use crate::simulator::engine::Workload;

/// A run is given up if no task ends in the first number of changes of speed, plus the second for each server.
const MOST_CHANGES: (usize, usize) = (1_000_000, 1000);
/// With more users than this on a resource, what is known of the next one may have left the cache.
const CROWD: f64 = 256.0;

/// The resources, which are numbered: first the servers, then the hosts, and last those of the master.
pub struct Resources {
    all: Vec<Entry>,
    /// In the calendar, their tracks follow those of the n seats. The servers' changes of speed come last.
    n: usize,
    /// The number of servers that are resources: none, or all.
    servers: usize,
    /// The number of servers on each host.
    host_size: Option<usize>,
    /// The number of the first of the master's resources. They come in the order of [`Shared`].
    master: usize,
    pub speeds: Option<Speeds>,
    pub meter: Meter,
    /// How often a speed has changed since an activity last ended on a resource.
    changes: usize,
    /// The number of jobs that are being decoded on the first host.
    pub decoding: usize,
}

struct Entry {
    resource: Resource,
    /// How many activities it has had `since` that time.
    users: f64,
    since: f64,
    /// The part of its time that an activity would have had, if it had been here since the resource was last idle.
    share: f64,
    /// Its ticket on its host, if it is a server that has work.
    on_host: Option<Ticket>,
}

impl Resources {
    pub fn new(workload @ Workload { system, seed, has_steps, .. }: &Workload, replication: usize) -> Self {
        let System { n, ref conditions, .. } = *system;
        let servers = if conditions.busy == Busy::Share || conditions.speed_pattern.is_some() { n } else { 0 };
        let hosts = conditions.hosts.iter().flat_map(|it| vec![Resource::of_host(it); n.div_ceil(it.servers)]);
        let mut all: Vec<Resource> = std::iter::repeat_n(Resource::new(1.0), servers).chain(hosts).collect();
        let transfers = |direction| conditions.network.and_then(|it| it.transfers(direction)).unwrap_or(1.0);
        let (master, transfers) = (all.len(), [Direction::In, Direction::Out].map(transfers));
        let link = |direction| match conditions.network.filter(|network| network.is_unfair(direction)) {
            Some(network) => {
                let stream = workload.stream(replication, Purpose::Weight).branch(direction as u64);
                Resource::weighted(stream, network.unfairness)
            }
            None => Resource::new(transfers[direction as usize]),
        };
        if *has_steps {
            all.extend([link(Direction::In), link(Direction::Out), Resource::serial(), Resource::new(f64::INFINITY)]);
        }
        let entry = |resource| Entry { resource, users: 0.0, since: 0.0, share: 0.0, on_host: None };
        Self {
            all: all.into_iter().map(entry).collect(),
            n,
            servers,
            host_size: conditions.hosts.as_ref().map(|hosts| hosts.servers),
            master,
            speeds: conditions.speed_pattern.as_ref().map(|speed| Speeds::new(speed, n, *seed, replication)),
            meter: Meter::new(system, transfers),
            changes: 0,
            decoding: 0,
        }
    }

    pub fn tracks(&self) -> usize {
        self.n + self.all.len() + if self.speeds.is_some() { self.n } else { 0 }
    }

    /// The resource that sets the rate at which a `server` computes, if any does.
    pub fn for_computing(&self, server: usize) -> Option<usize> {
        if self.servers > 0 { Some(server) } else { self.host_size.map(|size| server / size) }
    }

    /// The master's link in one direction, or its dispatcher.
    pub fn of_master(&self, shared: Shared) -> usize {
        debug_assert_ne!(shared, Shared::Cores);
        self.master + shared as usize
    }

    /// A resource with no limit, for the waits of users that have no track of their own.
    pub fn unlimited(&self) -> usize {
        self.all.len() - 1
    }

    fn host_of(&self, resource: usize) -> Option<usize> {
        self.host_size.filter(|_| resource < self.servers).map(|size| self.servers + resource / size)
    }

    /// The time `now` on the clock that a `resource` runs by.
    fn clock(&mut self, now: f64, resource: usize) -> f64 {
        self.host_of(resource).map_or(now, |host| self.all[host].resource.advance(now))
    }

    /// The part of its time that each activity of a `resource` has had, up to its last change.
    pub fn share(&self, resource: usize) -> f64 {
        self.all[resource].share
    }

    /// Adds an activity to a `resource`. A copy of this at each call would slow the engine's loop.
    #[inline(never)]
    pub fn join(
        &mut self,
        now: f64,
        resource: usize,
        (user, priority): (User, i32),
        work: f64,
        calendar: &mut Calendar,
    ) -> Ticket {
        let clock = self.clock(now, resource);
        if let Some(speeds) = &mut self.speeds
            && resource < self.servers
            && self.all[resource].resource.users() == 0.0
        {
            let spell = speeds.resume(resource, now);
            self.enter_spell([now, clock], resource, spell, calendar);
        }
        let ticket = self.all[resource].resource.join(clock, (user, priority), work);
        self.replan(now, resource, calendar);
        ticket
    }

    /// Gives the first host the `work` of decoding a job. It slows the tasks there, and its end matters to nobody.
    pub fn decode(&mut self, now: f64, work: f64, calendar: &mut Calendar) {
        self.decoding += 1;
        self.join(now, self.servers, (User::Decoder, 0), work, calendar);
    }

    /// Gives the work that the activity had left.
    pub fn leave(&mut self, now: f64, resource: usize, ticket: Ticket, calendar: &mut Calendar) -> f64 {
        let clock = self.clock(now, resource);
        let left = self.all[resource].resource.leave(clock, ticket);
        self.replan(now, resource, calendar);
        left
    }

    /// Deals with the event on a `track` that is no seat's. Gives the user whose activity has ended, if one has.
    pub fn end(&mut self, now: f64, track: usize, calendar: &mut Calendar) -> Option<User> {
        let resource = track - self.n;
        if let Some(server) = resource.checked_sub(self.all.len()) {
            let (spell, clock) = (self.speeds.as_mut()?.change(server, now), self.clock(now, server));
            self.enter_spell([now, clock], server, spell, calendar);
            self.replan(now, server, calendar);
            self.changes += 1;
            return None;
        }
        self.changes = 0;
        let (resource, user) = match self.all[resource].resource.finish(now) {
            (User::Server(server), clock) => {
                let entry = &mut self.all[server as usize];
                entry.on_host = None;
                (server as usize, entry.resource.finish(clock).0)
            }
            (user, _) => (resource, user),
        };
        self.replan(now, resource, calendar);
        if user == User::Decoder {
            self.decoding -= 1;
            return None;
        }
        Some(user)
    }

    /// The seat whose activity ends next on the resource of a `track`, if that is crowded.
    #[inline(always)]
    pub fn next_in_crowd(&self, track: usize) -> Option<usize> {
        let resource = &self.all.get(track.checked_sub(self.n)?)?.resource;
        match resource.next_user() {
            Some(User::Task(seat)) if resource.users() > CROWD => Some(seat as usize),
            _ => None,
        }
    }

    /// Refuses to go on once the speed has changed [`MOST_CHANGES`] times with no task ending.
    pub fn check_progress(&self) -> Result<()> {
        if self.changes <= MOST_CHANGES.0 + MOST_CHANGES.1 * self.n {
            return Ok(());
        }
        let cause = format!("changed the speed {} times while no task ended", self.changes - 1);
        Err(Error::failed(format!("{cause}; lengthen its durations, or cut long tasks short by a `deadline`"))
            .at("speed_pattern"))
    }

    fn change_of_speed(&self, server: usize) -> Event {
        Event::End(self.n + self.all.len() + server)
    }

    /// Runs a `server` at a `level` from `now`, at which its own `clock` reads that, `until` some time.
    fn enter_spell(
        &mut self,
        [now, clock]: [f64; 2],
        server: usize,
        (level, until): (f64, f64),
        calendar: &mut Calendar,
    ) {
        self.all[server].resource.set_speed(clock, level);
        calendar.schedule(self.change_of_speed(server), until.max(now));
    }

    /// Books the time up to a change on a `resource`, and enters its next end: on its host, or in the calendar.
    #[inline(always)]
    fn replan(&mut self, now: f64, resource: usize, calendar: &mut Calendar) {
        let entry = &mut self.all[resource];
        let (users, next_end) = ([entry.users, entry.resource.users()], entry.resource.next_end());
        entry.share = if users[0] > 0.0 { entry.share + (now - entry.since) / users[0] } else { 0.0 };
        (entry.users, entry.since) = (users[1], now);
        let capacity = entry.resource.capacity;
        if resource >= self.servers && capacity.is_finite() {
            let shared = resource.checked_sub(self.master).map_or(Shared::Cores, |index| Shared::ALL[index]);
            self.meter.note(now, shared, capacity, users);
        } else if resource < self.servers && next_end.is_none() && self.speeds.is_some() {
            calendar.cancel(self.change_of_speed(resource));
        }
        if let Some(host) = self.host_of(resource) {
            return self.replan_on_host(now, [resource, host], next_end, calendar);
        }
        let end = Event::End(self.n + resource);
        calendar.cancel(end);
        if let Some(time) = next_end {
            calendar.schedule(end, time);
        }
    }

    /// Enters the `next_end` of a server on its host, by whose clock it runs.
    fn replan_on_host(&mut self, now: f64, [server, host]: [usize; 2], next_end: Option<f64>, calendar: &mut Calendar) {
        if let Some(ticket) = self.all[server].on_host.take() {
            self.all[host].resource.leave(now, ticket);
        }
        let user = User::Server(server as u32);
        self.all[server].on_host = next_end.map(|end| self.all[host].resource.join_until(user, end));
        self.replan(now, host, calendar);
    }

    /// The engine's clock is set back by `elapsed`. Those of the hosts go on as they were.
    pub fn rebase(&mut self, elapsed: f64) {
        let on_hosts = if self.host_size.is_some() { self.servers } else { 0 };
        self.all[on_hosts..].iter_mut().for_each(|entry| entry.resource.rebase(elapsed));
        self.all.iter_mut().for_each(|entry| entry.since -= elapsed);
        self.speeds.iter_mut().for_each(|speeds| speeds.rebase(elapsed));
        self.meter.rebase(elapsed);
    }
}
