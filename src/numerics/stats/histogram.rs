//! Counts of times, in memory that does not grow with their number.
//!
//! A bin is the leading bits of a float, so there is no range to choose. Fine bins, shared by the
//! lanes, locate a quantile. Coarse bins, one for each lane, show how much replications differ.

use std::collections::BTreeMap;

use crate::numerics::simd::{LANES, Lanes, earlier, later};

const FINE_BITS: u32 = 11;
const COARSE_BITS: u32 = 5;
const FINE_PER_COARSE: usize = 1 << (FINE_BITS - COARSE_BITS);
const OCTAVES: usize = 2048;

/// No fine bin is wider than this share of the times in it.
pub const RESOLUTION: f64 = 1.0 / (1 << FINE_BITS) as f64;

/// The low bits of its counts, few enough to stay in the first-level cache.
struct Octave {
    fine: [u16; 1 << FINE_BITS],
    coarse: [[u16; LANES]; 1 << COARSE_BITS],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bin {
    Fine(usize),
    /// A coarse bin, with its lane.
    Coarse(usize, usize),
}

/// A histogram of times that are not negative, for [`LANES`] replications.
pub struct Histogram {
    octaves: Box<[Option<Box<Octave>>; OCTAVES]>,
    /// The counts that have overflowed from the octaves.
    carries: BTreeMap<Bin, u64>,
    least: Lanes,
    greatest: Lanes,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            octaves: Box::new([const { None }; OCTAVES]),
            carries: BTreeMap::new(),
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
    /// Counts the first `lanes` of each row.
    #[inline(always)]
    pub fn record<'a>(&mut self, rows: impl Iterator<Item = &'a Lanes> + Clone, lanes: usize) {
        let (mut least, mut greatest) = (self.least, self.greatest);
        for row in rows.clone() {
            for lane in 0..lanes {
                (least.0[lane], greatest.0[lane]) =
                    (earlier(least.0[lane], row.0[lane]), later(greatest.0[lane], row.0[lane]));
            }
        }
        (self.least, self.greatest) = (least, greatest);
        for row in rows {
            for lane in 0..lanes {
                self.bin(row.0[lane], lane);
            }
        }
    }

    /// Counts one time.
    pub fn record_one(&mut self, time: f64, lane: usize) {
        (self.least.0[lane], self.greatest.0[lane]) = (self.least.0[lane].min(time), self.greatest.0[lane].max(time));
        self.bin(time, lane);
    }

    #[inline(always)]
    fn bin(&mut self, time: f64, lane: usize) {
        let bin = fine_bin(time);
        let octave = self.octaves[(bin >> FINE_BITS) % OCTAVES].get_or_insert_with(new_octave);
        let fine = bin % (1 << FINE_BITS);
        let (fine, coarse) = (&mut octave.fine[fine], &mut octave.coarse[fine / FINE_PER_COARSE][lane]);
        let bin = bin % (OCTAVES << FINE_BITS);
        count_one(fine, &mut self.carries, || Bin::Fine(bin));
        count_one(coarse, &mut self.carries, || Bin::Coarse(bin / FINE_PER_COARSE, lane));
    }

    fn carried(&self, bin: Bin) -> u64 {
        self.carries.get(&bin).copied().unwrap_or(0)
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
        let Some(octave) = &self.octaves[coarse >> COARSE_BITS] else { return [0; LANES] };
        let mut counts = octave.coarse[coarse % (1 << COARSE_BITS)].map(u64::from);
        (0..LANES).for_each(|lane| counts[lane] += self.carried(Bin::Coarse(coarse, lane)));
        counts
    }

    pub(super) fn count(&self, fine: usize) -> u64 {
        let low = self.octaves[fine >> FINE_BITS].as_ref().map_or(0, |octave| octave.fine[fine % (1 << FINE_BITS)]);
        u64::from(low) + self.carried(Bin::Fine(fine))
    }
}

#[inline(always)]
fn count_one(low: &mut u16, carries: &mut BTreeMap<Bin, u64>, bin: impl Fn() -> Bin) {
    #[cold]
    #[inline(never)]
    fn carry(carries: &mut BTreeMap<Bin, u64>, bin: Bin) {
        *carries.entry(bin).or_default() += 1 << u16::BITS;
    }
    *low = low.wrapping_add(1);
    if *low == 0 {
        carry(carries, bin());
    }
}

/// The number of the fine bin that holds a `time`.
#[inline(always)]
pub(super) fn fine_bin(time: f64) -> usize {
    (time.to_bits() >> (52 - FINE_BITS)) as usize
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
