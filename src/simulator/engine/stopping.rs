//! Runs replications in rounds until they answer the question.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Length, Plan, Shortfall};
use crate::error::Result;
use crate::model::{Metric, Traffic};
use crate::numerics::{Sample, Trend};

/// Each round multiplies the jobs by a factor between these. Many small rounds would give a lucky
/// estimate of the spread many chances to stop the run.
const GROWTH: (f64, f64) = (1.5, 8.0);
/// Aims this much past the jobs that seem to be needed.
const MARGIN: f64 = 1.25;

/// It is told the number of jobs that have been simulated since it was last called.
pub type Tick<'a> = &'a (dyn Fn(u64) + Sync);

/// Replications that can go on to measure more jobs. [`measure`] decides how many.
pub trait Run {
    /// The jobs measured so far, in all replications.
    fn jobs(&self) -> u64;

    /// Simulates `jobs` in each replication, and does not measure them.
    fn warm_up(&mut self, _jobs: u64, _tick: Tick<'_>) -> Result<()> {
        Ok(())
    }

    /// Measures `jobs` more in all, rounded up to whole batches or replays.
    fn measure(&mut self, jobs: u64, tick: Tick<'_>) -> Result<()>;

    /// The trend of the latency, through the jobs that were measured.
    fn trend(&self) -> Trend {
        Trend::Level
    }

    /// The sample of a `metric` of one `class`, or of all jobs. `None` if the jobs so far cannot tell.
    fn sample_of(&self, class: Option<usize>, metric: Metric) -> Option<Sample>;

    /// The value of a `metric` among the jobs so far, however few they are.
    fn rough(&self, class: Option<usize>, metric: Metric) -> Option<f64>;
}

/// Warms `replications` up, and measures a fixed number of jobs or else as many as are needed.
///
/// `lacking` tells how many times the jobs so far are needed: at most 1 when they will do, `None`
/// when it cannot be said. `progress` is told the share of the work that is done.
pub fn measure<R: Run>(
    replications: &mut R,
    plan: &Plan,
    length: Length,
    lacking: impl Fn(&R) -> Option<f64>,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Vec<Shortfall>> {
    let warmup = plan.warmup.saturating_mul(plan.replications as u64);
    let (done, expected) = (AtomicU64::new(0), AtomicU64::new(0));
    let expect = |jobs: u64| expected.store(warmup.saturating_add(jobs.min(length.most_jobs())), Relaxed);
    let tick =
        |jobs| progress(((done.fetch_add(jobs, Relaxed) + jobs) as f64 / expected.load(Relaxed) as f64).min(1.0));

    expect(match length {
        Length::Jobs(jobs) => jobs,
        Length::Precision { target, .. } => plan.first_round.max((plan.memory * (2.0 / target).powi(2)) as u64),
    });
    replications.warm_up(plan.warmup, &tick)?;

    let trend = |run: &R| if let Traffic::Steady { .. } = plan.traffic { run.trend() } else { Trend::Level };
    let mut shortfalls = Vec::new();
    match length {
        Length::Jobs(jobs) => replications.measure(jobs, &tick)?,
        Length::Precision { max_jobs, .. } => {
            let round = plan.period * plan.replications as u64;
            let mut total = plan.first_round;
            loop {
                total = total.checked_next_multiple_of(round).unwrap_or(total).min(max_jobs);
                replications.measure(total - replications.jobs(), &tick)?;
                let lacking = lacking(replications).filter(|factor| factor.is_finite()).unwrap_or(GROWTH.1);
                let lacking = match trend(replications) {
                    Trend::Level if lacking <= 1.0 => break,
                    Trend::Grows if plan.shortfalls(total).next().is_none() => break,
                    Trend::Level => lacking,
                    // A longer run either hides a slow start, or shows the growth.
                    _ if total == max_jobs && lacking <= 1.0 => break,
                    _ => lacking.max(GROWTH.0),
                };
                let wanted = (total as f64 * lacking * MARGIN) as u64;
                if total == max_jobs {
                    shortfalls.push(Shortfall::MaxJobs { wanted: wanted.max(plan.least_jobs) });
                    break;
                }
                total = (total as f64 * (lacking * MARGIN).max(GROWTH.0).min(GROWTH.1)) as u64;
                expect(wanted.max(total));
            }
        }
    }

    // Running out of jobs already says how many are wanted.
    let ran_out = !shortfalls.is_empty();
    shortfalls.extend(
        plan.shortfalls(replications.jobs()).filter(|lack| !(ran_out && matches!(lack, Shortfall::Jobs { .. }))),
    );
    // A run that is too short has a trend for that reason.
    let (trend, each) = (trend(replications), replications.jobs() / plan.replications as u64);
    if trend != Trend::Level && plan.shortfalls(replications.jobs()).next().is_none() {
        shortfalls.push(Shortfall::Trend { wanted: 4 * (plan.warmup + each), grows: trend == Trend::Grows });
    }
    Ok(shortfalls)
}
