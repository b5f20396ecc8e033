use std::sync::Arc;

use kofn::bridge;
use pyo3::prelude::*;

use crate::call::{Context, perform, to_exception};
use crate::results::Results;
use crate::scenario::Scenario;

/// A search for the best design.
#[pyclass(frozen, module = "kofn._core")]
pub struct Optimizer(Arc<bridge::Optimizer>);

#[pymethods]
impl Optimizer {
    #[new]
    fn new(call: &Bound<'_, PyAny>, scenario: Scenario) -> PyResult<Self> {
        perform(call, move |runner| Ok(Self(bridge::Optimizer::new(&scenario.0, &runner)?.into())))
    }

    #[staticmethod]
    fn from_parcel(py: Python<'_>, parcel: &str) -> PyResult<Self> {
        py.detach(|| Ok(Self(bridge::Optimizer::from_parcel(parcel)?.into()))).map_err(to_exception)
    }

    fn to_parcel(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_parcel())
    }

    fn work(&self, call: &Bound<'_, PyAny>, task: String) -> PyResult<Option<String>> {
        let optimizer = self.0.clone();
        perform(call, move |runner| optimizer.work(&task, &runner))
    }

    /// `remote` takes a list of tasks, and gives what `work` has given for each.
    fn finish(&self, call: &Bound<'_, PyAny>, remote: Option<Py<PyAny>>) -> PyResult<Results> {
        let optimizer = self.0.clone();
        perform(call, move |runner| {
            let context = Context::current().expect("this thread works for the call");
            let send = remote
                .map(|remote| move |tasks: Vec<String>| context.ask(|py| remote.call1(py, (tasks,))?.extract(py)));
            let optima = optimizer.finish(&runner, send.as_ref().map(|send| send as _))?;
            Ok(Results(bridge::Results::Optima(optima)))
        })
    }
}
