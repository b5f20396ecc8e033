use serde_json::Value;

use super::{Columns, Fields, Optimum, Report, csv, json};
use crate::error::Error;
use crate::input::io::json::plain;
use crate::theory::Estimate;
use crate::warning::Warning;

/// A result at each point of a grid: a [`Report`] from [`sweep`](crate::sweep), an [`Estimate`]
/// from [`estimate`](crate::estimate), or an [`Optimum`] from [`optimize`](crate::optimize).
#[derive(Debug, Clone, PartialEq)]
pub struct Sweep<T = Report> {
    pub(crate) scenario: Value,
    pub(crate) keys: Vec<String>,
    pub(crate) points: Vec<Point<T>>,
    /// Those that no point holds.
    pub(crate) warnings: Vec<Warning>,
}

/// One point of a [`Sweep`].
#[derive(Debug, Clone, PartialEq)]
pub struct Point<T = Report> {
    pub(crate) labels: Vec<Value>,
    pub(crate) result: Result<T, Error>,
}

impl<T> Point<T> {
    /// The values of the varied keys as text, in the order of [`Sweep::keys`].
    pub fn values(&self) -> Vec<String> {
        self.labels.iter().map(plain).collect()
    }

    /// The result, or why the point is invalid.
    pub fn result(&self) -> Result<&T, &Error> {
        self.result.as_ref()
    }
}

impl<T> Sweep<T> {
    /// The varied keys. The last one changes fastest from point to point.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// Every point of the grid, valid or not.
    pub fn points(&self) -> &[Point<T>] {
        &self.points
    }
}

fn to_json<T: Fields>(sweep: &Sweep<T>) -> String {
    let point = |point: &Point<T>| json::point(&sweep.keys, &point.labels, point.result());
    let fields = [("warnings".into(), json::warnings(&sweep.warnings))].into_iter().collect();
    json::document(Some(&sweep.scenario), fields, Some(sweep.points.iter().map(point)))
}

fn to_csv<T: Columns>(sweep: &Sweep<T>) -> String {
    csv::table(&sweep.keys, || sweep.points.iter().map(|point| (&point.labels[..], point.result())))
}

impl Sweep<Report> {
    /// What `kofn sweep --format json` prints.
    pub fn to_json(&self) -> String {
        to_json(self)
    }

    /// What `kofn sweep --format csv` prints.
    pub fn to_csv(&self) -> String {
        to_csv(self)
    }
}

impl Sweep<Estimate> {
    /// What `kofn estimate --format json` prints.
    pub fn to_json(&self) -> String {
        to_json(self)
    }

    /// What `kofn estimate --format csv` prints.
    pub fn to_csv(&self) -> String {
        to_csv(self)
    }
}

impl Sweep<Optimum> {
    /// What `kofn optimize --format json` prints. If nothing varies, it has no `points` but the keys of the one.
    pub fn to_json(&self) -> String {
        match (&self.keys[..], &self.points[..]) {
            ([], [Point { result: Ok(optimum), .. }]) => {
                let mut fields = optimum.fields();
                fields["warnings"] = json::warnings(&[&self.warnings[..], &optimum.warnings].concat());
                json::document(Some(&self.scenario), fields, json::NO_POINTS)
            }
            _ => to_json(self),
        }
    }

    /// What `kofn optimize --format csv` prints.
    pub fn to_csv(&self) -> String {
        to_csv(self)
    }
}
