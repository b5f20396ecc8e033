//! What a timeline is drawn from.

use std::collections::BTreeMap;

use crate::output::series::Series;
use crate::simulator::{JobId, Span, StepSpan};

/// All that happened on the servers in a window of time.
pub struct Schedule {
    pub window: (f64, f64),
    pub spans: Vec<Span>,
    /// The steps in which tasks wait for the dispatcher or use the network.
    pub steps: Vec<StepSpan>,
    /// The class of each job that has a span.
    pub classes: BTreeMap<JobId, usize>,
    /// A server, and the start and the end of a time in which it is down.
    pub outages: Vec<(usize, f64, f64)>,
    /// A server, the start and the end of a spell below its highest level of speed, and the level. It is `None` if the
    /// spells are too many to draw.
    pub slow_spells: Option<Vec<(usize, f64, f64, f64)>>,
    /// The backlog, in bins that are too narrow to see.
    pub queue: Series,
}
