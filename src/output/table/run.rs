//! The table of one run.

use super::{Page, cells};
use crate::error::printable;
use crate::model::{Metric, Statistic};
use crate::numerics::Interval;
use crate::output::report::{Group, Report, Status, describe};
use crate::theory::{Theory, TheoryKind};

pub fn page(report: &Report) -> Page {
    let has_data = report.metrics.iter().any(|(_, found)| found.is_some_and(|it| it.data_low.is_some()));
    let mut rows = Vec::new();
    for &(metric, interval) in &report.metrics {
        if report.status == Status::Unstable && metric.needs_stability() && metric.level().is_some() {
            continue;
        }
        let (name, digits) = (metric.to_string(), describe::digits(interval));
        let of_real_system = interval.map(|it| it.for_real_system());
        let ends = |found: Option<Interval>| {
            found.map(|it| cells::ends(&name, it, describe::digits(found))).unwrap_or_default()
        };
        let estimate = match metric {
            _ if report.is_of_trace() || report.is_blank() => String::new(),
            Metric::MEAN_LATENCY if !report.lacks_t_hat() => {
                let refined =
                    report.estimate.t_refined().map(|it| format!(", t_refined = {}", describe::number(it, 4)));
                format!("T̂ = {}{}", cells::estimate(report.estimate.t_hat(), 4), refined.unwrap_or_default())
            }
            Metric::Cost if report.lacks_c_hat() => String::new(),
            Metric::Cost => format!("Ĉ = {}", cells::estimate(report.estimate.c_hat(), 4)),
            Metric::Bandwidth(_) => interval.map_or(String::new(), |it| cells::bit_rate(it.value)),
            _ => String::new(),
        };
        let value = cells::metric(&name, interval, digits);
        let intervals = has_data.then(|| ends(of_real_system)).into_iter().chain([ends(interval)]);
        rows.push([name.clone(), value].into_iter().chain(intervals).chain([estimate]).collect());
    }

    let rate = cells::estimate(Some(report.arrival_rate), 4);
    let verdict = match report.status {
        Status::Unstable if report.groups.iter().any(Group::is_metastable) => {
            format!("at λ = {rate}, it runs well until a backlog builds up, which never drains")
        }
        Status::Unstable if report.get(Metric::Capacity).is_none() || report.is_closed() => {
            format!("at λ = {rate}, the backlog keeps growing")
        }
        _ if report.is_of_trace() && report.replications == 0 => "no replay has ended".into(),
        _ if report.is_of_trace() => {
            let jobs = report.jobs / report.replications as u64;
            let jobs = if jobs == 1 { "1 job".into() } else { format!("{} jobs", cells::count(jobs)) };
            match report.replications {
                1 => format!("{jobs}, replayed once, as nothing is random"),
                count => format!("{jobs}, replayed {} times", cells::count(count as u64)),
            }
        }
        Status::Unstable => format!("λ = {rate} is not below the capacity, so the queues grow without bound"),
        _ => {
            let Report { jobs, replications, engine, .. } = *report;
            format!("{} jobs at λ = {rate}, in {replications} replications, {engine} engine", cells::count(jobs))
        }
    };
    let adapted = report.adapted_r().map_or(String::new(), |r| format!("adapt last chose r = {r}\n"));
    let speeds = report.speeds().map(|all| first_few("speeds", all.iter().map(|&it| describe::number(it, 3))));
    let hedge = report.hedge_after.as_ref().map(|after| {
        let times = after.as_array().map_or(std::slice::from_ref(after), Vec::as_slice);
        first_few("hedge after", times.iter().map(|time| cells::number(time.as_f64(), 4)))
    });
    let found: String = speeds.into_iter().chain(hedge).collect();
    let bottleneck = report.bottleneck.map_or(String::new(), |it| format!("bottleneck: {}\n", describe::resource(it)));
    let (title, read) = (report.title(), cells::readings(&report.read));
    let page =
        Page::default().text(format!("{title}\n{read}{}: {verdict}\n{bottleneck}{adapted}{found}\n", report.status));
    let intervals = if has_data { &["95% data interval", "simulation alone"][..] } else { &["95% interval"] };
    page.table(&[&["", "value"], intervals, &[""]].concat(), rows, |column| column != 1)
        .then(groups(report))
        .then(theory(report))
}

/// A line with a `name` and the first few of its `values`.
fn first_few(name: &str, mut values: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<String> = values.by_ref().take(SHOWN).collect();
    let rest = if values.next().is_some() { ", … (JSON lists all)" } else { "" };
    format!("{name}: {}{rest}\n", shown.join(", "))
}

/// The tables of the classes and of the stages, or of how the system runs until it collapses.
fn groups(report: &Report) -> Page {
    let means = report.groups.iter().filter_map(|it| it.get(Metric::MEAN_LATENCY));
    let (error_title, error) = cells::error_column(Metric::MEAN_LATENCY.to_string(), means);
    let row = |group: &Group| {
        let (name, jobs) =
            (printable(group.path.last().map_or("", String::as_str)), cells::count(group.jobs.unwrap_or(0)));
        let others = [Metric::Latency(Statistic::Quantile(0.99)), Metric::Wait(Statistic::Mean), Metric::Cost];
        let value = |metric: Metric| cells::metric(&metric.to_string(), group.get(metric), 4);
        let mean = [value(Metric::MEAN_LATENCY), error(group.get(Metric::MEAN_LATENCY))];
        [name, jobs].into_iter().chain(mean).chain(others.map(value)).collect()
    };
    let table = |page: Page, groups: &[Group]| {
        let title = [("classes", "class"), ("stages", "stage")].into_iter().find(|it| it.0 == groups[0].path[0]);
        let header =
            [title.map_or("", |it| it.1), "jobs", "latency.mean", error_title, "latency.p99", "wait.mean", "cost.mean"];
        page.text("\n").table(&header, groups.iter().map(row).collect(), |column| column == 0)
    };
    let is_shown = |groups: &&[Group]| {
        groups.iter().any(|it| it.jobs > Some(0)) && (report.status != Status::Unstable || groups[0].is_metastable())
    };
    report.groups.chunk_by(|a, b| a.path[0] == b.path[0]).filter(is_shown).fold(Page::default(), table)
}

fn theory(report: &Report) -> Page {
    let row = |known: &Theory| {
        let sign = match known.kind() {
            TheoryKind::Exact => "=",
            TheoryKind::Lower => "≥",
            TheoryKind::Upper => "≤",
            TheoryKind::Approximation => "≈",
        };
        vec![known.metric(), format!("{sign} {}", describe::number(known.value(), 6)), known.name().into()]
    };
    match report.theory.iter().map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => Page::default(),
        rows => Page::default().text("\nBy theory:\n").list(rows),
    }
}
