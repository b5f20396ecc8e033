//! The workers of a Python executor, for the live driver.

use std::sync::Arc;

use kofn::Error;
use kofn::bridge::{self, Computed, Event, Payload, Planes, Reply, Site, TaskRequest};
use kofn::ndarray::{Array2, ArrayView2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::Context;

/// A `kofn._executor.Workers` that has been opened.
pub struct Executor {
    context: Arc<Context>,
    workers: Py<PyAny>,
    site: Site,
}

impl Executor {
    /// Has the `workers` find this `count` of their own, which answer to the `mailbox`.
    pub fn open(workers: Py<PyAny>, count: usize, mailbox: bridge::Mailbox) -> Result<Box<dyn bridge::Workers>, Error> {
        let context = Context::current().expect("only a call from Python has an executor");
        let (library, cpu, workers_on_host, cores, has_master) =
            context.ask(|py| workers.call_method1(py, "open", (count, Mailbox(mailbox)))?.extract(py))?;
        let site =
            Site { backend: "executor".into(), library, cpu, workers_on_host, cores, has_master, is_remote: true };
        Ok(Box::new(Self { context, workers, site }))
    }
}

impl bridge::Workers for Executor {
    fn site(&self) -> Site {
        self.site.clone()
    }

    fn start(
        &mut self,
        server: usize,
        TaskRequest { job, task, payload, delay, .. }: TaskRequest,
    ) -> Result<(), Error> {
        let delay = delay.map_or(0.0, |delay| delay.as_secs_f64());
        let started = match payload {
            Payload::Function => {
                self.context.ask(|py| self.workers.call_method1(py, "call", (server, job, task, delay)))
            }
            Payload::Bytes([sent, back]) => {
                self.context.ask(|py| self.workers.call_method1(py, "echo", (server, sent, back)))
            }
            Payload::Product(problem, result) => {
                let packed = |plane: ArrayView2<'_, f64>| {
                    let entries = plane.as_standard_layout();
                    let bytes = bytemuck::cast_slice(entries.as_slice().expect("it is in row order"));
                    (Python::attach(|py| PyBytes::new(py, bytes).unbind()), plane.nrows())
                };
                let (operands, products) = (problem.operands(result, packed), problem.products(result));
                let arguments = (server, bridge::factor(job), operands, products, delay);
                self.context.ask(|py| self.workers.call_method1(py, "multiply", arguments))
            }
        };
        started.map(|none| Python::attach(|py| none.drop_ref(py)))
    }
}

/// Where Python's threads tell the driver what the workers have done.
#[pyclass(frozen, module = "kofn._core")]
pub struct Mailbox(bridge::Mailbox);

#[pymethods]
impl Mailbox {
    /// `planes` are the entries of the result, each with its number of rows. The `times` are those of a [`Computed`].
    fn reply(
        &self,
        server: usize,
        planes: Vec<(Bound<'_, PyBytes>, usize)>,
        times: (f64, f64, Option<f64>, Option<f64>),
    ) -> PyResult<()> {
        let (from, to, waited, on_core) = times;
        let unpacked = |(bytes, rows): &(Bound<'_, PyBytes>, usize)| {
            let entries: Vec<f64> = bytemuck::pod_collect_to_vec(bytes.as_bytes());
            let plane = Array2::from_shape_vec((*rows, entries.len() / rows.max(&1)), entries);
            plane.map_err(|error| PyValueError::new_err(error.to_string()))
        };
        let result = Planes(planes.iter().map(unpacked).collect::<PyResult<_>>()?);
        let computed = Computed { from, to, encoding: 0.0, waited, on_core, is_whole: true };
        self.0.post(Event::Reply(Reply { server, result, computed, slept: 0.0 }));
        Ok(())
    }

    fn died(&self, server: usize) {
        self.0.post(Event::Died(server));
    }

    /// Ends the run. The caller keeps the exception that is the cause.
    fn failed(&self) {
        self.0.post(Event::Failed);
    }
}

/// The name of this computer's processor, and the number of cores that this process may use.
#[pyfunction]
pub fn host() -> (String, usize) {
    (bridge::cpu(), bridge::cores())
}
