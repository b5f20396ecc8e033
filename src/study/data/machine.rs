//! What the error of a machine model leaves in doubt.
//!
//! That error is one factor on all task times. So two short runs, on a faster and on a slower machine, show its effect.

use statrs::distribution::{ContinuousCDF, Normal};

use super::bootstrap::Bootstrap;
use super::glance::{Point, Wanted};
use super::intervals::{intervals_of, keep_in_range, quantity};
use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::{Arrivals, Metric};
use crate::study::draws::{self, Draws, RESAMPLES};
use crate::study::simulated::Simulated;
use crate::theory::Supposition;

/// Widens the data intervals of a `run` of the `experiment`, and the draws behind them, by the error of its machine.
pub fn add(experiment: &Experiment, run: &mut Simulated) -> Result<()> {
    let plan = run.plan.as_ref().map(|(plan, _)| plan);
    let point = Point { experiment, report: &run.report, workload: &run.workload, plan };
    let mut report = run.report.clone();
    let mut found = intervals_of(&mut report);
    let metrics: Vec<(Wanted, f64)> = found.iter().map(|(wanted, interval)| (*wanted, interval.value)).collect();
    if metrics.is_empty() || !experiment.has_machine_error() {
        return Ok(());
    }
    let machines = [Supposition::FastMachine, Supposition::SlowMachine];
    let Bootstrap { values, costs, .. } = Bootstrap::supposing(point, &metrics, &machines, false)?;

    // With no capacity, the slower machine's short run cannot tell whether its queue grows for ever.
    let is_open = !matches!(experiment.arrivals, Arrivals::Load(_)) && !run.report.is_closed();
    let may_be_unstable = is_open && point.load().is_some_and(|load| load * costs[1] >= 1.0);
    let mut shifts = Vec::new();
    for ((wanted, interval), values) in found.iter_mut().zip(values) {
        let metric = wanted.1;
        let ends = match metric {
            Metric::Capacity => [0, 1].map(|machine| interval.value / costs[machine]),
            _ if may_be_unstable && metric.needs_stability() => [values[0], f64::INFINITY],
            _ => [values[0], values[1]],
        };
        let mut widened = interval.for_real_system();
        draws::widen(&mut widened, [ends[0].min(ends[1]), ends[0].max(ends[1])]);
        interval.widen_data(widened.for_real_system().low, widened.for_real_system().high);
        keep_in_range(experiment, metric, interval);
        shifts.push((quantity(experiment, *wanted), interval.value, ends.map(|end| end - interval.value)));
    }

    if run.draws.is_empty() {
        run.draws.push(Draws(shifts.iter().map(|(name, value, _)| (name.clone(), vec![*value; RESAMPLES])).collect()));
    }
    for (name, values) in run.draws.iter_mut().flat_map(|draws| &mut draws.0) {
        let Some((.., [fast, slow])) = shifts.iter().find(|(own, ..)| own == name) else { continue };
        for (value, place) in values.iter_mut().zip(places()) {
            *value += if place < 0.0 { -place * fast } else { place * slow };
        }
    }
    run.report = report;
    Ok(())
}

/// Where the machine of each resample lies, if the faster one is at −1 and the slower at 1. All points of a sweep agree on it.
fn places() -> impl Iterator<Item = f64> {
    let at = |share: f64| Normal::standard().inverse_cdf(share);
    (0..RESAMPLES).map(move |resample| at((resample as f64 + 0.5) / RESAMPLES as f64) / at(0.975))
}
