//! Weights and censoring marks that come as lists beside a list of times, as they do from Python.

use serde_json::{Value, json};

use super::observations::{Observations, total};
use crate::error::{Error, Result};
use crate::model::Samples;
use crate::numerics::round_to;

/// The most times in a model that lists them.
const MOST_LISTED: f64 = 1e6;

/// The lists that a selection gives for the keys `weight` and `censored`, where a file would have columns.
pub struct Lists {
    weights: Option<Vec<Value>>,
    marks: Option<Vec<Value>>,
}

impl Lists {
    /// Takes the lists out of `empirical`, if it has any beside its `samples`.
    pub fn take(empirical: &mut Value) -> Option<Self> {
        let keys = empirical.as_object_mut().filter(|keys| keys.contains_key("samples"))?;
        let mut take = |key: &str| {
            let list = keys.get(key)?.as_array()?.clone();
            keys.shift_remove(key).and(Some(list))
        };
        let (weights, marks) = (take("weight"), take("censored"));
        (weights.is_some() || marks.is_some()).then_some(Self { weights, marks })
    }

    /// The samples that have these `times`. Those with a weight of 0 are left out.
    pub fn beside(&self, times: &[f64]) -> Result<Samples> {
        let weight = |value: &Value| value.as_f64().filter(|weight| (0.0..1e18).contains(weight));
        let mark = |value: &Value| match value.as_f64() {
            Some(0.0) => Some(false),
            Some(1.0) => Some(true),
            _ => value.as_bool(),
        };
        let weights = read(self.weights.as_deref(), times, weight, "a count from 0").map_err(|it| it.at("weight"))?;
        let marks = read(self.marks.as_deref(), times, mark, "true or false").map_err(|it| it.at("censored"))?;

        let mut samples = Samples::default();
        for row in (0..times.len()).filter(|&row| weights.get(row) != Some(&0.0)) {
            samples.times.push(times[row]);
            samples.weights.extend(weights.get(row));
            samples.censored.extend(marks.get(row));
        }
        if samples.times.is_empty() {
            return Err(Error::input("is 0 for every time; raise one").at("weight"));
        }
        if !marks.is_empty() && !samples.censored.contains(&false) {
            return Err(Error::input("marks every time, so no task finished; let some run longer").at("censored"));
        }
        Ok(samples)
    }
}

/// The items of a `list`, which must have one for each of the `times`. A list that is not given has none.
fn read<T>(list: Option<&[Value]>, times: &[f64], item: impl Fn(&Value) -> Option<T>, wanted: &str) -> Result<Vec<T>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    if list.len() != times.len() {
        return Err(Error::input(format!("has {} items for {} times; give one for each", list.len(), times.len())));
    }
    list.iter().map(|value| item(value).ok_or_else(|| Error::input(format!("holds {value}; give {wanted}")))).collect()
}

/// An empirical distribution that lists equally likely times, as it can list neither weights nor marks.
///
/// It has one for each task that finished. Each is the mean of an equal slice of the `observations`.
pub fn equally_likely(observations: &Observations) -> Value {
    let count = total(&observations.finished).round().max(observations.finished.len() as f64).min(MOST_LISTED);
    let mut times = vec![0.0; count as usize];
    for step in observations.steps() {
        let (from, to) = ((1.0 - step.before) * count, (1.0 - step.after) * count);
        for (slice, time) in times.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
            *time += step.value * (to.min(slice as f64 + 1.0) - from.max(slice as f64));
        }
    }
    times.iter_mut().for_each(|time| *time = round_to(*time, 10));
    json!({"kind": "empirical", "samples": times})
}
