//! The families of distributions, in parameters that they all share.

use std::f64::consts::{SQRT_2, TAU};

use serde_json::{Value, json};
use statrs::function::erf::erfc;
use statrs::function::gamma::{gamma_lr, gamma_ur, ln_gamma};

use crate::numerics::round_to;

/// The significant digits of a parameter. A narrow distribution far from 0 needs many.
pub const DIGITS: usize = 12;
/// Above this shape the gamma function is slow or loses digits, and the approximations for large shapes are good.
const LARGE_SHAPE: f64 = 300.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Exponential,
    Uniform,
    Pareto,
    Weibull,
    Gamma,
    Lognormal,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exponential => "exponential",
            Self::Uniform => "uniform",
            Self::Pareto => "pareto",
            Self::Weibull => "weibull",
            Self::Gamma => "gamma",
            Self::Lognormal => "lognormal",
        }
    }

    /// Whether it has a parameter for its shape. The families that have one give a time of 0 no finite density.
    pub fn has_spread(self) -> bool {
        !matches!(self, Self::Exponential | Self::Uniform)
    }
}

/// A member of a family: the distribution of `shift` + (`centre` − `shift`) × Y.
///
/// | Family | Y, for an exponential E and a normal Z | So the centre is |
/// | --- | --- | --- |
/// | Exponential | E | the mean |
/// | Uniform | uniform from 0 to 1 | the greatest time |
/// | Pareto | exp(spread × E) | the least time |
/// | Weibull | E^spread | the 63rd percentile |
/// | Gamma | gamma, with a mean of 1 and a standard deviation of spread | the mean |
/// | Lognormal | exp(spread × Z) | the median |
///
/// Samples fix the centre and the [`width`](Self::width) almost whatever the shift is, which keeps the search short.
#[derive(Debug, Clone, Copy)]
pub struct Mode {
    pub family: Family,
    pub shift: f64,
    pub centre: f64,
    /// It is 1 in a family that has no shape.
    pub spread: f64,
    /// The part of the logarithm of the density that is the same at all times.
    ln_factor: f64,
}

/// The chances that a time lies below and above some point. Each keeps its digits when it is tiny.
#[derive(Debug, Clone, Copy)]
pub struct Tails {
    pub below: f64,
    pub above: f64,
}

impl Tails {
    fn from_below(below: f64) -> Self {
        Self { below, above: 1.0 - below }
    }

    fn from_above(above: f64) -> Self {
        Self { below: 1.0 - above, above }
    }

    fn exponential(x: f64) -> Self {
        if x < 0.5 { Self::from_below(-(-x).exp_m1()) } else { Self::from_above((-x).exp()) }
    }

    fn normal(z: f64) -> Self {
        let lesser = 0.5 * erfc(z.abs() / SQRT_2);
        if z < 0.0 { Self::from_below(lesser) } else { Self::from_above(lesser) }
    }

    /// Those of a gamma distribution with a mean of 1.
    fn gamma(shape: f64, y: f64) -> Self {
        // statrs panics at 0 and at infinity.
        let x = (shape * y).clamp(f64::MIN_POSITIVE, 1e300);
        if shape > LARGE_SHAPE {
            // By Wilson and Hilferty, the cube root is nearly normal.
            let variance = (9.0 * shape).recip();
            Self::normal((y.cbrt() - 1.0 + variance) / variance.sqrt())
        } else if y < 1.0 {
            Self::from_below(gamma_lr(shape, x))
        } else {
            Self::from_above(gamma_ur(shape, x))
        }
    }
}

impl Mode {
    /// `None` unless the parameters give a distribution that floats can hold.
    pub fn new(family: Family, shift: f64, centre: f64, spread: f64) -> Option<Self> {
        let spread = if family.has_spread() { spread } else { 1.0 };
        if !(shift >= 0.0 && centre > shift && centre.is_finite() && (1e-17..1e3).contains(&spread)) {
            return None;
        }
        let of_y = match family {
            Family::Exponential | Family::Uniform => 0.0,
            Family::Pareto | Family::Weibull => -spread.ln(),
            Family::Gamma => ln_gamma_factor(spread.powi(-2)),
            Family::Lognormal => -spread.ln() - TAU.ln() / 2.0,
        };
        Some(Self { family, shift, centre, spread, ln_factor: of_y - (centre - shift).ln() })
    }

