//! A trace as a scenario names it, and the jobs that its rows stand for.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use super::distribution::{DECIMALS, Reader};
use super::job::JobSpec;
use super::node::{Node, Object};
use super::population::{Class, Population, check_groups, count, mean_run_time, widths};
use crate::error::{Error, Result, suggest};
use crate::input::io::trace::{Format, Row, Rows};
use crate::model::distribution::AnyDistribution;
use crate::model::system::{Discipline, Kind, Mix, Order, Request, Source, System, Trace, TracedJob};
use crate::warning::{Warning, WarningCode};

const FORMATS: [(&str, Format); 3] = [("jobs", Format::Jobs), ("swf", Format::Swf), ("credence", Format::Credence)];
/// Each sort of job in a `credence` trace has its times worked out from the machine model.
const MAX_KINDS: usize = 10_000;
/// A first arrival from here on is taken for a date.
const EPOCH: f64 = 1e8;

/// Whether the `trace` of a scenario has times of arrival.
pub fn is_timed(trace: &Value) -> bool {
    trace["format"] != "credence"
}

/// Whether the `trace` of a scenario is in the Standard Workload Format, by its `format` or else by its file's name.
pub fn is_swf(trace: &Value) -> bool {
    let is_named = |path: &str| path.to_lowercase().trim_end_matches(".gz").ends_with(".swf");
    trace.get("format").map_or_else(|| trace["file"].as_str().is_some_and(is_named), |format| format == "swf")
}

/// What the rows are read with.
struct Context<'a> {
    top: &'a Object<'a>,
    discipline: &'a Discipline,
    rows: &'a Rows,
    path: &'a Path,
    n: usize,
    scale: f64,
    is_exact: bool,
}

