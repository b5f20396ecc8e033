//! A time that is known only by its survival function.

use crate::model::distribution::{AnyDistribution, Distribution, ROUGH, Table};
use crate::numerics::random::Rng;

/// A distribution that can be integrated, to about four digits, but not drawn from.
pub fn tabulated(survival: impl Fn(f64) -> f64, tail_index: Option<f64>) -> AnyDistribution {
    AnyDistribution::new(Tabulated { table: Table::new(ROUGH, |t, _| survival(t)), tail_index })
}

#[derive(Debug)]
struct Tabulated {
    table: Table,
    tail_index: Option<f64>,
}

impl Distribution for Tabulated {
    fn sample(&self, _: &mut Rng) -> f64 {
        unreachable!("it is only integrated")
    }

    fn survival(&self, t: f64) -> f64 {
        self.table.survival(t)
    }

    fn tail_index(&self) -> Option<f64> {
        self.tail_index
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.table.times()
    }
}
