//! Distributions as a scenario writes them.

use serde_json::Value;

use super::node::{Node, Object};
use super::sources::Sources;
use crate::error::{Error, Result};
use crate::input::io::json::plain;
use crate::input::io::samples::{Column, Decimal, Selection};
use crate::model::distribution::{AnyDistribution, Distribution, Gamma, Lognormal, Pareto, Uniform, Weibull};
use crate::model::system::Conditions;
use crate::simulator::registry::DISTRIBUTIONS;
use crate::warning::Warning;

/// The kind that stands for a distribution given in code.
pub const CUSTOM: &str = "custom";

/// Shorter times leave floats no room for the integrals of theory.
const LEAST_TIME: f64 = 1e-250;

pub const DECIMALS: [(&str, Decimal); 2] = [(".", Decimal::Point), (",", Decimal::Comma)];

type Build = fn(&Object<'_>, &mut Reader<'_>) -> Result<AnyDistribution>;

/// Each kind, its keys, and what builds it.
pub(super) const KINDS: [(&str, (&[&str], Build)); 9] = [
    ("deterministic", (&["value"], deterministic)),
    ("exponential", (&["rate", "mean"], exponential)),
    ("uniform", (&["min", "max"], uniform)),
    ("pareto", (&["scale", "shape"], pareto)),
    ("weibull", (&["shape", "scale"], weibull)),
    ("gamma", (&["shape", "scale"], gamma)),
    ("lognormal", (&["mu", "sigma", "mean", "sd"], lognormal)),
    ("mixture", (&["components"], mixture)),
    ("empirical", (&["samples", "file", "column", "where", "group", "decimal"], empirical)),
];

/// The keys that every kind has.
pub(super) const COMMON: [&str; 4] = ["factor", "shift", "description", "$schema"];

pub fn is_kind(name: &str) -> bool {
    KINDS.iter().any(|(kind, _)| *kind == name) || DISTRIBUTIONS.names().iter().any(|kind| kind == name)
}

/// The distribution that an object with no short forms stands for.
#[cfg(feature = "cli")]
pub fn read_law(distribution: &Value) -> Result<AnyDistribution> {
    Reader::new(&Sources::default()).read(&Node::root(distribution))
}

/// The times of an empirical distribution in the order given, and warnings. Its `file`, if any, is read from `path`.
#[cfg(feature = "cli")]
pub fn read_times(empirical: &Value, path: &std::path::Path) -> Result<(Vec<f64>, Vec<Warning>)> {
    let object = Node::root(empirical).object(&["kind", "samples", "file", "column", "where", "decimal"])?;
    object.exclusive(&["samples"], &["file", "column", "where", "decimal"])?;
    if let Some(samples) = object.get("samples") {
        return Ok((samples.times()?, Vec::new()));
    }
    let samples = crate::input::io::samples::read(&Default::default(), path, &selection(&object)?)?;
    let warnings = samples.warnings(path);
    Ok((samples.times, warnings))
}

pub struct Reader<'a> {
    pub sources: &'a Sources,
    pub warnings: Vec<Warning>,
    /// Of the scenario, once they are read.
    pub conditions: Conditions,
}

impl<'a> Reader<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, warnings: Vec::new(), conditions: Conditions::default() }
    }

    /// `node` is an object: numbers and paths were expanded when it was set.
    pub fn read(&mut self, node: &Node<'_>) -> Result<AnyDistribution> {
        if !node.value.is_object() {
            return Err(node.expected("a distribution: an object with a `kind`, a number, or the path of a model"));
        }
        let law = match DISTRIBUTIONS.find(&node.key, node.value, &COMMON) {
            Some(plugin) => plugin.build(())?,
            None if node.value["kind"] == CUSTOM => custom(&node.object(&[&COMMON[..], &["kind"]].concat())?, self)?,
            None => {
                let (build, object) = node.variant_beside(&KINDS, &COMMON, &DISTRIBUTIONS.names())?;
                build(&object, self)?
            }
        };
        let common =
            |name| node.entries()?.find(|(key, _)| *key == name).map(|(_, node)| node.non_negative()).transpose();
        let (factor, shift) = (common("factor")?.unwrap_or(1.0), common("shift")?.unwrap_or(0.0));
        let law = law.transformed(factor, shift);
        if law.survival(LEAST_TIME) < 0.5 * law.survival(f64::MIN_POSITIVE) {
            let message = format!("has most of its times below the limit of {LEAST_TIME:e}; use a shorter unit");
            return Err(Error::out_of_range(message).at(&node.key));
        }
        Ok(law)
    }
}

fn custom(object: &Object<'_>, reader: &mut Reader<'_>) -> Result<AnyDistribution> {
    let custom = reader.sources.custom.get(object.key()).cloned().map(AnyDistribution::shared);
    custom.ok_or_else(|| {
        Error::input("was defined in a program; run that program, or name a built-in kind").at(object.key())
    })
}

fn deterministic(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    Ok(AnyDistribution::constant(object.require("value", "the constant time")?.non_negative()?))
}

