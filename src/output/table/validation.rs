//! The table of a replayed log.

use super::{Page, cells};
use crate::error::printable;
use crate::model::Metric;
use crate::numerics::Interval;
use crate::output::report::{Validation, describe};

pub fn page(validation: &Validation) -> Page {
    let Validation { scenario, jobs, replays, tuned, finding, read, .. } = validation;
    let row = |(metric, found, error): (Metric, [Option<Interval>; 2], _)| {
        let [measured, replayed] = found.map(|found| cells::number(found.map(|found| found.value), 5));
        vec![metric.to_string(), measured, replayed, cells::error(error)]
    };
    let replays = if *replays == 1 {
        "one replay, as nothing is random".into()
    } else {
        format!("the median of {replays} replays")
    };
    let part = if tuned.is_some() { " of the second half" } else { "" };
    let title =
        format!("{}\n{} jobs{part}, against {replays}", describe::system(scenario, None), cells::count(*jobs as u64));
    let tuned =
        tuned.iter().flatten().map(|(key, value)| format!("Tuned on the first half: {} = {value}\n", printable(key)));
    Page::titled(title)
        .table(&["", "measured", "replayed", "error"], validation.comparisons().map(row).collect(), |column| {
            column == 0
        })
        .text(format!("\n{}{}\n{}", tuned.collect::<String>(), printable(finding), cells::readings(read)))
}
