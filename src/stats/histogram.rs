//! Counts of times, in memory that does not grow with their number.
//!
//! A bin is the leading bits of a float, so there is no range to choose. Fine bins, shared by the
//! lanes, locate a quantile. Coarse bins, one for each lane, show how much replications differ.

use crate::simd::{LANES, Lanes};

const FINE_BITS: u32 = 11;
const COARSE_BITS: u32 = 5;
const FINE_PER_COARSE: usize = 1 << (FINE_BITS - COARSE_BITS);
const OCTAVES: usize = 2048;

/// No fine bin is wider than this share of the times in it.
pub const RESOLUTION: f64 = 1.0 / (1 << FINE_BITS) as f64;

struct Octave {
    fine: [u64; 1 << FINE_BITS],
    coarse: [[u64; LANES]; 1 << COARSE_BITS],
}

/// Of times that are not negative, for [`LANES`] replications.
pub struct Histogram {
    octaves: Box<[Option<Box<Octave>>; OCTAVES]>,
    least: Lanes,
    greatest: Lanes,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            octaves: Box::new([const { None }; OCTAVES]),
            least: Lanes([f64::INFINITY; LANES]),
            greatest: Lanes::ZERO,
        }
    }
}

#[cold]
fn new_octave() -> Box<Octave> {
    Box::new(Octave { fine: [0; _], coarse: [[0; LANES]; _] })
}

impl Histogram {
    /// Counts the first `lanes` of `times`.
    #[inline(always)]
    pub fn record(&mut self, times: &Lanes, lanes: usize) {
        for ((least, greatest), &time) in self.least.0.iter_mut().zip(&mut self.greatest.0).zip(&times.0[..lanes]) {
            *least = if time < *least { time } else { *least };
            *greatest = if time > *greatest { time } else { *greatest };
        }
        times.0[..lanes].iter().enumerate().for_each(|(lane, &time)| self.bin(time, lane));
    }

    /// Counts one time.
    pub fn record_one(&mut self, time: f64, lane: usize) {
        (self.least.0[lane], self.greatest.0[lane]) = (self.least.0[lane].min(time), self.greatest.0[lane].max(time));
        self.bin(time, lane);
    }

    #[inline(always)]
    fn bin(&mut self, time: f64, lane: usize) {
        let bin = (time.to_bits() >> (52 - FINE_BITS)) as usize;
        let octave = self.octaves[(bin >> FINE_BITS) % OCTAVES].get_or_insert_with(new_octave);
        let fine = bin % (1 << FINE_BITS);
        octave.fine[fine] += 1;
        octave.coarse[fine / FINE_PER_COARSE][lane] += 1;
    }

    /// The least and the greatest time.
    pub(super) fn range(&self) -> (f64, f64) {
        (self.least.0.into_iter().fold(f64::INFINITY, f64::min), self.greatest.0.into_iter().fold(0.0, f64::max))
    }

    /// The numbers of the coarse bins that hold a time.
    pub(super) fn occupied(&self) -> impl Iterator<Item = usize> {
        let octaves = self.octaves.iter().enumerate().filter(|(_, octave)| octave.is_some());
        octaves
            .flat_map(|(octave, _)| octave << COARSE_BITS..(octave + 1) << COARSE_BITS)
            .filter(|&coarse| self.by_lane(coarse) != [0; LANES])
    }

    pub(super) fn by_lane(&self, coarse: usize) -> [u64; LANES] {
        self.octaves[coarse >> COARSE_BITS].as_ref().map_or([0; LANES], |o| o.coarse[coarse % (1 << COARSE_BITS)])
    }

    pub(super) fn count(&self, fine: usize) -> u64 {
        self.octaves[fine >> FINE_BITS].as_ref().map_or(0, |octave| octave.fine[fine % (1 << FINE_BITS)])
    }
}

/// The numbers of the fine bins in a coarse one.
pub(super) fn fine_bins(coarse: usize) -> std::ops::Range<usize> {
    coarse * FINE_PER_COARSE..(coarse + 1) * FINE_PER_COARSE
}

/// The ends of a fine bin. The first holds zero alone.
pub(super) fn edges(fine: usize) -> (f64, f64) {
    let edge = |bin: usize| f64::from_bits((bin as u64) << (52 - FINE_BITS));
    if fine == 0 { (0.0, 0.0) } else { (edge(fine), edge(fine + 1)) }
}
