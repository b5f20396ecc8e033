//! The table of a live run.

use itertools::Itertools;

use super::{Page, cells};
use crate::error::printable;
use crate::model::Metric;
use crate::numerics::Interval;
use crate::output::report::{Measurement, describe};

pub fn live_run(run: &Measurement) -> Page {
    let cell = |metric: Metric, found: Option<Interval>| {
        cells::number(found.map(|found| if metric.is_time() { 1e3 * found.value } else { found.value }), 4)
    };
    let mut rows = Vec::new();
    for (metric, [measured, replayed, simulated], error) in run.comparisons() {
        let own_tasks = run.own_tasks.as_ref().and_then(|it| it.get(metric));
        let [measured, replayed, own_tasks, simulated] =
            [measured, replayed, own_tasks, simulated].map(|it| cell(metric, it));
        let name = if metric == Metric::Throughput { "throughput, jobs a second".into() } else { metric.to_string() };
        rows.push(vec![name, measured, replayed, cells::error(error), own_tasks, simulated]);
    }
    let mut add = |name: String, [measured, modelled]: [Option<f64>; 2]| {
        let error = modelled.zip(measured).map(|(modelled, measured)| modelled / measured - 1.0);
        let [measured, modelled] =
            [measured, modelled].map(|time| cell(Metric::MEAN_LATENCY, time.map(Interval::exact)));
        rows.push(vec![name, measured, modelled, cells::error(error)]);
    };
    for class in &run.by_class {
        let means = [&class.measured, &class.replayed].map(|it| Some(it.get(Metric::MEAN_LATENCY)?.value));
        add(format!("latency.mean of {}", printable(&class.name)), means);
    }
    add("a task computes".into(), [run.measured.task_time, run.replayed.task_time]);
    // Where every job takes the threshold, the row would say nothing.
    if let [Some(measured), Some(replayed)] = [run.measured.results, run.replayed.results]
        && (measured != replayed || run.code.as_ref().is_some_and(|code| code["threshold"].as_f64() < Some(measured)))
    {
        let [error, measured, replayed] =
            [cells::error(Some(replayed / measured - 1.0)), format!("{measured:.2}"), format!("{replayed:.2}")];
        rows.push(vec!["results a job waits for".into(), measured, replayed, error]);
    }

    let system = describe::system(&run.scenario, run.code.as_ref());
    let (jobs, rate) = (cells::count(run.jobs as u64), cells::estimate(Some(run.arrival_rate), 4));
    // The rate of a closed loop is an outcome, which the table has.
    let rate = if run.scenario.get("clients").is_some() { String::new() } else { format!(" at λ = {rate}") };
    let mut title = format!("{system}\n{}: {jobs} jobs{rate} on the {} backend", run.status, printable(&run.backend));
    let has_decoded = run.measured.get(Metric::MEAN_LATENCY).is_some() && run.scenario.get("machine").is_some();
    title.extend(has_decoded.then(|| format!(", all decoded to a relative error of {:.1e}", run.max_relative_error)));
    let header = ["ms", "measured", "replayed", "error", "own tasks", "simulated"];
    let page = Page::titled(title).table(&header, rows, |column| column == 0);
    let Some(split) = run.split else { return page };
    let parts = split.parts().iter().map(|(name, share)| format!("{name} {}", cells::error(Some(*share)))).join(", ");
    page.text(format!("\nThe error of the mean lies in: {parts}.\n"))
}
