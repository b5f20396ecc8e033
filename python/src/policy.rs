//! A policy that is written in Python: a `kofn.Policy`.

use std::sync::Arc;

use kofn::{Options, Rng, bridge};
use pyo3::intern;
use pyo3::prelude::*;

use crate::call::{Context, to_exception};
use crate::cluster::{Cluster, Job, Task};

/// Lets scenarios name a policy. Each call says for itself what the name stands for.
#[pyfunction]
pub fn name_policy(name: String) -> PyResult<()> {
    kofn::register_policy(&name.clone(), move |options, rng| Policy::build(&name, options, rng)).map_err(to_exception)
}

enum News {
    Arrival(kofn::Job),
    TaskEnd(kofn::Task, bool),
    Free(usize),
    Taken(usize),
    Failure(kofn::Job),
    Timer(u64),
}

const HOOKS: [&str; 6] = ["on_arrival", "on_task_end", "on_free", "on_taken", "on_failure", "on_timer"];

impl News {
    /// Its place in [`HOOKS`].
    fn hook(&self) -> usize {
        match self {
            Self::Arrival(_) => 0,
            Self::TaskEnd(..) => 1,
            Self::Free(_) => 2,
            Self::Taken(_) => 3,
            Self::Failure(_) => 4,
            Self::Timer(_) => 5,
        }
    }
}

/// The engine gives up its cluster only to `schedule`, so the hooks wait until then. That is at the same instant.
struct Policy {
    context: Arc<Context>,
    policy: Py<PyAny>,
    /// Those that it overrides.
    hooks: Vec<Option<Py<PyAny>>>,
    holds_servers: bool,
    news: Vec<News>,
    cluster: Py<Cluster>,
}

impl Policy {
    fn build(name: &str, options: &Options, mut rng: Rng) -> Result<Self, kofn::Error> {
        let context = Context::current().expect("only Python's calls know a policy's name");
        let (given, seed) = (bridge::options(options), rng.uniform().to_bits());
        context.ask(|py| {
            let call = context.call.bind(py);
            let policy = call.call_method1("policy", (name, given, seed))?;
            let hook = |name| call.call_method1("hook", (&policy, name))?.extract().map_err(PyErr::from);
            Ok(Self {
                context: context.clone(),
                hooks: HOOKS.into_iter().map(hook).collect::<PyResult<_>>()?,
                holds_servers: policy.getattr("holds_servers")?.extract()?,
                policy: policy.unbind(),
                news: Vec::new(),
                cluster: Py::new(py, Cluster::new())?,
            })
        })
    }

    fn hear(&mut self, news: News) {
        if self.hooks[news.hook()].is_some() {
            self.news.push(news);
        }
    }

    fn tell_and_ask(&self, py: Python<'_>) -> PyResult<()> {
        let cluster = &self.cluster;
        for news in &self.news {
            let Some(hook) = &self.hooks[news.hook()] else { continue };
            match *news {
                News::Arrival(job) | News::Failure(job) => hook.call1(py, (Job::from(job), cluster)),
                News::TaskEnd(task, has_finished) => hook.call1(py, (Task::from(task), has_finished, cluster)),
                News::Free(server) | News::Taken(server) => hook.call1(py, (server, cluster)),
                News::Timer(token) => hook.call1(py, (token, cluster)),
            }?;
        }
        cluster.borrow_mut(py).allow_decisions();
        self.policy.call_method1(py, intern!(py, "schedule"), (cluster,)).map(drop)
    }
}

impl kofn::Policy for Policy {
    fn schedule(&mut self, cluster: &mut kofn::Cluster) {
        _ = self.context.ask(|py| Cluster::lend(self.cluster.bind(py), cluster, || self.tell_and_ask(py)));
        self.news.clear();
    }

    fn on_arrival(&mut self, job: kofn::Job, _: &kofn::Cluster) {
        self.hear(News::Arrival(job));
    }

    fn on_task_end(&mut self, task: kofn::Task, has_finished: bool, _: &kofn::Cluster) {
        self.hear(News::TaskEnd(task, has_finished));
    }

    fn on_free(&mut self, server: usize, _: &kofn::Cluster) {
        self.hear(News::Free(server));
    }

    fn on_taken(&mut self, server: usize, _: &kofn::Cluster) {
        self.hear(News::Taken(server));
    }

    fn on_failure(&mut self, job: kofn::Job, _: &kofn::Cluster) {
        self.hear(News::Failure(job));
    }

    fn on_timer(&mut self, token: u64, _: &kofn::Cluster) {
        self.hear(News::Timer(token));
    }

    fn holds_servers(&self) -> bool {
        self.holds_servers
    }
}
