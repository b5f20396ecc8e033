//! A task as a list of activities, each of which is some work on a resource.
//!
//! A system whose tasks are one activity at a constant rate has none of this. Their ends go straight into the calendar.

use super::calendar::{Calendar, Event};
use super::resource::{Resource, Ticket};
use crate::model::{Busy, System};

/// One step of a task.
#[derive(Clone, Copy)]
pub struct Activity {
    /// The time that it takes at its full rate.
    pub work: f64,
    /// The resource that sets its rate. With none, it runs at its full rate.
    pub resource: Option<usize>,
    /// Whether the scheduler hears of its end, as a result or as a stop.
    pub is_reported: bool,
}

/// The activities that a seat has yet to finish.
#[derive(Clone, Default)]
struct Route {
    /// They are in reverse order, so the last of the list is under way.
    activities: Vec<Activity>,
    ticket: Option<Ticket>,
}

/// The resources of a system, and the route of each task through them.
pub struct Activities {
    n: usize,
    /// Whether the first n resources are the servers. Every activity must then have a resource.
    are_servers_shared: bool,
    /// In the calendar, their tracks follow those of the n seats.
    resources: Vec<Resource>,
    routes: Vec<Route>,
}

impl Activities {
    /// `None` if every task is one activity at a constant rate.
    pub fn new(system: &System) -> Option<Self> {
        let (n, are_servers_shared) = (system.n, system.conditions.busy == Busy::Share);
        let resources = vec![Resource::new(1.0); if are_servers_shared { n } else { 0 }];
        let is_needed = !resources.is_empty() || system.parts.is_some();
        is_needed.then(|| Self { n, are_servers_shared, resources, routes: Vec::new() })
    }

    /// Plans the parts of a task on a `server`, which take these `times`.
    pub fn plan_parts(&mut self, seat: usize, server: usize, times: &[f64]) {
        let part = self.on_server(server, 0.0);
        self.plan(seat, times.iter().map(|&work| Activity { work, ..part }));
    }

    /// An activity that only the `server` itself works on.
    pub fn on_server(&self, server: usize, work: f64) -> Activity {
        Activity { work, resource: self.are_servers_shared.then_some(server), is_reported: true }
    }

    /// Gives a `seat` that has no activities left these, in this order.
    pub fn plan(&mut self, seat: usize, activities: impl DoubleEndedIterator<Item = Activity>) {
        if seat >= self.routes.len() {
            self.routes.resize_with(seat + 1, Route::default);
        }
        debug_assert!(self.routes[seat].activities.is_empty());
        self.routes[seat].activities.extend(activities.rev());
    }

    pub fn tracks(&self) -> usize {
        self.n + self.resources.len()
    }

    /// Begins the next activity of a `seat`, and says whether there was one.
    #[inline(always)]
    pub fn begin(&mut self, now: f64, seat: usize, calendar: &mut Calendar) -> bool {
        let Some(&Activity { work, resource, .. }) = self.routes[seat].activities.last() else { return false };
        match resource {
            None => calendar.schedule(Event::End(seat), now + work),
            Some(resource) => {
                self.routes[seat].ticket = Some(self.resources[resource].join(now, seat, work));
                self.replan(resource, calendar);
            }
        }
        true
    }

    /// Takes the activity that has ended on a `track`, and gives it with its seat.
    pub fn end(&mut self, now: f64, track: usize, calendar: &mut Calendar) -> (usize, Activity) {
        let seat = track.checked_sub(self.n).map_or(track, |resource| {
            let seat = self.resources[resource].finish(now);
            self.replan(resource, calendar);
            seat
        });
        (seat, self.routes[seat].activities.pop().expect("only a planned activity can end"))
    }

    /// Drops all the activities of a `seat`. Gives the one that was under way, with the work that it had left.
    pub fn cancel(&mut self, now: f64, seat: usize, calendar: &mut Calendar) -> Option<(Activity, f64)> {
        let route = &mut self.routes[seat];
        let activity = route.activities.drain(..).next_back()?;
        let Some((resource, ticket)) = activity.resource.zip(route.ticket) else {
            return Some((activity, calendar.cancel(Event::End(seat)) - now));
        };
        let left = self.resources[resource].leave(now, ticket);
        self.replan(resource, calendar);
        Some((activity, left))
    }

    fn replan(&self, resource: usize, calendar: &mut Calendar) {
        let end = Event::End(self.n + resource);
        calendar.cancel(end);
        if let Some(time) = self.resources[resource].next_end() {
            calendar.schedule(end, time);
        }
    }

    pub fn rebase(&mut self, elapsed: f64) {
        self.resources.iter_mut().for_each(|resource| resource.rebase(elapsed));
    }
}
