use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use super::code::Recipe;
use super::node::Node;
use crate::error::Result;
use crate::input::io::Tables;
use crate::input::io::samples::{self, Decimal, Selection};
use crate::input::io::trace::{self, Format, Rows};
use crate::model::distribution::{AnyDistribution, Distribution};
use crate::warning::Warning;

/// What comes from outside the JSON. A sweep reads each file once.
#[derive(Debug, Default)]
pub struct Sources {
    /// By the key that they stand at.
    pub custom: HashMap<String, Arc<dyn Distribution>>,
    pub code: Option<Recipe>,
    pub tables: Tables,
    files: Mutex<HashMap<(PathBuf, Selection), Measured>>,
    traces: Mutex<HashMap<TraceFile, Arc<Rows>>>,
    /// The latest sum of two distributions, by their JSON.
    sum: Mutex<Option<([Value; 2], AnyDistribution)>>,
    /// The latest list of samples at each key.
    lists: Mutex<HashMap<String, (Vec<f64>, AnyDistribution)>>,
}

type TraceFile = (PathBuf, Format, Option<Decimal>);

/// The samples of a file, with the warnings of what was skipped in it.
type Measured = (AnyDistribution, Vec<Warning>);

impl Sources {
    pub fn new(custom: HashMap<String, Arc<dyn Distribution>>, code: Option<Recipe>) -> Self {
        Self { custom, code, ..Self::default() }
    }

    /// Points of a sweep share a sum, which takes a while to tabulate.
    pub fn sum(&self, written: [&Value; 2], first: AnyDistribution, second: AnyDistribution) -> AnyDistribution {
        let mut latest = self.sum.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(other, _)| other.each_ref() != written);
        latest.get_or_insert_with(|| (written.map(Value::clone), first.plus(second))).1.clone()
    }

    /// Points of a sweep share a list of samples, which takes a while to sort.
    pub fn list(&self, samples: &Node<'_>) -> Result<AnyDistribution> {
        let given = samples.value.as_array().into_iter().flatten().map(Value::as_f64);
        let mut lists = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        if lists.get(&samples.key).is_none_or(|(times, _)| !given.eq(times.iter().copied().map(Some))) {
            let times = samples.times()?;
            lists.insert(samples.key.clone(), (times.clone(), AnyDistribution::empirical(times)));
        }
        Ok(lists[&samples.key].1.clone())
    }

    pub fn trace(&self, path: &Path, format: Format, decimal: Option<Decimal>) -> Result<Arc<Rows>> {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (path.to_owned(), format, decimal);
        if !traces.contains_key(&key) {
            traces.insert(key.clone(), trace::read(&self.tables, path, format, decimal)?.into());
        }
        Ok(traces[&key].clone())
    }

    pub fn file(&self, path: PathBuf, selection: Selection) -> Result<Measured> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (path, selection);
        if !files.contains_key(&key) {
            let samples = samples::read(&self.tables, &key.0, &key.1)?;
            let warnings = samples.warnings(&key.0);
            let law = if key.1.group.is_some() {
                AnyDistribution::grouped(samples.by_group())
            } else {
                AnyDistribution::empirical(samples.times)
            };
            files.insert(key.clone(), (law, warnings));
        }
        Ok(files[&key].clone())
    }
}
