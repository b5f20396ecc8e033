//! Shares a limited time among questions, in passes that each allow more jobs than the last.
//!
//! Every pass starts afresh, so a run that one of them finishes has the answer that it has with no limit.

use std::collections::HashMap;
use std::time::Instant;

use crate::error::Result;
use crate::numerics::{is_halted, sort_by};

const FIRST_CAP: u64 = 1024;
/// Each pass multiplies the cap by a factor between these.
const GROWTH: (f64, f64) = (2.0, 16.0);
/// A pass is planned to take at most this share of the time that is left, as its pace is known only roughly.
const PLANNED: f64 = 0.6;

/// What one attempt at a question may spend.
#[derive(Debug, Clone, Copy)]
pub struct Pass {
    /// The most jobs of a run.
    pub cap: Option<u64>,
    /// Whether there is time for many more, so that an answer which is not final needs no data intervals.
    pub is_early: bool,
}

impl Pass {
    pub const WHOLE: Self = Self { cap: None, is_early: false };

    pub fn is_first(self) -> bool {
        self.cap == Some(FIRST_CAP)
    }
}

/// What one attempt has found.
pub struct Draft<T> {
    pub answer: T,
    /// Whether more time would give the same answer.
    pub is_final: bool,
    /// Whether it has all its parts, and the jobs behind it. Of two drafts, the one with more merit is kept.
    pub merit: (bool, u64),
    /// The share by which it may be off. The vaguest answers go first in the next pass.
    pub error: f64,
}

impl<T> Draft<T> {
    /// An `answer` that no time would change, such as an error.
    pub fn settled(answer: T) -> Self {
        Self { answer, is_final: true, merit: (true, u64::MAX), error: 0.0 }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Draft<U> {
        Draft { answer: change(self.answer), is_final: self.is_final, merit: self.merit, error: self.error }
    }
}

/// The best draft for each of the `open` questions that has one when all are final, or the work is halted.
///
/// `attempt` makes one pass over some questions. With no `deadline` there is only one, which has no cap. Nor has the
/// second if the work `is_resumable`, as only final answers are kept for the next time.
pub fn share_out<T>(
    mut open: Vec<usize>,
    deadline: Option<Instant>,
    is_resumable: bool,
    attempt: impl Fn(&[usize], Pass) -> Result<Vec<(usize, Draft<T>)>>,
) -> Result<HashMap<usize, Draft<T>>> {
    let Some(deadline) = deadline else { return Ok(attempt(&open, Pass::WHOLE)?.into_iter().collect()) };
    let (mut drafts, mut cap, mut is_early) = (HashMap::<usize, Draft<T>>::new(), FIRST_CAP, true);
    while !open.is_empty() && !is_halted() {
        let start = Instant::now();
        let pass = if is_resumable && cap > FIRST_CAP { Pass::WHOLE } else { Pass { cap: Some(cap), is_early } };
        for (question, draft) in attempt(&open, pass)? {
            if draft.is_final || drafts.get(&question).is_none_or(|kept| kept.merit <= draft.merit) {
                drafts.insert(question, draft);
            }
        }
        let asked = open.len();
        open.retain(|question| drafts.get(question).is_none_or(|draft| !draft.is_final));
        let error = |question: &usize| drafts.get(question).map_or(f64::INFINITY, |draft| draft.error);
        sort_by(&mut open, |a, b| error(b).total_cmp(&error(a)));

        let repeated = start.elapsed().as_secs_f64() * open.len() as f64 / asked as f64;
        let room = PLANNED * deadline.saturating_duration_since(Instant::now()).as_secs_f64() / repeated;
        let growth = room.max(GROWTH.0).min(GROWTH.1);
        (cap, is_early) = (((cap as f64 * growth) as u64).min(u64::MAX / 2), room > GROWTH.1 * GROWTH.1);
    }
    Ok(drafts)
}
