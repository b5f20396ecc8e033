//! Results in, pictures out.

mod axis;
mod canvas;
mod curves;
mod figure;
mod fit;
mod frame;
mod layout;
mod lines;
mod measurement;
mod optimum;
mod palette;
mod png;
mod records;
mod svg;
mod sweep;
mod tail;
mod text;
mod timeline;

use serde_json::Value;

pub use self::figure::Figure;
use self::lines::Lines;
pub use self::timeline::{Timeline, figure as timeline};
use crate::error::{Error, Result};
use crate::input::scenario::FORMAT_VERSION;

/// A picture of results: for a sweep, latency above cost; for a run, the tail of its latency; for
/// an optimum, its candidates and the latency–cost frontier.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 6, "k": 2, "load": 0.5, "service": 1}"#)?;
/// let results = kofn::sweep(&scenario.vary("r", "2..6")?)?.to_json();
/// let svg = kofn::Plot::from_json(&results)?.y("latency.p99").to_svg()?;
/// assert!(svg.starts_with("<svg"));
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Plot {
    source: Source,
    choices: Choices,
}

#[derive(Debug, Clone)]
enum Source {
    Results(Value),
    Lines(Lines),
}

/// What the user has said of a sweep's plot. Each name is a varied key or a metric.
#[derive(Debug, Clone, Default, PartialEq)]
struct Choices {
    x: Option<String>,
    y: Option<String>,
    series: Option<String>,
    panel: Option<String>,
    /// What the lower chart shows, if not the cost.
    beneath: Option<String>,
    /// Whether x and y are logarithmic.
    log: Option<(bool, bool)>,
}

impl Plot {
    /// From the JSON of a run, a sweep, the estimates, an optimum, a fit or a live run.
    pub fn from_json(results: &str) -> Result<Self> {
        let is_object = results.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').starts_with('{');
        let results = if is_object { crate::input::io::json::parse(results)? } else { Value::Null };
        let lists = ["/points", "/tail", "/candidates", "/fits", "/measured/tail"];
        if !results["kofn"].is_string() || !lists.iter().any(|list| results.pointer(list).is_some_and(Value::is_array))
        {
            return Err(Error::input(
                "holds no results in JSON; save some with `kofn sweep SCENARIO --out results.json`",
            ));
        }
        if results["version"] != FORMAT_VERSION {
            return Err(Error::input(format!(
                "is of version {}, which this kofn cannot read; upgrade it",
                results["version"]
            )));
        }
        Ok(Self { source: Source::Results(results), choices: Choices::default() })
    }

    /// Curves of your own, each with its name and its points. `axes` are the titles of x and of y.
    ///
    /// A point that is not finite, or not above 0 on a [logarithmic](Self::log) axis, leaves a gap.
    ///
    /// ```
    /// let errors = (0..20).map(|step| (f64::from(step), 0.5_f64.powi(step))).collect();
    /// let plot = kofn::Plot::from_curves("Convergence", ["time", "error"], [("coded", errors)]).log(false, true);
    /// assert!(plot.to_svg()?.contains("coded"));
    /// # Ok::<(), kofn::Error>(())
    /// ```
    pub fn from_curves<S: Into<String>>(
        title: &str,
        [x, y]: [&str; 2],
        curves: impl IntoIterator<Item = (S, Vec<(f64, f64)>)>,
    ) -> Self {
        let curves = curves.into_iter().map(|(name, points)| (name.into(), points)).collect();
        let lines = Lines { titles: [title, x, y].map(String::from), curves };
        Self { source: Source::Lines(lines), choices: Choices::default() }
    }

    /// Puts a varied key or a metric on the horizontal axis. The default is the first varied key.
    pub fn x(mut self, name: &str) -> Self {
        self.choices.x = Some(name.into());
        self
    }

    /// Puts a varied key or a metric on the vertical axis. The default is the scenario's `run.metric`.
    pub fn y(mut self, name: &str) -> Self {
        self.choices.y = Some(name.into());
        self
    }

    /// Draws a curve for each value of `name`. The default is the second varied key.
    pub fn series(mut self, name: &str) -> Self {
        self.choices.series = Some(name.into());
        self
    }

    /// Draws a panel for each value of `name`. Varied keys that have no other place make panels too.
    pub fn panel(mut self, name: &str) -> Self {
        self.choices.panel = Some(name.into());
        self
    }

    /// Says which axes are logarithmic. By default the vertical one is, if its values span a factor of ten.
    pub fn log(mut self, x: bool, y: bool) -> Self {
        self.choices.log = Some((x, y));
        self
    }

    pub(crate) fn figure(&self) -> Result<Figure> {
        let (choices, log) = (&self.choices, self.choices.log);
        let has_choices = (Choices { log: None, ..choices.clone() }) != Choices::default();
        let refusal = || Error::input("has only one plot; to choose axes, series or panels, plot a sweep");
        let results = match &self.source {
            Source::Lines(_) if has_choices => return Err(refusal().at("a set of curves")),
            Source::Lines(lines) => return Ok(lines::figure(lines, log.unwrap_or_default())),
            Source::Results(results) => results,
        };
        match &results["points"] {
            Value::Array(points) if points.iter().any(|point| point["candidates"].is_array()) => {
                optimum::choices(&results["scenario"], points, choices)
            }
            _ if results["candidates"].is_array() => optimum::candidates(results, choices),
            Value::Array(points) => sweep::figure(&results["scenario"], points, choices),
            _ if has_choices => Err(refusal().at("a run, a live run or a fit")),
            _ if results["fits"].is_array() => Ok(fit::figure(results, log)),
            _ if results["measured"].is_object() => Ok(measurement::figure(results, log)),
            _ => tail::figure(results, log),
        }
    }

    /// The picture as SVG.
    pub fn to_svg(&self) -> Result<String> {
        self.figure()?.to_svg()
    }

    /// The same picture as PNG. It needs no font from the system.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        self.figure()?.to_png()
    }
}

impl Figure {
    pub fn to_svg(&self) -> Result<String> {
        svg::render(&layout::draw(self)).map_err(failed)
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        png::render(&layout::draw(self)).map_err(failed)
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the plot cannot be drawn: {cause}"))
}
