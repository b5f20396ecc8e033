//! The result of `fit --pattern`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{csv, json};
use crate::input::io::Reading;
use crate::numerics::round_to;
use crate::warning::Warning;

/// What may change over time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Varying {
    Speed,
    Arrivals,
}

impl Varying {
    /// The key of a scenario that the pattern is relative to, and the key of the pattern.
    pub fn keys(self) -> [&'static str; 2] {
        match self {
            Self::Speed => ["service", "speed_pattern"],
            Self::Arrivals => ["arrival_rate", "arrival_pattern"],
        }
    }
}

/// The kind of pattern that was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Spells,
    Bursts,
    Cycle,
}

/// How a server's speed, or the rate of arrivals, changes over time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PatternFit {
    /// What was read, if the times come from a file.
    pub read: Option<Reading>,
    pub pattern: Varying,
    /// The number of tasks or of arrivals, and the time that they cover.
    pub count: usize,
    pub span: f64,
    /// It is `None` if the data show no pattern.
    pub shape: Option<Shape>,
    /// What the data show, for people.
    pub finding: String,
    /// The period of the arrivals, if they have one, even where bursts describe them better.
    pub period: Option<f64>,
    /// How long after the first arrival the first level of a cycle begins.
    pub offset: Option<f64>,
    pub levels: Vec<Level>,
    /// An object with the keys for a scenario.
    pub model: Value,
    pub warnings: Vec<Warning>,
    pub views: Vec<View>,
}

/// One level of a pattern. `low` and `high` are the ends of a 95% interval.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Level {
    pub level: f64,
    pub level_low: Option<f64>,
    pub level_high: Option<f64>,
    /// The mean time of a task at this level, or the mean number of arrivals in a unit of time.
    pub mean: f64,
    /// The mean duration of a spell.
    pub duration: f64,
    pub duration_low: Option<f64>,
    pub duration_high: Option<f64>,
    /// The number of whole spells that were seen.
    pub spells: usize,
}

/// A stretch of the data, as pairs of an instant and a task's time or a rate.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct View {
    pub title: String,
    pub data: Vec<(f64, f64)>,
    /// The lines of the fitted levels.
    pub fitted: Vec<Vec<(f64, f64)>>,
}

impl Level {
    /// A level whose duration has no interval.
    pub fn new(level: f64, interval: Option<[f64; 2]>, mean: f64, duration: f64, spells: usize) -> Self {
        let [level_low, level_high] = [0, 1].map(|end| interval.map(|ends| round_to(ends[end], 5)));
        let [level, mean, duration] = [level, mean, duration].map(|value| round_to(value, 5));
        Self { level, level_low, level_high, mean, duration, spells, ..Self::default() }
    }
}

impl PatternFit {
    /// A result that has found nothing yet.
    pub fn none(pattern: Varying, count: usize, span: f64) -> Self {
        let (read, shape, finding, period, offset, levels, warnings, views) = Default::default();
        let (span, model) = (round_to(span, 9), json!({}));
        Self { read, pattern, count, span, shape, finding, period, offset, levels, model, warnings, views }
    }

    /// A row for each level. The first row also has the keys for a scenario, as JSON, even if there is no level.
    pub fn to_csv(&self) -> String {
        let keys = self.pattern.keys().map(|key| (key.to_owned(), self.model[key].clone()));
        let mut rows = Vec::from_iter(self.levels.iter().map(json::fields_of));
        rows.resize_with(rows.len().max(1), Default::default);
        rows[0].extend(keys.clone());
        let header = json::fields_of(&Level::default()).into_iter().chain(keys).collect();
        csv::write(&header, &mut rows.into_iter())
    }
}