    pub fn scale(&self) -> f64 {
        self.centre - self.shift
    }

    /// The length of time over which the density changes near the centre.
    pub fn width(&self) -> f64 {
        self.scale() * self.spread
    }

    pub fn ln_density(&self, time: f64) -> f64 {
        let (y, spread) = ((time - self.shift) / self.scale(), self.spread);
        let varying = match self.family {
            Family::Exponential if y >= 0.0 => -y,
            Family::Uniform if (0.0..=1.0).contains(&y) => 0.0,
            Family::Pareto if y >= 1.0 => -y.ln() * (1.0 + spread.recip()),
            Family::Weibull if y > 0.0 => y.ln() * (spread.recip() - 1.0) - (y.ln() / spread).exp(),
            Family::Gamma if y > 0.0 => (y.ln() - (y - 1.0)) / spread.powi(2) - y.ln(),
            Family::Lognormal if y > 0.0 => -(y.ln() / spread).powi(2) / 2.0 - y.ln(),
            _ => f64::NEG_INFINITY,
        };
        self.ln_factor + varying
    }

    pub fn tails(&self, time: f64) -> Tails {
        let y = (time - self.shift) / self.scale();
        match self.family {
            _ if y <= 0.0 => Tails::from_below(0.0),
            _ if y == f64::INFINITY => Tails::from_above(0.0),
            Family::Exponential => Tails::exponential(y),
            Family::Uniform => Tails::from_below(y.min(1.0)),
            Family::Pareto => Tails::exponential(y.ln().max(0.0) / self.spread),
            Family::Weibull => Tails::exponential(y.powf(self.spread.recip())),
            Family::Gamma => Tails::gamma(self.spread.powi(-2), y),
            Family::Lognormal => Tails::normal(y.ln() / self.spread),
        }
    }

    /// The mean and the standard deviation. Either may be infinite.
    pub fn moments(&self) -> (f64, f64) {
        let spread = self.spread;
        // These are the mean of Y, and its variance over the square of that.
        let (mean, variability) = match self.family {
            Family::Exponential | Family::Gamma => (1.0, spread.powi(2)),
            Family::Uniform => (0.5, 1.0 / 3.0),
            Family::Pareto => ((1.0 - spread).max(0.0).recip(), spread.powi(2) / (1.0 - 2.0 * spread).max(0.0)),
            Family::Weibull => {
                let (first, second) = (ln_gamma(1.0 + spread), ln_gamma(1.0 + 2.0 * spread));
                (first.exp(), (second - 2.0 * first).exp_m1().max(0.0))
            }
            Family::Lognormal => ((spread.powi(2) / 2.0).exp(), spread.powi(2).exp_m1()),
        };
        (self.shift + self.scale() * mean, self.scale() * mean * variability.sqrt())
    }

    /// The distribution as a scenario writes it. A bound is not rounded, so that it stays on its side of the samples.
    pub fn to_json(self) -> Value {
        let (scale, shape) = (self.scale(), self.spread.recip());
        let round = |value: f64| round_to(value, DIGITS);
        let kind = self.family.name();
        let mut json = match self.family {
            Family::Uniform => return json!({"kind": kind, "min": self.shift, "max": self.centre}),
            Family::Exponential => json!({"kind": kind, "rate": round(scale.recip())}),
            Family::Pareto => json!({"kind": kind, "scale": scale, "shape": round(shape)}),
            Family::Weibull => json!({"kind": kind, "shape": round(shape), "scale": round(scale)}),
            Family::Gamma => {
                json!({"kind": kind, "shape": round(shape.powi(2)), "scale": round(scale / shape.powi(2))})
            }
            Family::Lognormal => json!({"kind": kind, "mu": round(scale.ln()), "sigma": round(self.spread)}),
        };
        if self.shift > 0.0 {
            json["shift"] = self.shift.into();
        }
        json
    }
}

/// a ln a − a − ln Γ(a). For a large shape a the terms nearly cancel, so Stirling's series takes their place.
fn ln_gamma_factor(shape: f64) -> f64 {
    if shape > LARGE_SHAPE {
        (shape / TAU).ln() / 2.0 - 1.0 / (12.0 * shape) + 1.0 / (360.0 * shape.powi(3))
    } else {
        shape * (shape.ln() - 1.0) - ln_gamma(shape)
    }
}
