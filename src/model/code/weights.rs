use nalgebra::Complex;

/// The two weighted sums of blocks that a task multiplies. Blocks are numbered from 0.
#[derive(Debug, Clone, Default)]
pub struct Weights {
    pub(super) a: Operand,
    pub(super) b: Operand,
}

#[derive(Debug, Clone, Default)]
pub struct Operand {
    pub terms: Vec<(Block, Complex<f64>)>,
    /// This is stored and not derived, so that a task whose point happens to be real costs what the others do.
    pub is_complex: bool,
}

/// A row and a column of a grid.
pub type Block = (usize, usize);

impl Weights {
    /// Two empty sums.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `weight` times the block of A in row `i` < m and column `j` < p.
    pub fn a(mut self, i: usize, j: usize, weight: f64) -> Self {
        self.a.terms.push(((i, j), weight.into()));
        self
    }

    /// Adds `weight` times the block of B in row `j` < p and column `l` < d.
    pub fn b(mut self, j: usize, l: usize, weight: f64) -> Self {
        self.b.terms.push(((j, l), weight.into()));
        self
    }

    /// The product of one block of A and one of B, as they are.
    pub(super) fn plain(i: usize, j: usize, l: usize) -> Self {
        Self::new().a(i, j, 1.0).b(j, l, 1.0)
    }

    /// The product of a weighted sum of A's `strips` and all of B.
    pub(super) fn of_strips(strips: impl Iterator<Item = (usize, f64)>) -> Self {
        strips.fold(Self::new().b(0, 0, 1.0), |weights, (strip, weight)| weights.a(strip, 0, weight))
    }

    /// The i, j and l of a task that is [`plain`](Self::plain).
    pub(super) fn as_plain(&self) -> Option<[usize; 3]> {
        let ((i, j), (same, l)) = self.a.as_plain().zip(self.b.as_plain())?;
        (j == same).then_some([i, j, l])
    }

    /// The planes of the result: 2 if it is complex.
    pub(super) fn planes(&self) -> usize {
        self.a.planes().max(self.b.planes())
    }

    /// The size of the result, and so of its rounding error, if all blocks are of one size.
    pub(super) fn size(&self) -> f64 {
        let length = |operand: &Operand| operand.terms.iter().fold(0.0, |sum, (_, w)| w.re.hypot(w.im).hypot(sum));
        length(&self.a) * length(&self.b)
    }
}

impl Operand {
    /// A lone block has the weight 1 at any point, so it stays real.
    pub fn at_point(terms: impl Iterator<Item = (Block, Complex<f64>)>, is_complex: bool) -> Self {
        let terms: Vec<_> = terms.collect();
        Self { is_complex: is_complex && terms.len() > 1, terms }
    }

    /// The block, if it needs no encoding.
    pub fn as_plain(&self) -> Option<Block> {
        match self.terms[..] {
            [(block, weight)] if weight == 1.0.into() => Some(block),
            _ => None,
        }
    }

    pub fn planes(&self) -> usize {
        1 + usize::from(self.is_complex)
    }
}

/// The real part for plane 0, and the imaginary part for plane 1.
pub fn part(z: Complex<f64>, plane: usize) -> f64 {
    if plane == 0 { z.re } else { z.im }
}
