//! The warnings that a simulation's numbers come with.

use crate::code::Scheme;
use crate::engine::{Length, Shortfall};
use crate::metric::{Metric, Statistic};
use crate::report::Report;
use crate::scenario::{Experiment, Times};
use crate::stats::{Interval, round_to};
use crate::system::{Arrivals, System, Traffic};
use crate::theory::{Estimate, HEAVY_TAIL, OrderStatistic, RareJobs, RunTime, Support};
use crate::warning::Warning;

/// Ten, less what rounding may take from exactly ten.
const FEW_SAMPLES: f64 = 10.0 - 1e-6;

pub fn infinite_mean(is_sure: bool) -> Warning {
    let makes = if is_sure { "makes" } else { "may make" };
    let message = format!("the tail of the task times {makes} the mean latency infinite; use quantiles, or raise r");
    Warning::new("infinite-mean", message)
}

pub fn heavy_tail(run_times: &[RunTime]) -> Option<Warning> {
    let heaviest = run_times.iter().min_by(|a, b| a.job.tail_index().total_cmp(&b.job.tail_index()))?;
    let index = heaviest.job.tail_index();
    let (what, remedy) = if heaviest.is_aside { ("a task that runs on", "cancel it") } else { ("X(k:r)", "raise r") };
    let message = format!(
        "{what} has a tail of index {index}, so intervals for means cannot be trusted; use quantiles, or {remedy}"
    );
    (index <= HEAVY_TAIL).then(|| Warning::new("heavy-tail", message))
}

pub fn jobs_failed(report: &Report) -> Option<Warning> {
    let message = match report.get(Metric::SuccessRate)?.value {
        1.0 => return None,
        0.0 => "every job failed, so there is no latency; raise r, or lengthen the deadline or the times up",
        _ => "some jobs failed, and latency and wait leave those out; compare success_rate too",
    };
    Some(Warning::new("jobs-failed", message))
}

pub fn few_successes(metric: Metric) -> Warning {
    let message =
        format!("under 1% of the jobs succeed, so the run did not wait for a precise {metric}; give run.jobs");
    Warning::new("few-successes", message)
}

/// `traffic` is `None` with no steady state, and `levels` are those of the reported quantiles.
pub fn few_samples(
    experiment: &Experiment,
    run_times: &[RunTime],
    traffic: Option<Traffic>,
    levels: &[f64],
) -> Vec<Warning> {
    let RunTime { system, job, .. } = RunTime::heaviest(run_times);
    let mut supports = Vec::new();
    // A sum has no samples of its own, so it is judged without the overhead.
    let alone = match &experiment.job.times {
        Times::Service { alone, .. }
            if experiment.system.mix.is_none()
                && system.service.samples().is_empty()
                && !alone.samples().is_empty() =>
        {
            Some((OrderStatistic::new(alone, system.k, system.r), alone.samples()))
        }
        _ => None,
    };
    let (job, samples) =
        alone.as_ref().map_or((job, system.service.samples()), |(job, samples)| (job, samples.clone()));
    if let Some(support) = Support::new(job, samples).filter(|_| system.job_size.is_none()) {
        if let Some(traffic) = traffic {
            let rare = RareJobs::new(system, job, traffic);
            supports.push((Metric::MEAN_LATENCY, support.of_mean(|time| rare.harm(time))));
            let quantile = |&level: &f64| (Metric::Latency(Statistic::Quantile(level)), support.of_quantile(level));
            supports.extend(levels.iter().map(quantile));
        }
        supports.push((Metric::Cost, support.of_mean(|time| time)));
    }
    let thin = supports.iter().filter(|(_, samples)| *samples < FEW_SAMPLES).map(|(metric, _)| metric.to_string());
    let thin = thin.collect::<Vec<_>>().join(", ");
    let has_few_gaps =
        matches!(&experiment.arrivals, Arrivals::Renewal(gaps) if (1..10).contains(&gaps.samples().len()));

    let warning = |(key, metrics): (&str, &str)| {
        let cause = format!("fewer than ten of the samples in `{key}` decide {metrics}");
        Warning::new("few-samples", format!("{cause}, and intervals cover simulation error only; measure more times"))
    };
    let found =
        [(!thin.is_empty()).then_some(("service", &*thin)), has_few_gaps.then_some(("interarrival", "the waits"))];
    found.into_iter().flatten().map(warning).collect()
}

