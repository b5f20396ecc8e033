//! Builds a system whose jobs are all alike, or are drawn from classes.

use itertools::Itertools;

use super::format::{join, missing};
use super::job::{Built, JobSpec, Times};
use super::keys::{ClassKeys, Keys};
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::model::{Kind, Mix, Request, System};
use crate::theory::{OrderStatistic, moments};
use crate::warning::{Warning, WarningCode};

/// No run is long enough to tell anything of a rarer class.
const LEAST_SHARE: f64 = 1e-7;
/// The names of the counts that a class or a row of a trace can give, in the order of [`Counts`].
pub const COUNTS: [&str; 3] = ["k", "r", "r_f"];

/// k, r and r_f, as far as they are given.
pub type Counts = [Option<usize>; 3];

/// The jobs of one class, with the top-level keys for those that it lacks.
pub struct Class {
    pub job: JobSpec,
    pub counts: Counts,
    pub estimate: Option<f64>,
}

impl Class {
    /// The jobs that belong to no class.
    pub fn top(job: &JobSpec, keys: &Keys) -> Self {
        let counts = if keys.serving.is_some() { [Some(1), Some(1), None] } else { [keys.k, keys.r, keys.r_f] };
        Self { job: JobSpec { k: counts[0], ..job.clone() }, counts, estimate: None }
    }

    /// One for each entry of `classes`.
    pub fn all(job: &JobSpec, keys: &Keys, reader: &mut Reader<'_>) -> Result<Vec<Self>> {
        let class = |(index, own): (usize, &ClassKeys)| {
            if own.name.is_empty() || keys.classes[..index].iter().any(|other| other.name == own.name) {
                return Err(Error::input("must be a name that no other class has").at(format!("classes.{index}.name")));
            }
            let counts = [own.k.or(keys.k), own.r.or(keys.r), own.r_f.or(keys.r_f)];
            let job = JobSpec { k: counts[0], ..job.clone() }.with_service(own.service.as_ref(), keys, reader)?;
            Ok(Self { job, counts, estimate: own.estimate })
        };
        keys.classes.iter().enumerate().map(class).collect()
    }

    /// The system in which all jobs are of this class. `key` is the class's dotted key, and `own` its own counts.
    fn build(&self, key: &str, own: Counts) -> Result<Built> {
        let Self { job, counts, .. } = self;
        if let Times::Absent = job.times {
            let wanted = "the distribution of task times, such as exponential:rate=1, or else a `machine`";
            return Err(missing(join(key, "service"), wanted));
        }
        if job.k.is_none() && job.code.is_none() {
            return Err(missing(join(key, "k"), "the number of tasks that finish a job, or else a `code`"));
        }
        // A class may be at odds with a count that it takes from the top level.
        let [r_f, r] = widths(*counts, job.n).map_err(|(count, error)| match own[count] {
            Some(_) => error.at(join(key, COUNTS[count])),
            None => error.at(COUNTS[count]).at(key),
        })?;
        job.build(r_f, r)
    }
}

/// The system of a scenario that has no trace.
pub fn build(job: &JobSpec, keys: &Keys, reader: &mut Reader<'_>) -> Result<Built> {
    match &keys.classes[..] {
        [] => Class::top(job, keys).build("", [None; 3]),
        _ => in_classes(&Class::all(job, keys, reader)?, keys, &reader.estimates),
    }
}

/// `settled` is empty, or has the run time that policies are told for each class.
fn in_classes(classes: &[Class], keys: &Keys, settled: &[f64]) -> Result<Built> {
    let greatest = keys.classes.iter().map(|own| own.weight).fold(0.0, f64::max);
    if greatest == 0.0 {
        return Err(Error::out_of_range("every weight is 0; raise one").at("classes"));
    }
    let total: f64 = keys.classes.iter().map(|own| own.weight / greatest).sum();
    let (mut parts, mut kinds) = (Vec::new(), Vec::new());
    for (index, (class, own)) in classes.iter().zip(&keys.classes).enumerate() {
        let key = join("classes", index);
        if own.weight > 0.0 && own.weight / greatest < LEAST_SHARE * total {
            let message = format!("is below the limit of {LEAST_SHARE:e} of all weights; raise it, or make it 0");
            return Err(Error::out_of_range(message).at(join(&key, "weight")));
        }
        let part = class.build(&key, [own.k, own.r, own.r_f])?;
        let estimate = class.estimate.or(settled.get(index).copied()).unwrap_or_else(|| mean_run_time(&part.system));
        let request = Request { kind: index as u32, class: index as u32, ..part.system.request(estimate) };
        kinds.push(Kind { system: part.system.clone(), share: own.weight / greatest / total, request });
        parts.push(part);
    }
    let mut built = mixed(parts, Mix::drawn(keys.classes.iter().map(|own| own.name.clone()).collect(), kinds));

    let all = |has: fn(&ClassKeys) -> bool| keys.classes.iter().all(has);
    let unused = [
        ("r_f", keys.r_f.is_some() && all(|own| own.r_f.is_some())),
        ("r", keys.r.is_some() && all(|own| own.r.is_some())),
        ("k", keys.k.is_some() && all(|own| own.k.is_some())),
        ("service", keys.service.is_some() && all(|own| own.service.is_some())),
    ];
    for (key, _) in unused.into_iter().filter(|(_, is_unused)| *is_unused) {
        let message = format!("`{key}` is not used, as every class has its own");
        built.warnings.push(Warning::new(WarningCode::KeyUnused, message));
    }
    Ok(built)
}

/// The system whose kinds of job are the `parts`. Of their warnings, it keeps the first with each code.
pub fn mixed(parts: Vec<Built>, mix: Mix) -> Built {
    let warnings = parts.iter().flat_map(|part| &part.warnings).unique_by(|it| it.code()).cloned().collect();
    let products = parts.iter().flat_map(|part| part.products.clone()).collect();
    let widest = parts.into_iter().max_by_key(|part| part.system.r_f).expect("a mix has a kind");
    Built { system: System { mix: Some(mix.into()), ..widest.system }, scheme: None, products, warnings }
}

/// E[X(k:r)], for a job of the mean size.
pub fn mean_run_time(system: &System) -> f64 {
    moments(system, &OrderStatistic::of_job(system)).mean
}

/// r_f and r, from the counts that are `given`. An error comes with the place in [`COUNTS`] of the count at fault.
pub fn widths(given @ [_, r, r_f]: Counts, n: usize) -> Result<[usize; 2], (usize, Error)> {
    // An error names only counts that were given, as the others follow them.
    let counts = given.into_iter().chain([Some(n)]).enumerate().filter_map(|(place, count)| Some((place, count?)));
    if let Some(((place, a), (next, b))) = counts.clone().zip(counts.skip(1)).find(|(low, high)| low.1 > high.1) {
        let (low, high) = (COUNTS[place], COUNTS.get(next).unwrap_or(&"n"));
        let message =
            format!("{low} = {a} is above {high} = {b}; lower {low} or raise {high}, so that k ≤ r ≤ r_f ≤ n");
        return Err((place, Error::out_of_range(message)));
    }
    Ok([r_f.or(r).unwrap_or(n), r.or(r_f).unwrap_or(n)])
}
