//! The warnings of what T̂ and Ĉ leave out, and of their sampling error.

use crate::model::feature::{Feature, HasFeatures, Method};
use crate::model::system::System;
use crate::numerics::stats::round_to;
use crate::theory::Estimate;
use crate::warning::{Warning, WarningCode};

/// A machine model always takes some time to decode and to cancel, so the caller says if those are worth a word.
pub fn of_estimates(system: &System, decodes: bool, stops: bool) -> Option<Warning> {
    let holds = system.holds_servers();
    let slight = [(Feature::DECODING, !decodes), (Feature::STOPPING, !stops), (Feature::COPIES, holds)];
    let omitted = system.unsupported_by(Method::Estimates).filter(|&feature| !slight.contains(&(feature, true)));
    let omitted: Vec<&str> = omitted.map(|feature| feature.name).collect();
    let omits = format!("T̂ and Ĉ leave out {}; go by the simulated values", omitted.join(", and "));
    (!omitted.is_empty()).then(|| Warning::new(WarningCode::EstimateOmits, omits))
}

/// Gives the greatest errors among those of the `estimates` that rest on a sample.
pub fn of_sampling(estimates: impl IntoIterator<Item = Estimate>) -> Option<Warning> {
    let worse = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
    let [t_hat, c_hat] = estimates.into_iter().filter_map(|it| it.errors).reduce(worse)?;
    let doubt = |name: &str, error: f64| match error {
        f64::INFINITY => format!("the sample cannot tell whether {name} is finite"),
        _ => format!("{name} is good to {}%", round_to((100.0 * error).max(1e-3), 2)),
    };
    let message = format!(
        "T̂ and Ĉ rest on a sample of jobs, as no integral is affordable here; with 95% confidence {}, and {}",
        doubt("T̂", t_hat),
        doubt("Ĉ", c_hat)
    );
    Some(Warning::new(WarningCode::EstimateSampled, message))
}
