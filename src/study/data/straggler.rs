//! Whether the choice of r survives a straggler that is too rare to have shown in the samples.

use crate::error::Result;
use crate::input::scenario::Experiment;
use crate::model::Metric;
use crate::numerics::round_to;
use crate::output::report::{Candidate, CandidateStatus, Optimum, RareStraggler, Safer};
use crate::simulator::{Engine, Length};
use crate::study::optimize::optimize;
use crate::theory::Supposition;
use crate::warning::{Warning, WarningCode};

/// The second race needs only this precision, and another choice is safer only if it wins by more.
const PRECISION: f64 = 0.05;
/// That race may take this many jobs, or as many as the best candidate took in the first.
const JOBS: u64 = 1 << 21;

/// Chooses again, as if one more sample had been a straggler. `None` unless the times of tasks rest on samples.
pub fn test(experiment: &Experiment, optimum: &Optimum, best: &Candidate) -> Result<Option<RareStraggler>> {
    let of_tasks = experiment.sampled.iter().filter(|sampled| sampled.is_of_tasks());
    let Some(fewest) = of_tasks.map(|it| &it.evidence).min_by(|a, b| a.count().total_cmp(&b.count())) else {
        return Ok(None);
    };
    let mut supposed = match experiment.supposing(Supposition::Straggler.into()) {
        Err(error) if error.is_out_of_range() => return Ok(None),
        supposed => supposed?,
    };
    if let Length::Precision { target, max_jobs } = &mut supposed.settings.length {
        (*target, *max_jobs) = (target.max(PRECISION), JOBS.max(best.report.jobs).min(*max_jobs));
    }
    // A straggler adds work, so it makes no unstable candidate stable.
    let stable = optimum.candidates.iter().filter(|it| it.outcome != CandidateStatus::Unstable);
    supposed.r_max = stable.map(|it| it.r_f).max();
    let again = optimize(&supposed, Engine::Auto, &|_| {})?;

    let same = again.candidates.iter().filter(|it| it.r == best.r).min_by_key(|it| it.r_f.abs_diff(best.r_f));
    let own = same.and_then(|it| it.report.get(optimum.metric));
    let safer = again.best().filter(|it| it.r != best.r).and_then(|rival| {
        let found = rival.report.get(optimum.metric)?;
        let is_infeasible = same.is_some_and(|it| it.outcome > CandidateStatus::Worse);
        let is_beaten = own.is_none_or(|own| own.low > found.high && own.value > found.value * (1.0 + PRECISION));
        (is_infeasible || is_beaten).then_some(Safer { r: rival.r, r_f: rival.r_f, value: round_to(found.value, 4) })
    });
    let (share, slowdown) = (round_to(1.0 / (fewest.count() + 1.0), 10), round_to(fewest.straggler_in_means(), 3));
    Ok(Some(RareStraggler { share, slowdown, value: own.map(|own| round_to(own.value, 4)), safer }))
}

/// The warning of a `test` that the `best` candidate has failed.
pub fn warning(test: &RareStraggler, best: &Candidate, metric: Metric) -> Option<Warning> {
    let message = format!("{}; choose that, or measure more times", test.describe(best.r, metric));
    test.safer.map(|_| Warning::new(WarningCode::RareStraggler, message))
}
