//! The one error type of the crate.

use std::fmt;

/// What went wrong, in one line that names the place and the remedy.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 4, "k": 1, "arival_rate": 0.5, "service": 1}"#);
/// let error = scenario.and_then(|scenario| kofn::run(&scenario)).unwrap_err();
/// assert_eq!(error.kind(), kofn::ErrorKind::Input);
/// assert!(error.to_string().contains("did you mean `arrival_rate`"));
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    /// Whether it is about one system and not the whole question, as a value out of range or an overflowing queue is.
    is_of_system: bool,
    /// Outermost first: a file, then a dotted key, then a file that the key names.
    places: Vec<String>,
    message: String,
}

/// Whose move it is after an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The scenario, or a file or an option that goes with it, must be changed.
    Input,
    /// The input was accepted, but the run could not be finished.
    Failed,
    /// A policy broke a rule, or stalled.
    Illegal,
    /// The tasks at hand do not give a product that can be vouched for.
    Undecodable,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Input that cannot be understood. It stops a whole sweep.
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// Well-formed values that describe no system. A sweep marks the point `invalid` and goes on.
    pub(crate) fn out_of_range(message: impl Into<String>) -> Self {
        Self { is_of_system: true, ..Self::input(message) }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message.into())
    }

    /// A queue has outgrown its bound, which a steady state would not.
    pub(crate) fn overflow(message: impl Into<String>) -> Self {
        Self { is_of_system: true, ..Self::failed(message) }
    }

    pub(crate) fn illegal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Illegal, message.into())
    }

    pub(crate) fn undecodable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Undecodable, message.into())
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, is_of_system: false, places: Vec::new(), message }
    }

    /// Puts `place` in front of the places already named.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        let place = place.to_string();
        if !place.is_empty() {
            self.places.insert(0, place);
        }
        self
    }

    pub(crate) fn place(&self) -> &str {
        self.places.first().map_or("", String::as_str)
    }

    pub(crate) fn is_out_of_range(&self) -> bool {
        self.is_of_system && self.kind == ErrorKind::Input
    }

    pub(crate) fn is_overflow(&self) -> bool {
        self.is_of_system && self.kind == ErrorKind::Failed
    }

    /// Adds to the end of its message.
    pub(crate) fn followed_by(self, more: &str) -> Self {
        Self { message: self.message + more, ..self }
    }

    /// Whether the input or the run is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.places.iter().map(|place| format!("{place}: ")).collect::<String>() + &self.message;
        f.write_str(&printable(&line))
    }
}

impl std::error::Error for Error {}

/// Escapes control characters, so that a user's text can neither break a line nor drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|c| if is_unfit(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The remedy for a name that is none of `known`: the nearest if one is near, otherwise all of them.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, known: &[S]) -> String {
    const SHOWN: usize = 16;
    let name: String = name.to_lowercase().chars().take(100).collect();
    let name = if matches!(&*name, "lambda" | "lambda_" | "lam" | "λ") { "arrival_rate".into() } else { name };
    let likeness = |other: &&str| strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase());
    let names = || known.iter().map(AsRef::as_ref);
    let nearest = names().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(nearest) if likeness(&nearest) >= 0.5 => format!("did you mean `{nearest}`?"),
        _ => {
            let more = if known.len() > SHOWN { ", …" } else { "" };
            format!("use one of {}{more}", names().take(SHOWN).collect::<Vec<_>>().join(", "))
        }
    }
}
