use super::{Code, Completion, Points, Scheme, Weights};
use crate::numerics::linalg;

/// A's rows are cut into k strips. The first k results are their products, the next is their sum, and
/// the rest are sums with random normal weights.
///
/// Any k rows of such a matrix are independent. Unlike a Vandermonde matrix's, they are almost
/// always well conditioned too, however large k and r are, and they are real.
#[derive(Debug)]
struct Mds {
    k: usize,
    results: usize,
}

impl Scheme {
    /// 1 ≤ `k` ≤ `r` × `parts`. With `points` it is a Reed–Solomon code, which is not systematic.
    pub fn mds(k: usize, r: usize, parts: usize, points: Option<Points>) -> Self {
        let results = r * parts;
        let scheme = match points {
            Some(_) => Self::polydot([k, 1, 1], results, points),
            None => Self::new(Mds { k, results }),
        };
        Self { parts, ..scheme }
    }
}

impl Code for Mds {
    fn tasks(&self) -> usize {
        self.results
    }

    fn grid(&self) -> [usize; 3] {
        [self.k, 1, 1]
    }

    fn completion(&self) -> Completion {
        Completion::any(self.k)
    }

    fn weights(&self, result: usize) -> Weights {
        let row = match result.checked_sub(self.k) {
            Some(parity) if parity > 0 && self.k > 1 => linalg::random((1, self.k), parity as u64),
            Some(_) => ndarray::Array2::ones((1, self.k)),
            None => return Weights::plain(result, 0, 0),
        };
        row.iter().enumerate().fold(Weights::new().b(0, 0, 1.0), |weights, (i, &weight)| weights.a(i, 0, weight))
    }
}
