use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::samples::MAX_BYTES;
use crate::error::Result;

/// The text of each table that has been read. All points of a sweep see the same, also on other machines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tables(Mutex<BTreeMap<PathBuf, Arc<String>>>);

impl Tables {
    /// A file that ends in `.gz` is unpacked.
    pub(super) fn text(&self, path: &Path) -> Result<Arc<String>> {
        let mut texts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !texts.contains_key(path) {
            let is_packed = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
            let read = if is_packed { super::read_gzip } else { super::read_file };
            texts.insert(path.into(), read(path, MAX_BYTES)?.into());
        }
        Ok(texts[path].clone())
    }
}
