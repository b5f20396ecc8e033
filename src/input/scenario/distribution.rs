//! The keys of a distribution.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound::{Included, Unbounded};

use serde_json::Value;

use super::format::{
    self, CUSTOM, Declared, Key, MAX_COUNT, NON_NEGATIVE, Node, POSITIVE, Presence, ShortForm, TIMES, Type, declare,
};
use crate::input::io::json::plain;
use crate::input::io::samples::{Column, Decimal, Selection};
use crate::model::{Gamma, RowOrder};
use crate::simulator::DISTRIBUTIONS;

const GAMMA_SHAPE: Type = Type::Number(
    Included(Gamma::MIN_SHAPE),
    Included(Gamma::MAX_SHAPE),
    "within the limits of 1e-6 to 1e8; use a deterministic time, or a mixture",
);
const CELL: Type =
    Type::Either(&[Type::Text, Type::Number(Unbounded, Unbounded, ""), Type::Flag], "one number or text");
const FITTED_TO: Type = Type::Number(Included(1.0), Unbounded, "a number of samples, 1 or more");
const SHAPE: &str = "the shape parameter";

/// The keys that every kind has.
pub const COMMON: &[Key] = &[
    Key::new("factor", NON_NEGATIVE, "a factor on each draw; by default 1", Presence::Optional),
    Key::new("shift", NON_NEGATIVE, "a time that is added to each draw; by default 0", Presence::Optional),
    Key::new("fitted_to", FITTED_TO, "the number of samples that it rests on, for data intervals", Presence::Optional),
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
            order: Option<RowOrder>, "how tasks take the rows; by default independently", excludes(&["group"]);
            exact: bool = false, "whether the samples are the distribution itself, so that there is no data interval";
            relative: bool = false, "whether the samples are divided by their median";
        }
        CUSTOM => Custom {}
    }

    /// One part of a mixture.
    struct Component {
        weight: f64 => NON_NEGATIVE, "its share of the draws";
        distribution: DistributionSpec, "the distribution that it draws from";
    }

    choice Decimal { "." => Self::Point, "," => Self::Comma }
    choice RowOrder { "independent" => Self::Independent, "server" => Self::Server, "job" => Self::Job }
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
    pub family: Family,
    pub factor: f64,
    pub shift: f64,
    /// The number of samples that it was fitted to, if it is a fit.
    pub fitted_to: Option<f64>,
}

impl Declared for DistributionSpec {
    const TYPE: Type = Type::Short(ShortForm::Distribution, || Family::TYPE);

    fn read(node: &Node<'_>) -> Self {
        let mut hasher = DefaultHasher::new();
        node.value.hash(&mut hasher);
        let (factor, shift) = (f64::entry(node, "factor").unwrap_or(1.0), f64::entry(node, "shift").unwrap_or(0.0));
        let (family, fitted_to) = (Family::read(node), f64::entry(node, "fitted_to"));
        Self { key: node.key(), fingerprint: hasher.finish(), family, factor, shift, fitted_to }
    }
}

impl Family {
    /// The cells of its file that an empirical distribution names.
    pub fn selection(&self) -> Selection {
        let Self::Empirical { column, r#where, group, decimal, .. } = self else { return Selection::default() };
        let filters = r#where.as_object().into_iter().flatten();
        let filters = filters.map(|(name, value)| (Column::Name(name.clone()), plain(value))).collect();
        Selection { column: column.clone(), filters, group: group.clone(), decimal: *decimal }
    }
}
