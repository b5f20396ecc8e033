//! Random numbers that depend on what they are for, and never on when they are drawn.
//!
//! The number for (seed, replication, purpose, job, slot) is an output of SplitMix64, computed from
//! its position. So both engines see the same jobs, raising r or changing λ leaves every other draw
//! as it was, and threads cannot change a result.

pub mod math;
mod witness;

use std::convert::Infallible;
use std::ops::Range;

use fearless_simd::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng as _, SeedableRng, TryRng};

pub use self::witness::Witness;
use super::simd;
use crate::numerics::simd::{LANES, Lanes};

/// SplitMix64's increment: 2⁶⁴ over the golden ratio.
const JOB_STEP: u64 = 0x9e37_79b9_7f4a_7c15;
/// Jumps `JOB_STEP` places along the sequence, which keeps 10⁶ slots more than 10¹² jobs apart.
const SLOT_STEP: u64 = JOB_STEP.wrapping_mul(JOB_STEP);

/// SplitMix64's output function.
#[inline(always)]
fn mix(z: u64) -> u64 {
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The middle of one of 2⁵² equal cells of (0, 1): never 0 or 1.
#[inline(always)]
fn to_uniform(word: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | word >> 12) - (1.0 - f64::EPSILON / 2.0)
}

/// A second uniform number, hashed from the first, for a draw that needs two.
#[inline(always)]
pub fn companion(uniform: f64) -> f64 {
    to_uniform(mix(uniform.to_bits()))
}

/// A third uniform number, for the second term of a sum of times.
#[inline(always)]
pub fn addend(uniform: f64) -> f64 {
    to_uniform(mix(!uniform.to_bits()))
}

/// The index in `0..count` that `uniform` picks.
#[inline(always)]
pub fn pick(uniform: f64, count: usize) -> usize {
    // Rounding by addition is several times faster than a cast.
    ((uniform * f64::from(count as u32) - 0.5 + math::ROUNDER).to_bits() as u32 as usize).min(count - 1)
}

/// Moves `count` random `items` to the front, by the first steps of a Fisher–Yates shuffle.
pub fn shuffle_front<T>(items: &mut [T], count: usize, mut uniform: impl FnMut(usize) -> f64) {
    (0..count).for_each(|place| items.swap(place, place + pick(uniform(place), items.len() - place)));
}

/// Does [`pick`] in each lane.
#[inline(always)]
pub fn pick_each<S: Simd>(simd: S, uniforms: &Lanes, count: usize) -> [usize; LANES] {
    let count = f64::from(count as u32);
    let rounded = (uniforms.load(simd) * count - 0.5).min(count - 1.0) + math::ROUNDER;
    rounded.to_array().map(|it| it.to_bits() as u32 as usize)
}

/// What a stream is for. The numbers are part of every seeded result.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Gap = 1,
    Service = 2,
    Placement = 3,
    Tie = 4,
    Cancel = 5,
    Decode = 6,
    Class = 7,
    Size = 8,
    Explore = 9,
    Policy = 10,
    Group = 11,
    Outage = 13,
    Retry = 14,
    Parity = 15,
    Episode = 16,
    Row = 17,
    Resample = 18,
    Dispatch = 19,
    Think = 20,
    Speed = 21,
    Burst = 22,
    Stagger = 23,
    Weight = 24,
    Trial = 25,
    Object = 26,
    Order = 27,
    Splitting = 28,
}

/// One replication's uniform numbers for one purpose.
#[derive(Debug, Clone, Copy)]
pub struct Stream(u64);

impl Stream {
    pub fn new(seed: u64, replication: usize, purpose: Purpose) -> Self {
        let absorb = |key: u64, part: u64| mix(key.wrapping_add(part.wrapping_add(1).wrapping_mul(JOB_STEP)));
        Self([seed, replication as u64, purpose as u64].into_iter().fold(0, absorb))
    }

    /// Other numbers for the same jobs and slots, unless `branch` is 0.
    #[inline(always)]
    pub fn branch(self, branch: u64) -> Self {
        if branch == 0 { self } else { Self(mix(self.0 ^ mix(branch))) }
    }

    /// A seed for a system of its own.
    pub fn seed(self) -> u64 {
        self.0
    }

    /// A generator, for whoever draws in an order of its own.
    pub fn generator(self) -> Rng {
        Rng::new(self.0)
    }

    #[inline(always)]
    pub fn uniform(self, job: u64, slot: usize) -> f64 {
        to_uniform(mix(self.position(job, slot)))
    }

    #[inline(always)]
    fn position(self, job: u64, slot: usize) -> u64 {
        let offset = job.wrapping_mul(JOB_STEP).wrapping_add((slot as u64).wrapping_mul(SLOT_STEP));
        self.0.wrapping_add(offset)
    }
}

/// The uniform numbers of some consecutive replications for one purpose, for a run of jobs at a time.
#[derive(Debug, Clone)]
pub struct UniformBlock {
    streams: Vec<Stream>,
    slots: usize,
    /// The positions in the streams of the first jobs, as far as they have been needed.
    positions: Vec<u64>,
}

impl UniformBlock {
    pub fn new(seed: u64, replications: Range<usize>, purpose: Purpose, slots: usize) -> Self {
        let streams = replications.map(|replication| Stream::new(seed, replication, purpose)).collect();
        Self { streams, slots, positions: Vec::new() }
    }