fn exponential(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    object.exclusive(&["rate"], &["mean"])?;
    Ok(AnyDistribution::exponential(match object.get("mean") {
        Some(mean) => mean.positive()?,
        None => object.require("rate", "a `rate` or a `mean`")?.positive()?.recip(),
    }))
}

fn uniform(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    let min = object.require("min", "the least time")?.non_negative()?;
    let max = object
        .require("max", "the greatest time")?
        .number_where(|max| max >= min, &format!("at least `min`, {min}"))?;
    Ok(if min == max { AnyDistribution::constant(min) } else { AnyDistribution::new(Uniform { min, max }) })
}

fn shape_and_scale(object: &Object<'_>) -> Result<(f64, f64)> {
    let parameter = |name| object.require(name, "a `shape` and a `scale`")?.positive();
    Ok((parameter("shape")?, parameter("scale")?))
}

fn pareto(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    shape_and_scale(object).map(|(shape, scale)| AnyDistribution::new(Pareto { scale, shape }))
}

fn weibull(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    let (shape, scale) = shape_and_scale(object)?;
    Ok(if shape == 1.0 { AnyDistribution::exponential(scale) } else { AnyDistribution::new(Weibull { shape, scale }) })
}

fn gamma(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    let (shape, scale) = shape_and_scale(object)?;
    if shape == 1.0 {
        return Ok(AnyDistribution::exponential(scale));
    }
    let (least, most) = (Gamma::MIN_SHAPE, Gamma::MAX_SHAPE);
    let problem =
        format!("`shape` is past the limits of {least:e} to {most:e}; use a deterministic time, or a mixture");
    Gamma::new(shape, scale).map(AnyDistribution::new).ok_or_else(|| Error::out_of_range(problem).at(object.key()))
}

fn lognormal(object: &Object<'_>, _: &mut Reader<'_>) -> Result<AnyDistribution> {
    object.exclusive(&["mu", "sigma"], &["mean", "sd"])?;
    let parameter = |name| object.require(name, "`mu` and `sigma` of the logarithm, or `mean` and `sd` of the time");
    let lognormal = if object.get("mean").or(object.get("sd")).is_some() {
        let mean = parameter("mean")?.positive()?;
        let sd = parameter("sd")?
            .number_where(|sd| (0.0..1e100).contains(&(sd / mean)), "from 0 to 10¹⁰⁰ times the mean")?;
        Lognormal::with_moments(mean, sd)
    } else {
        Lognormal { mu: parameter("mu")?.number()?, sigma: parameter("sigma")?.non_negative()? }
    };
    Ok(if lognormal.sigma == 0.0 {
        AnyDistribution::constant(lognormal.mu.exp())
    } else {
        AnyDistribution::new(lognormal)
    })
}

fn mixture(object: &Object<'_>, reader: &mut Reader<'_>) -> Result<AnyDistribution> {
    let components = object.require("components", "a list of objects with a `weight` and a `distribution`")?;
    let mut weighted = Vec::new();
    for component in components.items()? {
        let component = component.object(&["weight", "distribution"])?;
        let weight = component.require("weight", "its share of the draws")?.non_negative()?;
        weighted.push((weight, reader.read(&component.require("distribution", "what it draws from")?)?));
    }
    let all_zero = || Error::out_of_range("every weight is 0; raise one").at(&components.key);
    AnyDistribution::mixture(weighted).ok_or_else(all_zero)
}

fn empirical(object: &Object<'_>, reader: &mut Reader<'_>) -> Result<AnyDistribution> {
    object.exclusive(&["samples"], &["file", "column", "where", "group", "decimal"])?;
    if let Some(group) = object.get("group").filter(|_| !matches!(object.key().rsplit('.').next(), Some("service"))) {
        return Err(Error::input("is only for a `service` that is wholly empirical; leave it out").at(&group.key));
    }
    if let Some(samples) = object.get("samples") {
        return reader.sources.list(&samples);
    }

    let file = object.require("file", "a `file` of times, or a list of `samples`")?;
    let (law, warnings) =
        reader.sources.file(file.text()?.into(), selection(object)?).map_err(|error| error.at(&file.key))?;
    reader.warnings.extend(warnings);
    Ok(law)
}

/// The cells of its file that an empirical distribution names.
fn selection(object: &Object<'_>) -> Result<Selection> {
    let column = |node: Node<'_>| match node.value.as_str() {
        Some(name) => Ok(Column::Name(name.into())),
        None => Ok(Column::Number(
            node.count(1..=1_000_000).map_err(|_| node.expected("a name, or a number from 1"))? as usize
        )),
    };
    let filter = |(name, node): (&str, Node<'_>)| match node.value {
        Value::Array(_) | Value::Object(_) | Value::Null => Err(node.expected("one number or text")),
        value => Ok((Column::Name(name.into()), plain(value))),
    };
    Ok(Selection {
        column: object.optional("column", column)?,
        filters: object.optional("where", |node| node.entries()?.map(filter).collect())?.unwrap_or_default(),
        group: object.optional("group", column)?,
        decimal: object.optional("decimal", |node| node.choice(&DECIMALS))?,
    })
}
