//! The bytes of files, and their text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::{Cache, MAX_TABLE_BYTES, MEGABYTE, cached};
use crate::error::{Error, Result};

/// Each table that has been read. All points of a sweep see the same, also on other machines.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tables(Cache<PathBuf, Arc<Stored>>);

impl Tables {
    pub(super) fn file(&self, path: &Path) -> Result<Arc<Stored>> {
        cached(&self.0, path.into(), |path| Ok(Arc::new(Stored::new(read_bytes(path, MAX_TABLE_BYTES)?))))
    }

    /// Tables that hold one file, which is on no disk.
    #[cfg(test)]
    pub fn holding(path: &Path, bytes: &[u8]) -> Self {
        Self(Cache::new([(path.into(), Arc::new(Stored::new(bytes.into())))].into()))
    }
}

/// A file as it is on the disk.
#[derive(Debug)]
pub(super) struct Stored {
    pub bytes: Vec<u8>,
    sha256: OnceLock<String>,
}

impl Stored {
    fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, sha256: OnceLock::new() }
    }

    pub fn sha256(&self) -> &str {
        self.sha256.get_or_init(|| format!("{:x}", Sha256::digest(&self.bytes)))
    }
}

/// A file as JSON can hold it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Sent<'a> {
    Text(Cow<'a, str>),
    Binary { base64: String },
}

impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.bytes) {
            Ok(text) => Sent::Text(text.into()).serialize(serializer),
            Err(_) => Sent::Binary { base64: BASE64_STANDARD.encode(&self.bytes) }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(match Sent::deserialize(deserializer)? {
            Sent::Text(text) => text.into_owned().into_bytes(),
            Sent::Binary { base64 } => BASE64_STANDARD.decode(base64).map_err(serde::de::Error::custom)?,
        }))
    }
}

/// The ending of a file's name, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The text of a file of at most `limit` bytes.
pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let bytes = read_bytes(path, limit)?;
    decode(&bytes).map(Cow::into_owned).map_err(|error| error.at(path.display()))
}

/// The text of a stream of at most `limit` bytes. `size` is the number of bytes to expect, or 0.
pub fn read_text(source: impl Read, size: u64, limit: u64) -> Result<String> {
    decode(&read_all(source, size, limit)?).map(Cow::into_owned)
}

/// UTF-8, or UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Error::input("is not plain text; unpack it, or save it as UTF-8"));
    }
    Ok(text)
}

fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = |file: File| match file.metadata().map_or(0, |metadata| metadata.len()) {
        size if size > limit => Err(too_large(limit)),
        size => read_all(file, size, limit),
    };
    File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.at(path.display()))
}

pub(super) fn read_all(source: impl Read, size: u64, limit: u64) -> Result<Vec<u8>> {
    let (mut source, mut bytes) = (source.take(limit + 1), Vec::new());
    let read = bytes.try_reserve_exact(size as usize).map_err(Into::into).and_then(|()| source.read_to_end(&mut bytes));
    if read.is_err() {
        // Memory may run out before the limit does, which is then the better thing to name.
        let _ = io::copy(&mut source, &mut io::sink());
    }
    if source.limit() == 0 {
        return Err(too_large(limit));
    }
    read.map(|_| bytes).map_err(unreadable)
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::input(match error.kind() {
        ErrorKind::NotFound => {
            "no such file; check the path, which is relative to the file that names it, or else to the working directory".into()
        }
        _ => format!("cannot be read ({error}); name a readable file"),
    })
}

pub fn too_large(limit: u64) -> Error {
    Error::input(format!("is past the limit of {} MB; make it smaller", limit / MEGABYTE))
}

#[test]
fn a_file_is_sent_to_another_process_byte_for_byte() {
    // The hashes are those that sha256sum gives.
    for (bytes, sha256) in [
        (&b"abc"[..], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (b"\xff", "a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89"),
    ] {
        let path = Path::new("t");
        let sent = serde_json::to_string(&Tables::holding(path, bytes)).unwrap();
        let received: Tables = serde_json::from_str(&sent).unwrap();
        let file = received.file(path).unwrap();
        assert_eq!((&file.bytes[..], file.sha256()), (bytes, sha256));
    }
}
