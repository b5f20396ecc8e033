//! The figure of a sweep: a metric against a varied key, and cost beneath it.

use std::collections::HashSet;

use super::axis::Axis;
use super::curves::{Spot, Style};
use super::figure::{Chart, Entry, Figure, Key, Panel, Shape, Stroke, Symbol};
use super::palette::{self, GRAY};
use super::records::{FAILURE_RATE, Record, Records, band_name, estimates_of, shown, title};
use crate::error::{Error, Result};
use crate::model::Metric;
use crate::numerics::{Interval, sort_by};
use crate::output::report::{Status, Sweep, best, describe};
use crate::theory::Estimate;

const MAX_SERIES: usize = 60;
const MAX_PANELS: usize = 30;
/// The axis of a time reaches at least this share above and below the middle, so that a level curve looks level.
const LEAST_REACH: f64 = 0.05;

/// What the user has chosen for a plot. Each name is a varied key or a metric.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub x: Option<String>,
    pub y: Option<String>,
    pub series: Option<String>,
    pub panel: Option<String>,
    /// Whether x and y are logarithmic.
    pub log: Option<(bool, bool)>,
}

/// What each part of the figure stands for.
struct Roles {
    x: String,
    /// The key that changes along a curve: x, unless that is a metric.
    along: Option<String>,
    /// One name for each chart of a panel.
    ys: Vec<String>,
    series: Vec<String>,
    panels: Vec<String>,
}

impl Roles {
    fn new(records: &Records<'_>, choices: &Choices, beneath: Option<&str>) -> Result<Self> {
        let chosen = [&choices.x, &choices.y, &choices.series, &choices.panel];
        chosen.into_iter().flatten().try_for_each(|name| records.check(name))?;
        let is_free = |key: &&String| !chosen.iter().any(|name| name.as_ref() == Some(key));
        let free = records.keys.iter().filter(is_free).cloned();
        // A key with one value draws no curve, so it goes last, to the title of the panel.
        let (constant, varying): (Vec<_>, Vec<_>) =
            free.partition(|key| records.group(std::slice::from_ref(key)).0.len() == 1);
        let mut free = varying.into_iter().chain(constant);

        let along = choices.x.clone().filter(|x| records.keys.contains(x)).or_else(|| free.next());
        let no_x = || Error::input("nothing varies along the horizontal axis; vary a key, or name one as x");
        let x = choices.x.clone().or(along.clone()).ok_or_else(no_x)?;
        let series = choices.series.clone().or_else(|| free.next()).into_iter().collect();
        let panels = choices.panel.iter().cloned().chain(free).collect();

        let has = |name: &&str| records.points.iter().any(|point| !point.get(name).is_null());
        let subjects = [records.scenario["run"]["metric"].as_str().unwrap_or("latency.mean"), "latency.p50"];
        let (subject, cost) = match records.are_simulated {
            true => (subjects.into_iter().find(has).unwrap_or("latency.mean"), "cost.mean"),
            false => ("t_hat", "c_hat"),
        };
        let are_rare = records
            .points
            .iter()
            .any(|it| it.value(FAILURE_RATE).is_some_and(|it| 0.0 < it && it < describe::RARE_FAILURES));
        let y =
            choices.y.as_deref().unwrap_or(if subject == "success_rate" && are_rare { FAILURE_RATE } else { subject });
        if !records.is_numeric(y) {
            let message = format!("`{y}` is not a number, so it cannot be y; make it x, the series or the panel");
            return Err(Error::input(message));
        }
        // Latency leaves out the jobs that fail, so it is shown above the share that succeed.
        let some_fail = records.points.iter().any(|point| point.value("success_rate").is_some_and(|rate| rate < 1.0));
        let cost = match y {
            "success_rate" | FAILURE_RATE => "latency.mean",
            _ if some_fail && y != cost => "success_rate",
            _ => cost,
        };
        let cost = beneath.unwrap_or(cost);
        let has_cost = y != cost && records.keys.contains(&x);
        let ys = [y].into_iter().chain(has_cost.then_some(cost)).map(String::from).collect();
        Ok(Self { x, along, ys, series, panels })
    }
}

pub fn of_reports(sweep: &Sweep, choices: &Choices) -> Result<Figure> {
    // The best r is marked only for the metrics by which users choose it.
    let contests = |y: &str| match Metric::parse(y) {
        Some(metric @ (Metric::Latency(_) | Metric::Wait(_) | Metric::Makespan | Metric::Throughput)) => {
            best::by_metric(sweep, metric)
        }
        _ if y.ends_with("t_hat") => best::by_estimate(sweep, |report| report.estimate.t_hat()),
        _ if y.ends_with("t_refined") => best::by_estimate(sweep, |report| report.estimate.t_refined()),
        _ => Vec::new(),
    };
    figure(&Records::of(sweep, true), choices, None, &|y| best::winners(&contests(y)))
}

