//! How a question is run: on which engine, and on which threads.

use std::fmt;
use std::sync::Arc;

use super::progress::Listener;
use crate::error::Result;
use crate::simulator::engine::Engine;

/// [`run`](crate::run()), [`sweep`](crate::sweep()), [`estimate`](crate::estimate()), [`optimize`](crate::optimize()) and [`check`](crate::check()),
/// with a choice of engine and threads, and reports of progress.
///
/// ```
/// use kofn::{Engine, Runner, Scenario};
///
/// let scenario = Scenario::from_json(r#"{"n": 2, "k": 1, "arrival_rate": 0.5, "service": 1}"#)?;
/// let report = Runner::new().engine(Engine::Event).threads(1).run(&scenario)?;
/// assert_eq!(report.engine(), Engine::Event);
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Runner {
    pub(super) engine: Engine,
    pub(super) threads: usize,
    pub(super) baseline: Vec<(String, String)>,
    pub(super) listener: Option<Listener>,
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("engine", &self.engine).field("threads", &self.threads).finish_non_exhaustive()
    }
}

impl Runner {
    /// With [`Engine::Auto`], on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks the engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Uses this many threads, or one for each core if 0. No result depends on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Has a [sweep](Self::sweep) compare each point with the one at which the varied `key` has that `value`.
    ///
    /// Reports gain metrics such as `difference.latency.mean`, from runs on the same jobs. No other number changes.
    pub fn baseline(mut self, key: &str, value: impl fmt::Display) -> Self {
        self.baseline.push((key.into(), value.to_string()));
        self
    }

    /// Calls `listener`, often and from any thread, with the share of the work that is done.
    ///
    /// The share falls when a run turns out to need more jobs than it seemed to.
    pub fn progress(self, listener: impl Fn(f64) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    pub(super) fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        crate::numerics::simd::check_level()?;
        match self.threads {
            0 => work(),
            threads => crate::numerics::threads::on_pool(threads, |life| life(), work),
        }
    }
}
