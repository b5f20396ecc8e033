//! The tables of a sweep and of its estimates.

use itertools::Itertools;

use super::{Page, cells};
use crate::model::{Bottleneck, Metric, Statistic};
use crate::output::report::best::{self, Contest};
use crate::output::report::{Report, Status, Sweep, describe};
use crate::theory::Estimate;
use crate::warning::WarningCode;

type Column = cells::Column<'static, Report>;

pub fn estimates(sweep: &Sweep<Estimate>) -> Page {
    let winners = |latency| best::winners(&best::by_estimate(sweep, latency));
    let (by_t_hat, by_refined) = (winners(Estimate::t_hat), winners(Estimate::t_refined));
    let is_refined = sweep.results().any(|estimate| estimate.t_refined().is_some());
    let columns: Vec<&str> = ["T̂", "Ĉ"].into_iter().chain(is_refined.then_some("t_refined")).collect();
    // An estimate that has no meaning must not pass for an infinite one.
    let are_lacking = sweep.warnings.iter().any(|warning| warning.is(WarningCode::NoEstimate));
    let cell = |value| if are_lacking { cells::number(value, 7) } else { cells::estimate(value, 7) };
    Page::of_points(sweep, &columns, |index, estimate| {
        let mut cells = vec![cell(estimate.t_hat()), cell(estimate.c_hat())];
        cells.extend(is_refined.then(|| cells::number(estimate.t_refined(), 7)));
        let notes = [(&by_t_hat, "least T̂"), (&by_refined, "least t_refined")];
        (cells, notes.iter().filter(|(winners, _)| winners.contains(&index)).map(|it| it.1).join(", "))
    })
}

pub fn page(sweep: &Sweep) -> Page {
    // One metric decides for the whole table, although a point with no mean falls back on its median.
    let mut subjects = sweep.results().filter(|report| report.status != Status::Unstable).map(|report| report.subject);
    let subject = subjects.find(|&subject| subject != Metric::MEDIAN_LATENCY).unwrap_or(Metric::MEDIAN_LATENCY);
    let some_fail = sweep.results().any(|report| report.get(Metric::SuccessRate).is_some_and(|rate| rate.value < 1.0));
    let is_ranked = subject.is_time() || subject == Metric::Throughput;
    let contests = if is_ranked { best::by_metric(sweep, subject) } else { Vec::new() };
    let (winners, columns) = (best::winners(&contests), columns(sweep, subject, some_fail));
    let titles: Vec<&str> = columns.iter().map(|(title, _)| title.as_str()).collect();
    let page = Page::of_points(sweep, &titles, |index, report| {
        let before = report.metric(&format!("metastable.{subject}"));
        let notes = [
            (report.status != Status::Ok).then(|| report.status.to_string()),
            before.map(|it| format!("{} until it collapses", describe::number(it.value, 3))),
            winners.contains(&index).then(|| "best r".into()),
        ];
        let note = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        (columns.iter().map(|(_, cell)| cell(report)).collect(), note)
    });
    page.then(summary(sweep, subject, some_fail && subject.is_time(), &contests))
}

