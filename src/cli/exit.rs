//! How a command ends: its exit code, and what it tells the user on standard error.

use std::io::Write;

use crate::error::{ErrorKind, Result};

/// The exit code that shells give to a program that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;

/// The answer of a command that ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
}

/// Reports the error of a command, if it has one, and gives its exit code.
pub fn conclude(result: Result<Answer>) -> u8 {
    match result.inspect_err(|error| tell("error", error)).map_err(|error| error.kind()) {
        _ if crate::lab::is_interrupted() => INTERRUPTED,
        Ok(Answer::Yes) => 0,
        Err(ErrorKind::Failed | ErrorKind::Illegal) => 1,
        Err(ErrorKind::Input) => 2,
        Ok(Answer::No) | Err(ErrorKind::Undecodable) => 3,
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn tell(kind: &str, message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{kind}: {message}");
}
