use itertools::iproduct;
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
    pub numbers: Numbers,
}

/// What the weights of an operand are. Those that are not real have two parts, and so make two planes of a block.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Numbers {
    #[default]
    Real,
    Complex,
    /// Two real numbers side by side, as the parts of a `Complex`. Each is multiplied only by its own kind.
    Pairs,
}

impl Numbers {
    pub(super) fn planes(self) -> usize {
        if self == Self::Real { 1 } else { 2 }
    }

    pub(super) fn one(self) -> Complex<f64> {
        Complex::new(1.0, f64::from(self == Self::Pairs))
    }

    fn times(self, x: Complex<f64>, y: Complex<f64>) -> Complex<f64> {
        if self == Self::Pairs { Complex::new(x.re * y.re, x.im * y.im) } else { x * y }
    }

    /// The real products that multiply two operands, which have these numbers of `planes`.
    pub(super) fn products(self, planes: [usize; 2]) -> impl Iterator<Item = RealProduct> {
        let is_needed = move |&(i, j): &(usize, usize)| self != Self::Pairs || i == j || planes.contains(&1);
        let product = move |(i, j)| match self {
            Self::Pairs => (i, j, usize::max(i, j), 1.0),
            _ => (i, j, (i + j) % 2, if i + j == 2 { -1.0 } else { 1.0 }),
        };
        iproduct!(0..planes[0], 0..planes[1]).filter(is_needed).map(product)
    }
}

/// A plane of each operand, the plane of the result that their product is added to, and its sign.
pub type RealProduct = (usize, usize, usize, f64);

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

    /// The strips of A and their weights, if those are real and B is taken whole.
    pub(super) fn as_strips(&self) -> Option<Vec<(usize, f64)>> {
        let ([(_, of_b)], 1) = (&self.b.terms[..], self.planes()) else { return None };
        Some(self.a.terms.iter().map(|&((strip, _), weight)| (strip, weight.re * of_b.re)).collect())
    }

    /// Whether it names only blocks of this grid.
    pub(super) fn fits(&self, [m, p, d]: [usize; 3]) -> bool {
        let fits = |operand: &Operand, rows, cols| operand.terms.iter().all(|&((i, j), _)| i < rows && j < cols);
        fits(&self.a, m, p) && fits(&self.b, p, d)
    }

    pub(super) fn numbers(&self) -> Numbers {
        if self.a.numbers == Numbers::Real { self.b.numbers } else { self.a.numbers }
    }

    /// The real products that give the result.
    pub(super) fn products(&self) -> impl Iterator<Item = RealProduct> {
        self.numbers().products([self.a.planes(), self.b.planes()])
    }

    /// The planes of the result.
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
    /// Each block has the weight of its row, from `down`, times that of its column, from `across`.
    ///
    /// A lone block needs no encoding.
    pub fn outer(down: &[Complex<f64>], across: &[Complex<f64>], numbers: Numbers) -> Self {
        if down.len() * across.len() == 1 {
            return Self { terms: vec![((0, 0), 1.0.into())], numbers: Numbers::Real };
        }
        let terms = iproduct!(0..down.len(), 0..across.len()).map(|(i, j)| ((i, j), numbers.times(down[i], across[j])));
        Self { terms: terms.collect(), numbers }
    }

    /// The operands that it is made of, and that never mix: the two halves of pairs, or else itself.
    pub fn halves(&self) -> Vec<Self> {
        let half = |plane| Self {
            terms: self.terms.iter().map(|&(block, weight)| (block, part(weight, plane).into())).collect(),
            numbers: Numbers::Real,
        };
        if self.numbers == Numbers::Pairs { vec![half(0), half(1)] } else { vec![self.clone()] }
    }

    /// The block, if it needs no encoding.
    pub fn as_plain(&self) -> Option<Block> {
        match self.terms[..] {
            [(block, weight)] if weight == 1.0.into() => Some(block),
            _ => None,
        }
    }

    pub fn planes(&self) -> usize {
        self.numbers.planes()
    }
}

/// The real part for plane 0, and the imaginary part for plane 1.
pub fn part(z: Complex<f64>, plane: usize) -> f64 {
    if plane == 0 { z.re } else { z.im }
}