/// For a polynomial code from whose first k results a real job could not always decode.
pub fn ill_conditioned(scheme: &Scheme) -> Option<Warning> {
    const GREATEST_TRIED: usize = 256;
    let k = scheme.threshold();
    let is_tried = scheme.points().is_some() && k <= GREATEST_TRIED;
    let tries = (3_000_000 / k.min(GREATEST_TRIED).pow(3)).clamp(2, 100);
    let ill = is_tried.then(|| scheme.ill_conditioned_among(tries)).filter(|&ill| ill > 0)?;
    let message = format!(
        "{ill} of {tries} random sets of {k} tasks are too ill-conditioned to decode, and a real job would wait for \
         more; the simulation does not, so use points=auto, or a smaller r"
    );
    Some(Warning::new("ill-conditioned", message))
}

pub fn growing_backlog(system: &System) -> Warning {
    let remedy = match system.adapt {
        Some(_) => "T̂ may have misled `adapt`, so ask `kofn optimize` for a stable r, and make it `adapt.r_max`",
        None => "lower λ, or change the policy",
    };
    Warning::new("growing-backlog", format!("the backlog keeps growing, or some jobs starve; {remedy}"))
}

/// `estimate` is for the r that `adapt` chose, from times of its own that are good to a few percent.
pub fn over_budget(budget: Option<f64>, estimate: Estimate) -> Option<Warning> {
    let message = "`adapt` found no stable r within its budget, and took the cheapest; raise the budget";
    (estimate.c_hat()? > 1.05 * budget?).then(|| Warning::new("over-budget", message))
}

pub fn near_capacity(arrival_rate: f64, capacity: Option<Interval>) -> Warning {
    let Some(capacity) = capacity else {
        let cause = format!(
            "at λ = {}, the backlog neither settled nor clearly grew in a pilot run",
            round_to(arrival_rate, 6)
        );
        return Warning::new(
            "near-capacity",
            format!("{cause}; lower λ, or give `run.batch` for runs of a fixed length"),
        );
    };
    let (rate, Interval { low, high, .. }) = (round_to(arrival_rate, 6), capacity.map(|rate| round_to(rate, 6)));
    let message =
        format!("λ = {rate} is too near the capacity, {low} to {high}, to tell if the system is stable; lower it");
    Warning::new("near-capacity", message)
}

/// For the quantiles that `report` leaves unknown.
pub fn few_jobs(report: &Report) -> Option<Warning> {
    let unknown = report.metrics.iter().filter(|(metric, found)| metric.level().is_some() && found.is_none());
    let names: Vec<String> = unknown.map(|(metric, _)| metric.to_string()).collect();
    let message = format!("too few jobs lie beyond {}; raise run.jobs, or make it run.metric", names.join(", "));
    (!names.is_empty()).then(|| Warning::new("few-jobs", message))
}

/// `found` is what the run found of `metric`.
pub fn shortfall(shortfall: Shortfall, length: Length, metric: Metric, found: Option<Interval>) -> Warning {
    let about = |jobs: u64| format!("{:.1e}", jobs as f64 * 1.05);
    let key = if let Length::Jobs(_) = length { "run.jobs" } else { "run.max_jobs" };
    match shortfall {
        Shortfall::Warmup { wanted } => Warning::new(
            "short-warmup",
            format!("the warm-up was too short to forget the empty start; set run.warmup to {}", about(wanted)),
        ),
        Shortfall::Jobs { wanted } => Warning::new(
            "short-run",
            format!("the run was too short for its intervals to hold; raise {key} to {}", about(wanted)),
        ),
        Shortfall::MaxJobs { wanted } => {
            let reached = |found: Interval| format!("at ±{}%", round_to(100.0 * found.precision(), 2));
            let reached = found.map_or("unknown".into(), reached);
            let remedy = format!("raise it to {} or more, or ask for less precision", about(wanted));
            Warning::new("max-jobs", format!("run.max_jobs ran out with {metric} {reached}; {remedy}"))
        }
    }
}
