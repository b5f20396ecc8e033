//! The table of a fit.

use super::{Page, cells};
use crate::output::report::{Fit, Fitted, describe};

pub fn page(fit: &Fit) -> Page {
    let least = fit.fits.first().and_then(|best| best.aic);
    let row = |fitted: &Fitted| {
        let mut shown = fitted.distribution.clone();
        for value in shown.as_object_mut().into_iter().flat_map(|entries| entries.values_mut()) {
            *value = value.as_f64().map_or(value.clone(), |number| describe::number(number, 5).into());
        }
        vec![
            describe::label(&shown),
            fitted.aic.zip(least).map_or(cells::NONE.into(), |(aic, least)| format!("{:.1}", aic - least)),
            format!("{:.4}", fitted.ks),
            cells::estimate(fitted.mean, 4),
            if fitted.flaw.is_some() { "poor" } else { "fits" }.into(),
        ]
    };
    let header = ["", "AIC − least", "KS", "mean", ""];
    let verdict = match describe::label(&fit.model["kind"]).as_str() {
        "empirical" => "No family fits. Use the samples themselves: `empirical`.".into(),
        kind => format!("Use {kind}."),
    };
    let (count, mean) = (cells::count(fit.count as u64), describe::number(fit.mean, 4));
    let page = Page::titled(format!("{count} times, with mean {mean}"));
    page.table(&header, fit.fits.iter().map(row).collect(), |column| column % 4 == 0).text(format!("\n{verdict}\n"))
}
