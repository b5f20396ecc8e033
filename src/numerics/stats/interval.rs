use serde::{Deserialize, Deserializer, Serialize};

/// An estimate with its 95% confidence interval. For an exact value all three are equal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    #[serde(deserialize_with = "infinite_if_null")]
    pub high: f64,
    /// The lower end of the data interval, if the quantity rests on samples. See [`for_real_system`](Self::for_real_system).
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "data_low")]
    pub data_low: Option<f64>,
    /// The upper end of the data interval. It is infinite if the samples cannot rule out instability.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "data_high")]
    pub data_high: Option<f64>,
}

fn data_low<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::deserialize(deserializer)?.or(Some(f64::NEG_INFINITY)))
}

fn data_high<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    infinite_if_null(deserializer).map(Some)
}

/// Reads a number that may be infinite, which JSON writes as null.
pub fn infinite_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::INFINITY))
}

impl Interval {
    pub(crate) fn new(value: f64, low: f64, high: f64) -> Self {
        Self { value, low, high, data_low: None, data_high: None }
    }

    pub(crate) fn exact(value: f64) -> Self {
        Self::new(value, value, value)
    }

    /// The 95% interval for the real system.
    ///
    /// Where a distribution comes from samples, `low` and `high` hold only the error of the simulation. This interval
    /// then reaches from `data_low` to `data_high`, and so also holds the error of having only those samples.
    pub fn for_real_system(&self) -> Self {
        Self::new(self.value, self.data_low.unwrap_or(self.low), self.data_high.unwrap_or(self.high))
    }

    /// Widens the data interval to hold `low` and `high`. It begins as the interval of the simulation.
    pub(crate) fn widen_data(&mut self, low: f64, high: f64) {
        let known = self.for_real_system();
        (self.data_low, self.data_high) = (Some(known.low.min(low)), Some(known.high.max(high)));
    }

    /// Half the width of the interval.
    pub fn half_width(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    /// The distance from the value to the farther end.
    pub(crate) fn reach(&self) -> f64 {
        (self.high - self.value).max(self.value - self.low)
    }

    /// The reach as a share of the value.
    pub(crate) fn precision(&self) -> f64 {
        if self.low == self.high { 0.0 } else { self.reach() / self.value }
    }

    /// The precision, but as a share of `scale` if the value is 0.
    pub(crate) fn precision_or(&self, scale: f64) -> f64 {
        if self.value == 0.0 && self.low < self.high { self.reach() / scale } else { self.precision() }
    }

    /// The interval with both ends `factor` times as far from the value.
    pub(crate) fn stretched(self, factor: f64) -> Self {
        let Self { value, low, high, .. } = self;
        Self::new(value, value - factor * (value - low), value + factor * (high - value))
    }

    /// Adds an independent error of this `share` of the value, for a quantity that is never negative.
    pub(crate) fn blurred(self, share: f64) -> Self {
        let (Self { value, low, high, .. }, error) = (self, share * self.value);
        if error == 0.0 {
            return self;
        }
        Self::new(value, (value - (value - low).hypot(error)).max(0.0), value + (high - value).hypot(error))
    }

    /// The interval for `f` of the quantity, where `f` is monotone.
    pub(crate) fn map(self, f: impl Fn(f64) -> f64) -> Self {
        let (a, b) = (f(self.low), f(self.high));
        Self::new(f(self.value), a.min(b), a.max(b))
    }

    /// The interval for the product of two quantities that are not negative. It errs on the wide side.
    pub(crate) fn times(self, other: Self) -> Self {
        Self::new(self.value * other.value, self.low * other.low, self.high * other.high)
    }

    pub(crate) fn is_finite(&self) -> bool {
        [self.value, self.low, self.high].iter().all(|x| x.is_finite())
    }
}

/// Rounds to significant digits, which clears the noise of long sums from a constant.
pub fn round_to(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits - 1).parse().unwrap_or(x)
}
