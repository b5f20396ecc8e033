use super::{Code, Completion, Early, Scheme, Weights};
use crate::numerics::linalg::Shape;

/// The product is cut into pieces, and task i computes piece i mod their number. With r pieces, nothing is coded or copied.
#[derive(Debug)]
struct Replication {
    r: usize,
    grid: [usize; 3],
}

impl Scheme {
    /// 1 ≤ `pieces` ≤ `r`. The grid is the squarest that leaves no piece of `shape` empty, if one does.
    pub fn replication(pieces: usize, r: usize, shape: Option<Shape>) -> Self {
        let (rows, cols) = shape.map_or((usize::MAX, usize::MAX), |shape| (shape.rows, shape.cols));
        let fits = |&fewer: &usize| pieces.is_multiple_of(fewer) && fewer <= rows.min(cols);
        let fewer = (1..=pieces.isqrt()).rfind(fits).unwrap_or(1);
        let (down, across) = if rows >= cols { (pieces / fewer, fewer) } else { (fewer, pieces / fewer) };
        Self::new(Replication { r, grid: [down, 1, across] })
    }

    /// Replication where only A is cut, with the least padding, and of equals into most strips of rows.
    pub fn pieces_of_a(pieces: usize, r: usize, shape: Shape) -> Self {
        let grids = (1..=pieces).filter(|&deep| pieces.is_multiple_of(deep)).map(|deep| [pieces / deep, deep, 1]);
        let grid = grids.min_by_key(|&grid| shape.cut(grid).flops() as u64).unwrap_or([1; 3]);
        Self::new(Replication { r, grid })
    }
}

impl Code for Replication {
    fn tasks(&self) -> usize {
        self.r
    }

    fn grid(&self) -> [usize; 3] {
        self.grid
    }

    fn completion(&self) -> Completion {
        match self.grid.iter().product() {
            1 => Completion::any(1),
            pieces if pieces == self.r => Completion::any(pieces),
            // At worst, all that is missing is the piece with the fewest copies.
            pieces => Completion::with(self.r - self.r / pieces + 1, Early::Pieces(pieces)),
        }
    }

    fn weights(&self, task: usize) -> Weights {
        let [down, deep, across] = self.grid;
        Weights::plain(task / (deep * across) % down, task / across % deep, task % across)
    }
}
