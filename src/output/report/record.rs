//! A finished point of a sweep, as one line of a journal or of a message between processes.

use serde_json::{Value, json};

use super::{Report, json};
use crate::model::{Metric, Statistic};

pub fn write(point: usize, report: &Report) -> String {
    format!("[{point},{}]\n", json::to_value(report))
}

/// Gives the number of the point and its report, unless the `line` is damaged.
pub fn read(line: &[u8]) -> Option<(usize, Report)> {
    let mut record: Value = std::str::from_utf8(line).ok()?.parse().ok()?;
    if record[1].get("size").is_some() {
        rename_first_layout(&mut record[1])?;
    }
    json::read(&record).ok()
}

/// The first journals of version 1 name a few things differently. They also write structs as lists, which serde reads.
fn rename_first_layout(report: &mut Value) -> Option<()> {
    for (key, index) in [("jobs", 0), ("replications", 1), ("warmup", 2)] {
        report[key] = report["size"][index].clone();
    }
    report["status"] = report["status"].as_str()?.to_lowercase().into();
    report["engine"] = if report["is_by_events"].as_bool()? { "event" } else { "recursion" }.into();
    report["adapt"] = report["adapted_r"].as_u64().map(|r| json!({"r": r})).into();
    rename_metric(&mut report["subject"])?;
    for known in report["theory"].as_array_mut()? {
        rename_metric(known.get_mut(1)?)?;
        *known.get_mut(2)? = known[2].as_str()?.to_lowercase().into();
    }
    let rename_all =
        |metrics: &mut Value| metrics.as_array_mut()?.iter_mut().try_for_each(|it| rename_metric(it.get_mut(0)?));
    rename_all(&mut report["metrics"])?;
    report["groups"].as_array_mut()?.iter_mut().try_for_each(|group| rename_all(group.get_mut(2)?))
}

/// Turns `"Cost"` into `"cost.mean"`, and `{"Wait": {"Quantile": 0.9}}` into `"wait.p90"`.
fn rename_metric(metric: &mut Value) -> Option<()> {
    let name = match metric.as_object().and_then(|it| it.iter().next()) {
        Some((times, Value::String(statistic))) => format!("{times}.{statistic}"),
        Some((times, quantile)) => format!("{times}.{}", Statistic::Quantile(quantile["Quantile"].as_f64()?)),
        None => metric.as_str()?.replace("SuccessRate", "success_rate"),
    };
    let names = [format!("{name}.mean"), format!("serving.{name}"), name].map(|name| name.to_lowercase());
    *metric = names.into_iter().find(|name| Metric::parse(name).is_some())?.into();
    Some(())
}
