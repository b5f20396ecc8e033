//! Every family fitted to measured times, ranked and judged.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::adequacy;
use super::likelihood::{self, Member};
use crate::error::Result;
use crate::input::scenario::{read_law, read_times};
use crate::numerics::stats::round_to;
use crate::output::report::{csv, json};
use crate::theory::OrderStatistic;
use crate::warning::{Warning, WarningCode};

/// Of a parameter. A narrow distribution far from 0 needs many.
const DIGITS: usize = 12;

pub struct Fit {
    sorted: Vec<f64>,
    /// The least AIC first.
    pub fits: Vec<Fitted>,
    /// What a scenario should use: the first of `fits` that has no flaw, or else the samples themselves.
    pub model: Value,
    pub warnings: Vec<Warning>,
}

pub struct Fitted {
    /// As a scenario writes it.
    pub distribution: Value,
    /// A constant has none.
    pub aic: Option<f64>,
    pub ks: f64,
    /// `None` if it is infinite.
    pub mean: Option<f64>,
    /// Why it does not describe the samples, if it does not.
    pub flaw: Option<String>,
}

impl Fitted {
    /// `None` if a parameter is past what a scenario takes.
    fn new(member: &Member, sorted: &[f64]) -> Option<Self> {
        let mut distribution = json!({"kind": member.kind});
        for &(name, value) in &member.parameters {
            // A bound stays on its side of the samples.
            let is_bound = matches!(name, "min" | "max" | "shift") || (member.kind, name) == ("pareto", "scale");
            distribution[name] = if is_bound { value } else { round_to(value, DIGITS) }.into();
        }
        let law = read_law(&distribution).ok()?;
        let ks = adequacy::distance(&law, sorted);
        Some(Self {
            distribution,
            aic: Some(round_to(member.aic(), DIGITS)),
            ks: round_to(ks, 6),
            mean: Some(round_to(OrderStatistic::single(&law).mean(), 10)).filter(|mean| mean.is_finite()),
            flaw: adequacy::flaw(&law, ks, sorted),
        })
    }

    fn constant(value: f64) -> Self {
        Self {
            distribution: json!({"kind": "deterministic", "value": value}),
            aic: None,
            ks: 0.0,
            mean: Some(value),
            flaw: None,
        }
    }

    fn fields(&self) -> [(&'static str, Value); 4] {
        [
            ("aic", self.aic.into()),
            ("ks", self.ks.into()),
            ("mean", self.mean.into()),
            ("flaw", self.flaw.clone().into()),
        ]
    }
}

impl Fit {
    /// `selection` has the keys of an empirical distribution: its `samples`, or which cells of the `file` to take.
    pub fn read(selection: Value, file: Option<&Path>) -> Result<Self> {
        let mut empirical = json::object([("kind", "empirical".into())]);
        // The model is to serve from any directory.
        let absolute = |path: &Path| path.canonicalize().unwrap_or(path.into()).to_string_lossy().into();
        empirical.extend(file.map(|path| ("file".into(), absolute(path))));
        empirical.extend(selection.as_object().cloned().unwrap_or_default());
        let empirical = empirical.into();
        let (times, warnings) = read_times(&empirical, file.unwrap_or(Path::new("")))?;
        let mut fit = Self::new(&times, empirical);
        fit.warnings.extend(warnings);
        Ok(fit)
    }

    /// `times` are in the order of measurement, and `empirical` is the distribution that draws from them.
    pub fn new(times: &[f64], empirical: Value) -> Self {
        let mut sorted = times.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let mut members = if sorted.first() < sorted.last() { likelihood::members(&sorted) } else { Vec::new() };
        members.sort_by(|a, b| a.aic().total_cmp(&b.aic()));
        let mut fits: Vec<Fitted> = members.iter().filter_map(|member| Fitted::new(member, &sorted)).collect();
        if fits.is_empty() {
            fits.push(Fitted::constant(sorted[0]));
        }

        let adequate = fits.iter().find(|fit| fit.flaw.is_none()).map(|fit| fit.distribution.clone());
        let poor = fits[0].flaw.as_ref().filter(|_| adequate.is_none()).map(|flaw| {
            let best = crate::input::io::json::plain(&fits[0].distribution["kind"]);
            Warning::new(
                WarningCode::PoorFit,
                format!("no family fits: the best is {best}, and {flaw}; use `empirical`, as --out does"),
            )
        });
        let correlated = adequacy::serial_correlation(times, &sorted).map(|correlation| {
            let cause = format!(
                "each time is correlated with the next ({correlation:.2}), but a simulation draws them independently"
            );
            Warning::new(
                WarningCode::Correlated,
                format!("{cause}; unless the file is sorted, expect real jobs to differ from simulated ones"),
            )
        });
        let zeros = (sorted[0] == 0.0 && members.len() > 1).then(|| {
            Warning::new(
                WarningCode::ZeroTimes,
                "some times are 0, which rules out pareto, weibull, gamma and lognormal; measure more finely",
            )
        });
        let few = (times.len() < 10)
            .then(|| Warning::new(WarningCode::FewSamples, "fewer than ten times say little; measure more"));
        let model = adequate.unwrap_or(empirical);
        Self { sorted, model, fits, warnings: [poor, correlated, zeros, few].into_iter().flatten().collect() }
    }

    pub fn count(&self) -> usize {
        self.sorted.len()
    }

    pub fn mean(&self) -> f64 {
        round_to(likelihood::mean(self.sorted.iter().copied()), DIGITS)
    }

    /// Enough of the samples to draw them: the time at each of a series of ranks, which thins towards the middle.
    fn ranks(&self) -> Value {
        let count = self.sorted.len();
        let step = |rank: usize| (rank.min(count - rank) / 20).clamp(1, count.div_ceil(500));
        let ranks = std::iter::successors(Some(1), |&rank| (rank < count).then(|| rank + step(rank)));
        ranks.map(|rank| json!([rank, self.sorted[rank - 1]])).collect()
    }

    pub fn to_json(&self) -> String {
        let fit = |fit: &Fitted| {
            let head = [("distribution".into(), fit.distribution.clone())];
            Value::from(head.into_iter().chain(json::object(fit.fields())).collect::<Map<_, _>>())
        };
        let fields = [
            ("count", self.count().into()),
            ("mean", self.mean().into()),
            ("fits", self.fits.iter().map(fit).collect()),
            ("model", self.model.clone()),
            ("warnings", json::warnings(&self.warnings)),
            ("ranks", self.ranks()),
        ];
        json::document(None, json::object(fields), json::NO_POINTS)
    }

    pub fn to_csv(&self) -> String {
        const PARAMETERS: [&str; 10] =
            ["kind", "shift", "rate", "shape", "scale", "mu", "sigma", "min", "max", "value"];
        let header =
            PARAMETERS.into_iter().chain(self.fits[0].fields().map(|(name, _)| name)).map(String::from).collect();
        let row = |fit: &Fitted| {
            let parameters = PARAMETERS.map(|name| fit.distribution[name].clone());
            parameters.into_iter().chain(fit.fields().map(|(_, value)| value)).map(|value| csv::cell(&value)).collect()
        };
        csv::write([header].into_iter().chain(self.fits.iter().map(row)))
    }
}