pub fn read(
    node: &Node<'_>,
    top: &Object<'_>,
    classes: &[Class<'_>],
    discipline: &Discipline,
    reader: &mut Reader<'_>,
) -> Result<Population> {
    let object = node.object(&["file", "format", "arrival_scale", "estimates", "decimal"])?;
    let path = Path::new(object.require("file", "the path of the trace")?.text()?);
    let usual = if is_swf(node.value) { Format::Swf } else { Format::Jobs };
    let format = object.optional("format", |node| node.choice(&FORMATS))?.unwrap_or(usual);
    let scale = object.optional("arrival_scale", |node| node.non_negative())?.unwrap_or(1.0);
    let is_exact =
        object.optional("estimates", |node| node.choice(&[("given", false), ("exact", true)]))? == Some(true);
    let decimal = object.optional("decimal", |node| node.choice(&DECIMALS))?;
    if decimal.is_some() && format != Format::Jobs {
        return Err(Error::input("is only for a table of `jobs`; remove it").at("trace.decimal"));
    }
    let n = count(top.require("n", "the number of servers")?)?;
    let barred: &[&str] = match format {
        Format::Jobs => &["code", "machine", "network", "split"],
        Format::Swf => &["code", "machine", "network", "classes", "split"],
        Format::Credence => &["code", "shape", "service", "classes", "adapt", "k", "r", "r_f"],
    };
    if let Some(key) = barred.iter().find(|key| top.get(key).is_some()) {
        return Err(
            Error::input("cannot go with a trace of this format, whose rows say what the jobs are; remove it").at(key)
        );
    }

    let rows = reader.sources.trace(path, format, decimal).map_err(|error| error.at("trace"))?;
    let context = Context { top, discipline, rows: &rows, path, n, scale, is_exact };
    let mut population = match format {
        Format::Credence => context.products(reader)?,
        _ => context.jobs(classes, format == Format::Swf, reader)?,
    };
    population.warnings.retain(|warning| !warning.is_of_estimates());
    population.warnings.extend(rows.warnings.iter().cloned());

    let jobs = &population.system.trace().expect("it was made from one").jobs;
    let Request { r_f, r, k, .. } = jobs[0].request;
    let is_adaptable = |job: &TracedJob| job.request.k == k && job.request.kind == 0 && job.times.is_empty();
    if top.get("adapt").is_some() && !jobs.iter().all(is_adaptable) {
        let message = "needs jobs of one class and one k, whose times are drawn from `service`, and the trace has others; remove it";
        return Err(Error::input(message).at("adapt"));
    }
    let equally_wide = jobs.iter().all(|job| job.request.r_f == r_f);
    population.system = System { r_f: r_f as usize, r: r as usize, k: k as usize, ..population.system };
    check_groups(&population.system, equally_wide).map(|()| population)
}

/// The real run time of a job whose row gives this `time`.
fn exact(time: f64, Population { system, job, .. }: &Population) -> Result<f64> {
    if system.conditions.speeds.is_some() {
        return Err(
            Error::out_of_range("cannot be exact on servers with `speeds`; remove one of them").at("trace.estimates")
        );
    }
    let constant = |law: &Option<AnyDistribution>, neutral: f64, key: &str| {
        let drawn = || Error::out_of_range(format!("cannot be exact, as `{key}` is drawn; remove one of them"));
        law.as_ref().map_or(Some(neutral), AnyDistribution::value).ok_or_else(|| drawn().at("trace.estimates"))
    };
    Ok(time * constant(&system.job_size, 1.0, "job_size")? + constant(&job.overhead.task, 0.0, "overhead.task")?)
}

/// What a class, or else the scenario, gives to the rows that lack it.
struct Defaults {
    /// k, r and r_f.
    counts: [Option<usize>; 3],
    has_service: bool,
    estimate: Option<f64>,
}

/// How many rows were treated in each way that a user should know of.
#[derive(Default)]
struct Counts {
    wide: usize,
    cut: usize,
    unestimated: usize,
}

impl Context<'_> {
    fn at(&self, row: &Row, column: &str, error: Error) -> Error {
        error.at(format!("line {}, column {column}", row.line)).at(self.path.display()).at("trace")
    }

    fn assemble(&self, parts: Vec<Population>, mut kinds: Vec<Kind>, classes: Vec<String>, trace: Trace) -> Population {
        trace.jobs.iter().for_each(|job| kinds[job.request.kind as usize].share += 1.0 / trace.jobs.len() as f64);
        Population::mixed(parts, Mix { classes, kinds, source: Source::Trace(trace) })
    }

    /// Of a table of jobs, or of SWF. There is a kind for each class, and a last one for the rows with none.
    fn jobs(&self, classes: &[Class<'_>], is_swf: bool, reader: &mut Reader<'_>) -> Result<Population> {
        let names = if classes.is_empty() {
            self.rows.classes.clone()
        } else {
            classes.iter().map(|it| it.name.into()).collect()
        };
        let stand_ins = json!({"service": {"kind": "deterministic", "value": 0}});
        let (mut parts, mut defaults) = (Vec::new(), Vec::new());
        for index in 0..=names.len() {
            let keys = classes.get(index).map_or(self.top, |class| &class.keys);
            let job = JobSpec::read(&keys.clone().or(&Node::root(&stand_ins).object(&["service"])?), Some(1), reader)?;
            parts.push(Population::of(job, [self.n; 3], self.discipline)?);
            let counts = [keys.optional("k", count)?, keys.optional("r", count)?, keys.optional("r_f", count)?];
            let estimate = classes.get(index).and_then(|class| class.estimate);
            defaults.push(Defaults { counts, has_service: keys.get("service").is_some(), estimate });
        }
        let kinds: Vec<Kind> = parts.iter().enumerate().map(|(i, part)| part.kind([i, i], 0.0, 0.0)).collect();
        let known: Vec<Option<usize>> =
            self.rows.classes.iter().map(|name| names.iter().position(|it| it == name)).collect();

        // Clocks that count from 1970 would leave a float no digits for a task's time.
        let origin = Some(self.rows.rows[0].arrival.floor()).filter(|&first| first >= EPOCH).unwrap_or(0.0);
        let (mut jobs, mut counts, mut means) = (Vec::new(), Counts::default(), HashMap::new());
        for row in &self.rows.rows {
            if is_swf && row.r > Some(self.n as u32) {
                counts.wide += 1;
                continue;
            }
            let kind = match row.class.map(|class| (known[class as usize], &self.rows.classes[class as usize])) {
                Some((Some(kind), _)) => kind,
                Some((None, name)) => {
                    let message = format!("`{name}` is not in `classes`; {}", suggest(name, &names));
                    return Err(self.at(row, "`class`", Error::input(message)));
                }
                None if names.is_empty() => 0,
                None => {
                    return Err(self.at(row, "`class`", Error::input("is missing, but there are classes; name one")));
                }
            };
            let mut request = Request { kind: kind as u32, class: kind as u32, ..self.request(row, &defaults[kind])? };
            let stated = row.estimate.or(defaults[kind].estimate);
            request.estimate = match (stated, self.run_time(row, request.k)) {
                (_, Some(time)) if self.is_exact => exact(time, &parts[kind])?,
                (_, None) if self.is_exact => {
                    return Err(self.at(
                        row,
                        "`service`",
                        Error::input("is missing, and exact `estimates` need it; give it"),
                    ));
                }
                (Some(estimate), _) => estimate,
                (None, Some(time)) if is_swf || !defaults[kind].has_service => {
                    counts.unestimated += usize::from(is_swf || self.uses_estimates());
                    time
                }
                (None, _) if !self.uses_estimates() => 0.0,
                (None, _) => *means.entry((kind, request.k, request.r)).or_insert_with(|| {
                    mean_run_time(&System {
                        k: request.k as usize,
                        r: request.r as usize,
                        ..parts[kind].system.clone()
                    })
                }),
            };
            counts.cut += usize::from(row.is_cut);
            jobs.push(TracedJob { arrival: (row.arrival - origin) * self.scale, request, times: row.times.clone() });
        }
        if jobs.is_empty() {
            return Err(
                Error::out_of_range(format!("every job of the trace is wider than {}; raise it", self.n)).at("n")
            );
        }

        let trace = Trace { jobs, is_timed: true, times: self.rows.times.clone(), origin };
        let mut population = self.assemble(parts, kinds, names, trace);
        population.warnings.extend(self.warnings(&counts, classes));
        let shifted = format!("times count from {origin}, to keep their digits");
        population.warnings.extend(
            (origin > 0.0).then(|| Warning::new(WarningCode::TimesShifted, shifted).about(self.path.display())),
        );
        Ok(population)
    }

    /// Its counts.
    fn request(&self, row: &Row, defaults: &Defaults) -> Result<Request> {
        let own = [row.k, row.r, row.r_f].map(|count| count.map(|count| count as usize));
        let given = [0, 1, 2].map(|i| own[i].or(defaults.counts[i]));
        let missing = |column| Err(self.at(row, column, Error::input("is missing; give it there, or in the scenario")));
        let Some(k) = given[0] else { return missing("`k`") };
        if given[1..] == [None, None] {
            return missing("`r`");
        }
        let [r_f, r] =
            widths(given, self.n, self.discipline).map_err(|(key, error)| self.at(row, &format!("`{key}`"), error))?;
        let most_r = match row.times.len() {
            0 if !defaults.has_service => return missing("`service`"),
            0 | 1 => self.n,
            times if times == r => r,
            times => {
                let message = format!("has {times} times, but r = {r}; give one for all tasks, or one for each");
                return Err(self.at(row, "`service`", Error::input(message)));
            }
        };
        let [r_f, r, k, most_r] = [r_f, r, k, most_r].map(|count| count as u32);
        Ok(Request { r_f, r, k, most_r, ..Request::default() })
    }

    /// The k-th least of its times, if it has any.
    fn run_time(&self, row: &Row, k: u32) -> Option<f64> {
        match &self.rows.times[row.times.start as usize..row.times.end as usize] {
            [] => None,
            &[time] => Some(time),
            times => Some(*times.to_vec().select_nth_unstable_by(k as usize - 1, f64::total_cmp).1),
        }
    }

    fn uses_estimates(&self) -> bool {
        matches!(
            self.discipline,
            Discipline::Custom(_) | Discipline::Gang { order: Order::Backfill | Order::ShortestFirst, .. }
        )
    }

    fn warnings(&self, counts: &Counts, classes: &[Class<'_>]) -> Vec<Warning> {
        let counted = [
            (
                WarningCode::JobsSkipped,
                "jobs were skipped that have no time or no width, or are wider than n",
                self.rows.void + counts.wide,
            ),
            (WarningCode::JobsCut, "jobs ran past their estimates, and were cut to them", counts.cut),
            (WarningCode::JobsUnestimated, "jobs have no estimate, so their own times serve", counts.unestimated),
        ];
        let counted = counted.into_iter().filter(|(.., count)| *count > 0);
        let counted = counted
            .map(|(code, what, count)| Warning::new(code, format!("{what}: {count}")).about(self.path.display()));

        let all = |has: fn(&Row) -> bool| self.rows.rows.iter().all(has);
        let overridden = [
            ("k", all(|row| row.k.is_some())),
            ("r", all(|row| row.r.is_some())),
            ("r_f", all(|row| row.r_f.is_some())),
            (
                "service",
                all(|row| !row.times.is_empty()) && (!self.uses_estimates() || all(|row| row.estimate.is_some())),
            ),
            ("weight", true),
        ];
        let is_given = |key| self.top.get(key).is_some() || classes.iter().any(|class| class.keys.get(key).is_some());
        let unused = overridden.into_iter().filter(|&(key, is_overridden)| is_overridden && is_given(key));
        let unused = unused.map(|(key, _)| {
            Warning::new(WarningCode::KeyUnused, format!("`{key}` is not used, as the rows of the trace decide it"))
        });
        counted.chain(unused).collect()
    }

    /// Of the rows of Credence. There is a kind for each side, strategy and number of workers.
    fn products(&self, reader: &mut Reader<'_>) -> Result<Population> {
        self.top.require("machine", "a model from `kofn calibrate`, which gives the times of a `credence` trace")?;
        if self.is_exact {
            return Err(Error::input("cannot be exact, as the times are drawn; leave it out").at("trace.estimates"));
        }
        let (mut parts, mut kinds, mut known, mut jobs) = (Vec::new(), Vec::<Kind>::new(), HashMap::new(), Vec::new());
        for row in &self.rows.rows {
            let (side, class) = (row.side, row.class.unwrap_or(0) as usize);
            let kind = *known.entry((side, class, row.r)).or_insert(kinds.len());
            if kind == MAX_KINDS {
                let message = format!("is past the limit of {MAX_KINDS} different rows; use fewer sides");
                return Err(self.at(row, "1 (side)", Error::input(message)));
            }
            if kind == kinds.len() {
                let code = match self.rows.classes[class].as_str() {
                    "matdot" => json!({"kind": "matdot", "p": 2, "points": "chebyshev"}),
                    "polynomial" => json!({"kind": "polydot", "m": 2, "p": 2, "d": 2, "points": "chebyshev"}),
                    _ => json!({"kind": "uncoded"}),
                };
                let keys = json!({"code": code, "shape": {"rows": side, "inner": side, "cols": side}});
                let job = JobSpec::read(&Node::root(&keys).object(&["code", "shape"])?.or(self.top), None, reader)?;
                let refuse = |error| self.at(row, "3 (workers)", error);
                let [_, r] = widths([None, row.r.map(|r| r as usize), None], self.n, self.discipline)
                    .map_err(|it| refuse(it.1))?;
                let part = Population::of(job, [self.n, r, r], self.discipline).map_err(refuse)?;
                kinds.push(part.kind([kind, class], 0.0, mean_run_time(&part.system)));
                parts.push(part);
            }
            jobs.push(TracedJob { arrival: 0.0, request: kinds[kind].request, times: 0..0 });
        }
        let trace = Trace { jobs, is_timed: false, times: self.rows.times.clone(), origin: 0.0 };
        Ok(self.assemble(parts, kinds, self.rows.classes.clone(), trace))
    }
}
