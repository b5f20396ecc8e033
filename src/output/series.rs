//! What a run went through over time, in bins, and its CSV.

use serde_json::Value;

use super::report::csv;
use crate::numerics::round_to;

pub struct Series {
    /// What it is a series of, in a few words.
    pub subject: &'static str,
    /// The times at which the bins begin, and that at which the last one ends.
    pub edges: Vec<f64>,
    pub columns: Vec<Column>,
    /// Why it shows less than it usually would.
    pub caveat: Option<String>,
}

pub struct Column {
    /// Its name in CSV.
    pub name: String,
    /// Its name in a legend.
    pub label: String,
    pub quantity: Quantity,
    /// A value for each bin. It is NaN where the bin has none.
    pub values: Vec<f64>,
}

/// What a column measures. Columns of one quantity share a chart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// A number of jobs in a bin. It is not drawn, as its rate is.
    Count,
    Rate,
    Backlog,
    Utilization,
    Down,
    Speed,
    Latency,
}

impl Column {
    pub fn new(name: &str, label: &str, quantity: Quantity, values: impl IntoIterator<Item = f64>) -> Self {
        // Sums of many pieces of time are not exact in their last digits.
        let values = values.into_iter().map(|value| round_to(value, 10)).collect();
        Self { name: name.into(), label: label.into(), quantity, values }
    }
}

impl Series {
    pub fn to_csv(&self) -> String {
        csv::of_rows(self.edges.windows(2).enumerate().map(|(bin, ends)| {
            let cells = self.columns.iter().map(|Column { name, quantity, values, .. }| match quantity {
                Quantity::Count => (name.clone(), Value::from(values[bin] as u64)),
                _ => (name.clone(), values[bin].into()),
            });
            [("start".into(), ends[0].into()), ("end".into(), ends[1].into())].into_iter().chain(cells).collect()
        }))
    }
}
