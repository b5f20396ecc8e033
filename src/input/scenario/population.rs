//! The jobs of a scenario: all alike, or in classes, or in a trace.

use super::distribution::Reader;
use super::job::JobSpec;
use super::node::{Node, Object};
use super::{policy, trace};
use crate::error::{Error, Result};
use crate::input::io::trace::MAX_CLASSES;
use crate::model::code::Scheme;
use crate::model::system::{Discipline, Kind, Mix, Request, System};
use crate::theory::{OrderStatistic, moments};
use crate::warning::{Warning, WarningCode};

pub const MAX_SERVERS: u64 = 1_000_000;
/// No run is long enough to tell anything of a rarer class.
const LEAST_SHARE: f64 = 1e-7;
pub(super) const CLASS_KEYS: [&str; 7] = ["name", "weight", "r_f", "r", "k", "service", "estimate"];

/// A system, with what it is made from and the code for its r.
#[derive(Clone)]
pub struct Population {
    pub system: System,
    pub job: JobSpec,
    pub scheme: Option<Scheme>,
    pub warnings: Vec<Warning>,
}

/// An entry of `classes`.
pub struct Class<'a> {
    pub name: &'a str,
    pub weight: f64,
    pub estimate: Option<f64>,
    /// Its own, and then the scenario's.
    pub keys: Object<'a>,
}

impl Population {
    pub fn read(top: &Object<'_>, discipline: &Discipline, reader: &mut Reader<'_>) -> Result<Self> {
        // `adapt` pools task times, as if they were independent and alike.
        top.exclusive(&["classes", "job_size"], &["adapt"])?;
        let classes = top.optional("classes", |node| classes(&node, top))?.unwrap_or_default();
        let mut population = match top.get("trace") {
            Some(node) => trace::read(&node, top, &classes, discipline, reader)?,
            None if reader.conditions.serving.is_some() => Self::queries(top, discipline, reader)?,
            None if classes.is_empty() => Self::alike(top, discipline, reader)?,
            None => Self::in_classes(top, &classes, discipline, reader)?,
        };
        if let Some(node) = top.get("adapt") {
            population.adapt(&node)?;
        }
        Ok(population)
    }

    /// The jobs that `keys` describe.
    pub fn alike(keys: &Object<'_>, discipline: &Discipline, reader: &mut Reader<'_>) -> Result<Self> {
        let job = JobSpec::read(keys, keys.optional("k", count)?, reader)?;
        let counts = counts(keys, job.k, discipline)?;
        Self::of(job, counts, discipline)
    }

    /// Of parity serving.
    fn queries(top: &Object<'_>, discipline: &Discipline, reader: &mut Reader<'_>) -> Result<Self> {
        let n = count(top.require("n", "the number of servers")?)?;
        for key in ["k", "r", "r_f"] {
            // Forking to all servers is another way to say that there is one queue.
            if top.optional(key, count)?.is_some_and(|count| count > 1 && (key, count) != ("r_f", n)) {
                return Err(
                    Error::out_of_range("must be 1 with `serving`, as a query is one task; leave it out").at(key)
                );
            }
        }
        let job = JobSpec::read(top, Some(1), reader)?;
        let others = [
            ("overhead.cancel", job.overhead.cancel.is_some()),
            ("overhead.decode", job.overhead.decode.is_some()),
            ("failures.trace", job.conditions.has_fault_trace()),
        ];
        if let Some((key, _)) = others.into_iter().find(|(_, is_there)| *is_there) {
            return Err(Error::out_of_range("cannot go with `serving`; remove one of them").at(key));
        }
        let discipline = policy::of_serving(discipline, job.conditions.busy)?;
        Self::of(job, [n, 1, 1], &discipline)
    }

    pub fn of(job: JobSpec, [n, r_f, r]: [usize; 3], discipline: &Discipline) -> Result<Self> {
        let scheme = job.scheme(r)?;
        let k = scheme.as_ref().map(Scheme::threshold).or(job.k).expect("a job has a k or a code");
        let (system, warnings) = job.system([n, r_f, r, k], scheme.as_ref(), discipline.clone());
        Ok(Self { system, job, scheme, warnings })
    }

