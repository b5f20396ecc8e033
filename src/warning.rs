use std::borrow::Cow;
use std::fmt;

/// Something that a reader of the numbers should know.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 1, "k": 1, "load": 0.5, "service": "pareto:scale=1,shape=1.9"}"#)?;
/// let report = kofn::run(&scenario.set("run.jobs", 10_000)?)?;
/// assert!(report.warnings().iter().any(|warning| warning.code() == "infinite-mean"));
/// # Ok::<(), kofn::Error>(())
/// ```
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

    pub(crate) fn is_of_estimates(&self) -> bool {
        self.code.starts_with("estimate-")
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
