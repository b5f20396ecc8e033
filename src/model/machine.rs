//! A model of one computer: how long the work of a code takes on it, in seconds.

use itertools::Itertools;

use crate::model::code::{Effort, Work};
use crate::model::distribution::AnyDistribution;
use crate::numerics::pick;
use crate::warning::{Warning, WarningCode};

/// A task's times are drawn from this many combinations of the measured noise and delays.
const COMBINATIONS: usize = 512;
/// Work that is within this factor of the greatest measured counts as measured.
const REACH: f64 = 1.05;

#[derive(Debug, Clone, PartialEq)]
pub struct Machine {
    pub backend: String,
    pub cpu: String,
    pub encode: Rates,
    pub product: Rates,
    pub solve: Rates,
    pub decode: Rates,
    /// From the scheduler to a worker, and back with the result. Each list holds equally likely times.
    pub dispatch: Vec<f64>,
    /// By how much a timed wait overruns.
    pub wake_up: Vec<f64>,
    /// From the scheduler to a worker that is not multiplying, and back.
    pub cancellation: Vec<f64>,
    pub sizes: Vec<Size>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rates {
    pub fixed: f64,
    pub per_flop: f64,
    pub per_byte: f64,
}

/// A task that was measured.
#[derive(Debug, Clone, PartialEq)]
pub struct Size {
    /// The effort of its product.
    pub flops: f64,
    pub bytes: f64,
    /// Its mean time to encode and multiply.
    pub seconds: f64,
    /// Its times over that mean.
    pub noise: Vec<f64>,
    /// Cores that are all busy, or have long been idle, are slower to pass a message on.
    pub dispatch: Option<Vec<f64>>,
}

impl Rates {
    /// Work that is not done takes no time.
    pub fn seconds(self, Effort { flops, bytes }: Effort) -> f64 {
        if bytes == 0.0 { 0.0 } else { self.fixed + self.per_flop * flops + self.per_byte * bytes }
    }
}

impl Machine {
    /// The mean time to encode and multiply.
    pub fn seconds(&self, work: &Work) -> f64 {
        self.encode.seconds(work.encode) + self.product.seconds(work.product)
    }

    /// The time of a task as the scheduler sees it, apart from the length of any wait that it `sleeps` through.
    pub fn task(&self, work: &Work, sleeps: bool) -> AnyDistribution {
        AnyDistribution::discrete(self.times(work, sleeps, 1.0))
    }

    /// The part of that time in which the task does not compute, unless it is none.
    pub fn messages(&self, work: &Work, sleeps: bool) -> Option<AnyDistribution> {
        let times = self.times(work, sleeps, 0.0);
        match times.iter().all_equal_value() {
            Ok(&time) => (time > 0.0).then(|| AnyDistribution::constant(time)),
            Err(_) => Some(AnyDistribution::discrete(times)),
        }
    }

    /// The part of that time in which the task computes.
    pub fn computing(&self, work: &Work) -> AnyDistribution {
        let noise = self.nearest(work).map_or(vec![1.0], |size| size.noise.clone());
        AnyDistribution::discrete(noise).transformed(self.seconds(work), 0.0)
    }

    /// A stall of a millisecond doubles a short task and is lost in a long one, so noise goes by length.
    fn nearest(&self, work: &Work) -> Option<&Size> {
        let distance = |size: &&Size| (size.seconds / self.seconds(work)).ln().abs();
        self.sizes.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// Equally likely times of a task, with this `share` of its computing.
    fn times(&self, work: &Work, sleeps: bool, share: f64) -> Vec<f64> {
        let (seconds, nearest) = (self.seconds(work), self.nearest(work));
        let noise = nearest.map_or(&[1.0][..], |size| &size.noise);
        let dispatch = nearest.and_then(|size| size.dispatch.as_ref()).filter(|_| !sleeps).unwrap_or(&self.dispatch);
        // An odd stride visits every combination once, and these two leave the three lists nearly independent.
        let spread = |list: &[f64], stride: usize, i: usize| {
            let chosen = pick(((i * stride % COMBINATIONS) as f64 + 0.5) / COMBINATIONS as f64, list.len().max(1));
            list.get(chosen).copied().unwrap_or(0.0)
        };
        let wake_up = if sleeps { &self.wake_up[..] } else { &[] };
        let time = |i| share * seconds * spread(noise, 1, i) + spread(dispatch, 189, i) + spread(wake_up, 119, i);
        (0..COMBINATIONS).map(time).collect()
    }

    /// A warning for work that is larger than any that was measured.
    pub fn extrapolation(&self, work: &Work) -> Option<Warning> {
        let times = |of: &dyn Fn(&Size) -> f64| self.sizes.iter().map(of).reduce(f64::min).unwrap_or(0.0);
        let (flops, bytes) = (times(&|it| work.product.flops / it.flops), times(&|it| work.product.bytes / it.bytes));
        let (times, what) = if flops >= bytes { (flops, "flops") } else { (bytes, "bytes") };
        let message = format!(
            "the machine model extrapolates to a task with {} times the {what} of any that it measured, \
             and knows nothing of memory running out; calibrate nearer this shape, or check by `kofn measure`",
            crate::numerics::round_to(times, 2)
        );
        (times > REACH).then(|| Warning::new(WarningCode::Extrapolation, message))
    }
}
