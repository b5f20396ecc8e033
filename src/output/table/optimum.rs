//! The tables of `optimize`.

use itertools::Itertools;

use super::{Page, cells};
use crate::model::Metric;
use crate::output::report::{Candidate, CandidateStatus, Optimum, Status, Sweep, describe};

pub fn page(sweep: &Sweep<Optimum>) -> Page {
    let Some(optimum) = sweep.single() else { return choices(sweep) };
    Page::of_sweep(sweep).then(candidates(optimum)).text(conclusion(optimum))
}

fn value(candidate: &Candidate, metric: Metric) -> String {
    cells::value(candidate.report.get(metric))
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn candidates(optimum: &Optimum) -> Page {
    let rate = |candidate: &Candidate| candidate.report.get(Metric::SuccessRate).map(|rate| rate.value);
    let some_fail = optimum.candidates.iter().filter_map(rate).any(|rate| rate < 1.0);
    let mut header = ["r", "r_f", &optimum.metric.to_string(), "±", "T̂", "cost.mean", "Ĉ"].map(String::from).to_vec();
    header.extend(some_fail.then_some("success_rate").into_iter().chain(["jobs", ""]).map(String::from));
    let is_heuristic =
        |it: &Candidate| optimum.heuristic().is_some_and(|chosen| (chosen.r, chosen.r_f) == (it.r, it.r_f));
    let row = |candidate: &Candidate| {
        let Candidate { r, r_f, outcome, report, .. } = candidate;
        let is_rough = report.status == Status::Imprecise && report.jobs > 0;
        let remarks = [is_rough.then_some(", imprecise"), is_heuristic(candidate).then_some(", the heuristic's")];
        let mut cells = vec![
            r.to_string(),
            r_f.to_string(),
            value(candidate, optimum.metric),
            cells::half_width(report.get(optimum.metric)),
            if report.is_closed() { cells::NONE.into() } else { cells::estimate(report.estimate.t_hat(), 4) },
            value(candidate, Metric::Cost),
            cells::estimate(report.estimate.c_hat(), 4),
        ];
        cells.extend(some_fail.then(|| value(candidate, Metric::SuccessRate)));
        cells.push(cells::count(report.jobs));
        cells.push(outcome.to_string() + &remarks.into_iter().flatten().collect::<String>());
        cells
    };
    let shown = optimum.candidates.iter().filter(|it| it.best_for_r != Some(false) || is_heuristic(it));
    let rows: Vec<Vec<String>> = shown.map(row).collect();
    let has_more = rows.len() < optimum.candidates.len();
    let note = if has_more { "Each r is shown with the r_f that did best. JSON has every pair.\n" } else { "" };
    let page = Page::default().table(&header, rows, |column| column + 1 == header.len());
    page.text(format!("\n{note}Searched {}.\n", optimum.searched.description))
}

fn conclusion(optimum: &Optimum) -> String {
    let choice = |name: &str, choice: Option<&Candidate>, absence: &str| match choice {
        Some(it) if it.report.status == Status::Unstable => {
            format!("{name} r = {}, r_f = {}, which is unstable\n", it.r, it.r_f)
        }
        Some(it) => {
            let with_interval = |metric| match it.report.get(metric).filter(|found| found.data_low.is_some()) {
                Some(found) => format!("{metric} {} ({})", value(it, metric), cells::ends(found.for_real_system(), 4)),
                None => format!("{metric} {}", value(it, metric)),
            };
            let values = [optimum.metric, Metric::Cost].map(with_interval);
            format!("{name} r = {}, r_f = {}: {}\n", it.r, it.r_f, values.iter().dedup().join(", "))
        }
        None => format!("{name} no r: {absence}\n"),
    };
    let best_is = match optimum.best() {
        Some(_) if optimum.status != Status::Ok => "The best so far is",
        Some(_) if !optimum.is_exhaustive() => "The best of those is",
        _ => "The best is",
    };
    let no_heuristic = match optimum.candidates.iter().any(|it| it.report.is_closed()) {
        true => "a closed loop has no T̂",
        false => "none has a finite T̂, or none of those is within the budget",
    };
    let no_best = if optimum.status == Status::Infeasible { "none is feasible" } else { "the run cannot tell" };
    let mut text =
        choice("The heuristic picks", optimum.heuristic(), no_heuristic) + &choice(best_is, optimum.best(), no_best);
    let fails_more = optimum.candidates.iter().any(|candidate| candidate.outcome == CandidateStatus::FailsMore);
    let rivals = if fails_more { " and fails about as few jobs" } else { "" };
    text.extend(optimum.gap.map(|gap| {
        let margin =
            if gap > 0.0 { format!(" by more than {}%", describe::number(100.0 * gap, 2)) } else { String::new() };
        let given = if optimum.samples.is_some() { "If the samples were the truth, then with" } else { "With" };
        format!("{given} 95% confidence, no feasible pair that was searched{rivals} is better{margin}.\n")
    }));
    text += &doubts(optimum);
    let regret =
        |it| optimum.regret_in(it).map(|(regret, error)| format!("{} ± {} in {it}", percent(regret), percent(error)));
    let regrets = [optimum.metric, Metric::MEAN_LATENCY].into_iter().dedup().filter_map(regret).join(", ");
    text.extend((!regrets.is_empty()).then(|| format!("Regret: {regrets}\n")));
    text
}

/// What the samples behind a choice leave in doubt.
fn doubts(optimum: &Optimum) -> String {
    let Some((samples, best)) = optimum.samples.zip(optimum.best()) else { return String::new() };
    let mut text =
        format!("The verdict rests on {} samples, and the brackets hold 95% data intervals.\n", cells::count(samples));
    text.extend(optimum.data_confidence.map(|confidence| {
        format!(
            "Given those, the chance is {:.0}% that the choice is within run.precision of the real best.\n",
            100.0 * confidence
        )
    }));
    text.extend(
        optimum.rare_straggler.as_ref().map(|test| format!("Note that {}.\n", test.describe(best.r, optimum.metric))),
    );
    text
}

/// The table of the heuristic's choice and the best, at each point.
fn choices(sweep: &Sweep<Optimum>) -> Page {
    let metrics = sweep.results().map(|optimum| optimum.metric);
    let subject = metrics.min_by_key(|&metric| metric == Metric::MEDIAN_LATENCY).unwrap_or(Metric::MEAN_LATENCY);
    let (name, has_r_f) = (subject.to_string(), sweep.results().any(|optimum| optimum.searched.has_r_f));
    let samples = sweep.results().filter_map(|optimum| optimum.samples).min();
    let mut columns = vec!["heuristic's r", "T̂", &name, "best r"];
    columns.extend(has_r_f.then_some("r_f").into_iter().chain([name.as_str()]));
    columns.extend(samples.iter().flat_map(|_| ["data interval", "data_confidence"]).chain(["cost.mean", "regret"]));
    // A search that is the same at every point is described once, under the table.
    let shared = sweep.results().map(|optimum| &optimum.searched).all_equal_value().ok();
    let page = Page::of_points(sweep, &columns, |_, optimum| {
        let cell =
            |choice: Option<&Candidate>, text: &dyn Fn(&Candidate) -> String| choice.map_or(cells::NONE.into(), text);
        let (heuristic, best) = (optimum.heuristic(), optimum.best());
        let found =
            |it: &Candidate| if it.report.status == Status::Unstable { "unstable".into() } else { value(it, subject) };
        let mut row = vec![
            cell(heuristic, &|it| it.r.to_string()),
            cell(heuristic, &|it| cells::estimate(it.report.estimate.t_hat(), 4)),
            cell(heuristic, &found),
            cell(best, &|it| it.r.to_string()),
        ];
        row.extend(has_r_f.then(|| cell(best, &|it| it.r_f.to_string())));
        row.push(cell(best, &found));
        if samples.is_some() {
            let interval = best.and_then(|it| it.report.get(subject));
            row.push(interval.map_or(cells::NONE.into(), |it| cells::ends(it.for_real_system(), 4)));
            row.push(optimum.data_confidence.map_or(cells::NONE.into(), |it| format!("{:.0}%", 100.0 * it)));
        }
        row.push(cell(best, &|it| value(it, Metric::Cost)));
        row.push(optimum.regret_in(subject).map_or(cells::NONE.into(), |(regret, _)| percent(regret)));
        let status = (optimum.status != Status::Ok).then(|| optimum.status.to_string());
        let by = (optimum.metric != subject).then(|| format!("by {}", optimum.metric));
        let safer = optimum.safer_r().map(|r| format!("r = {r} is safer"));
        let own = shared.is_none().then(|| format!("searched {}", optimum.searched.description));
        (row, status.into_iter().chain(by).chain(safer).chain(own).collect::<Vec<_>>().join(", "))
    });
    let searched = shared.map(|searched| format!("Searched {}.\n", searched.description));
    let rests = samples.map(|samples| format!("The verdict rests on {} samples.\n", cells::count(samples)));
    let notes: String = searched.into_iter().chain(rests).collect();
    page.text(if notes.is_empty() { notes } else { format!("\n{notes}") })
}
