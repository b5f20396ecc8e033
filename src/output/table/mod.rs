//! Results for people to read: tables, and the warnings that go with them.

pub mod cells;
mod measured;
mod optimum;
mod page;
mod run;
mod sweep;
mod warnings;

pub use self::page::Page;
use super::report::{Check, Checked, Finding, Results};

impl Results {
    /// What the command prints by default.
    pub fn page(&self) -> Page {
        match self {
            Self::Run(report) => run::page(report),
            Self::Sweep(sweep) => sweep::page(sweep),
            Self::Estimates(sweep) => sweep::estimates(sweep),
            Self::Optima(sweep) => optimum::page(sweep),
            Self::Fit(fit) => measured::fit(fit),
            Self::Measurement(measurement) => measured::live_run(measurement),
            Self::Check(check) => findings(check),
        }
    }
}

fn findings(check: &Check) -> Page {
    let row = |(file, finding): (&Checked, &Finding)| {
        let (observed, expected) = finding.texts();
        vec![finding.verdict.to_string(), file.name(), finding.expectation.key.clone(), observed, expected]
    };
    let header = ["", "file", "key", "observed (95% interval)", "expected"];
    Page::default().table(&header, check.findings().map(row).collect(), |_| true).text(format!("\n{check}\n"))
}
