use clap::Args;

use super::execution::ExecutionFlags;
use super::flags::{ScenarioFlags, VaryFlags, assignment};
use super::output::{Output, OutputAndPlotFlags};
use super::page::Page;
use super::results::{self, Results};
use super::{Answer, table};
use crate::error::{Error, Result, printable};
use crate::model::metric::{Metric, Statistic};
use crate::output::report::best::{self, Mark, Measured};
use crate::output::report::{self, Point, Report, Status, describe};
use crate::study::{LongSweep, Runner};
use crate::theory::Estimate;
use crate::warning::WarningCode;

/// Simulate a grid of systems, and find the best r
#[derive(Args)]
#[command(after_help = "Example:\n  kofn sweep -n 20 -k 3 --policy gang --service exponential:rate=1,shift=1 \\\n    \
                        --vary r=3..20 --vary arrival_rate=0.5,1,1.5 --plot redundancy.svg")]
pub struct Sweep {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    vary: VaryFlags,
    /// Also give each point's difference from the one with this value of a varied key, on the same jobs
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Scenario")]
    baseline: Vec<String>,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
    /// Go on with the sweep whose finished points --out FILE has kept in FILE.partial
    #[arg(long, help_heading = "Output")]
    resume: bool,
}

impl Sweep {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.vary.apply(self.scenario.scenario()?)?;
        let output = self.output.open(&scenario.files())?;
        let baseline: Vec<_> =
            self.baseline.iter().map(|it| assignment("--baseline", it, "policy=gang")).collect::<Result<_>>()?;
        let (long, sweep) = self.execution.with_runner(output.quiet, |runner| {
            let runner = baseline.into_iter().fold(runner, |runner, (key, value)| runner.baseline(key, value));
            let long = LongSweep::new(&scenario, &runner)?;
            let kept = keep(&long, &output, self.resume, "", &runner)?;
            if let Some(partial) = long.partial().map(|path| printable(&path.to_string_lossy())) {
                if self.resume && !output.quiet {
                    super::tell("resumed", format!("{kept} of {} points were in {partial}", long.points()));
                }
                // The points are safe without it, and a program that embeds the command may have a handler of its own.
                let _ = ctrlc::try_set_handler(move || {
                    super::tell("interrupted", format!("the finished points are in {partial}; go on with --resume"));
                    std::process::exit(super::INTERRUPTED.into())
                });
            }
            long.finish(&runner).map(|sweep| (long, sweep))
        })?;
        let saved = output.save(|format| sweep.render(format));
        long.close(saved.is_ok());
        saved.and(output.show(|format| sweep.render(format)))?;
        output.warn(sweep.warning_lines());
        Ok(Answer::Yes)
    }
}

/// Has a sweep keep its points beside its `output`, if that is a file. Gives how many it had.
pub fn keep(sweep: &LongSweep, output: &Output, resume: bool, salt: &str, runner: &Runner) -> Result<usize> {
    match output.partial() {
        Some(path) => sweep.keep_in(&path, resume, salt, runner),
        None if resume => {
            Err(Error::input("has nothing to go on from; give the same --out FILE as before").at("--resume"))
        }
        None => Ok(0),
    }
}

impl Results for report::Sweep {
    fn page(&self) -> Page {
        page(self)
    }

    fn json(&self) -> String {
        self.to_json()
    }

    fn csv(&self) -> String {
        self.to_csv()
    }

    fn warning_lines(&self) -> Vec<String> {
        results::warnings_of_sweep(self, |report| {
            // Most sweeps have a point whose farthest quantile is null. That matters if it was asked for.
            let is_asked = !self.scenario["run"]["quantiles"].is_null() || report.get(report.subject).is_none();
            report.warnings.iter().filter(|warning| is_asked || !warning.is(WarningCode::FewJobs)).collect()
        })
    }

    fn labels(&self) -> serde_json::Value {
        results::labels(self)
    }
}

