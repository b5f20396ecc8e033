//! The servers in order of the tasks that are queued or running at each.

use crate::numerics::pick;

/// The servers, sorted by the lengths of their queues. A change of one length takes constant time.
pub struct ShortestQueue {
    /// The server with the shortest queue comes first.
    servers: Vec<u32>,
    queues: Vec<Queue>,
    /// For each length, where in that order the longer queues begin.
    ends: Vec<u32>,
}

/// The queue of one server.
#[derive(Clone, Copy)]
struct Queue {
    /// Its place in the order of lengths.
    place: u32,
    length: u32,
}

impl ShortestQueue {
    pub fn new(n: usize) -> Self {
        let queues = (0..n as u32).map(|place| Queue { place, length: 0 }).collect();
        Self { servers: (0..n as u32).collect(), queues, ends: vec![n as u32] }
    }

    /// Adds `count` servers to the empty `chosen`, shortest first. `uniform` is a number for each.
    pub fn shortest(&mut self, count: usize, uniform: impl Fn(usize) -> f64, chosen: &mut Vec<u32>) {
        chosen.extend((0..count).map(|slot| {
            let equals = self.ends[self.length(self.servers[slot] as usize)] as usize - slot;
            let server = self.servers[slot + pick(uniform(slot), equals)];
            self.move_to(server as usize, slot as u32);
            server
        }));
    }

    pub fn length(&self, server: usize) -> usize {
        self.queues[server].length as usize
    }

    /// A `server` changes places with the one that has this `place`.
    #[inline(always)]
    fn move_to(&mut self, server: usize, place: u32) {
        let (servers, queues) = (&mut self.servers[..], &mut self.queues[..]);
        let vacated = std::mem::replace(&mut queues[server].place, place);
        let other = std::mem::replace(&mut servers[place as usize], server as u32);
        (servers[vacated as usize], queues[other as usize].place) = (other, vacated);
    }

    #[inline(always)]
    pub fn lengthen(&mut self, server: usize) {
        let length = self.length(server);
        self.queues[server].length += 1;
        if length + 1 == self.ends.len() {
            self.ends.push(self.servers.len() as u32);
        }
        self.ends[length] -= 1;
        self.move_to(server, self.ends[length]);
    }

    #[inline(always)]
    pub fn shorten(&mut self, server: usize) {
        self.queues[server].length -= 1;
        let length = self.length(server);
        self.ends[length] += 1;
        self.move_to(server, self.ends[length] - 1);
    }
}
