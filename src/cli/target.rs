use std::fs::File;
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

    pub fn partial(&self) -> Option<PathBuf> {
        let mut path = self.given.clone();
        path.as_mut_os_string().push(".partial");
        // Such as /dev/stdout, when that is a file.
        let is_alias = self.given.starts_with("/dev") && self.given.is_symlink() || self.given.starts_with("/proc");
        (!self.is_special() && !is_alias).then_some(path)
    }

    fn draft(&self) -> std::io::Result<tempfile::NamedTempFile> {
        let directory = self.real.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        // Opened as any new file is, as a temporary one would be private.
        tempfile::Builder::new().prefix(".kofn-").make_in(directory, |path| File::create_new(path))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let (draft, mut file) = self.begin()?;
        // Some file systems tell of a full disk only when they are synced.
        let sync = |file: &File| if draft.path.is_some() { file.sync_all() } else { Ok(()) };
        file.write_all(bytes).and_then(|()| sync(&file)).map_err(|error| draft.failure(&error))?;
        draft.commit()
    }

    /// For what is written bit by bit, to the file that comes with it.
    pub fn begin(&self) -> Result<(Draft<'_>, File)> {
        let mut draft = Draft { target: self, path: None };
        let file = match self.is_special() {
            true => File::create(&self.real),
            false => self.draft().map(|file| {
                let (file, path) = file.into_parts();
                draft.path = Some(path);
                file
            }),
        };
        file.map_err(|error| draft.failure(&error)).map(|file| (draft, file))
    }
}

/// It takes the place of its target once it is committed, and is removed otherwise.
pub struct Draft<'a> {
    target: &'a Target,
    path: Option<tempfile::TempPath>,
}

impl Draft<'_> {
    pub fn failure(&self, error: &std::io::Error) -> Error {
        Error::failed(format!("cannot be written: {}", error.kind())).at(self.target.given.display())
    }

    pub fn commit(mut self) -> Result<()> {
        let (Some(path), real) = (self.path.take(), &self.target.real) else { return Ok(()) };
        let kept = real.metadata().map_or(Ok(()), |old| std::fs::set_permissions(&path, old.permissions()));
        kept.and_then(|()| path.persist(real).map_err(|error| error.error)).map_err(|error| self.failure(&error))
    }
}

/// Refuses two outputs that are one file.
pub fn check_distinct<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let mut seen = Vec::new();
    for path in paths.filter(|path| !path.metadata().is_ok_and(|metadata| !metadata.is_file())) {
        let absolute = std::path::absolute(path).ok();
        if seen.contains(&absolute) {
            return Err(
                Error::input("is named for two outputs, and one would be lost; name another file").at(path.display())
            );
        }
        seen.push(absolute);
    }
    Ok(())
}
