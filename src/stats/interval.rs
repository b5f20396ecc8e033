use statrs::distribution::{ContinuousCDF, StudentsT};

/// An estimate with its 95% confidence interval. For an exact value all three are equal.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    pub high: f64,
}

impl Interval {
    pub(crate) fn exact(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    /// Half the width of the interval.
    pub fn half_width(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    /// The half-width as a share of the value.
    pub(crate) fn precision(&self) -> f64 {
        if self.low == self.high { 0.0 } else { self.half_width() / self.value }
    }

    /// The interval for `f` of the quantity, where `f` is monotone.
    pub(crate) fn map(self, f: impl Fn(f64) -> f64) -> Self {
        let (a, b) = (f(self.low), f(self.high));
        Self { value: f(self.value), low: a.min(b), high: a.max(b) }
    }

    /// The interval for the product of two quantities that are not negative. It errs on the wide side.
    pub(crate) fn times(self, other: Self) -> Self {
        Self { value: self.value * other.value, low: self.low * other.low, high: self.high * other.high }
    }

    pub(crate) fn is_finite(&self) -> bool {
        [self.value, self.low, self.high].iter().all(|x| x.is_finite())
    }
}

/// Rounds to significant digits, which clears the noise of long sums from a constant.
pub fn round_to(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits - 1).parse().unwrap_or(x)
}

/// For each of two or more replications, a sum and the number of its terms.
#[derive(Debug, Clone)]
pub struct Totals(Vec<(f64, f64)>);

impl FromIterator<(f64, f64)> for Totals {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(totals: I) -> Self {
        Self(totals.into_iter().collect())
    }
}

impl Totals {
    pub fn count(&self) -> f64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().map(|(sum, _)| sum).sum::<f64>() / self.count()
    }

    /// Of the mean. Terms may be correlated within a replication, but not across them.
    pub fn standard_error(&self) -> f64 {
        let (mean, replications) = (self.mean(), self.0.len() as f64);
        // `hypot`, because the squares of very long or very short times are not floats.
        let spread = self.0.iter().map(|(sum, count)| sum - mean * count).fold(0.0, f64::hypot);
        spread * (replications / (replications - 1.0)).sqrt() / self.count()
    }

    /// For the mean of a quantity that is never negative.
    pub fn interval(&self) -> Interval {
        let (value, half) = (self.mean(), critical_value(self.0.len()) * self.standard_error());
        Interval { value, low: (value - half).max(0.0), high: value + half }
    }
}

/// The standard errors in half a 95% interval: Student's t.
pub(super) fn critical_value(replications: usize) -> f64 {
    StudentsT::new(0.0, 1.0, replications as f64 - 1.0).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_tables() {
        for (replications, t) in [(2, 12.706), (8, 2.365), (16, 2.131), (32, 2.040), (1001, 1.962)] {
            assert!((critical_value(replications) - t).abs() < 5e-4, "{replications}");
        }
    }

    #[test]
    fn equal_replications_give_students_interval_at_any_scale() {
        for scale in [1.0, 1e-200, 1e200] {
            // Means 1, 2 and 3: a standard error of 1/√3, and t = 4.302653.
            let interval = [10.0, 20.0, 30.0].iter().map(|sum| (sum * scale, 10.0)).collect::<Totals>().interval();
            assert!((interval.value / scale - 2.0).abs() < 1e-12);
            assert!((interval.high / scale - 2.0 - 4.302653 / 3f64.sqrt()).abs() < 1e-5);
            assert_eq!(interval.low, 0.0);
        }
    }
}
