//! The table of a live run.

use super::{Page, cells};
use crate::output::report::{Measurement, describe};

pub fn live_run(run: &Measurement) -> Page {
    let milliseconds = |seconds: Option<f64>| cells::number(seconds.map(|seconds| 1e3 * seconds), 4);
    let percent = |error: Option<f64>| error.map_or(cells::NONE.into(), |error| format!("{:+.1}%", 100.0 * error));
    let mut rows = Vec::new();
    for (metric, found, error) in run.comparisons() {
        let [measured, replayed, simulated] = found.map(|found| milliseconds(found.map(|found| found.value)));
        rows.push(vec![metric.to_string(), measured, replayed, percent(error), simulated]);
    }
    let (measured, modelled) = (run.measured.task_time, run.replayed.task_time);
    let error = modelled.zip(measured).map(|(modelled, measured)| modelled / measured - 1.0);
    rows.push(vec!["encode and multiply".into(), milliseconds(measured), milliseconds(modelled), percent(error)]);

    let system = describe::system(&run.scenario, run.code.as_ref());
    let (jobs, rate) = (cells::count(run.jobs as u64), cells::estimate(Some(run.arrival_rate), 4));
    let mut title = format!("{system}\n{}: {jobs} jobs at λ = {rate} on the {} backend", run.status, run.backend);
    title
        .extend((run.jobs > 0).then(|| format!(", all decoded to a relative error of {:.1e}", run.max_relative_error)));
    Page::titled(title).table(&["ms", "measured", "replayed", "error", "simulated"], rows, |column| column == 0)
}
