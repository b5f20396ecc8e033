//! Luby's rateless code: each task takes the sum of a few random strips.

use super::{Scheme, peeling::Graph};
use crate::numerics::Rng;

/// Steps that may go into finding a draw that decodes.
const SEARCH: usize = 20_000_000;

impl Scheme {
    /// The first draw of the code whose `r` tasks decode `k` strips, if one is found.
    pub fn lt(k: usize, r: usize, c: f64, delta: f64) -> Option<Self> {
        let (degrees, mut steps) = (robust_soliton(k, c, delta), 0);
        let mut seed = 0;
        while steps <= SEARCH {
            // A task's strips do not depend on r.
            let mut rng = Rng::new(seed);
            let sums: Vec<Vec<(usize, f64)>> = (0..r).map(|_| strips(k, &degrees, &mut rng)).collect();
            let check = |(task, sum): (usize, &Vec<(usize, f64)>)| {
                sum.iter().map(|&(strip, weight)| ((r + strip) as u32, weight)).chain([(task as u32, -1.0)]).collect()
            };
            let graph = Graph::new(r, sums.iter().enumerate().map(check).collect(), r..r + k, k);
            if graph.is_met_by(0..r) {
                return Some(Self::peeling(graph, sums));
            }
            steps += 4 * graph.edges();
            seed += 1;
        }
        None
    }
}

/// The running sums of the weights of the degrees from 1 to k.
fn robust_soliton(k: usize, c: f64, delta: f64) -> Vec<f64> {
    let (blocks, ripple) = (k as f64, c * (k as f64 / delta).ln() * (k as f64).sqrt());
    let (spike, mut sum) = (((blocks / ripple) as usize).max(1), 0.0);
    let running = |degree: usize| {
        let d = degree as f64;
        sum += if degree == 1 { 1.0 / blocks } else { 1.0 / (d * (d - 1.0)) };
        sum += match degree.cmp(&spike) {
            std::cmp::Ordering::Less => ripple / (d * blocks),
            std::cmp::Ordering::Equal => ripple * (ripple / delta).ln().max(0.0) / blocks,
            std::cmp::Ordering::Greater => 0.0,
        };
        sum
    };
    (1..=k).map(running).collect()
}

fn strips(k: usize, degrees: &[f64], rng: &mut Rng) -> Vec<(usize, f64)> {
    let point = rng.uniform() * degrees[k - 1];
    let degree = k.min(1 + degrees.partition_point(|&sum| sum < point));
    rng.subset(degree, k).into_iter().map(|strip| (strip, 1.0)).collect()
}
