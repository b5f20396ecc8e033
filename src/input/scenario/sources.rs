//! What a scenario takes from outside its JSON: files, and the objects that a program has passed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{Recipe, code};
use crate::error::Result;
use crate::input::io::samples::{self, Decimal, Selection};
use crate::input::io::trace::{self, Format, Rows};
use crate::input::io::{Cache, Tables, cached};
use crate::model::{AnyDistribution, Distribution};
use crate::numerics::lock;
use crate::warning::Warning;

/// The files and objects of a scenario. The points of a sweep share it, so that each file is read once.
#[derive(Debug, Default)]
pub struct Sources {
    /// The distributions that a program has passed, by the key that each stands at.
    custom: HashMap<&'static str, Arc<dyn Distribution>>,
    pub code: Option<Recipe>,
    pub tables: Tables,
    samples: Cache<(PathBuf, Selection), Measured>,
    traces: Cache<(PathBuf, Format, Option<Decimal>), Arc<Rows>>,
    /// The latest sum of two distributions, with their fingerprints.
    sum: Mutex<Option<([u64; 2], AnyDistribution)>>,
    /// The latest list of samples at each key.
    lists: Mutex<HashMap<String, (Vec<f64>, AnyDistribution)>>,
}

/// The samples of a file, with the warnings of what was skipped in it.
type Measured = (AnyDistribution, Vec<Warning>);

impl Sources {
    pub fn new(custom: HashMap<&'static str, Arc<dyn Distribution>>, code: Option<Recipe>, tables: Tables) -> Self {
        Self { custom, code, tables, ..Self::default() }
    }

    /// The distribution that a program has passed for a `key`.
    pub fn custom(&self, key: &str) -> Result<AnyDistribution> {
        self.custom.get(key).cloned().map(AnyDistribution::shared).ok_or_else(|| code::not_passed(key))
    }

    /// The sum of two distributions. It is kept for the next point, as it takes a while to tabulate.
    pub fn sum(&self, fingerprints: [u64; 2], first: AnyDistribution, second: AnyDistribution) -> AnyDistribution {
        let mut latest = lock(&self.sum);
        latest.take_if(|(other, _)| *other != fingerprints);
        latest.get_or_insert_with(|| (fingerprints, first.plus(second))).1.clone()
    }

    /// The distribution of the `samples` at a `key`. It is kept for the next point, as they take a while to sort.
    pub fn list(&self, key: &str, samples: &[f64]) -> AnyDistribution {
        let mut lists = lock(&self.lists);
        if lists.get(key).is_none_or(|(kept, _)| kept != samples) {
            lists.insert(key.into(), (samples.into(), AnyDistribution::empirical(samples.into())));
        }
        lists[key].1.clone()
    }

    pub fn trace(&self, path: &Path, format: Format, decimal: Option<Decimal>) -> Result<Arc<Rows>> {
        let read = |_: &_| trace::read(&self.tables, path, format, decimal).map(Arc::new);
        cached(&self.traces, (path.into(), format, decimal), read)
    }

    pub fn samples(&self, path: PathBuf, selection: Selection) -> Result<Measured> {
        cached(&self.samples, (path, selection), |(path, selection)| {
            let samples::SampleFile { samples, warnings, .. } = samples::read(&self.tables, path, selection)?;
            Ok(match selection.group {
                Some(_) => (AnyDistribution::grouped(samples.by_group()), warnings),
                None => (AnyDistribution::empirical(samples.times), warnings),
            })
        })
    }
}
