//! What a scenario takes from outside its JSON: files, and the objects that a program has passed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Recipe, code};
use crate::error::Result;
use crate::input::io::samples::{self, SampleFile, Selection};
use crate::input::io::trace::{self, Rows};
use crate::input::io::{Cache, Reading, Tables, cached};
use crate::model::{AnyDistribution, Distribution, RecentRules, Samples};
use crate::numerics::lock;
use crate::theory::Evidence;
use crate::warning::Warning;

/// The files and objects of a scenario. The points of a sweep share it, so that each file is read once.
#[derive(Debug, Default)]
pub struct Sources {
    /// The distributions that a program has passed, by the key that each stands at.
    custom: HashMap<&'static str, Arc<dyn Distribution>>,
    pub code: Option<Recipe>,
    pub tables: Tables,
    pub rules: Arc<RecentRules>,
    samples: Cache<(PathBuf, Selection), Table>,
    traces: Cache<trace::Source, Arc<Rows>>,
    pub sum: Arc<LatestSum>,
    /// The latest list of samples at each key.
    lists: Mutex<HashMap<String, Arc<Evidence>>>,
    /// The latest fit at each key, with its fingerprint.
    fits: Mutex<HashMap<String, (u64, Arc<Evidence>)>>,
}

/// The samples of a file, with what was read for them and the warnings of what was skipped.
#[derive(Debug, Clone)]
pub struct Table {
    pub evidence: Arc<Evidence>,
    pub reading: Reading,
    pub warnings: Vec<Warning>,
}

/// The latest sum of two distributions, with their fingerprints.
pub type LatestSum = Mutex<Option<([u64; 2], AnyDistribution)>>;

/// A distribution that is added to others. The sum is kept for the next point, as it takes a while to tabulate.
#[derive(Debug, Clone)]
pub struct Addend {
    pub term: AnyDistribution,
    /// Where the sum is kept, and the fingerprint of the term. It is `None` if fingerprints do not tell terms apart.
    pub memory: Option<(Arc<LatestSum>, u64)>,
}

impl Addend {
    /// Its sum with a `first` term, which has this `fingerprint`.
    pub fn added_to(&self, first: AnyDistribution, fingerprint: u64) -> AnyDistribution {
        let Some((latest, own)) = &self.memory else { return first.plus(self.term.clone()) };
        let (mut latest, fingerprints) = (lock(latest), [fingerprint, *own]);
        latest.take_if(|(other, _)| *other != fingerprints);
        latest.get_or_insert_with(|| (fingerprints, first.plus(self.term.clone()))).1.clone()
    }
}

impl Sources {
    pub fn new(custom: HashMap<&'static str, Arc<dyn Distribution>>, code: Option<Recipe>, tables: Tables) -> Self {
        Self { custom, code, tables, ..Self::default() }
    }

    /// The distribution that a program has passed for a `key`.
    pub fn custom(&self, key: &str) -> Result<AnyDistribution> {
        self.custom.get(key).cloned().map(AnyDistribution::shared).ok_or_else(|| code::not_passed(key))
    }

    /// The evidence of the `samples` at a `key`. It is kept for the next point, as they take a while to sort.
    pub fn list(&self, key: &str, samples: Samples) -> Result<Arc<Evidence>> {
        let mut lists = lock(&self.lists);
        if lists.get(key).is_none_or(|kept| kept.samples() != Some(&samples)) {
            lists.insert(key.into(), Evidence::of_samples(samples)?.into());
        }
        Ok(lists[key].clone())
    }

    /// The evidence of the fit at a `key`, which `make` gives. It is kept for the next point, with its resamples.
    pub fn fit(&self, key: &str, fingerprint: u64, make: impl FnOnce() -> Evidence) -> Arc<Evidence> {
        let mut fits = lock(&self.fits);
        if fits.get(key).is_none_or(|(kept, _)| *kept != fingerprint) {
            fits.insert(key.into(), (fingerprint, make().into()));
        }
        fits[key].1.clone()
    }

    pub fn trace(&self, source: trace::Source) -> Result<Arc<Rows>> {
        cached(&self.traces, source, |source| trace::read(&self.tables, source).map(Arc::new))
    }

    pub fn samples(&self, path: PathBuf, selection: Selection) -> Result<Table> {
        cached(&self.samples, (path, selection), |(path, selection)| {
            let SampleFile { samples, reading, warnings } = samples::read(&self.tables, path, selection)?;
            let evidence = Evidence::of_samples(samples).map_err(|error| error.at(path.display()))?;
            Ok(Table { evidence: evidence.into(), reading, warnings })
        })
    }
}
