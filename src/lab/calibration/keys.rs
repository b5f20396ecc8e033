//! From timed trials to the keys of a scenario that describes the same workers.

use serde_json::{Value, json};

use super::remote::Remote;
use super::timings::Timings;
use crate::error::Result;

/// Dotted keys, each with its value.
pub type Keys = Vec<(&'static str, Value)>;

impl Timings {
    /// The keys that give a scenario these workers. Any `k` tasks of a round would have completed a job.
    pub fn keys(&self, k: usize) -> Result<Keys> {
        let hosts = self.contention.hosts(&self.site);
        let (trial, mut keys) = (&self.trials[self.typical], Keys::new());
        let is_product = trial.product.is_some();
        let shared = json!({
            "servers": hosts.servers,
            "cores": hosts.cores,
            "contention": hosts.contention.as_deref(),
            "master": hosts.has_master && is_product,
        });
        match &self.links {
            None => keys.push(("machine", self.model())),
            Some(links) => keys.extend(Remote::new(self, links, k, shared.clone()).keys(self)?),
        }
        keys.push(("hosts", shared));
        Ok(keys)
    }
}
