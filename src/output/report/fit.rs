//! The result of `fit`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{csv, json};
use crate::warning::Warning;

/// Every family of distributions, fitted to the same times.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fit {
    /// The number of times, and their mean.
    pub count: usize,
    pub mean: f64,
    /// One member of each family, with the least AIC first.
    pub fits: Vec<Fitted>,
    /// What a scenario should use: the first of `fits` that has no flaw, or else the samples themselves.
    pub model: Value,
    pub warnings: Vec<Warning>,
    /// Enough of the times to draw them. Each comes after its rank, which counts from 1.
    pub ranks: Vec<(usize, f64)>,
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
}

impl Fit {
    /// A row for each family, with a column for every parameter that any family has.
    pub fn to_csv(&self) -> String {
        let parameters = ["kind", "shift", "rate", "shape", "scale", "mu", "sigma", "min", "max", "value"];
        let row = |fit: &Fitted| {
            let rest = json::fields_of(fit).into_iter().filter(|(name, _)| name != "distribution");
            parameters.into_iter().map(|name| (name.into(), fit.distribution[name].clone())).chain(rest).collect()
        };
        csv::of_rows(self.fits.iter().map(row))
    }
}
