//! A distribution that Python computes: a `kofn._scipy.Frozen`.

use std::fmt;
use std::sync::{Arc, OnceLock};

use kofn::{Distribution, Error, Options, Rng};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::Context;
use crate::quantiles::{self, Quantiles};

struct Frozen {
    context: Arc<Context>,
    frozen: Py<PyAny>,
    /// The table of quantiles. It is made at the first draw, as `estimate` does not need it.
    table: OnceLock<Quantiles>,
    tail_index: Option<f64>,
    breakpoints: Vec<f64>,
}

pub fn register() -> Result<(), Error> {
    kofn::register_distribution("scipy", build)
}

fn build(options: &Options) -> Result<Frozen, Error> {
    let name = options.text("name")?.unwrap_or_default();
    let unknown = || options.invalid("name", "stands for an object in Python; pass the frozen distribution itself");
    let context = Context::current().ok_or_else(unknown)?;
    let frozen = context.ask(|py| {
        let frozen = context.call.bind(py).call_method1("distribution", (name,))?;
        if frozen.is_none() {
            return Ok(None);
        }
        Ok(Some(Frozen {
            context: context.clone(),
            table: OnceLock::new(),
            tail_index: frozen.getattr("tail_index")?.extract()?,
            breakpoints: frozen.getattr("breakpoints")?.extract()?,
            frozen: frozen.unbind(),
        }))
    })?;
    frozen.ok_or_else(unknown)
}

impl Frozen {
    /// Calls a method that takes and gives the bytes of an array.
    fn apply(&self, method: &str, levels: &[f64]) -> Vec<f64> {
        let times = self.context.ask(|py| {
            let times = self.frozen.bind(py).call_method1(method, (PyBytes::new(py, bytemuck::cast_slice(levels)),))?;
            Ok(bytemuck::pod_collect_to_vec(times.extract::<&[u8]>()?))
        });
        times.unwrap_or_default()
    }
}

impl fmt::Debug for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("scipy")
    }
}

/// After an exception the call's results are thrown away, so any values will do that let it end.
impl Distribution for Frozen {
    fn sample(&self, rng: &mut Rng) -> f64 {
        let mut value = [rng.uniform()];
        self.fill(&mut value);
        value[0]
    }

    fn survival(&self, t: f64) -> f64 {
        self.context.ask(|py| self.frozen.bind(py).call_method1("survival", (t,))?.extract()).unwrap_or(0.0)
    }

    fn tail_index(&self) -> Option<f64> {
        self.tail_index
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.breakpoints.clone()
    }

    fn fill(&self, values: &mut [f64]) {
        let table = self.table.get_or_init(|| Quantiles(self.apply("table", &quantiles::levels())));
        let mut missing = Vec::new();
        for value in values {
            match table.at(*value) {
                Some(time) => *value = time,
                None => missing.push(value),
            }
        }
        if !missing.is_empty() {
            let levels: Vec<f64> = missing.iter().map(|level| **level).collect();
            missing.into_iter().zip(self.apply("quantiles", &levels)).for_each(|(value, time)| *value = time);
        }
    }
}