fn page(sweep: &report::Sweep) -> Page {
    let reports = || sweep.points.iter().filter_map(|point| point.result().ok());
    // One metric decides for the whole table, though a point with no mean falls back on its median.
    let subject = reports()
        .filter(|report| report.status != Status::Unstable)
        .map(|report| report.subject)
        .find(|&subject| subject != Metric::MEDIAN_LATENCY)
        .unwrap_or(Metric::MEDIAN_LATENCY);
    let some_fail = reports().any(|report| report.get(Metric::SuccessRate).is_some_and(|rate| rate.value < 1.0));
    let mut others = Vec::new();
    let candidates = reports().map(|report| report.subject).chain([
        Metric::Latency(Statistic::Quantile(0.99)),
        Metric::Slowdown,
        Metric::Makespan,
        Metric::Reconstructed,
        Metric::Accuracy,
    ]);
    let candidates = candidates.chain(some_fail.then_some(Metric::SuccessRate));
    for metric in candidates.filter(|metric| ![Metric::MEAN_LATENCY, Metric::Cost].contains(metric)) {
        if !others.contains(&metric) && reports().any(|report| report.get(metric).is_some()) {
            others.push(metric);
        }
    }

    let marks = marks(sweep, subject);
    type Column<'a> = (String, Box<dyn Fn(&Report) -> String + 'a>);
    let of = |name: String, digits| -> Column<'_> {
        (name.clone(), Box::new(move |report| table::number(report.metric(&name).map(|it| it.value), digits)))
    };
    let doubt = |name: String| -> Column<'_> {
        (
            "±".into(),
            Box::new(move |it| it.metric(&name).map(|it| describe::number(it.half_width(), 2)).unwrap_or_default()),
        )
    };
    let estimate = |name: &str, which: fn(&Estimate) -> Option<f64>| -> Option<Column<'_>> {
        let cell = move |it: &Report| {
            if it.is_of_trace() { table::NONE.into() } else { table::estimate(which(&it.estimate), 4) }
        };
        reports().any(|report| !report.is_of_trace()).then(|| (name.into(), Box::new(cell) as _))
    };
    let mut columns: Vec<Column<'_>> = Vec::new();
    if best::is_by_load(&sweep.scenario) && !sweep.keys.iter().any(|key| key == "arrival_rate") {
        columns.push(("λ".into(), Box::new(|report| describe::number(report.arrival_rate, 4))));
    }
    if reports().any(|report| report.adapted_r.is_some()) {
        columns.push((
            "adapt.r".into(),
            Box::new(|report| report.adapted_r.map_or(table::NONE.into(), |r| r.to_string())),
        ));
    }
    columns.extend([of("latency.mean".into(), 4), doubt("latency.mean".into())]);
    if reports().any(|report| report.groups.iter().any(|group| group.path[0] == "difference")) {
        let (name, cell) = of(format!("difference.{subject}"), 4);
        let title = if subject == Metric::MEAN_LATENCY { "difference".into() } else { name.clone() };
        columns.extend([(title, cell), doubt(name)]);
    }
    columns.extend(estimate("T̂", Estimate::t_hat));
    columns.extend(others.iter().chain(&[Metric::Cost]).map(|metric| of(metric.to_string(), 4)));
    columns.extend(estimate("Ĉ", Estimate::c_hat).into_iter().chain([of("utilization".into(), 3)]));

    let keys = sweep.keys.iter().map(|key| describe::symbol(key));
    let header: Vec<String> =
        keys.chain(columns.iter().map(|(title, _)| title.clone())).chain([String::new()]).collect();
    let row = |(point, &mark): (&Point, &Mark)| {
        let mut cells: Vec<String> = point.labels.iter().map(describe::label).collect();
        let note = match point.result() {
            Err(error) => format!("invalid: {error}"),
            Ok(report) => {
                cells.extend(columns.iter().map(|(_, cell)| cell(report)));
                let status = (report.status != Status::Ok).then(|| report.status.to_string());
                let before = report.metric(&format!("metastable.{subject}"));
                let before = before.map(|it| format!("{} until it collapses", describe::number(it.value, 3)));
                status
                    .into_iter()
                    .chain(before)
                    .chain((mark == Mark::Best).then(|| "best r".into()))
                    .collect::<Vec<_>>()
                    .join(", ")
            }
        };
        cells.resize(header.len() - 1, String::new());
        cells.push(note);
        cells
    };
    let rows: Vec<Vec<String>> = [header.clone()].into_iter().chain(sweep.points.iter().zip(&marks).map(row)).collect();
    let page = Page::titled(describe::system(&sweep.scenario)).table(rows, |column| column + 1 == header.len());
    page.then(summary(sweep, subject, some_fail, &marks))
}

