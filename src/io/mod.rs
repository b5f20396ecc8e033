//! Reading users' files: text, JSON and tables.

mod dialect;
pub mod faults;
mod hyperfine;
pub mod json;
#[cfg(feature = "cli")]
pub mod matrix;
mod number;
pub mod samples;
mod table;
mod tables;
pub mod trace;

use std::io::Read;
use std::path::Path;

pub use self::tables::Tables;
use crate::error::{Error, Result};

pub const MEGABYTE: u64 = 1 << 20;

/// The text of a file of at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let open = || {
        let file = std::fs::File::open(path).map_err(unreadable)?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
            return Err(too_large(limit));
        }
        read_text(file, limit)
    };
    open().map_err(|error| error.at(path.display()))
}

/// The same for a gzipped file, of at most `limit` bytes when unpacked.
fn read_gzip(path: &Path, limit: u64) -> Result<String> {
    let file = std::fs::File::open(path).map_err(unreadable);
    file.and_then(|file| read_text(flate2::read::MultiGzDecoder::new(file), limit))
        .map_err(|error| error.at(path.display()))
}

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(source: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(Error::input("is not plain text; unpack it, or save it as UTF-8"));
    }
    Ok(text.into_owned())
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
