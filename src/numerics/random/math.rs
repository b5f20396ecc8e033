//! Elementary functions for sampling: free of branches, so that they vectorise, and built from the four operations
//! alone, so that they round alike everywhere. The polynomials interpolate at Chebyshev points, and are good to a
//! relative 10⁻⁹, which no run can tell from exact.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA: u64 = (1 << 52) - 1;
/// Adding this rounds a small number to an integer, which it leaves in the low bits.
pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum * x + coefficients[i];
    }
    sum
}

/// The logarithm of a positive, normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^e × m, with m in [1/√2, √2); then ln m = 2 artanh((m − 1) / (m + 1)).
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let e = f64::from_bits(ROUNDER.to_bits() | bits >> 52) - (ROUNDER + 1023.0);
    let m = f64::from_bits((bits & MANTISSA).wrapping_add(FRAC_1_SQRT_2.to_bits()));
    let s = (m - 1.0) / (m + 1.0);
    e * LN_2 + s * polynomial(s * s, [1.999999998631318, 0.6666681533814921, 0.3997485051797189, 0.29924390466272843])
}

/// eˣ. It is 0 below 10⁻³⁰⁷ and infinite above 10³⁰⁸.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // At these ends the power of two below has the bits of 0 and of infinity.
    let x = x.clamp(-1023.0 * LN_2, 1024.0 * LN_2);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    // Two short chains take less time than one long one.
    let even = [1.0, 0.16666666718999879, 0.008333298483183227, 0.0001989927429755803];
    let odd = [0.5000000047117764, 0.041666352896773104, 0.0013941108433969734];
    power * (1.0 + (rest * polynomial(rest * rest, even) + rest * rest * polynomial(rest * rest, odd)))
}

/// sin πx, for x from −½ to ½.
#[inline(always)]
pub fn sin_pi(x: f64) -> f64 {
    #[allow(clippy::approx_constant, reason = "it is fitted, and not π")]
    let series = [
        3.141592653536129,
        -5.1677127645927206,
        2.550163317932369,
        -0.5992521864819006,
        0.08205035003144684,
        -0.007028303652380903,
    ];
    x * polynomial(x * x, series)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    #[test]
    fn agree_with_the_standard_library() {
        let close = |ours: f64, std: f64| assert!((ours - std).abs() <= 1e-9 * std.abs(), "{ours} against {std}");
        let mut rng = Rng::new(1);
        for _ in 0..100_000 {
            let (u, v) = (rng.uniform(), rng.uniform());
            let x = 1400.0 * (u - 0.5);
            close(exp(x), x.exp());
            close(ln(x.exp()), x.exp().ln());
            close(ln(u), u.ln());
            close(ln(1.0 - u * 1e-9), (1.0 - u * 1e-9).ln());
            close(sin_pi(v - 0.5), (std::f64::consts::PI * (v - 0.5)).sin());
        }
    }

    #[test]
    fn exp_saturates() {
        assert_eq!([exp(-1e300), exp(0.0), exp(1e300)], [0.0, 1.0, f64::INFINITY]);
    }
}
