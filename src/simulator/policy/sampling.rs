//! Placements that look at only some of the servers: a random sample, or those that a job may use.

use super::shortest::ShortestQueue;
use crate::model::{Placement, Request, Servers, System};
use crate::numerics::pick;

/// Chooses the servers of each job among those that it looks at.
pub struct Sampler {
    placement: Placement,
    /// The most servers that it looks at.
    sample: usize,
    /// The tasks that are queued or running at each server, if it goes by those.
    pub lengths: Option<ShortestQueue>,
    /// Where round-robin goes on in each set of servers.
    cursors: Vec<usize>,
    deck: Deck,
}

impl Sampler {
    pub fn new(system: &System, placement: Placement) -> Self {
        let (n, conditions) = (system.n, &system.conditions);
        Self {
            placement,
            sample: conditions.queueing.sample.unwrap_or(n),
            lengths: matches!(placement, Placement::ShortestQueue | Placement::Idle).then(|| ShortestQueue::new(n)),
            cursors: vec![0; conditions.access.as_ref().map_or(1, |access| access.sets.len())],
            deck: Deck { places: (0..n as u32).collect(), swaps: Vec::new() },
        }
    }

    /// Adds the servers of a job to the empty `chosen`, one for each slot. `uniform` gives its random numbers.
    #[inline(never)]
    pub fn place(
        &mut self,
        (request, servers): (Request, Servers<'_>),
        is_up: impl Fn(usize) -> bool,
        uniform: impl Fn(usize) -> f64,
        chosen: &mut Vec<u32>,
    ) {
        let (r_f, k) = (request.r_f as usize, request.k as usize);
        let length = |server: u32| self.lengths.as_ref().map_or(0, |lengths| lengths.length(server as usize));
        let in_a_row = |first: usize| (first..first + r_f).map(|place| servers.at(place % servers.count()) as u32);
        match self.placement {
            Placement::Group => chosen.extend(in_a_row(r_f * pick(uniform(0), servers.count() / r_f))),
            Placement::RoundRobin => {
                let next = &mut self.cursors[request.set as usize];
                chosen.extend(in_a_row(std::mem::replace(next, (*next + r_f) % servers.count())));
            }
            Placement::Random => chosen.extend(self.deck.deal(servers, uniform).take(r_f)),
            Placement::ShortestQueue => {
                chosen.extend(self.deck.deal(servers, uniform).take(self.sample));
                // The sort keeps equals in their random order.
                chosen.sort_by_key(|&server| length(server));
                chosen.truncate(r_f);
            }
            Placement::Idle => {
                let (mut others, sample) = (Vec::new(), self.deck.deal(servers, uniform).take(self.sample));
                let is_idle = |&server: &u32| {
                    let is_idle = length(server) == 0 && is_up(server as usize);
                    others.extend((!is_idle && others.len() < k).then_some(server));
                    is_idle
                };
                chosen.extend(sample.filter(is_idle).take(r_f));
                chosen.extend(others.into_iter().take(k.saturating_sub(chosen.len())));
            }
        }
    }
}

/// Deals distinct random servers from any set, in a time that does not depend on the size of the set.
struct Deck {
    /// The numbers below n in order, but for the `swaps` of the last deal.
    places: Vec<u32>,
    swaps: Vec<usize>,
}

impl Deck {
    fn deal(&mut self, servers: Servers<'_>, uniform: impl Fn(usize) -> f64) -> impl Iterator<Item = u32> {
        self.swaps.drain(..).enumerate().rev().for_each(|(place, other)| self.places.swap(place, other));
        (0..servers.count()).map(move |place| {
            let other = place + pick(uniform(place), servers.count() - place);
            self.places.swap(place, other);
            self.swaps.push(other);
            servers.at(self.places[place] as usize) as u32
        })
    }
}