    /// Fills `values` by job from `first_job` on, then by slot, and then by replication.
    pub fn fill(&mut self, first_job: u64, values: &mut [f64]) {
        while self.positions.len() < values.len() {
            let job = (self.positions.len() / self.slots / self.streams.len()) as u64;
            for slot in 0..self.slots {
                self.positions.extend(self.streams.iter().map(|stream| stream.position(job, slot)));
            }
        }
        let (offset, positions) = (first_job.wrapping_mul(JOB_STEP), &self.positions[..]);
        simd::dispatch!(_simd => {
            for (value, position) in values.iter_mut().zip(positions) {
                *value = to_uniform(mix(position.wrapping_add(offset)));
            }
        });
    }
}

/// The generator that a [`Distribution`](crate::Distribution) or a [`Policy`](crate::Policy) draws from: Xoshiro256++.
///
/// Each draw of a time gets a generator of its own, so it may take as many numbers as it needs. The type also
/// works as a generator of `rand` 0.10, and so with `rand_distr`.
#[derive(Debug, Clone)]
pub struct Rng {
    state: Xoshiro256PlusPlus,
    witness: Option<Witness>,
}

impl Rng {
    /// A generator for trying a distribution outside a simulation.
    pub fn new(seed: u64) -> Self {
        Self { state: Xoshiro256PlusPlus::seed_from_u64(seed), witness: None }
    }

    /// The same generator, whose draws are seen by any [`Witness`] that watches this thread.
    pub(crate) fn witnessed(self) -> Self {
        Self { witness: Witness::present(), ..self }
    }

    #[inline(always)]
    fn for_draw(&mut self) -> &mut Xoshiro256PlusPlus {
        self.witness.iter().for_each(Witness::note_draw);
        &mut self.state
    }

    /// The seed of a generator that stands in for this one, and whether a witness wants to hear of its draws.
    #[cfg(feature = "cli")]
    pub(crate) fn stand_in(&self) -> (u64, bool) {
        (to_uniform(self.state.clone().next_u64()).to_bits(), self.witness.is_some())
    }

    /// A uniform number strictly between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        to_uniform(self.for_draw().next_u64())
    }

    /// Draws `count` distinct numbers below `end`, in order, by Floyd's algorithm.
    pub(crate) fn subset(&mut self, count: usize, end: usize) -> Vec<usize> {
        let mut set = std::collections::BTreeSet::new();
        for last in end - count..end {
            if !set.insert(pick(self.uniform(), last + 1)) {
                set.insert(last);
            }
        }
        set.into_iter().collect()
    }
}

impl TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.for_draw().try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.for_draw().try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.for_draw().try_fill_bytes(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sequence_is_splitmix64() {
        // `rand` fills a Xoshiro's state from SplitMix64, so its first output follows from ours.
        let word = |i: u64| mix(77u64.wrapping_add(i.wrapping_mul(JOB_STEP)));
        let first = word(1).wrapping_add(word(4)).rotate_left(23).wrapping_add(word(1));
        assert_eq!(Xoshiro256PlusPlus::seed_from_u64(77).next_u64(), first);
    }

    #[test]
    fn uniforms_avoid_both_ends() {
        assert!(to_uniform(0) > 0.0 && to_uniform(u64::MAX) < 1.0);
        assert_eq!(pick(to_uniform(u64::MAX), 3), 2);
    }

    #[test]
    fn lanes_hold_the_numbers_of_their_replications() {
        let mut rows = [[0.0; LANES]; 6];
        UniformBlock::new(5, 16..16 + LANES, Purpose::Tie, 3).fill(1000, rows.as_flattened_mut());
        for (i, row) in rows.iter().enumerate() {
            let alone = |lane| Stream::new(5, 16 + lane, Purpose::Tie).uniform(1000 + i as u64 / 3, i % 3);
            assert_eq!(*row, std::array::from_fn(alone));
        }
    }

    #[test]
    fn neighbouring_draws_are_independent() {
        const JOBS: u64 = 1 << 20;
        let base = Stream::new(1, 0, Purpose::Service);
        let neighbours: [&dyn Fn(u64) -> f64; 7] = [
            &|job| base.uniform(job + 1, 0),
            &|job| base.uniform(job, 1),
            &|job| Stream::new(2, 0, Purpose::Service).uniform(job, 0),
            &|job| Stream::new(1, 1, Purpose::Service).uniform(job, 0),
            &|job| Stream::new(1, 0, Purpose::Gap).uniform(job, 0),
            &|job| companion(base.uniform(job, 0)),
            &|job| addend(base.uniform(job, 0)),
        ];
        for neighbour in neighbours {
            let mut cells = [0.0; 1024];
            for job in 0..JOBS {
                cells[32 * pick(base.uniform(job, 0), 32) + pick(neighbour(job), 32)] += 1.0;
            }
            let expected = JOBS as f64 / 1024.0;
            let chi_square: f64 = cells.iter().map(|count| (count - expected).powi(2) / expected).sum();
            // Four standard deviations, at 1,023 degrees of freedom.
            assert!((chi_square - 1023.0).abs() < 4.0 * 2046f64.sqrt(), "{chi_square}");
        }
    }
}
