//! The keys of a distribution, and the distribution that they stand for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound::{Included, Unbounded};

use serde_json::Value;

use super::format::{
    self, CUSTOM, Declared, Key, MAX_COUNT, NON_NEGATIVE, Node, POSITIVE, Presence, ShortForm, TIMES, Type, declare,
    join, missing, out_of_range,
};
use super::sources::Sources;
use crate::error::{Error, Result};
use crate::input::io::json::plain;
use crate::input::io::samples::{Column, Decimal, Selection};
use crate::model::{AnyDistribution, Distribution, Gamma, Lognormal, Pareto, Uniform, Weibull};
use crate::simulator::DISTRIBUTIONS;
use crate::warning::Warning;

/// Shorter times leave floats no room for the integrals of theory.
const LEAST_TIME: f64 = 1e-250;
const GAMMA_SHAPE: Type = Type::Number(
    Included(Gamma::MIN_SHAPE),
    Included(Gamma::MAX_SHAPE),
    "within the limits of 1e-6 to 1e8; use a deterministic time, or a mixture",
);
const CELL: Type =
    Type::Either(&[Type::Text, Type::Number(Unbounded, Unbounded, ""), Type::Flag], "one number or text");
const SHAPE: &str = "the shape parameter";

/// The keys that every kind has.
const COMMON: &[Key] = &[
    Key::new("factor", NON_NEGATIVE, "a factor on each draw; by default 1", Presence::Optional),
    Key::new("shift", NON_NEGATIVE, "a time that is added to each draw; by default 0", Presence::Optional),
    Key::new("description", Type::Any, "free text", Presence::Note),
    Key::new("$schema", Type::Text, "the path of a schema, for an editor", Presence::Note),
];

declare! {
    /// A kind of distribution, with its parameters.
    enum Family in DISTRIBUTIONS, with COMMON {
        "deterministic" => Deterministic { value: f64 => NON_NEGATIVE, "the constant time"; }
        "exponential" => Exponential {
            rate: Option<f64> => POSITIVE, "the rate";
            mean: Option<f64> => POSITIVE, "the mean, in place of the rate", instead_of(&["rate"]);
        }
        "uniform" => Uniform {
            min: f64 => NON_NEGATIVE, "the least time";
            max: f64 => NON_NEGATIVE, "the greatest time";
        }
        "pareto" => Pareto { scale: f64 => POSITIVE, "the least time"; shape: f64 => POSITIVE, "the tail index"; }
        "weibull" => Weibull { shape: f64 => POSITIVE, SHAPE; scale: f64 => POSITIVE, "the scale parameter"; }
        "gamma" => Gamma { shape: f64 => GAMMA_SHAPE, SHAPE; scale: f64 => POSITIVE, "the scale parameter"; }
        "lognormal" => Lognormal {
            mu: Option<f64>, "the mean of the logarithm";
            sigma: Option<f64> => NON_NEGATIVE, "the standard deviation of the logarithm";
            mean: Option<f64> => POSITIVE, "the mean of the time", excludes(&["mu", "sigma"]);
            sd: Option<f64> => NON_NEGATIVE, "the standard deviation of the time", excludes(&["mu", "sigma"]);
        }
        "mixture" => Mixture { components: Vec<Component>, "a list of objects with a `weight` and a `distribution`"; }
        "empirical" => Empirical {
            samples: Option<Vec<f64>> => TIMES, "equally likely times",
                excludes(&["file", "column", "where", "group", "decimal"]);
            file: Option<String> => Type::Path, "a table of times, or a hyperfine export";
            column: Option<Column>, "the column of the times: a name, or a number from 1";
            r#where: Value = Value::Null => Type::Map(&[], &CELL, 0), "columns, with the values that a row must have";
            group: Option<Column>, "a column whose rows go together in a job";
            decimal: Option<Decimal>, "the decimal mark, if the table does not show it";
        }
        CUSTOM => Custom {}
    }

    /// One part of a mixture.
    struct Component {
        weight: f64 => NON_NEGATIVE, "its share of the draws";
        distribution: DistributionSpec, "the distribution that it draws from";
    }

    choice Decimal { "." => Self::Point, "," => Self::Comma }
}

impl Declared for Column {
    const TYPE: Type = Type::Either(&[Type::Text, Type::Count(1, MAX_COUNT)], "a name, or a number from 1");

    fn read(node: &Node<'_>) -> Self {
        node.value.as_str().map_or_else(|| Self::Number(usize::read(node)), |name| Self::Name(name.into()))
    }
}

/// A distribution as a scenario gives it: X = `shift` + `factor` × a draw of the `family`.
pub struct DistributionSpec {
    /// The dotted key that it stands at.
    pub key: String,
    /// A hash of its JSON, by which the points of a sweep find the work that they share.
    pub fingerprint: u64,
    family: Family,
    factor: f64,
    shift: f64,
}

impl Declared for DistributionSpec {
    const TYPE: Type = Type::Short(ShortForm::Distribution, || Family::TYPE);

    fn read(node: &Node<'_>) -> Self {
        let mut hasher = DefaultHasher::new();
        node.value.hash(&mut hasher);
        let (factor, shift) = (f64::entry(node, "factor").unwrap_or(1.0), f64::entry(node, "shift").unwrap_or(0.0));
        Self { key: node.key(), fingerprint: hasher.finish(), family: Family::read(node), factor, shift }
    }
}

/// The distribution that an object with no short forms stands for.
pub fn read_distribution(distribution: &Value) -> Result<AnyDistribution> {
    Reader { sources: &Sources::default(), warnings: Vec::new() }.read(&format::parse("", distribution)?)
}

