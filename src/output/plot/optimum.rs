//! The figures of `optimize`. Each is a sweep's figure of points that are made from its results.

use serde_json::{Value, json};

use super::axis::Axis;
use super::figure::{At, Chart, Entry, Figure, Key, Panel, Shape, Side, Stroke, Symbol};
use super::palette::{self, GRAY, INK};
use super::records::{title, value};
use super::{Choices, sweep};
use crate::error::Result;

/// `report` as a point with these `labels`.
fn point(report: &Value, labels: Value) -> Value {
    let mut point = if report.is_object() { report.clone() } else { json!({"status": "invalid", "latency": null}) };
    point["point"] = labels;
    point
}

fn unstable_entry(figure: &mut Figure) -> Option<&mut Entry> {
    figure.legend.iter_mut().flatten().find(|entry| matches!(entry.key, Key::Mark(Symbol::Cross)))
}

/// The two choices against a varied key: their latency, and their r beneath it.
pub fn choices(scenario: &Value, optima: &[Value], choices: &Choices) -> Result<Figure> {
    let both = |optimum: &Value| {
        [("best", "best r"), ("heuristic", "the heuristic's r")].map(|(key, name)| {
            let mut labels = optimum["point"].as_object().cloned().unwrap_or_default();
            labels.insert("choice".into(), name.into());
            let mut point = point(&optimum[key], labels.into());
            if key == "best" && optimum["status"] == "infeasible" {
                point["status"] = "unstable".into();
            }
            point
        })
    };
    let points: Vec<Value> = optima.iter().flat_map(both).collect();
    let series = choices.series.clone().or(Some("choice".into()));
    let beneath = points.iter().any(|point| point["r"].is_number()).then(|| "r".into());
    let mut figure = sweep::figure(scenario, &points, &Choices { series, beneath, ..choices.clone() })?;
    // Where the two agree, the best's line lies on top, and the heuristic's diamonds show around it.
    let is_best = |color| color == palette::series(0, 2);
    for chart in figure.panels.iter_mut().flat_map(|panel| &mut panel.charts).filter(|_| choices.series.is_none()) {
        for (shape, color) in &mut chart.shapes {
            if let (Shape::Mark(_, symbol @ Symbol::Dot), false) = (shape, is_best(*color)) {
                *symbol = Symbol::Diamond;
            }
        }
        chart.shapes.sort_by_key(|(shape, color)| (!matches!(shape, Shape::Band(_)), is_best(*color)));
    }
    if let Some(entry) = unstable_entry(&mut figure).filter(|_| optima.iter().any(|it| it["status"] == "infeasible")) {
        entry.text += ", or no r is feasible";
    }
    Ok(figure)
}

/// The candidates as the points of a sweep.
///
/// Where an r has several r_f they make two curves: each r with the r_f that did best, and with the heuristic's.
/// If the user has given r_f a place, it is a varied key.
fn points_of(candidates: &[Value], choices: &Choices) -> Vec<Value> {
    let is_best_for_r = |candidate: &&Value| candidate["best_for_r"] != false;
    if candidates.iter().all(|candidate| is_best_for_r(&candidate)) {
        return candidates.iter().map(|it| point(it, json!({"r": it["r"]}))).collect();
    }
    if [&choices.x, &choices.series, &choices.panel].into_iter().flatten().any(|name| name == "r_f") {
        return candidates.iter().map(|it| point(it, json!({"r": it["r"], "r_f": it["r_f"]}))).collect();
    }
    let both = |same_r: &[Value]| {
        let widest = &same_r[same_r.len() - 1];
        let best = same_r.iter().find(is_best_for_r).unwrap_or(widest);
        let mut wide = point(widest, json!({"r": widest["r"], "choice": format!("r_f = {}", widest["r_f"])}));
        // The best is marked on the first curve alone.
        wide["outcome"] = "".into();
        // An r that was tried with the widest r_f alone has no best one, unless it has won.
        let is_searched = same_r.len() > 1 || best["r"] == best["r_f"] || best["outcome"] == "best";
        let own = is_searched.then(|| point(best, json!({"r": best["r"], "choice": "each r at its best r_f"})));
        own.into_iter().chain([wide])
    };
    candidates.chunk_by(|a, b| a["r"] == b["r"]).flat_map(both).collect()
}

