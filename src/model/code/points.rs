//! Where a polynomial code is evaluated.

use std::f64::consts::{PI, TAU};

use nalgebra::Complex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Points {
    /// The r-th roots of unity.
    UnitCircle,
    /// cos((2i − 1)π / 2r), for i from 1.
    Chebyshev,
    /// 1 to r.
    Equispaced,
}

impl Points {
    #[cfg(test)]
    pub const ALL: [Self; 3] = [Self::UnitCircle, Self::Chebyshev, Self::Equispaced];

    pub const fn name(self) -> &'static str {
        match self {
            Self::UnitCircle => "unit-circle",
            Self::Chebyshev => "chebyshev",
            Self::Equispaced => "equispaced",
        }
    }

    pub fn is_complex(self) -> bool {
        self == Self::UnitCircle
    }

    /// A power of the point at `place`, from 0, of `count`.
    pub(super) fn power(self, place: usize, count: usize, exponent: usize) -> Complex<f64> {
        let real = match self {
            Self::UnitCircle => {
                // Whole turns are dropped first, so that a high power is as accurate as the first.
                let (sin, cos) =
                    (TAU * ((place as u64 * exponent as u64) % count as u64) as f64 / count as f64).sin_cos();
                return Complex::new(cos, sin);
            }
            Self::Chebyshev => (PI * (place as f64 + 0.5) / count as f64).cos(),
            Self::Equispaced => (place + 1) as f64,
        };
        real.powi(exponent as i32).into()
    }
}
