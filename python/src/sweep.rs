use std::path::PathBuf;
use std::sync::Arc;

use kofn::bridge::{self, Pairs, ResultsFile, Sweeper};
use pyo3::prelude::*;

use crate::call::{Context, perform, to_exception};
use crate::results::Results;
use crate::scenario::Scenario;

/// A [`Sweeper`], and the file that its results are saved in.
#[pyclass(frozen, module = "kofn._core")]
pub struct Sweep {
    sweep: Arc<Sweeper>,
    output: Option<Arc<ResultsFile>>,
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(call: &Bound<'_, PyAny>, scenario: Scenario, baseline: Pairs, out: Option<PathBuf>) -> PyResult<Self> {
        perform(call, move |runner| {
            let output = out.map(|path| ResultsFile::open(&path, None, &bridge::files(&scenario.0))).transpose()?;
            let runner = baseline.iter().fold(runner, |runner, (key, value)| runner.baseline(key, value));
            Ok(Self { sweep: Sweeper::new(&scenario.0, &runner)?.into(), output: output.map(Arc::new) })
        })
    }

    #[staticmethod]
    fn from_parcel(py: Python<'_>, parcel: &str) -> PyResult<Self> {
        py.detach(|| Ok(Self { sweep: Sweeper::from_parcel(parcel)?.into(), output: None })).map_err(to_exception)
    }

    fn to_parcel(&self, py: Python<'_>) -> String {
        py.detach(|| self.sweep.to_parcel())
    }

    fn keep(&self, call: &Bound<'_, PyAny>, resume: bool, salt: String) -> PyResult<usize> {
        let (sweep, output) = (self.sweep.clone(), self.output.clone());
        perform(call, move |runner| sweep.keep_beside(output.as_deref(), resume, &salt, &runner))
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

    /// Simulates the remaining points, and saves them all. If time runs out, a sweep that is to `resume` keeps its file.
    fn finish(&self, call: &Bound<'_, PyAny>, resume: bool) -> PyResult<Results> {
        let (sweep, output) = (self.sweep.clone(), self.output.clone());
        perform(call, move |runner| {
            let (points, is_final) = sweep.finish(&runner, resume)?;
            let results = bridge::Results::Sweep(points);
            // After Ctrl-C nobody takes the results, and they must replace no file.
            Context::current().iter().try_for_each(|context| context.check_wanted())?;
            output.iter().try_for_each(|file| file.save(&results))?;
            sweep.close(is_final || !resume);
            Ok(Results(results))
        })
    }

    fn close(&self) {
        self.sweep.close(false);
    }
}
