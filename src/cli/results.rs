//! The forms of results, and their warnings.

use serde_json::Value;

use super::output::Format;
use super::page::Page;
use super::table;
use crate::output::report::Sweep;
use crate::warning::{Warning, WarningCode};

/// What a command has found, in every form in which it is shown.
pub trait Results: Send + Sync {
    /// For people.
    fn page(&self) -> Page;

    /// For programs, and for plots.
    fn json(&self) -> String;

    /// For spreadsheets.
    fn csv(&self) -> String;

    /// One of those three.
    fn render(&self, format: Format) -> String {
        match format {
            Format::Table => self.page().to_string(),
            Format::Json => self.json(),
            Format::Csv => self.csv(),
        }
    }

    /// A line for each.
    fn warning_lines(&self) -> Vec<String>;

    /// Each varied key, with its value at every point.
    fn labels(&self) -> Value {
        serde_json::json!({})
    }
}

pub fn labels<T>(sweep: &Sweep<T>) -> Value {
    let column = |axis: usize| sweep.points.iter().map(|point| point.labels[axis].clone()).collect::<Value>();
    sweep.keys.iter().enumerate().map(|(axis, key)| (key.clone(), column(axis))).collect()
}

/// The sweep's own warnings, and those that `of` finds at its points.
pub fn warnings_of_sweep<T>(sweep: &Sweep<T>, of: impl Fn(&T) -> Vec<&Warning>) -> Vec<String> {
    let at_points = sweep.points.iter().flat_map(|point| {
        let warnings = point.result().map(&of).unwrap_or_default();
        warnings.into_iter().map(|warning| (table::place(&sweep.keys, &point.labels), warning))
    });
    summarize(sweep.warnings.iter().map(|warning| (String::new(), warning)).chain(at_points))
}

/// The first warning of each kind, with where it was found and how often.
pub fn summarize<'a>(warnings: impl Iterator<Item = (String, &'a Warning)>) -> Vec<String> {
    let mut kinds: Vec<(String, &Warning, usize, bool)> = Vec::new();
    for (place, warning) in warnings {
        // Each unused key is a matter of its own.
        let is_alike =
            |first: &Warning| first == warning || (first.code == warning.code && !first.is(WarningCode::KeyUnused));
        match kinds.iter_mut().find(|(_, first, ..)| is_alike(first)) {
            Some((_, first, others, differ)) => (*others, *differ) = (*others + 1, *differ || *first != warning),
            None => kinds.push((place, warning, 0, false)),
        }
    }
    let line = |(place, warning, others, differ): (String, &Warning, usize, bool)| match (others, differ) {
        _ if place.is_empty() => warning.to_string(),
        (0, _) => format!("at {place}: {warning}"),
        (_, false) => format!("at {place}, and {others} more: {warning}"),
        _ => format!("at {place}, and with other figures at {others} more: {warning}"),
    };
    kinds.into_iter().map(line).collect()
}
