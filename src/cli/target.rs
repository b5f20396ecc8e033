use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// A file that is replaced whole, or not at all.
pub struct Target {
    given: PathBuf,
    /// With links followed, so that they stay links.
    real: PathBuf,
}

impl Target {
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let target = Self { given: path.into(), real: path.canonicalize().unwrap_or(path.into()) };
        let refuse = |problem: String| Err(Error::input(problem).at(path.display()));
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target.real)) {
            return refuse("is also an input, which would be lost; name another file".into());
        }
        if target.real.is_dir() {
            return refuse("is a directory; name a file".into());
        }
        let trial = if target.is_special() { Ok(()) } else { target.draft().map(drop) };
        match trial {
            Ok(()) => Ok(target),
            Err(error) => refuse(format!(
                "cannot be written ({}); name a file in a directory that exists and is writable",
                error.kind()
            )),
        }
    }

    /// A pipe or a device, which must be written to and not replaced.
    fn is_special(&self) -> bool {
        self.real.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    fn draft(&self) -> std::io::Result<tempfile::NamedTempFile> {
        let directory = self.real.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        // Opened as any new file is, as a temporary one would be private.
        tempfile::Builder::new().prefix(".kofn-").make_in(directory, |path| std::fs::File::create_new(path))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let replace = || {
            if self.is_special() {
                return std::fs::write(&self.real, bytes);
            }
            let mut draft = self.draft()?;
            draft.write_all(bytes)?;
            if let Ok(old) = self.real.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.persist(&self.real).map(drop).map_err(|error| error.error)
        };
        replace()
            .map_err(|error| Error::failed(format!("cannot be written: {}", error.kind())).at(self.given.display()))
    }
}
