use super::{Code, Completion, Early, Scheme, Weights};
use crate::linalg::Shape;

/// C is cut into pieces, and task i computes piece i mod their number. With r pieces, nothing is coded or copied.
#[derive(Debug)]
struct Replication {
    r: usize,
    /// The pieces along the rows of C, and along its columns.
    down: usize,
    across: usize,
}

impl Scheme {
    /// 1 ≤ `pieces` ≤ `r`. The grid is the squarest that leaves no piece of `shape` empty, if one does.
    pub fn replication(pieces: usize, r: usize, shape: Option<Shape>) -> Self {
        let (rows, cols) = shape.map_or((usize::MAX, usize::MAX), |shape| (shape.rows, shape.cols));
        let fits = |&fewer: &usize| pieces.is_multiple_of(fewer) && fewer <= rows.min(cols);
        let fewer = (1..=pieces.isqrt()).rfind(fits).unwrap_or(1);
        let (down, across) = if rows >= cols { (pieces / fewer, fewer) } else { (fewer, pieces / fewer) };
        Self::new(Replication { r, down, across })
    }
}

impl Code for Replication {
    fn tasks(&self) -> usize {
        self.r
    }

    fn grid(&self) -> [usize; 3] {
        [self.down, 1, self.across]
    }

    fn completion(&self) -> Completion {
        match self.down * self.across {
            1 => Completion::any(1),
            pieces if pieces == self.r => Completion::any(pieces),
            // At worst, all that is missing is the piece with the fewest copies.
            pieces => Completion::with(self.r - self.r / pieces + 1, Early::Pieces(pieces)),
        }
    }

    fn weights(&self, task: usize) -> Weights {
        Weights::plain(task / self.across % self.down, 0, task % self.across)
    }
}
