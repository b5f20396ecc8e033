//! The tables of results that rest on measured times: a fit, and a live run.

use super::{Page, cells};
use crate::output::report::{Fit, Fitted, Measurement, describe};

pub fn fit(fit: &Fit) -> Page {
    let least = fit.fits.first().and_then(|best| best.aic);
    let row = |fitted: &Fitted| {
        let mut shown = fitted.distribution.clone();
        for value in shown.as_object_mut().into_iter().flat_map(|entries| entries.values_mut()) {
            *value = value.as_f64().map_or(value.clone(), |number| describe::number(number, 5).into());
        }
        vec![
            describe::label(&shown),
            fitted.aic.zip(least).map_or(cells::NONE.into(), |(aic, least)| format!("{:.1}", aic - least)),
            format!("{:.4}", fitted.ks),
            cells::estimate(fitted.mean, 4),
            if fitted.flaw.is_some() { "poor" } else { "fits" }.into(),
        ]
    };
    let header = ["", "AIC − least", "KS", "mean", ""];
    let verdict = match describe::label(&fit.model["kind"]).as_str() {
        "empirical" => "No family fits. Use the samples themselves: `empirical`.".into(),
        kind => format!("Use {kind}."),
    };
    let (count, mean) = (cells::count(fit.count as u64), describe::number(fit.mean, 4));
    let page = Page::titled(format!("{count} times, with mean {mean}"));
    page.table(&header, fit.fits.iter().map(row).collect(), |column| column % 4 == 0).text(format!("\n{verdict}\n"))
}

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
