//! The result of `fit`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{csv, json};
use crate::input::io::Reading;
use crate::warning::Warning;

/// Every family of distributions, fitted to the same times.
///
/// A result that an earlier release saved lacks the fields that are optional or have a default.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fit {
    /// What was read, if the times come from a file.
    pub read: Option<Reading>,
    /// The number of times. A weighted row counts by its weight.
    pub count: usize,
    /// How many of them are censored.
    #[serde(default)]
    pub censored: usize,
    /// The share of tasks that outlast the greatest time. It is 0 unless that time is censored.
    #[serde(default)]
    pub beyond: f64,
    /// Whether the times are known only by their bins.
    #[serde(default)]
    pub binned: bool,
    /// The step of the grid that the times are taken to be rounded to.
    pub rounded_to: Option<f64>,
    /// How many rows say as much as one independent sample, if the rows are correlated.
    pub run_length: Option<f64>,
    /// The mean of the times. It is only a lower bound if any tasks lie `beyond`.
    pub mean: f64,
    /// The ends of a 95% interval for the true mean. It has no upper end if the times set none.
    pub mean_low: Option<f64>,
    pub mean_high: Option<f64>,
    /// The number of times, in all, that would halve that interval, if any number would.
    pub samples_to_halve: Option<u64>,
    /// One member of each family, with the least AIC first.
    pub fits: Vec<Fitted>,
    /// The family that describes the times, if the times single one out.
    pub winner: Option<String>,
    /// What a scenario should use: one of `fits`, or else the samples themselves. It is null if neither will do.
    pub model: Value,
    pub warnings: Vec<Warning>,
    /// Some of the times. Each comes after its rank, which counts from 1.
    pub ranks: Vec<(usize, f64)>,
    /// The corners of the distribution function: times, each with the share of tasks that take no longer.
    #[serde(default)]
    pub cdf: Vec<(f64, f64)>,
}

/// One fitted distribution, and how well it describes the times.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fitted {
    /// The distribution as a scenario writes it.
    pub distribution: Value,
    /// Akaike's information criterion. A constant has none.
    pub aic: Option<f64>,
    /// The Kolmogorov–Smirnov distance from the times.
    pub ks: f64,
    /// The mean of the distribution, unless it is infinite.
    pub mean: Option<f64>,
    /// Why the distribution does not describe the times, if it does not.
    pub flaw: Option<String>,
    /// The name of the family, such as `gamma`, or of the mixture, such as `gamma+gamma`.
    #[serde(default)]
    pub family: String,
    /// Two quantiles of the distribution, unless they are too large for a float.
    pub p99: Option<f64>,
    pub p999: Option<f64>,
    /// Whether it has no flaw, and fits as well as the best.
    #[serde(default)]
    pub contends: bool,
}

impl Fitted {
    /// The fit of times that are all equal to `value`.
    pub fn constant(value: f64) -> Self {
        Self {
            distribution: json!({"kind": "deterministic", "value": value}),
            aic: None,
            ks: 0.0,
            mean: Some(value),
            flaw: None,
            family: "deterministic".into(),
            p99: Some(value),
            p999: Some(value),
            contends: true,
        }
    }
}

impl Fit {
    /// The fit that the model is a copy of, if it is one.
    pub fn chosen(&self) -> Option<&Fitted> {
        let is_model = |fitted: &&Fitted| {
            let mut keys = fitted.distribution.as_object().into_iter().flatten();
            keys.all(|(key, value)| self.model[key] == *value)
        };
        self.fits.iter().find(is_model)
    }

    /// A row for each family, with a column for every parameter that any family has.
    pub fn to_csv(&self) -> String {
        let parameters = ["kind", "shift", "rate", "shape", "scale", "mu", "sigma", "min", "max", "value"];
        let row = |fit: &Fitted| {
            let parameter = |name: &str| (name.to_owned(), fit.distribution[name].clone());
            let rest = json::fields_of(fit).into_iter().filter(|(name, _)| name != "distribution");
            parameters.into_iter().map(parameter).chain(rest).chain([parameter("components")]).collect()
        };
        // There may be no fits, and the header must still be whole.
        csv::write(&row(&Fitted::constant(0.0)), &mut self.fits.iter().map(row))
    }
}
