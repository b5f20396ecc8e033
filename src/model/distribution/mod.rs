//! Distributions of times: the trait, the built-in families, and the ways to combine them.

mod any;
mod binned;
mod capped;
pub mod combined;
mod families;
mod grouped;
mod mixture;
mod ordered;
mod samples;
mod sum;
mod table;
#[cfg(test)]
mod tests;

pub use any::{AnyDistribution, Coupling, Family};
pub use binned::Binned;
pub use capped::Capped;
pub use families::{Empirical, Exponential, Gamma, Lognormal, Pareto, Uniform, Weibull};
pub use grouped::Grouped;
pub use ordered::{Ordered, Walk};
pub use samples::{Bin, RowOrder, Samples};
pub use table::Table;

use crate::numerics::Rng;

/// A distribution of task times, or of the times between arrivals.
///
/// [`sample`](Self::sample) feeds the simulation. [`survival`](Self::survival) gives T̂, Ĉ and the
/// exact capacities, so the two must describe the same distribution.
///
/// ```
/// use kofn::{Distribution, Rng, Scenario};
///
/// /// The log-logistic distribution with median 1.
/// #[derive(Debug)]
/// struct LogLogistic {
///     shape: f64,
/// }
///
/// impl Distribution for LogLogistic {
///     fn sample(&self, rng: &mut Rng) -> f64 {
///         (1.0 / rng.uniform() - 1.0).powf(1.0 / self.shape)
///     }
///
///     fn survival(&self, t: f64) -> f64 {
///         1.0 / (1.0 + t.powf(self.shape))
///     }
///
///     fn tail_index(&self) -> Option<f64> {
///         Some(self.shape)
///     }
/// }
///
/// let scenario = Scenario::from_json(r#"{"n": 3, "k": 2, "arrival_rate": 0}"#)?
///     .service(LogLogistic { shape: 4.0 });
/// let median = kofn::run(&scenario)?.metric("latency.p50").unwrap();
/// assert!((median.value - 1.0).abs() < 0.01);
/// # Ok::<(), kofn::Error>(())
/// ```
pub trait Distribution: std::fmt::Debug + Send + Sync {
    /// Draws one time, with no randomness but `rng`'s. A negative, infinite or NaN time ends the run.
    fn sample(&self, rng: &mut Rng) -> f64;

    /// P(X > t). It is called with any finite t > 0, however large or small.
    fn survival(&self, t: f64) -> f64;

    /// α, if the survival function falls like t^−α. Moments of order α and above are then infinite.
    fn tail_index(&self) -> Option<f64> {
        None
    }

    /// The times at which the survival function jumps or has a corner, in any order.
    ///
    /// The moments are found without them too, but more slowly.
    fn breakpoints(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Replaces each of `values`, a uniform number in (0, 1), by a draw that depends on it alone.
    ///
    /// The engines call only this. By default each number seeds a generator for
    /// [`sample`](Self::sample); applying the quantile function instead is faster.
    fn fill(&self, values: &mut [f64]) {
        for value in values {
            *value = self.sample(&mut Rng::new(value.to_bits()));
        }
    }
}

/// Writes [`Distribution::sample`] for a built-in that has its own [`Distribution::fill`].
macro_rules! sample_by_fill {
    () => {
        fn sample(&self, rng: &mut $crate::numerics::Rng) -> f64 {
            let mut value = [rng.uniform()];
            self.fill(&mut value);
            value[0]
        }
    };
}
use sample_by_fill;