fn marks(sweep: &report::Sweep, subject: Metric) -> Vec<Mark> {
    let standing = |point: &Point| {
        let report = point.result().ok().filter(|report| report.status != Status::Unstable && subject.is_time())?;
        let measured = Measured {
            metrics: &report.metrics,
            is_heavy: report.warnings.iter().any(|warning| warning.is(WarningCode::InfiniteMean)),
            has_c_hat: report.estimate.c_hat().is_some(),
            deadline: best::deadline(&sweep.scenario, &sweep.keys, &point.labels),
        };
        measured.standing(subject)
    };
    best::mark(&sweep.scenario, &sweep.keys, sweep.points.iter().map(|point| (&point.labels[..], standing(point))))
}

/// A line for each best point, with the values of r whose intervals reach it; or else with why there is none.
fn summary(sweep: &report::Sweep, subject: Metric, some_fail: bool, marks: &[Mark]) -> Page {
    let r = match sweep.keys.iter().position(|key| key == "r") {
        Some(_) if best::is_by_load(&sweep.scenario) => {
            return Page::default()
                .text("\nAt a fixed load, λ changes with the capacity of each r. For the best r, give λ instead.\n");
        }
        Some(r) if marks.iter().any(|&mark| mark != Mark::None) => r,
        _ => return Page::default(),
    };
    let others = |point: &Point| [&point.labels[..r], &point.labels[r + 1..]].concat();
    let interval = |point: &Point| point.result().ok()?.get(subject);
    let mut groups: std::collections::HashMap<_, Vec<&Point>> = std::collections::HashMap::new();
    sweep.points.iter().for_each(|point| groups.entry(others(point)).or_default().push(point));

    // In the order of the other keys, which is that of each group's first point.
    let mut bests: Vec<(&Point, &Mark)> =
        sweep.points.iter().zip(marks).filter(|(_, mark)| **mark != Mark::None).collect();
    bests.sort_by_key(|(point, _)| std::ptr::from_ref(groups[&others(point)][0]));
    let keys = [&sweep.keys[..r], &sweep.keys[r + 1..]].concat();
    let line = |(best, &mark): (&Point, &Mark)| {
        let (place, best_r) = (table::place(&keys, &others(best)), format!("r = {}", describe::label(&best.labels[r])));
        let Some(least) = interval(best).filter(|_| mark == Mark::Best) else {
            let lack = if interval(best).is_some() { "too wide an interval".into() } else { format!("no {subject}") };
            return vec![place, "not known".into(), String::new(), format!("{best_r} has {lack}, and may be the best")];
        };
        let is_close = |point: &&&Point| {
            point.labels != best.labels
                && interval(point).is_some_and(|other| other.low <= least.high && least.low <= other.high)
        };
        let close: Vec<String> =
            groups[&others(best)].iter().filter(is_close).map(|point| describe::label(&point.labels[r])).collect();
        let close =
            if close.is_empty() { String::new() } else { format!("intervals overlap with r = {}", close.join(", ")) };
        vec![place, best_r, describe::number(least.value, 4), close]
    };
    let which = if some_fail { " among those that fail about the fewest jobs" } else { "" };
    let page = Page::default().text(format!("\nThe best r, by {subject}{which}:\n"));
    page.list(bests.into_iter().map(line).collect())
}