pub fn of_estimates(sweep: &Sweep<Estimate>, choices: &Choices) -> Result<Figure> {
    let contests = |y: &str| match y.trim_start_matches("estimate.") {
        "t_hat" => best::by_estimate(sweep, Estimate::t_hat),
        "t_refined" => best::by_estimate(sweep, Estimate::t_refined),
        _ => Vec::new(),
    };
    figure(&Records::of(sweep, false), choices, None, &|y| best::winners(&contests(y)))
}

/// `beneath` names what the lower chart shows in place of the cost.
///
/// `best_by` is given the name of y, and gives the indices of the points that are ringed as the best r.
pub fn figure(
    records: &Records<'_>,
    choices: &Choices,
    beneath: Option<&str>,
    best_by: &dyn Fn(&str) -> HashSet<usize>,
) -> Result<Figure> {
    let (points, roles) = (&records.points, Roles::new(records, choices, beneath)?);
    let (series, series_of) = records.group(&roles.series);
    let (panels, panel_of) = records.group(&roles.panels);
    for (count, limit, what) in [(series.len(), MAX_SERIES, "series"), (panels.len(), MAX_PANELS, "panels")] {
        if count > limit {
            let message =
                format!("{count} {what} are past a plot's limit of {limit}; put the key with most values on x");
            return Err(Error::input(message));
        }
    }

    let is_categorical = !records.is_numeric(&roles.x);
    let (x_axis, xs): (Axis, Vec<Option<f64>>) = if is_categorical {
        let (names, index_of) = records.group(std::slice::from_ref(&roles.x));
        // Series stand side by side, so that none hides another.
        let aside = |s: usize| 0.5 * ((s as f64 + 0.5) / series.len() as f64 - 0.5);
        let xs = index_of.iter().zip(&series_of).map(|(&index, &s)| Some(index as f64 + aside(s))).collect();
        (Axis::categories(title(&roles.x), names.concat()), xs)
    } else {
        let xs: Vec<Option<f64>> = points.iter().map(|point| point.value(&roles.x)).collect();
        let valid = points.iter().filter(|point| !point.is(Status::Invalid));
        let shown: Vec<f64> = valid.filter_map(|point| point.value(&roles.x)).collect();
        let log = choices.log.is_some_and(|(x, _)| x);
        check_log(&roles.x, &shown, log)?;
        (Axis::spanning(title(&roles.x), &shown, log, (0.04, 0.04)), xs)
    };
    let has_x_for_all = records.keys.contains(&roles.x);
    let y_axis = |(i, y): (usize, &String)| y_axis(points, y, has_x_for_all, choices.log.map(|(_, log)| log && i == 0));
    let y_axes: Vec<Axis> = roles.ys.iter().enumerate().map(y_axis).collect::<Result<_>>()?;

    let mut curves: Vec<Vec<Vec<Spot<'_>>>> =
        panels.iter().map(|_| series.iter().map(|_| Vec::new()).collect()).collect();
    let winners = best_by(&roles.ys[0]);
    for (i, point) in points.iter().enumerate() {
        curves[panel_of[i]][series_of[i]].push(Spot { point, x: xs[i], is_best: winners.contains(&i) });
    }
    if let Some(along) = &roles.along {
        let place = |spot: &Spot<'_>| spot.point.value(along).unwrap_or(0.0);
        curves.iter_mut().flatten().for_each(|curve| sort_by(curve, |a, b| place(a).total_cmp(&place(b))));
    }

    let panel = |(labels, curves): (&Vec<String>, &Vec<Vec<Spot<'_>>>)| {
        let chart = |(i, (y, axis)): (usize, (&String, &Axis))| {
            let style = Style { y, is_main: i == 0, is_categorical, has_x_for_all };
            Chart { x: x_axis.clone(), y: axis.clone(), shapes: style.shapes(curves) }
        };
        let charts = roles.ys.iter().zip(&y_axes).enumerate().map(chart).collect();
        Panel { title: caption(&roles.panels, labels), charts }
    };
    let panels: Vec<Panel> = panels.iter().zip(&curves).map(panel).collect();
    let entry = |(i, labels): (usize, &Vec<String>)| {
        // Among several curves, a label at the ring would lie over the others.
        let names_best = curves.len() == 1 && series.len() > 1 && roles.along.as_deref() == Some("r");
        let best = curves[0][i].iter().find(|spot| names_best && spot.is_best);
        let best = best.map(|spot| format!(", best r = {}", spot.point.label("r"))).unwrap_or_default();
        let text = caption(&roles.series, labels) + &best;
        Entry { key: Key::Line(Stroke::Solid), color: palette::series(i, series.len()), text }
    };
    let colors = series.iter().enumerate().map(entry).filter(|entry| !entry.text.is_empty()).collect();
    let legend = vec![colors, symbols(&panels, &roles, records)];
    Ok(Figure { title: describe::system(records.scenario, None), panels, legend })
}

