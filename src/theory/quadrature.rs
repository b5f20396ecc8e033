//! ∫ p t^(p−1) G(t) dt for a function G that only falls.
//!
//! Between two times G lies between its values there. That bounds the error of any stretch, and
//! means that no step, however narrow, can hide from a rule that looks at both ends.

/// Errors allowed in one stretch of an integral that is at least 1: by the bound, and by the rule.
const NEGLIGIBLE: f64 = 1e-14;
const TOLERANCE: f64 = 1e-12;

pub struct Integral<G> {
    pub falling: G,
    pub power: i32,
}

/// A time, and G at it.
#[derive(Clone, Copy)]
struct Sample {
    t: f64,
    g: f64,
}

impl<G: Fn(f64) -> f64> Integral<G> {
    /// Integrates from the first of `knots` to the last. They are positive and increase, and G is smooth between them.
    pub fn over(&self, knots: &[f64]) -> f64 {
        self.between(knots, self.sample(knots[0]), self.sample(knots[knots.len() - 1]))
    }

    fn sample(&self, t: f64) -> Sample {
        Sample { t, g: (self.falling)(t) }
    }

    /// g × t^p, in an order that cannot overflow where the product does not.
    pub fn weighted(&self, t: f64, g: f64) -> f64 {
        (0..self.power).fold(g, |product, _| product * t)
    }

    /// The integral from `a` to `b`, if G falls so little there that its average will do.
    fn flat(&self, a: Sample, b: Sample) -> Option<f64> {
        let area = |g| self.weighted(b.t, g) - self.weighted(a.t, g);
        (area((a.g - b.g).abs()) <= NEGLIGIBLE).then(|| area(a.g.midpoint(b.g)))
    }

    fn between(&self, knots: &[f64], a: Sample, b: Sample) -> f64 {
        if let Some(area) = self.flat(a, b) {
            return area;
        }
        if knots.len() > 2 {
            let half = knots.len() / 2;
            let middle = self.sample(knots[half]);
            return self.between(&knots[..=half], a, middle) + self.between(&knots[half..], middle, b);
        }
        // G may jump at a knot, and rounding may put the jump on either side: look just inside.
        const INSET: f64 = 8.0 * f64::EPSILON;
        let inside = |end: Sample, factor: f64| Sample { g: (self.falling)(end.t * factor), ..end };
        self.smooth(inside(a, 1.0 + INSET), inside(b, 1.0 - INSET))
    }

    /// Lobatto's 4-point rule against its 7-point Kronrod extension, in ln t, halving until they agree.
    fn smooth(&self, a: Sample, b: Sample) -> f64 {
        if let Some(area) = self.flat(a, b) {
            return area;
        }
        let half = ((b.t - a.t) / a.t).ln_1p() / 2.0;
        let at = |x: f64| self.sample(a.t * (half * (1.0 + x)).exp());
        let height = |s: Sample| f64::from(self.power) * self.weighted(s.t, s.g);
        let pair = |x: f64| height(at(-x)) + height(at(x));
        let middle = at(0.0);
        let (ends, outer, inner) = (height(a) + height(b), pair((2f64 / 3.0).sqrt()), pair(0.2f64.sqrt()));
        let lobatto = half * (ends + 5.0 * inner) / 6.0;
        let kronrod = half * (77.0 * ends + 432.0 * outer + 625.0 * inner + 672.0 * height(middle)) / 1470.0;
        // The second test ends the halving where floats run out, and the third on a NaN.
        if (kronrod - lobatto).abs() <= TOLERANCE * kronrod.max(1.0) || half < 1e-14 || kronrod.is_nan() {
            kronrod
        } else {
            self.smooth(a, middle) + self.smooth(middle, b)
        }
    }
}
