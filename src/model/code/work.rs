//! What a code asks of a worker and of the decoder, in flops and bytes.

use super::Scheme;
use super::weights::{Operand, Weights};
use crate::numerics::{Shape, linalg};

/// Arithmetic, and the memory that it reads and writes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Effort {
    pub flops: f64,
    pub bytes: f64,
}

/// What it takes to compute one result. Padding and every plane are counted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Work {
    pub encode: Effort,
    /// The part of that for each operand.
    encodings: [Effort; 2],
    pub product: Effort,
    /// The steps of the product, between which it can be cancelled.
    pub panels: f64,
    /// The bytes of the two operands, and of the result.
    pub operands: [f64; 2],
    pub result: f64,
}

impl Work {
    /// The bytes that a task with this many `parts` receives, and those of each result. The parts share one copy of B.
    pub fn bytes(&self, parts: usize) -> [f64; 2] {
        [parts as f64 * self.operands[0] + self.operands[1], self.result]
    }

    /// The bytes that a worker holds for a task with this many `parts`: its operands and its results.
    pub fn memory(&self, parts: usize) -> f64 {
        self.bytes(parts)[0] + parts as f64 * self.result
    }

    /// The same work, where the worker already holds each operand that `is_resident`, in coded form.
    pub fn with_resident(mut self, is_resident: [bool; 2]) -> Self {
        for operand in (0..2).filter(|&operand| is_resident[operand]) {
            (self.encodings[operand], self.operands[operand]) = (Effort::default(), 0.0);
        }
        Self { encode: Effort::of_both(self.encodings), ..self }
    }

    fn new(weights: &Weights, block: Shape) -> Self {
        let [a, b, c] = block.bytes();
        let products = weights.products().count() as f64;
        let encode = |operand: &Operand, bytes: f64| match operand.as_plain() {
            Some(_) => Effort::default(),
            None => Effort::of_sums(operand.planes() as f64, operand.terms.len() as f64, bytes),
        };
        let encodings = [encode(&weights.a, a), encode(&weights.b, b)];
        Self {
            encode: Effort::of_both(encodings),
            encodings,
            product: Effort { flops: products * block.flops(), bytes: products * linalg::traffic(block) },
            panels: products * linalg::panels(block),
            operands: [weights.a.planes() as f64 * a, weights.b.planes() as f64 * b],
            result: weights.planes() as f64 * c,
        }
    }
}

impl Effort {
    fn of_both([left, right]: [Self; 2]) -> Self {
        Self { flops: left.flops + right.flops, bytes: left.bytes + right.bytes }
    }

    /// The effort of a number of weighted `sums`, each of which has `terms` blocks of `bytes` bytes.
    fn of_sums(sums: f64, terms: f64, bytes: f64) -> Self {
        Self { flops: 2.0 * sums * terms * bytes / linalg::BYTES_PER_ENTRY, bytes: sums * (terms + 1.0) * bytes }
    }
}

impl Scheme {
    /// The work of the typical result, which stands for all but those that are [`uncoded`](Self::uncoded).
    pub fn work(&self, shape: Shape) -> Work {
        Work::new(&self.weights(self.typical), shape.cut(self.grid))
    }

    /// The first results of a systematic code need no encoding: how many they are, and the work of each.
    pub fn uncoded(&self, shape: Shape) -> Option<(usize, Work)> {
        let count = self.plain_results();
        (0 < count && count < self.results).then(|| (count, Work::new(&self.weights(0), shape.cut(self.grid))))
    }

    pub(super) fn plain_results(&self) -> usize {
        let is_plain = |result: usize| self.weights(result).as_plain().is_some();
        let last = self.typical;
        if is_plain(last) { self.results } else { (0..last).take_while(|&result| is_plain(result)).count() }
    }

    /// The effort of finding the decoder's weights, by QR. An uncoded product needs none, and nor does peeling.
    pub fn solve_effort(&self) -> Effort {
        let (k, last) = (self.completion.k, self.weights(self.typical));
        let equations =
            if last.as_plain().is_some() || self.graph().is_some() { 0.0 } else { (k * last.planes()) as f64 };
        let entries = (k as f64 + equations) * equations;
        Effort { flops: 2.0 * entries * equations, bytes: entries * linalg::BYTES_PER_ENTRY }
    }

    /// The effort of putting C together from a typical set of results, once the weights are found.
    pub fn decode_effort(&self, shape: Shape) -> Effort {
        let [m, p, d] = self.grid;
        // At most, peeling solves every check.
        if let Some(graph) = self.graph() {
            return Effort::of_sums(m as f64, graph.edges() as f64 / m as f64, shape.cut([m, p, d]).bytes()[2]);
        }
        let solved = (self.completion.k * self.weights(self.typical).planes()) as f64;
        let plain = self.plain_results() as f64 / self.results as f64;
        // A block that is one uncoded product is at hand as often as any result is.
        let copied = if p == 1 { plain } else { plain.floor() };
        let terms = copied * p as f64 + (1.0 - copied) * solved;
        Effort::of_sums((m * d) as f64, terms, shape.cut([m, p, d]).bytes()[2])
    }
}
