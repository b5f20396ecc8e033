//! Elementary functions for sampling: free of branches, so that they vectorise, and built from
//! + − × ÷ alone, so that they round alike everywhere. Each is good to a relative 10⁻¹³.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

const MANTISSA: u64 = (1 << 52) - 1;
/// Adding this rounds a small number to an integer, which it leaves in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum * x + coefficients[i];
    }
    sum
}

/// 1/first!, 1/(first + step)!, and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut i, mut order, mut factorial) = (0, 0, 1.0);
    while i < N {
        if order == first + i * step {
            terms[i] = 1.0 / factorial;
            i += 1;
        }
        order += 1;
        factorial *= order as f64;
    }
    terms
}

/// The logarithm of a positive, normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^e × m, with m in [1/√2, √2); then ln m = 2 artanh((m − 1) / (m + 1)).
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let e = f64::from_bits(ROUNDER.to_bits() | bits >> 52) - (ROUNDER + 1023.0);
    let m = f64::from_bits((bits & MANTISSA).wrapping_add(FRAC_1_SQRT_2.to_bits()));
    let s = (m - 1.0) / (m + 1.0);
    let series = [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0, 2.0 / 15.0];
    e * LN_2 + s * polynomial(s * s, series)
}

/// eˣ. It is 0 below 10⁻³⁰⁷ and infinite above 10³⁰⁸.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // At these ends the power of two below has the bits of 0 and of infinity.
    let x = x.clamp(-1023.0 * LN_2, 1024.0 * LN_2);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    power * polynomial(rest, const { inverse_factorials::<12>(0, 1) })
}

/// A standard normal number from two uniform ones (Box and Muller).
#[inline(always)]
pub fn normal(u: f64, v: f64) -> f64 {
    // Half a turn gives the sine the same distribution as a whole one, with a shorter series.
    let angle = PI * (v - 0.5);
    (-2.0 * ln(u)).sqrt() * angle * polynomial(-angle * angle, const { inverse_factorials::<9>(1, 2) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    #[test]
    fn agree_with_the_standard_library() {
        let close = |ours: f64, std: f64| assert!((ours - std).abs() <= 1e-13 * std.abs(), "{ours} against {std}");
        let mut rng = Rng::new(1);
        for _ in 0..100_000 {
            let (u, v) = (rng.uniform(), rng.uniform());
            let x = 1400.0 * (u - 0.5);
            close(exp(x), x.exp());
            close(ln(x.exp()), x.exp().ln());
            close(ln(u), u.ln());
            close(ln(1.0 - u * 1e-9), (1.0 - u * 1e-9).ln());
            close(normal(u, v), (-2.0 * u.ln()).sqrt() * (PI * (v - 0.5)).sin());
        }
    }

    #[test]
    fn exp_saturates() {
        assert_eq!([exp(-1e300), exp(0.0), exp(1e300)], [0.0, 1.0, f64::INFINITY]);
    }
}
