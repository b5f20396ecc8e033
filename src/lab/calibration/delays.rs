//! The delays of threads that wait, and of a decoder that solves.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::lab::workers::{Connection, Payload, TaskRequest};
use crate::model::Scheme;

const WAIT: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(10));

/// The delays of a worker that waits, in seconds.
#[derive(Default)]
pub struct Delays {
    pub dispatches: Vec<f64>,
    pub wake_ups: Vec<f64>,
    pub cancellations: Vec<f64>,
}

impl Delays {
    /// Adds rounds of this `width` for about `length`.
    pub fn run(&mut self, connection: &mut Connection, width: usize, length: Duration) -> Result<()> {
        let start = Instant::now();
        let waiting = |delay| TaskRequest { delay: Some(delay), ..TaskRequest::new(0, 0, Payload::Bytes([0; 2])) };
        // The delays are unequal, so that the workers wake one at a time.
        let delays = || (0..width as u32).map(|place| WAIT.0 + (WAIT.1 - WAIT.0) * place / width as u32);
        while self.cancellations.is_empty() || start.elapsed() < length {
            let (woken, _) = connection.round(delays().map(waiting), None)?;
            for (answer, delay) in woken.iter().zip(delays()) {
                self.wake_ups.push((answer.slept - delay.as_secs_f64()).max(0.0));
                self.dispatches.push(answer.elapsed - answer.slept);
            }
            let endless = (0..width).map(|_| waiting(Duration::MAX));
            let (cancelled, _) = connection.round(endless, Some(WAIT.0))?;
            self.cancellations.extend(cancelled.iter().map(|answer| answer.elapsed));
        }
        Ok(())
    }
}

/// The mean time to find a decoder's weights.
pub fn solve(scheme: &Scheme, length: Duration) -> f64 {
    let set: Vec<usize> = (scheme.results - scheme.completion.k..scheme.results).collect();
    let (mut total, mut count) = (Duration::ZERO, 0.0);
    let start = Instant::now();
    while count == 0.0 || start.elapsed() < length {
        std::thread::sleep(WAIT.0);
        let solve = Instant::now();
        std::hint::black_box(scheme.decoding(&set));
        (total, count) = (total + solve.elapsed(), count + 1.0);
    }
    total.as_secs_f64() / count
}
