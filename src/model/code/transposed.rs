//! Codes for Aᵀ·B, whose tasks use what they store for A·B.

use super::{Code, Completion, Scheme, Weights};

/// The transpose of a code whose tasks store blocks of A as they are, and so need the same ones either way.
#[derive(Debug)]
struct Transposed {
    scheme: Scheme,
    blocks: Vec<[usize; 3]>,
}

impl Scheme {
    /// `None` unless it is of the PolyDot family, or codes nothing and leaves B's columns whole.
    pub fn transposed(&self) -> Option<Self> {
        if let Some(code) = &self.evaluation {
            return code.transposed();
        }
        let blocks = (0..self.results()).map(|task| self.code.weights(task).as_plain()).collect::<Option<_>>()?;
        (self.grid()[2] == 1).then(|| Self::new(Transposed { scheme: self.clone(), blocks }))
    }
}

impl Code for Transposed {
    fn tasks(&self) -> usize {
        self.blocks.len()
    }

    fn grid(&self) -> [usize; 3] {
        let [m, p, _] = self.scheme.grid();
        [p, m, 1]
    }

    fn completion(&self) -> Completion {
        self.scheme.completion()
    }

    fn weights(&self, task: usize) -> Weights {
        let [i, j, _] = self.blocks[task];
        Weights::plain(j, i, 0)
    }
}