/// The columns that some point of the `sweep` has a value for.
fn columns(sweep: &Sweep, subject: Metric, some_fail: bool) -> Vec<Column> {
    let value = |name: String, digits| -> Column {
        (name.clone(), Box::new(move |report| cells::metric(&name, report.metric(&name), digits)))
    };
    let error = |name: String| -> Column {
        let (title, cell) =
            cells::error_column(name.clone(), sweep.results().filter_map(|report| report.metric(&name)));
        (title.into(), Box::new(move |report| cell(report.metric(&name))))
    };
    let estimate = |name: &str, which: fn(&Estimate) -> Option<f64>, lacks: fn(&Report) -> bool| -> Option<Column> {
        let has_none = move |it: &Report| it.is_of_trace() || lacks(it) || it.is_blank();
        let cell =
            move |it: &Report| if has_none(it) { cells::NONE.into() } else { cells::estimate(which(&it.estimate), 4) };
        sweep.results().any(|report| !has_none(report)).then(|| (name.into(), Box::new(cell) as _))
    };
    let mut columns: Vec<Column> = Vec::new();
    if best::is_by_load(&sweep.scenario) && !sweep.keys.iter().any(|key| key == "arrival_rate") {
        columns.push(("λ".into(), Box::new(|report| describe::number(report.arrival_rate, 4))));
    }
    if sweep.results().any(|report| report.adapt.is_some()) {
        columns.push(("adapt.r".into(), Box::new(|it| it.adapted_r().map_or(cells::NONE.into(), |r| r.to_string()))));
    }
    columns.extend([value("latency.mean".into(), 4), error("latency.mean".into())]);
    if sweep.results().any(|report| report.groups.iter().any(|group| group.path[0] == "difference")) {
        let (name, cell) = value(format!("difference.{subject}"), 4);
        let title = if subject == Metric::MEAN_LATENCY { "difference".into() } else { name.clone() };
        columns.extend([(title, cell), error(name)]);
    }
    columns.extend(estimate("T̂", Estimate::t_hat, Report::lacks_t_hat));
    if sweep.results().any(|report| report.estimate.t_refined().is_some()) {
        columns.push(("t_refined".into(), Box::new(|report| cells::number(report.estimate.t_refined(), 4))));
    }
    let p99 = Metric::Latency(Statistic::Quantile(0.99));
    let others = [p99, Metric::Throughput, Metric::Slowdown, Metric::Makespan, Metric::Reconstructed, Metric::Accuracy];
    let mut shown = vec![Metric::MEAN_LATENCY, Metric::Cost];
    for metric in sweep.results().map(|it| it.subject).chain(others).chain(some_fail.then_some(Metric::SuccessRate)) {
        if !shown.contains(&metric) && sweep.results().any(|report| report.get(metric).is_some()) {
            shown.push(metric);
            columns.push(value(metric.to_string(), 4));
        }
    }
    columns.push(value(Metric::Cost.to_string(), 4));
    columns.extend(
        estimate("Ĉ", Estimate::c_hat, |it| it.is_closed() || it.lacks_c_hat())
            .into_iter()
            .chain([value("utilization".into(), 3)]),
    );
    if sweep.results().any(|report| report.bottleneck.is_some()) {
        columns.push(("bottleneck".into(), Box::new(bottleneck)));
    }
    columns
}

/// The name of the bottleneck, and its utilization unless that is of the servers.
fn bottleneck(report: &Report) -> String {
    let busy =
        if let Some(Bottleneck::Shared(shared)) = report.bottleneck { report.get(Metric::Busy(shared)) } else { None };
    let share =
        busy.filter(|it| it.value > 0.0).map_or(String::new(), |it| format!(" {}", describe::number(it.value, 2)));
    report.bottleneck().map_or(cells::NONE.into(), |name| name + &share)
}

/// A line for each best point, with the values of r whose intervals reach it. If none is best, the line says why.
fn summary(sweep: &Sweep, subject: Metric, some_fail: bool, contests: &[Contest]) -> Page {
    let r = match sweep.keys.iter().position(|key| key == "r") {
        Some(_) if best::is_by_load(&sweep.scenario) => {
            return Page::default()
                .text("\nAt a fixed load, λ changes with the capacity of each r. For the best r, give λ instead.\n");
        }
        Some(r) if !contests.is_empty() => r,
        _ => return Page::default(),
    };
    let interval = |index: usize| sweep.points[index].result().ok()?.get(subject);
    let labels = |index: usize| &sweep.points[index].labels;
    let keys = [&sweep.keys[..r], &sweep.keys[r + 1..]].concat();
    let line = |&Contest { ref points, leader, is_decided }: &Contest| {
        let place = cells::place(&keys, &[&labels(leader)[..r], &labels(leader)[r + 1..]].concat());
        let best_r = format!("r = {}", describe::label(&labels(leader)[r]));
        let Some(least) = interval(leader).filter(|_| is_decided) else {
            let lack = if interval(leader).is_some() { "too wide an interval".into() } else { format!("no {subject}") };
            return vec![place, "not known".into(), String::new(), format!("{best_r} has {lack}, and may be the best")];
        };
        let overlaps = |index| interval(index).is_some_and(|other| other.low <= least.high && least.low <= other.high);
        let close = points.iter().filter(|&&index| labels(index) != labels(leader) && overlaps(index));
        let close: Vec<String> = close.map(|&index| describe::label(&labels(index)[r])).collect();
        let close =
            if close.is_empty() { String::new() } else { format!("intervals overlap with r = {}", close.join(", ")) };
        vec![place, best_r, describe::number(least.value, 4), close]
    };
    let which = if some_fail { " among those that fail about the fewest jobs" } else { "" };
    let page = Page::default().text(format!("\nThe best r, by {subject}{which}:\n"));
    let is_sampled = contests.iter().any(|it| interval(it.leader).is_some_and(|found| found.data_low.is_some()));
    let caveat = "That takes the samples for the truth. `kofn optimize` says how surely they support a choice.\n";
    page.list(contests.iter().map(line).collect()).text(if is_sampled { caveat } else { "" })
}