/// The times of an empirical distribution in the order given, and warnings. Its `file`, if any, is read from `path`.
pub fn read_times(empirical: &Value, path: &std::path::Path) -> Result<(Vec<f64>, Vec<Warning>)> {
    match format::parse("", empirical)? {
        Family::Empirical { samples: Some(times), .. } => Ok((times, Vec::new())),
        family => {
            let samples = crate::input::io::samples::read(&Default::default(), path, &family.selection())?;
            let warnings = samples.warnings(path);
            Ok((samples.times, warnings))
        }
    }
}

impl Family {
    /// The cells of its file that an empirical distribution names.
    fn selection(&self) -> Selection {
        let Self::Empirical { column, r#where, group, decimal, .. } = self else { return Selection::default() };
        let filters = r#where.as_object().into_iter().flatten();
        let filters = filters.map(|(name, value)| (Column::Name(name.clone()), plain(value))).collect();
        Selection { column: column.clone(), filters, group: group.clone(), decimal: *decimal }
    }
}

/// Builds distributions, and collects the warnings of the files that they name.
pub struct Reader<'a> {
    pub sources: &'a Sources,
    pub warnings: Vec<Warning>,
}

impl Reader<'_> {
    pub fn read(&mut self, spec: &DistributionSpec) -> Result<AnyDistribution> {
        let distribution = self.of_family(&spec.family, &spec.key)?.transformed(spec.factor, spec.shift);
        if distribution.survival(LEAST_TIME) < 0.5 * distribution.survival(f64::MIN_POSITIVE) {
            let message = format!("has most of its times below the limit of {LEAST_TIME:e}; use a shorter unit");
            return Err(Error::out_of_range(message).at(&spec.key));
        }
        Ok(distribution)
    }

    fn of_family(&mut self, family: &Family, key: &str) -> Result<AnyDistribution> {
        let at = |name| join(key, name);
        Ok(match *family {
            Family::Deterministic { value } => AnyDistribution::constant(value),
            Family::Exponential { rate, mean } => {
                let mean = mean.or(rate.map(f64::recip)).ok_or_else(|| missing(at("rate"), "a `rate` or a `mean`"))?;
                AnyDistribution::exponential(mean)
            }
            Family::Uniform { min, max } if max < min => {
                return Err(out_of_range(at("max"), max, &format!("at least `min`, {min}")));
            }
            Family::Uniform { min, max } if min == max => AnyDistribution::constant(min),
            Family::Uniform { min, max } => AnyDistribution::new(Uniform { min, max }),
            Family::Pareto { scale, shape } => AnyDistribution::new(Pareto { scale, shape }),
            Family::Weibull { shape: 1.0, scale } | Family::Gamma { shape: 1.0, scale } => {
                AnyDistribution::exponential(scale)
            }
            Family::Weibull { shape, scale } => AnyDistribution::new(Weibull { shape, scale }),
            Family::Gamma { shape, scale } => {
                AnyDistribution::new(Gamma::new(shape, scale).expect("the shape is within its limits"))
            }
            Family::Lognormal { mu, sigma, mean, sd } => lognormal([mu, sigma], [mean, sd], key)?,
            Family::Mixture { ref components } => {
                let weighted = components.iter().map(|it| Ok((it.weight, self.read(&it.distribution)?)));
                let all_zero = || Error::out_of_range("every weight is 0; raise one").at(at("components"));
                AnyDistribution::mixture(weighted.collect::<Result<_>>()?).ok_or_else(all_zero)?
            }
            Family::Empirical { samples: Some(ref samples), .. } => self.sources.list(key, samples),
            Family::Empirical { group: Some(_), .. } if key.rsplit('.').next() != Some("service") => {
                let message = "is only for a `service` that is wholly empirical; leave it out";
                return Err(Error::input(message).at(at("group")));
            }
            Family::Empirical { file: Some(ref file), .. } => {
                let read = self.sources.samples(file.into(), family.selection());
                let (distribution, warnings) = read.map_err(|error| error.at(at("file")))?;
                self.warnings.extend(warnings);
                distribution
            }
            Family::Empirical { .. } => return Err(missing(at("file"), "a `file` of times, or a list of `samples`")),
            Family::Custom {} => self.sources.custom(key)?,
            Family::Registered(ref json) => {
                let common = Vec::from_iter(COMMON.iter().map(|key| key.name));
                DISTRIBUTIONS.build(key, json, &common, ())?
            }
        })
    }
}

/// A lognormal distribution from the moments of the logarithm, or else from those of the time.
fn lognormal([mu, sigma]: [Option<f64>; 2], [mean, sd]: [Option<f64>; 2], key: &str) -> Result<AnyDistribution> {
    let wanted = "`mu` and `sigma` of the logarithm, or `mean` and `sd` of the time";
    let given = |name, value: Option<f64>| value.ok_or_else(|| missing(join(key, name), wanted));
    let lognormal = if mean.or(sd).is_some() {
        let (mean, sd) = (given("mean", mean)?, given("sd", sd)?);
        if sd / mean >= 1e100 {
            return Err(out_of_range(join(key, "sd"), Value::from(sd), "from 0 to 10¹⁰⁰ times the mean"));
        }
        Lognormal::with_moments(mean, sd)
    } else {
        Lognormal { mu: given("mu", mu)?, sigma: given("sigma", sigma)? }
    };
    let Lognormal { mu, sigma } = lognormal;
    Ok(if sigma == 0.0 { AnyDistribution::constant(mu.exp()) } else { AnyDistribution::new(lognormal) })
}
