use std::path::PathBuf;
use std::sync::Arc;

use kofn::bridge::{self, LongSweep, Output, Pairs, Results as _};
use pyo3::prelude::*;

use crate::call::{perform, to_exception};
use crate::results::Results;
use crate::scenario::Scenario;

/// See [`LongSweep`].
#[pyclass(frozen, module = "kofn._core")]
pub struct Sweep {
    sweep: Arc<LongSweep>,
    output: Arc<Output>,
}

impl Sweep {
    fn of(sweep: LongSweep, output: Output) -> Self {
        Self { sweep: sweep.into(), output: output.into() }
    }
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(call: &Bound<'_, PyAny>, scenario: Scenario, baseline: Pairs, out: Option<PathBuf>) -> PyResult<Self> {
        perform(call, move |runner| {
            let output = Output::saving(out, &bridge::files(&scenario.0))?;
            let runner = baseline.iter().fold(runner, |runner, (key, value)| runner.baseline(key, value));
            Ok(Self::of(LongSweep::new(&scenario.0, &runner)?, output))
        })
    }

    #[staticmethod]
    fn from_parcel(py: Python<'_>, parcel: &str) -> PyResult<Self> {
        py.detach(|| Ok(Self::of(LongSweep::from_parcel(parcel)?, Output::saving(None, &[])?))).map_err(to_exception)
    }

    fn to_parcel(&self, py: Python<'_>) -> String {
        py.detach(|| self.sweep.to_parcel())
    }

    fn keep(&self, call: &Bound<'_, PyAny>, resume: bool, salt: String) -> PyResult<usize> {
        let (sweep, output) = (self.sweep.clone(), self.output.clone());
        perform(call, move |runner| bridge::keep(&sweep, &output, resume, &salt, &runner))
    }

    fn remaining(&self) -> Vec<usize> {
        self.sweep.remaining()
    }

    fn work(&self, call: &Bound<'_, PyAny>, points: Vec<usize>) -> PyResult<String> {
        let sweep = self.sweep.clone();
        perform(call, move |runner| sweep.work(&points, &runner))
    }

    fn receive(&self, py: Python<'_>, records: &str) -> PyResult<()> {
        py.detach(|| self.sweep.receive(records)).map_err(to_exception)
    }

    /// Simulates the remaining points, and saves them all.
    fn finish(&self, call: &Bound<'_, PyAny>) -> PyResult<Results> {
        let (sweep, output) = (self.sweep.clone(), self.output.clone());
        perform(call, move |runner| {
            let results = sweep.finish(&runner)?;
            output.save(|format| results.render(format))?;
            sweep.close(true);
            Ok(Results::of(results))
        })
    }

    fn close(&self) {
        self.sweep.close(false);
    }
}