fn caption(names: &[String], labels: &[String]) -> String {
    let part = |(name, label): (&String, &String)| match name.as_str() {
        "case" | "policy" | "service" | "choice" => label.clone(),
        _ => format!("{} = {label}", describe::symbol(name)),
    };
    names.iter().zip(labels).map(part).collect::<Vec<_>>().join(", ")
}

fn check_log(name: &str, values: &[f64], log: bool) -> Result<()> {
    let Some(value) = values.iter().find(|&&value| log && value <= 0.0) else { return Ok(()) };
    Err(Error::input(format!("`{name}` is {value} at some point, which a log axis cannot show; make the axis linear")))
}

/// The vertical axis that all panels share. `log` is `None` if the values are to decide.
fn y_axis(points: &[Record], name: &str, with_estimate: bool, log: Option<bool>) -> Result<Axis> {
    let intervals: Vec<Interval> = points.iter().filter_map(|point| point.interval(name)).map(shown).collect();
    let values: Vec<f64> = intervals.iter().map(|interval| interval.value).collect();
    check_log(name, &values, log == Some(true))?;
    let (least, greatest) =
        values.iter().fold((f64::INFINITY, 0.0), |(least, greatest), &x| (x.min(least), x.max(greatest)));
    let log = log.unwrap_or(least > 0.0 && greatest > 10.0 * least);

    // An estimate near its pole, or a very wide interval, would flatten all the curves.
    let beside = estimates_of(name).iter().filter(|_| with_estimate);
    let estimates = beside.flat_map(|estimate| points.iter().filter_map(|point| point.value(estimate.name)));
    let others = estimates.chain(intervals.iter().flat_map(|interval| [interval.low, interval.high]));
    let near = others.filter(|x| values.is_empty() || (least / 3.0..=1.5 * greatest).contains(x));
    let is_time = Metric::parse(name).is_some_and(Metric::is_time);
    let reach = [1.0 - LEAST_REACH, 1.0 + LEAST_REACH].map(|factor| factor * least.midpoint(greatest));
    let reach = reach.into_iter().filter(|_| is_time && least < greatest);
    let spanned: Vec<f64> = near.chain(values.iter().copied()).chain(reach).collect();
    Ok(Axis::spanning(title(name), &spanned, log, (0.1, 0.04)))
}

/// The legend of the symbols that occur.
fn symbols(panels: &[Panel], roles: &Roles, records: &Records<'_>) -> Vec<Entry> {
    let shapes =
        || panels.iter().flat_map(|panel| &panel.charts).flat_map(|chart| &chart.shapes).map(|(shape, _)| shape);
    let has_mark = |symbol| shapes().any(|shape| matches!(shape, Shape::Mark(_, mark) if *mark == symbol));
    let line = |stroke: Stroke| {
        let estimates = roles.ys.iter().flat_map(|y| estimates_of(y)).filter(|it| it.stroke == stroke);
        let occurs = shapes().any(|shape| matches!(shape, Shape::Line(_, drawn) if *drawn == stroke));
        (occurs, Key::Line(stroke), Vec::from_iter(estimates.map(|it| it.symbol)).join(", "))
    };
    let intervals = records.points.iter().flat_map(|point| roles.ys.iter().filter_map(|y| point.interval(y)));
    let entries = [
        (records.are_simulated, Key::Band, band_name(intervals).into()),
        line(Stroke::Dashed),
        line(Stroke::Dotted),
        (has_mark(Symbol::Ring), Key::Mark(Symbol::Ring), "best r".into()),
        (has_mark(Symbol::Hollow), Key::Mark(Symbol::Hollow), "imprecise".into()),
        (shapes().any(|shape| matches!(shape, Shape::Unstable(..))), Key::Mark(Symbol::Cross), "unstable".into()),
    ];
    entries.into_iter().filter_map(|(occurs, key, text)| occurs.then_some(Entry { key, color: GRAY, text })).collect()
}
