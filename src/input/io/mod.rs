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
#[cfg(feature = "cli")]
mod npy;
mod number;
mod row;
pub mod samples;
mod table;
mod tables;
pub mod trace;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use self::tables::Tables;
use crate::error::{Error, Result};

pub const MEGABYTE: u64 = 1 << 20;
/// The most rows of a table, and the most items of a list in JSON.
pub const MAX_ROWS: usize = 10_000_000;
pub const MAX_TABLE_BYTES: u64 = 1024 * MEGABYTE;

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
    if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz")) {
        return read_file(path, MAX_TABLE_BYTES);
    }
    let read = |file| read_text(flate2::read::MultiGzDecoder::new(file), 0, MAX_TABLE_BYTES);
    File::open(path).map_err(unreadable).and_then(read).map_err(|error| error.at(path.display()))
}

/// UTF-8, or UTF-16 with a byte-order mark. `size` is the number of bytes to expect, or 0.
pub fn read_text(source: impl Read, size: u64, limit: u64) -> Result<String> {
    let (mut source, mut bytes) = (source.take(limit + 1), Vec::new());
    let read = bytes.try_reserve_exact(size as usize).map_err(Into::into).and_then(|()| source.read_to_end(&mut bytes));
    if read.is_err() {
        // Memory may run out before the limit does, which is then the better thing to name.
        let _ = std::io::copy(&mut source, &mut std::io::sink());
    }
    if source.limit() == 0 {
        return Err(too_large(limit));
    }
    let text = read.and_then(|_| decode(bytes)).map_err(unreadable)?;
    if text.contains('\0') {
        return Err(Error::input("is not plain text; unpack it, or save it as UTF-8"));
    }
    Ok(text)
}

/// Drops a byte-order mark, and puts U+FFFD in place of each invalid sequence. It fails only if memory runs out.
fn decode(mut bytes: Vec<u8>) -> std::io::Result<String> {
    let mut text = String::new();
    let mut push = |part: &str| text.try_reserve(part.len()).map(|()| text.push_str(part));
    if let [first @ 0xff, 0xfe, ref rest @ ..] | [first @ 0xfe, 0xff, ref rest @ ..] = bytes[..] {
        let unit = if first == 0xff { u16::from_le_bytes } else { u16::from_be_bytes };
        for character in char::decode_utf16(rest.chunks(2).map(|pair| pair.try_into().map_or(0xfffd, unit))) {
            push(character.unwrap_or('\u{fffd}').encode_utf8(&mut [0; 4]))?;
        }
        return Ok(text);
    }
    bytes.drain(..if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    let invalid = match String::from_utf8(bytes) {
        Ok(valid) => return Ok(valid),
        Err(invalid) => invalid,
    };
    for chunk in invalid.as_bytes().utf8_chunks() {
        push(chunk.valid()).and_then(|()| push(if chunk.invalid().is_empty() { "" } else { "\u{fffd}" }))?;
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

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_decoded_by_its_byte_order_mark() {
        for (bytes, text) in [
            (&b"\xef\xbb\xbf1 \xc2\xb5s"[..], "1 µs"),
            (b"1 \xb5s", "1 \u{fffd}s"),
            (b"\xff\xfe1\0\xb5\0s", "1µ\u{fffd}"),
            (b"\xfe\xff\x001\xd8\x3d\xde\x00\xd8\x3d", "1😀\u{fffd}"),
        ] {
            assert_eq!(super::read_text(bytes, 0, 100).unwrap(), text);
        }
    }
}