    fn in_classes(
        top: &Object<'_>,
        classes: &[Class<'_>],
        discipline: &Discipline,
        reader: &mut Reader<'_>,
    ) -> Result<Self> {
        let greatest = classes.iter().map(|class| class.weight).fold(0.0, f64::max);
        if greatest == 0.0 {
            return Err(Error::out_of_range("every weight is 0; raise one").at("classes"));
        }
        let total: f64 = classes.iter().map(|class| class.weight / greatest).sum();
        if let Some(index) = classes.iter().position(|it| it.weight > 0.0 && it.weight / greatest < LEAST_SHARE * total)
        {
            let message = format!("is below the limit of {LEAST_SHARE:e} of all weights; raise it, or make it 0");
            return Err(Error::out_of_range(message).at(format!("classes.{index}.weight")));
        }
        let parts: Vec<Self> =
            classes.iter().map(|class| Self::alike(&class.keys, discipline, reader)).collect::<Result<_>>()?;
        let kind = |(index, (class, part)): (usize, (&Class<'_>, &Self))| {
            let estimate = class.estimate.unwrap_or_else(|| mean_run_time(&part.system));
            part.kind([index, index], class.weight / greatest / total, estimate)
        };
        let kinds = classes.iter().zip(&parts).enumerate().map(kind).collect();
        let mut mixed = Self::mixed(parts, Mix::drawn(classes.iter().map(|class| class.name.into()).collect(), kinds));
        let widths = mixed.system.kinds().map(|(_, kind)| kind.r_f);
        check_groups(&mixed.system, widths.clone().min() == widths.max())?;
        let is_overridden =
            |key: &&str| classes.iter().all(|class| class.keys.get(key).is_some_and(|node| node.key != *key));
        let unused =
            ["r_f", "r", "k", "service"].into_iter().filter(|key| top.get(key).is_some()).filter(is_overridden);
        let warning =
            |key| Warning::new(WarningCode::KeyUnused, format!("`{key}` is not used, as every class has its own"));
        mixed.warnings.extend(unused.map(warning));
        Ok(mixed)
    }

    /// These jobs, as the kind and the class with those numbers.
    pub fn kind(&self, [kind, class]: [usize; 2], share: f64, estimate: f64) -> Kind {
        let request = Request { kind: kind as u32, class: class as u32, ..self.system.request(estimate) };
        Kind { system: self.system.clone(), share, request }
    }

    /// The `parts` are the kinds of the `mix`. Of their warnings, the first of each sort is kept.
    pub fn mixed(parts: Vec<Self>, mix: Mix) -> Self {
        let mut warnings: Vec<Warning> = Vec::new();
        for warning in parts.iter().flat_map(|part| &part.warnings) {
            warnings.extend(warnings.iter().all(|it| it.code != warning.code).then(|| warning.clone()));
        }
        let widest = parts.into_iter().max_by_key(|part| part.system.r_f).expect("a mix has a kind");
        Self { system: System { mix: Some(mix.into()), ..widest.system }, job: widest.job, scheme: None, warnings }
    }

    fn adapt(&mut self, node: &Node<'_>) -> Result<()> {
        let System { n, r_f, r, k, ref discipline, .. } = self.system;
        let adapt = policy::adaptation(node, n, k)?;
        let refuse = |problem: String| Err(Error::out_of_range(problem).at("adapt"));
        if r > adapt.r_max && self.system.mix.is_none() {
            return refuse(format!("starts at r = {r}, which is above its r_max of {}; give a lower r", adapt.r_max));
        }
        if self.system.mix.is_none() {
            // A code must have tasks for any r that may be chosen.
            let widest = Self::of(self.job.clone(), [n, adapt.r_max, adapt.r_max], discipline)?;
            if widest.system.k != k || widest.system.completion.is_some() || widest.system.parts.is_some() {
                return refuse(
                    "needs a job that any k tasks complete, with one k for every r; use another code".into(),
                );
            }
            *self = Self { system: System { r_f, r, ..widest.system }, ..widest };
        }
        self.system.adapt = Some(adapt);
        check_groups(&self.system, false)
    }
}

/// Fixed groups of servers need jobs that are `equally_wide`.
pub fn check_groups(system: &System, equally_wide: bool) -> Result<()> {
    let message = "has fixed groups of servers, which jobs of different widths cannot share; leave `group` out";
    if system.is_grouped() && !equally_wide { Err(Error::out_of_range(message).at("policy")) } else { Ok(()) }
}

/// E[X(k:r)], for a job of the mean size.
pub fn mean_run_time(system: &System) -> f64 {
    moments(system, &OrderStatistic::of_job(system)).mean
}

fn classes<'a>(node: &Node<'a>, top: &Object<'a>) -> Result<Vec<Class<'a>>> {
    if node.items()?.len() > MAX_CLASSES {
        return Err(Error::input(format!("is past the limit of {MAX_CLASSES} classes; use fewer")).at(&node.key));
    }
    let mut classes: Vec<Class<'a>> = Vec::new();
    for node in node.items()? {
        let own = node.object(&CLASS_KEYS)?;
        let named = own.require("name", "a name for its results")?;
        let name = named.text()?;
        if name.is_empty() || classes.iter().any(|other| other.name == name) {
            return Err(named.expected("a name that no other class has"));
        }
        let weight = own.optional("weight", |node| node.non_negative())?.unwrap_or(1.0);
        let estimate = own.optional("estimate", |node| node.non_negative())?;
        classes.push(Class { name, weight, estimate, keys: own.or(top) });
    }
    Ok(classes)
}

pub fn count(node: Node<'_>) -> Result<usize> {
    node.count(1..=MAX_SERVERS).map(|count| count as usize)
}

/// n, r_f and r.
fn counts(keys: &Object<'_>, k: Option<usize>, discipline: &Discipline) -> Result<[usize; 3]> {
    let n = count(keys.require("n", "the number of servers")?)?;
    let given = [k, keys.optional("r", count)?, keys.optional("r_f", count)?];
    let place = |(name, error): (&str, Error)| match keys.get(name).map(|node| node.key) {
        // A class may be at odds with a key that it takes from the top.
        Some(key) if key.contains('.') => error.at(key),
        _ => error.at(name).at(keys.key()),
    };
    let [r_f, r] = widths(given, n, discipline).map_err(place)?;
    Ok([n, r_f, r])
}

/// r_f and r, from what is `given` of k, r and r_f. An error comes with the name of the one at fault.
pub fn widths(
    given @ [_, given_r, given_r_f]: [Option<usize>; 3],
    n: usize,
    discipline: &Discipline,
) -> std::result::Result<[usize; 2], (&'static str, Error)> {
    let (r_f, r) = (given_r_f.or(given_r).unwrap_or(n), given_r.or(given_r_f).unwrap_or(n));
    // Only the keys that were given are named, as the others follow them.
    let named =
        ["k", "r", "r_f"].into_iter().zip(given).filter_map(|(key, count)| Some((key, count?))).chain([("n", n)]);
    if let Some(((low, a), (high, b))) = named.clone().zip(named.skip(1)).find(|(low, high)| low.1 > high.1) {
        let message =
            format!("{low} = {a} is above {high} = {b}; lower {low} or raise {high}, so that k ≤ r ≤ r_f ≤ n");
        return Err((low, Error::out_of_range(message)));
    }
    if matches!(discipline, Discipline::Gang { .. }) && r_f != r {
        let message =
            format!("r_f = {r_f} differs from r = {r}, but gang starts every task that it forks; leave r_f out");
        return Err(("r_f", Error::out_of_range(message)));
    }
    Ok([r_f, r])
}
