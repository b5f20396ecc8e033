use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::error::Result;

/// The text of each table that has been read. All points of a sweep see the same, also on other machines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tables(Mutex<BTreeMap<PathBuf, Arc<String>>>);

impl Tables {
    pub(super) fn text(&self, path: &Path) -> Result<Arc<String>> {
        let mut texts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !texts.contains_key(path) {
            texts.insert(path.into(), super::read_table(path)?.into());
        }
        Ok(texts[path].clone())
    }
}