/// The candidates against r, and beside that the frontier, unless other axes are asked for.
pub fn candidates(optimum: &Value, choices: &Choices) -> Result<Figure> {
    let candidates = optimum["candidates"].as_array().map_or(&[][..], Vec::as_slice);
    let mut points = points_of(candidates, choices);
    // A long run of unstable candidates at the end would squeeze the rest.
    let r_of = |point: &Value| value(point, "r").unwrap_or(0.0);
    let is_telling = |point: &&Value| point["status"] != "unstable" || point["r"] == optimum["heuristic"]["r"];
    let least = points.first().map_or(0.0, r_of);
    let shown = points.iter().rfind(is_telling).map_or(f64::INFINITY, |last| 1.5 * r_of(last) - 0.5 * least + 3.0);
    let greatest = points.last().filter(|last| r_of(last) > shown).map(|last| last["r"].clone());
    points.retain(|point| r_of(point) <= shown);
    let metric = choices.y.as_deref().or(optimum["metric"].as_str()).unwrap_or("latency.mean");
    let has_values = points.iter().any(|point| value(point, metric).is_some());
    let y = if has_values { Some(metric.into()) } else { choices.y.clone() };
    let mut figure = sweep::figure(&optimum["scenario"], &points, &Choices { y, ..choices.clone() })?;
    if let Some((entry, r)) = unstable_entry(&mut figure).zip(greatest) {
        entry.text += &format!(", and on to r = {r}");
    }
    let [Panel { charts, .. }] = &mut figure.panels[..] else { return Ok(figure) };
    let ([upper, lower], None) = (&mut charts[..], &choices.x) else { return Ok(figure) };

    let (heuristic, budget) = (&optimum["heuristic"], optimum["scenario"]["optimize"]["budget"].as_f64());
    let has_r_f = candidates.iter().any(|candidate| candidate["best_for_r"] == false);
    let color = palette::series(1, 2);
    let mut legend = Vec::new();
    let diamond =
        |x: &str, y: &str| Some((Shape::Mark(value(heuristic, x).zip(value(heuristic, y))?, Symbol::Diamond), color));
    if heuristic.is_object() {
        // An unstable choice has only the latency that the heuristic believed in.
        upper
            .shapes
            .extend(diamond("r", metric).or_else(|| diamond("r", "t_hat").filter(|_| metric == "latency.mean")));
        lower.shapes.extend(diamond("r", "c_hat"));
        let remark = if heuristic["status"] == "unstable" { ", unstable" } else { "" };
        let text = format!("the heuristic's r = {}{remark}", heuristic["r"]);
        legend.push(Entry { key: Key::Mark(Symbol::Diamond), color, text });
    }
    if let Some(budget) = budget {
        lower.shapes.push((Shape::Line(vec![(0.0, budget), (f64::MAX, budget)], Stroke::Thin), INK));
        legend.push(Entry { key: Key::Line(Stroke::Thin), color: INK, text: "budget".into() });
    }
    if has_values {
        let mut chart = frontier(candidates, metric, upper.y.clone(), budget, has_r_f);
        chart.shapes.extend(diamond("cost.mean", metric));
        figure.panels.push(Panel { title: "latency–cost frontier".into(), charts: vec![chart] });
        figure.panels[0].title = "candidates".into();
    }
    figure.legend.push(legend);
    Ok(figure)
}

/// A dot for each candidate, and a line through those that no other beats in both `metric` and cost.
///
/// If r_f is a choice too, the dots are many, and only those on the line are named.
fn frontier(points: &[Value], metric: &str, y: Axis, budget: Option<f64>, has_r_f: bool) -> Chart {
    let place = |point| Some((value(point, "cost.mean").zip(value(point, metric))?, point));
    let mut spots: Vec<(At, &Value)> = points.iter().filter_map(place).collect();
    // One that is off the chart would only stretch the axis of cost.
    spots.retain(|((_, value), _)| y.position(*value) <= 1.0);
    spots.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));

    let color = palette::series(0, 1);
    let (mut line, mut marks, mut labels) = (Vec::<At>::new(), Vec::new(), Vec::new());
    for &(at, point) in &spots {
        // One that leaves out many more jobs only seems to be faster.
        let is_efficient = point["outcome"] != "fails-more" && line.last().is_none_or(|last| at.1 < last.1);
        let (r, r_f) = (&point["r"], &point["r_f"]);
        line.extend(is_efficient.then_some(at));
        let (symbol, color) = (
            if point["status"] == "ok" { Symbol::Dot } else { Symbol::Hollow },
            if is_efficient { color } else { GRAY },
        );
        marks.push((Shape::Mark(at, symbol), color));
        if point["outcome"] == "best" {
            marks.push((Shape::Mark(at, Symbol::Ring), color));
            let name = if has_r_f { format!("(r, r_f) = ({r}, {r_f})") } else { format!("r = {r}") };
            labels.insert(0, (Shape::Label(at, name, Side::Below), color));
        } else if is_efficient || !has_r_f {
            let name = if has_r_f { format!("({r}, {r_f})") } else { r.to_string() };
            labels.push((Shape::Label(at, name, Side::UpperRight), color));
        }
    }
    let costs: Vec<f64> = spots.iter().map(|((cost, _), _)| *cost).collect();
    let limit = budget.map(|budget| (Shape::Line(vec![(budget, 0.0), (budget, f64::MAX)], Stroke::Thin), INK));
    let shapes =
        limit.into_iter().chain([(Shape::Line(line, Stroke::Solid), color)]).chain(labels).chain(marks).collect();
    Chart { x: Axis::spanning(title("cost.mean"), &costs, false, (0.06, 0.08)), y, shapes }
}
