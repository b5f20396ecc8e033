//! What `optimize` has searched. Its verdict is about those candidates alone.

use serde::{Deserialize, Serialize};

/// Which values of r_f go with each r.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    /// Only r_f = r, as the policy or a hedge allows no other.
    Own,
    /// Only r_f = r_max, as r_f changes nothing.
    Widest,
    /// Every r_f from r to r_max.
    All,
    /// r_f = r_max, and some smaller values.
    Some,
}

/// The pairs of r and r_f that were tried.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Searched {
    /// The least and the greatest r, and the same for r_f.
    pub r: [usize; 2],
    pub r_f: [usize; 2],
    /// The number of pairs that were tried, and the number that there are to choose from.
    pub pairs: usize,
    pub possible_pairs: usize,
    pub exhaustive: bool,
    /// The search in words.
    pub description: String,
    /// Whether r_f was a choice of its own.
    #[serde(skip)]
    pub has_r_f: bool,
}

impl Searched {
    /// `has_holes` says whether a code refuses some r between the least and the greatest.
    pub fn new(
        widths: Widths,
        [r, r_f]: [[usize; 2]; 2],
        has_holes: bool,
        pairs: usize,
        possible_pairs: usize,
    ) -> Self {
        let ([least, greatest], [_, widest]) = (r, r_f);
        let of_r = match has_holes {
            _ if least == greatest => format!("r = {least}"),
            false => format!("every r from {least} to {greatest}"),
            true => format!("every r from {least} to {greatest} that the code allows"),
        };
        let description = match widths {
            Widths::Own => format!("{of_r}, with r_f = r"),
            Widths::Widest => format!("{of_r}, with r_f = {widest}, as r_f changes nothing where jobs never meet"),
            Widths::All => format!("{of_r}, with every r_f from r to {widest}"),
            Widths::Some => format!(
                "{of_r} with r_f = {widest}, a coarse grid of r and r_f, and the pairs around the winner: {pairs} of \
                 the {possible_pairs} pairs"
            ),
        };
        let has_r_f = matches!(widths, Widths::All | Widths::Some);
        Self { r, r_f, pairs, possible_pairs, exhaustive: pairs == possible_pairs, description, has_r_f }
    }
}
