use std::borrow::Cow;
use std::fmt;

/// Something that a reader of the numbers should know.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    code: Cow<'static, str>,
    message: String,
}

impl Warning {
    pub(crate) fn new(code: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// With the file or the key that it is about in front.
    pub(crate) fn about(&self, place: impl fmt::Display) -> Self {
        Self::new(self.code.clone(), format!("{place}: {}", self.message))
    }

    /// A name for programs to test, such as `heavy-tail`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The cause and the remedy, for people. Its wording may change.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", crate::error::printable(&self.message), self.code)
    }
}
