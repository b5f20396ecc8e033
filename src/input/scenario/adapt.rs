//! Builds a system in which the scheduler chooses r by itself.

use super::format::out_of_range;
use super::job::{Built, JobSpec};
use super::keys::AdaptKeys;
use crate::error::{Error, Result};
use crate::model::system::{Adaptation, System};

/// Makes the system that was `built` from the `job` adaptive.
pub fn apply(&AdaptKeys { after, explore, r_max, budget }: &AdaptKeys, job: &JobSpec, built: &mut Built) -> Result<()> {
    let System { n, r_f, r, k, .. } = built.system;
    let r_max = r_max.unwrap_or(n);
    if !(k..=n).contains(&r_max) {
        return Err(out_of_range("adapt.r_max", r_max, &format!("from k = {k} to n = {n}")));
    }
    if built.system.mix.is_none() {
        if r > r_max {
            let message = format!("starts at r = {r}, which is above its r_max of {r_max}; give a lower r");
            return Err(Error::out_of_range(message).at("adapt"));
        }
        // A code must have tasks for any r that may be chosen.
        *built = job.build(r_max, r_max)?;
        (built.system.r_f, built.system.r) = (r_f, r);
    }
    built.system.adapt = Some(Adaptation { after, explore, r_max, budget, final_r: None });
    Ok(())
}
