//! A first-come, first-served line of tasks at each server.

use crate::simulator::cluster::{JobId, Slot};

/// The link that leads nowhere. There is a ticket of this number, so that it can be written to without a test.
const NONE: u32 = 0;

/// One line. It is small, so that those of many servers fit in the cache.
#[derive(Clone, Copy, Default)]
pub struct Line {
    first: u32,
    last: u32,
}

impl Line {
    pub fn is_empty(&self) -> bool {
        self.first == NONE
    }
}

/// The tasks of all lines, each with a link to the one behind it.
pub struct Tickets {
    tickets: Vec<Ticket>,
    /// The first of the tickets that are not in use, which are linked likewise.
    spare: u32,
}

#[derive(Clone, Copy)]
struct Ticket {
    job: JobId,
    slot: Slot,
    next: u32,
}

impl Tickets {
    pub fn new() -> Self {
        Self { tickets: vec![Ticket { job: 0, slot: Slot::Fork(0), next: NONE }], spare: NONE }
    }

    /// Adds a task at the end of a `line`.
    #[inline(always)]
    pub fn push(&mut self, line: &mut Line, job: JobId, slot: Slot) {
        let (mut number, ticket) = (self.spare, Ticket { job, slot, next: NONE });
        if number == NONE {
            number = self.tickets.len() as u32;
            self.tickets.push(ticket);
        } else {
            self.spare = std::mem::replace(&mut self.tickets[number as usize], ticket).next;
        }
        self.tickets[line.last as usize].next = number;
        *line = Line { first: if line.is_empty() { number } else { line.first }, last: number };
    }

    /// Takes the task at the head of a `line`.
    #[inline(always)]
    pub fn pop(&mut self, line: &mut Line) -> Option<(JobId, Slot)> {
        if line.is_empty() {
            return None;
        }
        let ticket = &mut self.tickets[line.first as usize];
        let next = std::mem::replace(&mut ticket.next, self.spare);
        self.spare = line.first;
        *line = Line { first: next, last: if next == NONE { NONE } else { line.last } };
        Some((ticket.job, ticket.slot))
    }
}
