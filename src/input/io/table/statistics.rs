//! Whether a value is a statistic of some others, as it would be printed beneath them.

/// The relative error of a number that is printed with five digits, and with three.
pub const ROUNDED_FINELY: f64 = 1e-4;
pub const ROUNDED_COARSELY: f64 = 5e-3;

/// The statistics of some values, by Welford's updates.
pub struct Statistics {
    count: f64,
    mean: f64,
    squares: f64,
    least: f64,
    greatest: f64,
}

impl Statistics {
    pub fn of(values: &[f64]) -> Self {
        let mut all = Self { count: 0.0, mean: 0.0, squares: 0.0, least: f64::INFINITY, greatest: 0.0 };
        values.iter().for_each(|&value| all.add(value));
        all
    }

    pub fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
        (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
    }

    pub fn is_sum(&self, value: f64, error: f64) -> bool {
        value > self.greatest && self.count >= 2.0 && is_near(value, self.count * self.mean, error)
    }

    /// Among values that hardly differ, any one is near their mean.
    pub fn is_mean(&self, value: f64, error: f64) -> bool {
        let range = self.greatest - self.least;
        is_near(value, self.mean, error) && (value - self.mean).abs() < 0.02 * range && range > 1e-9 * self.mean
    }

    pub fn is_deviation(&self, value: f64) -> bool {
        let is_with = |count: f64| is_near(value, (self.squares / count).sqrt(), ROUNDED_COARSELY);
        value > 0.0 && (is_with(self.count) || is_with(self.count - 1.0))
    }

    pub fn is_extreme(&self, value: f64) -> bool {
        self.least < self.greatest && [self.least, self.greatest].iter().any(|&end| is_near(value, end, 1e-6))
    }

    pub fn is_any(&self, value: f64) -> bool {
        let is_central = self.is_mean(value, ROUNDED_COARSELY) || self.is_deviation(value);
        self.is_extreme(value) || is_central || self.is_sum(value, ROUNDED_COARSELY)
    }
}

fn is_near(value: f64, exact: f64, error: f64) -> bool {
    (value - exact).abs() <= error * exact
}
