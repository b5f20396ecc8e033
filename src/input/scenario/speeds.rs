//! The speed of each server, from a list or from a distribution.

use std::ops::Bound::Included;

use super::distribution::DistributionSpec;
use super::format::{Declared, Node, Type};
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::model::AnyDistribution;
use crate::numerics::round_to;
use crate::theory::OrderStatistic;

/// Times are divided by speeds, and must stay floats.
const RANGE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;
const SPEED: Type = Type::Number(Included(*RANGE.start()), Included(*RANGE.end()), "from 1e-100 to 1e100");
/// The significant digits of a quantile. The rest are rounding noise.
const DIGITS: usize = 12;
/// 2⁶⁴ divided by the golden ratio.
const GOLDEN_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// The key `speeds`.
pub enum Speeds {
    Listed(Vec<f64>),
    Drawn(Box<DistributionSpec>),
}

impl Declared for Speeds {
    const TYPE: Type =
        Type::Either(&[Type::List(&SPEED, 1, usize::MAX), DistributionSpec::TYPE], "a list, or a distribution");

    fn read(node: &Node<'_>) -> Self {
        if node.value.is_array() {
            Self::Listed(Vec::read(node))
        } else {
            Self::Drawn(DistributionSpec::read(node).into())
        }
    }
}

impl Speeds {
    /// The speeds of `n` servers and then of their `parities`, or `None` if all are 1.
    pub fn build(&self, [n, parities]: [usize; 2], reader: &mut Reader<'_>) -> Result<Option<Vec<f64>>> {
        let speeds = match self {
            Self::Listed(speeds) => speeds.clone(),
            Self::Drawn(spec) => reader.read(spec).map(|it| [n, parities].map(|n| mixed_quantiles(&it, n)).concat())?,
        };
        let problem = match speeds.iter().position(|speed| !RANGE.contains(speed)) {
            Some(server) => {
                format!("gives server {server} a speed of {}; keep them from 1e-100 to 1e100", speeds[server])
            }
            None if speeds.len() != n + parities => {
                let more = if parities > 0 { format!(", and `serving` adds {parities}") } else { String::new() };
                format!("has {} entries, but n = {n}{more}; give one for each server, or a distribution", speeds.len())
            }
            None => return Ok(speeds.iter().any(|&speed| speed != 1.0).then_some(speeds)),
        };
        Err(Error::out_of_range(problem).at("speeds"))
    }
}

/// The quantiles at (i + ½)/n, in an order that depends on n alone.
///
/// Servers are ranked by steps of the golden ratio round a circle. Any run of such steps covers the circle about
/// evenly, so a group of consecutive servers has its share of fast and slow ones, whatever its size.
fn mixed_quantiles(distribution: &AnyDistribution, n: usize) -> Vec<f64> {
    let mut slowest_first: Vec<usize> = (0..n).collect();
    slowest_first.sort_unstable_by_key(|&server| (server as u64 + 1).wrapping_mul(GOLDEN_STEP));
    let shares = (0..n).rev().map(|faster| (faster as f64 + 0.5) / n as f64);
    let mut speeds = vec![0.0; n];
    for (server, speed) in slowest_first.into_iter().zip(OrderStatistic::single(distribution).quantiles(shares)) {
        speeds[server] = round_to(speed, DIGITS);
    }
    speeds
}
