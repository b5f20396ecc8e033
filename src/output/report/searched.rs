//! What `optimize` has searched, which is all that its verdict speaks of.

use std::fmt;

use serde_json::{Value, json};

/// Which values of r_f go with each r.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    /// Only r_f = r, as the policy or a hedge allows no other.
    Own,
    /// Only r_max, as r_f changes nothing.
    Widest,
    /// All from r to r_max.
    All,
    /// r_max, and some of the others.
    Some,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Searched {
    pub widths: Widths,
    /// The least and the greatest that were tried.
    pub r: [usize; 2],
    pub r_f: [usize; 2],
    /// Whether a code refuses some r between those.
    pub has_holes: bool,
    /// The pairs of r and r_f that were tried, and those that there are to choose from.
    pub pairs: usize,
    pub possible: usize,
}

impl Searched {
    pub fn is_exhaustive(&self) -> bool {
        self.pairs == self.possible
    }

    /// Whether r_f is a choice of its own.
    #[cfg(feature = "cli")]
    pub fn has_r_f(&self) -> bool {
        matches!(self.widths, Widths::All | Widths::Some)
    }

    pub fn to_value(self) -> Value {
        json!({
            "r": self.r,
            "r_f": self.r_f,
            "pairs": self.pairs,
            "possible_pairs": self.possible,
            "exhaustive": self.is_exhaustive(),
            "description": self.to_string(),
        })
    }
}

impl fmt::Display for Searched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { r: [least, greatest], r_f: [_, widest], pairs, possible, .. } = self;
        match (least == greatest, self.has_holes) {
            (true, _) => write!(f, "r = {least}")?,
            (_, false) => write!(f, "every r from {least} to {greatest}")?,
            (_, true) => write!(f, "every r from {least} to {greatest} that the code allows")?,
        }
        match self.widths {
            Widths::Own => write!(f, ", with r_f = r"),
            Widths::Widest => write!(f, ", with r_f = {widest}, as r_f changes nothing where jobs never meet"),
            Widths::All => write!(f, ", with every r_f from r to {widest}"),
            Widths::Some => write!(
                f,
                " with r_f = {widest}, a coarse grid of r and r_f, and the pairs around the winner: {pairs} of the \
                 {possible} pairs"
            ),
        }
    }
}
