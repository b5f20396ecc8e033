use std::path::PathBuf;

use kofn::bridge::{self, Pairs};
use pyo3::prelude::*;

use crate::call::to_exception;

#[pyclass(frozen, from_py_object, module = "kofn._core")]
#[derive(Clone)]
pub struct Scenario(pub kofn::Scenario);

#[pymethods]
impl Scenario {
    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        py.detach(|| kofn::Scenario::from_json(text)).map(Self).map_err(to_exception)
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| kofn::Scenario::from_file(path)).map(Self).map_err(to_exception)
    }

    fn amended(&self, py: Python<'_>, settings: Pairs, axes: Pairs, chosen: Pairs) -> PyResult<Self> {
        py.detach(|| bridge::amend(self.0.clone(), &settings, &axes, &chosen)).map(Self).map_err(to_exception)
    }

    fn mentions(&self, name: &str) -> bool {
        bridge::mentions(&self.0, name)
    }
}

#[pyfunction]
pub fn is_distribution(key: &str) -> bool {
    bridge::is_distribution(key)
}

#[pyfunction]
pub fn search(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<(Vec<Scenario>, Vec<PathBuf>)> {
    let found = py.detach(|| bridge::search(&paths)).map_err(to_exception)?;
    Ok((found.scenarios.into_iter().map(Scenario).collect(), found.skipped))
}
