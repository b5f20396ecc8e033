//! A tree that keeps the least of many keys.

use fearless_simd::{Level, dispatch, f64x2, f64x8, prelude::*};
use prefetch_index::prefetch_index;

use crate::numerics::{earlier, set_bits};

/// What an empty leaf holds. A key is less: it is the bits of a finite number that is not negative, which sort as it does.
pub const NO_KEY: u64 = f64::INFINITY.to_bits();
/// The cells at the top. They are searched in one sweep, so that a small system needs no more of the tree.
const TOP: usize = 32;
/// The cells below each other cell. They fill one line of the cache.
const ROW: usize = 8;

/// Cells that are searched together.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Cells<const COUNT: usize>([u64; COUNT]);

impl<const COUNT: usize> Cells<COUNT> {
    const EMPTY: Self = Self([NO_KEY; COUNT]);

    /// The least key of the `FIRST` cells.
    #[inline(always)]
    fn least<const FIRST: usize>(&self) -> u64 {
        // Every CPU can compare floats in vectors, but not integers of this size.
        let rows = self.0[..FIRST].as_chunks::<ROW>().0;
        dispatch!(Level::baseline(), simd => {
            let mut least = f64x8::from_slice(simd, bytemuck::cast_slice(&rows[0]));
            for row in &rows[1..] {
                least = least.min(f64x8::from_slice(simd, bytemuck::cast_slice(row)));
            }
            let (low, high) = least.split();
            let (low, high) = low.min(high).split();
            let least = low.min(high);
            earlier(least[0], least[1]).to_bits()
        })
    }

    /// The cells whose keys are no greater than the `last`.
    #[inline(always)]
    fn up_to(&self, last: u64) -> impl Iterator<Item = usize> + use<COUNT> {
        let (pairs, last, mut bits) = (self.0.as_chunks::<2>().0, f64::from_bits(last), 0);
        dispatch!(Level::baseline(), simd => for (index, pair) in pairs.iter().enumerate() {
            bits |= f64x2::from_slice(simd, &pair.map(f64::from_bits)).simd_le(last).to_bitmask() << (2 * index);
        });
        set_bits(bits)
    }
}

/// Leaves that may each hold a key. A cell above them holds the least key of its row.
///
/// A change takes O(log₈ leaves). Unlike a heap it removes a key in place, and takes few branches that depend on one.
pub struct Tournament {
    /// The cells are numbered from these on, and then row by row.
    top: Cells<TOP>,
    /// Cell c stands for row c.
    rows: Vec<Cells<ROW>>,
    first_leaf: usize,
    least: u64,
    /// Whether the leaves fit in half the top.
    is_narrow: bool,
}

impl Tournament {
    pub fn new(leaves: usize) -> Self {
        let widths = std::iter::successors(Some(TOP), |width| Some(width * ROW));
        let first_leaf = widths.take_while(|&width| width < leaves).sum();
        let rows = vec![Cells::EMPTY; usize::saturating_sub(first_leaf + leaves, TOP).div_ceil(ROW)];
        Self { top: Cells::EMPTY, rows, first_leaf, least: NO_KEY, is_narrow: leaves <= TOP / 2 }
    }

    pub fn least(&self) -> u64 {
        self.least
    }

    /// Puts a `key` on an empty `leaf`.
    #[inline(always)]
    pub fn insert(&mut self, leaf: usize, key: u64) {
        let lower = |cell: &mut u64| *cell = key.min(*cell);
        let mut cell = self.first_leaf + leaf;
        while let Some(below) = cell.checked_sub(TOP) {
            cell = below / ROW;
            lower(&mut self.rows[cell].0[below % ROW]);
        }
        lower(&mut self.top.0[cell]);
        lower(&mut self.least);
    }

    #[inline(always)]
    pub fn remove(&mut self, leaf: usize) {
        if self.clear_path(leaf) <= self.least {
            self.sweep_top();
        }
    }

    /// The same for the `leaf` that has the least key.
    #[inline(always)]
    pub fn remove_least(&mut self, leaf: usize) {
        self.clear_path(leaf);
        self.sweep_top();
    }

    #[inline(always)]
    fn sweep_top(&mut self) {
        self.least = if self.is_narrow { self.top.least::<{ TOP / 2 }>() } else { self.top.least::<TOP>() };
    }

    /// Empties a `leaf`, and works out the cells above it. Gives the key that the one at the top had.
    #[inline(always)]
    fn clear_path(&mut self, leaf: usize) -> u64 {
        let (mut cell, mut key) = (self.first_leaf + leaf, NO_KEY);
        while let Some(below) = cell.checked_sub(TOP) {
            cell = below / ROW;
            let row = &mut self.rows[cell];
            row.0[below % ROW] = key;
            key = row.least::<ROW>();
        }
        std::mem::replace(&mut self.top.0[cell], key)
    }

    /// The least key below the cell at the top that a `leaf` is under. It is one of the few dozen least of all.
    #[inline(always)]
    pub fn least_near(&self, leaf: usize) -> u64 {
        let mut cell = self.first_leaf + leaf;
        while let Some(below) = cell.checked_sub(TOP) {
            cell = below / ROW;
        }
        self.top.0[cell]
    }

    /// Brings the two lowest rows above a `leaf` into the cache. The others are few enough to stay there.
    #[inline(always)]
    pub fn prefetch(&self, leaf: usize) {
        let row = (self.first_leaf + leaf).saturating_sub(TOP) / ROW;
        prefetch_index(&self.rows, row);
        prefetch_index(&self.rows, row.saturating_sub(TOP) / ROW);
    }

    pub fn clear(&mut self) {
        (self.top, self.least) = (Cells::EMPTY, NO_KEY);
        self.rows.fill(Cells::EMPTY);
    }

    /// Adds to `leaves` those whose keys are no greater than the `last`, which is a key.
    pub fn list_up_to(&self, last: u64, leaves: &mut Vec<usize>) {
        self.top.up_to(last).for_each(|cell| self.list_below(cell, last, leaves));
    }

    fn list_below(&self, cell: usize, last: u64, leaves: &mut Vec<usize>) {
        match cell.checked_sub(self.first_leaf) {
            Some(leaf) => leaves.push(leaf),
            None => self.rows[cell].up_to(last).for_each(|it| self.list_below(TOP + cell * ROW + it, last, leaves)),
        }
    }
}
