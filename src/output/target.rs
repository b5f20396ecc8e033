//! Files that are written safely: checked before the work begins, and then replaced in one step.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use same_file::Handle;

use crate::error::{Error, Result};
pub use crate::input::io::extension;

/// A file that is replaced whole, or not at all.
pub struct Target {
    given: PathBuf,
    /// The path with its links followed, so that writing the file does not replace a link.
    real: PathBuf,
}

impl Target {
    /// Refuses a `path` that cannot be written, or that is one of the `inputs`.
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let target = Self { given: path.into(), real: resolved(path) };
        let refuse = |problem: String| Err(Error::input(problem).at(path.display()));
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target.real)) {
            return refuse("is also an input, which would be lost; name another file".into());
        }
        if target.is_standard_input() {
            return refuse("is also on standard input, which would be lost; name another file".into());
        }
        if target.real.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return refuse("is a directory; name a file".into());
        }
        let trial = match target.real.metadata() {
            _ if target.is_special() => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => target.draft().map(drop),
        };
        let Err(cause) = trial.map_err(|error| error.kind()) else { return Ok(target) };
        refuse(format!("cannot be written ({cause}); name a file in a directory that exists and is writable"))
    }

    /// Only a plain file is opened to find out, as opening a named pipe would wait for its other end.
    fn is_standard_input(&self) -> bool {
        let is_same = || io::Result::Ok(Handle::from_path(&self.real)? == Handle::stdin()?);
        self.real.is_file() && is_same().unwrap_or(false)
    }

    /// Whether it is a pipe, a device or a name such as /dev/stdout. Those must be written to, and not replaced.
    fn is_special(&self) -> bool {
        let is_alias = self.given.is_symlink() && ["/dev", "/proc"].iter().any(|root| self.given.starts_with(root));
        is_alias || self.real.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    /// Where a sweep keeps its finished points until it saves them. A pipe or a device has no such place.
    pub fn partial(&self) -> Option<PathBuf> {
        let mut path = self.given.clone();
        path.as_mut_os_string().push(".partial");
        (!self.is_special()).then_some(path)
    }

    fn directory(&self) -> &Path {
        self.real.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
    }

    fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        // The draft is created like any new file, as a temporary file would be readable only by its owner.
        tempfile::Builder::new().prefix(".kofn-").make_in(self.directory(), |path| File::create_new(path))
    }

    fn replace(&self, mut source: impl Read) -> io::Result<()> {
        let mut draft = self.draft()?;
        io::copy(&mut source, draft.as_file_mut())?;
        // Some file systems tell of a full disk only when they are synced.
        draft.as_file().sync_all()?;
        self.real.metadata().map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        draft.persist(&self.real).map(drop).map_err(|error| error.error)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = if self.is_special() { self.begin()?.write_all(bytes) } else { self.replace(bytes) };
        written.map_err(|error| self.failure(&error))
    }

    /// Opens a file to write in pieces. It has no name until it is committed, so Ctrl-C leaves nothing behind.
    pub fn begin(&self) -> Result<Sink<File>> {
        let file = match self.is_special() {
            true => File::options().append(true).open(&self.given),
            false => tempfile::tempfile_in(self.directory()),
        };
        file.map(Sink).map_err(|error| self.failure(&error))
    }

    pub fn commit(&self, Sink(mut file): Sink<File>) -> Result<()> {
        let kept = if self.is_special() { Ok(()) } else { file.rewind().and_then(|()| self.replace(file)) };
        kept.map_err(|error| self.failure(&error))
    }

    pub fn failure(&self, error: &io::Error) -> Error {
        Error::failed(format!("cannot be written: {}", error.kind())).at(self.given.display())
    }
}

/// Follows the links in `path`, even to a file that is yet to be made.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let path = path.read_link().map_or(path.into(), |link| path.with_file_name("").join(link));
        let directory = path.with_file_name(".").canonicalize().ok();
        directory.zip(path.file_name()).map_or(path.clone(), |(directory, name)| directory.join(name))
    })
}

/// A writer that ignores a closed pipe, as when a reader such as `head` has seen enough.
pub struct Sink<W>(pub W);

fn quietly<T>(result: io::Result<T>, done: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(done) } else { Err(error) })
}

impl<W: Write> Write for Sink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        quietly(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        quietly(self.0.flush(), ())
    }
}

/// Refuses two outputs that are one file.
pub fn check_distinct<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let files = paths.filter(|path| !path.metadata().is_ok_and(|metadata| !metadata.is_file()));
    let Some(path) = files.duplicates_by(|path| resolved(path)).next() else { return Ok(()) };
    Err(Error::input("is named for two outputs, and one would be lost; name another file").at(path.display()))
}
