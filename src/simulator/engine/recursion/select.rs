//! The k-th smallest of several rows, in each lane.

use fearless_simd::prelude::*;

use crate::numerics::{Lanes, Vector};

/// The most values that are kept in registers.
const MAX_KEPT: usize = 8;
/// Past this many rows, selecting lane by lane in linear time beats a network.
const MAX_NETWORK: usize = 640;

pub enum Selector {
    /// One pass that keeps this many of the smallest.
    Smallest(usize),
    /// One pass that keeps this many of the largest.
    Largest(usize),
    /// The part of a sorting network that row `index` depends on.
    Network { comparators: Vec<(u16, u16)>, index: usize, scratch: Vec<Lanes> },
    /// A selection in each lane by itself, in linear time.
    Linear { index: usize, scratch: Vec<u64> },
}

impl Selector {
    pub fn new(k: usize, rows: usize) -> Self {
        let (from_top, index) = (rows - k + 1, k - 1);
        if k <= from_top.min(MAX_KEPT) {
            Self::Smallest(k)
        } else if from_top <= MAX_KEPT {
            Self::Largest(from_top)
        } else if rows <= MAX_NETWORK {
            Self::Network { comparators: network(rows, index), index, scratch: vec![Lanes::ZERO; rows] }
        } else {
            Self::Linear { index, scratch: Vec::new() }
        }
    }

    /// `rows` hold times, which are not negative.
    #[inline(always)]
    pub fn select<S: Simd>(&mut self, simd: S, rows: &[Lanes]) -> Vector<S> {
        match self {
            Self::Smallest(count) => extreme::<S, false>(simd, rows, *count),
            Self::Largest(count) => extreme::<S, true>(simd, rows, *count),
            Self::Network { comparators, index, scratch } => {
                let scratch = &mut scratch[..];
                scratch.copy_from_slice(rows);
                for &(i, j) in comparators.iter() {
                    let (a, b) = (scratch[usize::from(i)].load(simd), scratch[usize::from(j)].load(simd));
                    scratch[usize::from(i)].store(a.min(b));
                    scratch[usize::from(j)].store(a.max(b));
                }
                scratch[*index].load(simd)
            }
            Self::Linear { index, scratch } => linear(rows, *index, scratch).load(simd),
        }
    }
}

#[inline(always)]
fn extreme<S: Simd, const LARGEST: bool>(simd: S, rows: &[Lanes], count: usize) -> Vector<S> {
    match count {
        1 => keep::<S, LARGEST, 1>(simd, rows),
        2 => keep::<S, LARGEST, 2>(simd, rows),
        3 => keep::<S, LARGEST, 3>(simd, rows),
        4 => keep::<S, LARGEST, 4>(simd, rows),
        5 => keep::<S, LARGEST, 5>(simd, rows),
        6 => keep::<S, LARGEST, 6>(simd, rows),
        7 => keep::<S, LARGEST, 7>(simd, rows),
        _ => keep::<S, LARGEST, MAX_KEPT>(simd, rows),
    }
}

/// Inserts each row into a sorted list of `COUNT`, and returns the last of the list.
#[inline(always)]
fn keep<S: Simd, const LARGEST: bool, const COUNT: usize>(simd: S, rows: &[Lanes]) -> Vector<S> {
    let (first, others) = rows.split_first_chunk::<COUNT>().expect("no more are kept than there are");
    let mut kept = [Vector::splat(simd, 0.0); COUNT];
    for length in 0..COUNT {
        kept[length] = insert::<S, LARGEST>(&mut kept[..length], first[length].load(simd));
    }
    for row in others {
        insert::<S, LARGEST>(&mut kept, row.load(simd));
    }
    kept[COUNT - 1]
}

/// Gives the one that no longer fits.
#[inline(always)]
fn insert<S: Simd, const LARGEST: bool>(sorted: &mut [Vector<S>], mut value: Vector<S>) -> Vector<S> {
    for place in sorted {
        let (low, high) = (value.min(*place), value.max(*place));
        (*place, value) = if LARGEST { (high, low) } else { (low, high) };
    }
    value
}

fn linear(rows: &[Lanes], index: usize, scratch: &mut Vec<u64>) -> Lanes {
    Lanes(std::array::from_fn(|lane| {
        scratch.clear();
        scratch.extend(rows.iter().map(|row| row.0[lane].abs().to_bits()));
        f64::from_bits(*scratch.select_nth_unstable(index).1)
    }))
}

/// Batcher's odd–even merge sort, less the comparators that cannot affect row `index`.
fn network(rows: usize, index: usize) -> Vec<(u16, u16)> {
    let mut comparators = Vec::new();
    sort(0, rows.next_power_of_two(), &mut comparators);
    comparators.retain(|&(_, j)| j < rows);
    let mut matters = vec![false; rows];
    matters[index] = true;
    let mut kept = Vec::new();
    for (i, j) in comparators.into_iter().rev() {
        if matters[i] || matters[j] {
            (matters[i], matters[j]) = (true, true);
            kept.push((i as u16, j as u16));
        }
    }
    kept.reverse();
    kept
}

/// Depth first, so that most of the work is on few enough rows to stay in the first-level cache.
fn sort(first: usize, count: usize, comparators: &mut Vec<(usize, usize)>) {
    if count > 1 {
        sort(first, count / 2, comparators);
        sort(first + count / 2, count / 2, comparators);
        for gap in (0..count.ilog2()).rev().map(|level| 1 << level) {
            let start = gap % (count / 2);
            let lower_ends = (start..count - gap).filter(|i| ((i - start) / gap).is_multiple_of(2));
            comparators.extend(lower_ends.map(|i| (first + i, first + i + gap)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;
    use crate::numerics::simd;

    #[test]
    fn every_method_agrees_with_sorting() {
        let mut rng = Rng::new(1);
        for count in (1..=40).chain([100, 512, MAX_NETWORK, MAX_NETWORK + 1]) {
            for k in (1..=count).filter(|k| count <= 40 || k % 97 == 1) {
                let mut time = |_| (rng.uniform() * 2.0 * count as f64).floor();
                let rows: Vec<Lanes> = (0..count).map(|_| Lanes(std::array::from_fn(&mut time))).collect();
                let mut selector = Selector::new(k, count);
                let selected = simd::dispatch!(simd => selector.select(simd, &rows).to_array());
                for (lane, selected) in selected.into_iter().enumerate() {
                    let mut sorted: Vec<f64> = rows.iter().map(|row| row.0[lane]).collect();
                    sorted.sort_by(f64::total_cmp);
                    assert_eq!(selected, sorted[k - 1], "{k} of {count}");
                }
            }
        }
    }
}
