//! The driver's end of a set of workers.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::interface::{Computed, Event, Mailbox, Payload, Site, TaskRequest, Workers};
use crate::error::{Error, Result};
use crate::lab::interruption::{POLL, interrupted, is_interrupted};
use crate::numerics::{Planes, check_halt};

/// Workers, and the events that they post. A calibration and a live run take turns at it.
pub struct Connection {
    workers: Box<dyn Workers>,
    count: usize,
    pub site: Site,
    pub mailbox: Mailbox,
    events: Receiver<Event>,
    /// The servers whose workers have died, in that order.
    pub dead: Vec<usize>,
    /// The memory of old results, which saves a thread the faults of fresh pages.
    spare: Vec<Planes>,
}

/// One task of a round. Times are in seconds.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub server: usize,
    /// The time that it took the driver to start the task.
    pub starting: f64,
    /// The time from the start of the round, or from its cancellation, until the driver saw the reply.
    pub elapsed: f64,
    pub computed: Computed,
    pub slept: f64,
}

impl Connection {
    /// `start` gives this number of workers, which post to the mailbox.
    pub fn open(count: usize, start: impl FnOnce(usize, Mailbox) -> Result<Box<dyn Workers>>) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let mailbox = Mailbox(sender);
        let workers = start(count, mailbox.clone())?;
        Ok(Self { site: workers.site(), workers, count, mailbox, events, dead: Vec::new(), spare: Vec::new() })
    }

    pub fn living(&self) -> usize {
        self.count - self.dead.len()
    }

    pub fn start(&mut self, server: usize, mut request: TaskRequest) -> Result<()> {
        if let Payload::Product(problem, _) = &request.payload {
            let fits = |planes: &Planes| planes.0[0].dim() == (problem.block().rows, problem.block().cols);
            request.memory =
                self.spare.iter().rposition(fits).map(|place| self.spare.remove(place)).unwrap_or_default();
        }
        self.workers.start(server, request)
    }

    pub fn cancel(&mut self, server: usize) {
        self.workers.cancel(server);
    }

    /// Takes back the memory of `results` that are no longer needed.
    pub fn recycle(&mut self, results: impl IntoIterator<Item = Planes>) {
        self.spare.extend(results.into_iter().filter(|result| !result.0.is_empty() && !self.site.is_remote));
    }

    /// The next event, if one comes soon and within the `wait`. Nothing more is heard of a worker that has died.
    pub fn next(&mut self, wait: Duration) -> Result<Option<Event>> {
        check_halt()?;
        match self.events.recv_timeout(wait.min(POLL)).ok() {
            Some(Event::Failed) => Err(Error::failed("a task has failed")),
            Some(Event::Died(server)) if self.dead.contains(&server) => Ok(None),
            Some(Event::Reply(reply)) if self.dead.contains(&reply.server) => Ok(None),
            Some(Event::Died(server)) => {
                self.dead.push(server);
                Ok(Some(Event::Died(server)))
            }
            event => Ok(event),
        }
    }

    /// Starts the `requests` at once on the first living workers, all of which are idle, and waits for them.
    ///
    /// With `cancel_after`, it cancels them after that time. It gives their answers and their results, in the order of
    /// their servers. It is an error if a worker dies, but the others are idle again by then.
    pub fn round(
        &mut self,
        requests: impl IntoIterator<Item = TaskRequest>,
        cancel_after: Option<Duration>,
    ) -> Result<(Vec<Answer>, Vec<Planes>)> {
        let living = Vec::from_iter((0..self.count).filter(|server| !self.dead.contains(server)));
        let dead = self.dead.len();
        let (mut start, mut pending) = (Instant::now(), Vec::new());
        for (server, request) in living.into_iter().zip(requests) {
            let before = Instant::now();
            self.start(server, request)?;
            pending.push((server, before.elapsed().as_secs_f64()));
        }
        if let Some(after) = cancel_after {
            std::thread::sleep(after);
            start = Instant::now();
            pending.iter().for_each(|&(server, _)| self.workers.cancel(server));
        }
        let mut answers = Vec::new();
        while !pending.is_empty() {
            match self.next(POLL)? {
                _ if is_interrupted() => return Err(interrupted()),
                Some(Event::Reply(reply)) => {
                    let (elapsed, computed, slept) = (start.elapsed().as_secs_f64(), reply.computed, reply.slept);
                    let answered = pending.extract_if(.., |(server, _)| *server == reply.server).next();
                    let (server, starting) = answered.expect("a worker answers only what it was asked");
                    answers.push((Answer { server, starting, elapsed, computed, slept }, reply.result));
                }
                Some(Event::Died(gone)) => pending.retain(|&(server, _)| server != gone),
                _ => {}
            }
        }
        if self.dead.len() > dead || answers.is_empty() {
            return Err(Error::failed("all workers died before the run began; see their own logs for the cause"));
        }
        answers.sort_by_key(|(answer, _)| answer.server);
        Ok(answers.into_iter().unzip())
    }

    /// Plays some `rounds`. It gives `None` if the death of a worker has cut them short.
    pub fn unless_death<T>(&mut self, rounds: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let dead = self.dead.len();
        match rounds(self) {
            Err(_) if self.dead.len() > dead && !is_interrupted() => check_halt().map(|()| None),
            played => played.map(Some),
        }
    }
}
