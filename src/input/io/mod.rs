//! Reading users' files: text, JSON and tables.

mod ambiguity;
mod column;
mod dialect;
pub mod faults;
mod header;
mod hyperfine;
pub mod json;
#[cfg(feature = "cli")]
pub mod matrix;
mod npy;
mod number;
mod reading;
mod row;
pub mod samples;
mod table;
pub mod trace;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::reading::Reading;
use crate::error::{Error, Result};
use crate::numerics::lock;

pub const MEGABYTE: u64 = 1 << 20;
/// The most rows of a table, and the most items of a list in JSON.
pub const MAX_ROWS: usize = 10_000_000;
pub const MAX_TABLE_BYTES: u64 = 1024 * MEGABYTE;

/// What the points of a sweep have found so far, and share.
pub type Cache<K, V> = Mutex<BTreeMap<K, V>>;

/// The value at a `key` of the `cache`. If there is none yet, `find` gives it.
pub fn cached<K: Ord, V: Clone>(cache: &Cache<K, V>, key: K, find: impl Fn(&K) -> Result<V>) -> Result<V> {
    let mut cache = lock(cache);
    let value = cache.get(&key).cloned().map_or_else(|| find(&key), Ok)?;
    Ok(cache.entry(key).or_insert(value).clone())
}

/// The text of each table that has been read. All points of a sweep see the same, also on other machines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tables(Cache<PathBuf, Arc<String>>);

impl Tables {
    /// The SHA-256 hash of the file at `path`, in hexadecimal digits.
    pub fn sha256(&self, path: &Path) -> Result<String> {
        Ok(format!("{:x}", Sha256::digest(self.text(path)?.as_bytes())))
    }

    fn text(&self, path: &Path) -> Result<Arc<String>> {
        cached(&self.0, path.into(), |path| read_table(path).map(Arc::new))
    }
}

/// The ending of a file's name, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The text of a file of at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let read = |file: File| match file.metadata().map_or(0, |metadata| metadata.len()) {
        size if size > limit => Err(too_large(limit)),
        size => read_text(file, size, limit),
    };
    File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.at(path.display()))
}

/// The text of a table, which is unpacked if its name ends in `.gz`.
fn read_table(path: &Path) -> Result<String> {
    if extension(path) != "gz" {
        return read_file(path, MAX_TABLE_BYTES);
    }
    let read = |file| read_text(flate2::read::MultiGzDecoder::new(file), 0, MAX_TABLE_BYTES);
    File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.at(path.display()))
}

/// UTF-8, or UTF-16 with a byte-order mark. `size` is the number of bytes to expect, or 0.
pub fn read_text(source: impl Read, size: u64, limit: u64) -> Result<String> {
    let (mut source, mut text) = (source.take(limit + 1), String::new());
    let mut decoder = DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).build(&mut source);
    let read =
        text.try_reserve_exact(size as usize).map_err(Into::into).and_then(|()| decoder.read_to_string(&mut text));
    if read.is_err() {
        // Memory may run out before the limit does, which is then the better thing to name.
        let _ = std::io::copy(&mut source, &mut std::io::sink());
    }
    if source.limit() == 0 {
        return Err(too_large(limit));
    }
    read.map_err(unreadable)?;
    if text.contains('\0') {
        return Err(Error::input("is not plain text; unpack it, or save it as UTF-8"));
    }
    Ok(text)
}

/// Counts before anything is parsed, which takes far more time and memory.
fn count_rows<'a>(lines: impl Iterator<Item = &'a str>) -> Result<usize> {
    let count = lines.filter(|line| !line.is_empty()).take(MAX_ROWS + 1).count();
    if count > MAX_ROWS { Err(too_many_rows()) } else { Ok(count) }
}

fn too_many_rows() -> Error {
    Error::input(format!("is past the limit of {MAX_ROWS} rows; use a part of it"))
}

fn unreadable(error: std::io::Error) -> Error {
    Error::input(match error.kind() {
        std::io::ErrorKind::NotFound => {
            "no such file; check the path, which is relative to the file that names it, or else to the working directory".into()
        }
        _ => format!("cannot be read ({error}); name a readable file"),
    })
}

pub fn too_large(limit: u64) -> Error {
    Error::input(format!("is past the limit of {} MB; make it smaller", limit / MEGABYTE))
}
