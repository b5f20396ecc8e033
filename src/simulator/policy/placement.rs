//! How fcfs picks the servers of a job.

use super::shortest::ShortestQueue;
use crate::model::{Placement, System};
use crate::numerics::{Purpose, Stream, pick, shuffle_front};
use crate::simulator::cluster::JobId;

/// Chooses the r_f servers of each job.
pub struct Placer {
    draws: Stream,
    rule: Rule,
    /// Whether it matters which task goes to which of the servers, and the rule leaves that open.
    shuffles: bool,
}

enum Rule {
    /// One of this number of fixed groups.
    Groups(usize),
    /// All servers, in the order that the last job's shuffle left them.
    Random(Vec<u32>),
    RoundRobin {
        next: u32,
        n: u32,
    },
    Shortest(ShortestQueue),
}

/// Where round-robin starts: at server 0 in the first replication, and in the others anywhere that it can come to.
pub fn first_server(system: &System, seed: u64, replication: usize) -> usize {
    if replication == 0 || !system.has_rotation() {
        return 0;
    }
    if let Some(serving) = &system.conditions.serving {
        // Both pools skip the same number of groups, which no seed of their own may decide.
        return pick(Stream::new(0, replication, Purpose::Placement).uniform(0, 0), 1 << 20) * serving.k % system.n;
    }
    let step = system.kinds().fold(system.n, |step, (_, kind)| num_integer::gcd(step, kind.r_f));
    step * pick(Stream::new(seed, replication, Purpose::Placement).uniform(0, 0), system.n / step)
}

impl Placer {
    pub fn new(system: &System, placement: Placement, seed: u64, replication: usize) -> Self {
        let draws = Stream::new(seed, replication, Purpose::Placement);
        let rule = match placement {
            _ if system.is_grouped() => Rule::Groups(system.groups()),
            Placement::Random | Placement::Group => Rule::Random((0..system.n as u32).collect()),
            Placement::RoundRobin => {
                Rule::RoundRobin { next: first_server(system, seed, replication) as u32, n: system.n as u32 }
            }
            Placement::ShortestQueue => Rule::Shortest(ShortestQueue::new(system.n)),
        };
        let has_lots = matches!(placement, Placement::Random | Placement::ShortestQueue);
        let tasks_differ = system.completion.is_some() || system.uncoded.is_some();
        let matters = system.conditions.hedge.is_some() || (has_lots && tasks_differ);
        Self { draws, shuffles: matters && matches!(rule, Rule::Groups(_) | Rule::RoundRobin { .. }), rule }
    }

    /// Replaces `servers` by the job's, one for each slot.
    pub fn place(&mut self, job: JobId, r_f: usize, servers: &mut Vec<u32>) {
        let uniform = |slot| self.draws.uniform(job, slot);
        servers.clear();
        match &mut self.rule {
            Rule::Groups(1) => servers.extend(0..r_f as u32),
            Rule::Groups(groups) => servers.extend((pick(uniform(0), *groups) as u32 * r_f as u32..).take(r_f)),
            Rule::Random(deck) => {
                shuffle_front(deck, r_f, uniform);
                servers.extend(&deck[..r_f]);
            }
            Rule::RoundRobin { next, n } => {
                servers.extend((*next..*n).chain(0..).take(r_f));
                *next = (*next + r_f as u32) % *n;
            }
            Rule::Shortest(lengths) => lengths.shortest(r_f, uniform, servers),
        }
        if self.shuffles {
            shuffle_front(servers, r_f, |slot| uniform(slot + 1));
        }
    }

    /// A task no longer counts in the length of that server's queue.
    pub fn leave(&mut self, server: u32) {
        self.lengths().into_iter().for_each(|lengths| lengths.shorten(server as usize));
    }

    /// What must be kept up to date, if placement goes by the lengths of the queues.
    pub fn lengths(&mut self) -> Option<&mut ShortestQueue> {
        if let Rule::Shortest(lengths) = &mut self.rule { Some(lengths) } else { None }
    }
}
