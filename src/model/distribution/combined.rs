//! The chance that a time is late if it is made of two independent ones, from their survival functions.

/// The logarithms of the floats lie within this distance of 0.
const LOG_RANGE: f64 = 708.0;

/// Each stretch of an integral may miss by `tolerance` times the result, which is at most `bound`. Below the `floor`
/// it may be rough.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub bound: f64,
    pub floor: f64,
    pub tolerance: f64,
}

impl Accuracy {
    /// Takes an `integral` again, with a smaller error for each stretch, until that suits what it finds.
    fn refine(mut self, integral: impl Fn(f64) -> f64) -> f64 {
        loop {
            let found = integral(self.tolerance * self.bound);
            if found >= self.bound / 4.0 || found <= self.floor || found.is_nan() {
                return found;
            }
            self.bound = found;
        }
    }
}

/// P(X + Y > t).
pub fn sum(x: impl Fn(f64) -> f64, y: impl Fn(f64) -> f64, t: f64, accuracy: Accuracy) -> f64 {
    accuracy.refine(|error| {
        // Either both are past t / 2, or one is not and the other makes up for it.
        let half = |short: &dyn Fn(f64) -> f64, long: &dyn Fn(f64) -> f64| {
            let at = |place: f64| Step { place, beyond: short(place), late: long(t - place) };
            let (first, last) = (at(0.0), at(t / 2.0));
            (1.0 - first.beyond) * first.late + stieltjes(&at, first, last, error)
        };
        x(t / 2.0) * y(t / 2.0) + half(&x, &y) + half(&y, &x)
    })
}

/// The mean of a chance of being `late` that rises with a `factor`, whose survival function that is.
pub fn over_factor(factor: impl Fn(f64) -> f64, late: impl Fn(f64) -> f64, accuracy: Accuracy) -> f64 {
    let at = |place: f64| {
        let value = if place > 0.0 { (place - LOG_RANGE).exp() } else { 0.0 };
        Step { place, beyond: factor(value), late: late(value) }
    };
    let (first, last) = (at(0.0), at(2.0 * LOG_RANGE));
    let ends = (1.0 - first.beyond) * first.late + last.beyond * last.late;
    accuracy.refine(|error| ends + stieltjes(&at, first, last, error))
}

/// At one `place` in the range of a variable: the chance that it lies beyond, and that of being late if it is there.
#[derive(Clone, Copy)]
struct Step {
    place: f64,
    beyond: f64,
    late: f64,
}

/// −∫ late d(beyond), by the trapezoid rule with one Richardson step, halving until that step is small.
fn stieltjes(at: &impl Fn(f64) -> Step, a: Step, b: Step, tolerance: f64) -> f64 {
    let trapezoid = |a: Step, b: Step| a.late.midpoint(b.late) * (a.beyond - b.beyond);
    // Both are monotone, so this bounds the error.
    let doubt = |a: Step, b: Step| (b.late - a.late) * (a.beyond - b.beyond);
    let whole = doubt(a, b);
    if whole <= 0.1 * tolerance || whole.is_nan() {
        return trapezoid(a, b);
    }
    // Both step at the same place, and to end just on time is not to be late.
    if b.place - a.place <= 1e-15 * b.place {
        return a.late * (a.beyond - b.beyond);
    }
    let middle = at(a.place.midpoint(b.place));
    let (coarse, fine) = (trapezoid(a, b), trapezoid(a, middle) + trapezoid(middle, b));
    // The two also agree where everything happens in one half.
    let is_even = doubt(a, middle) + doubt(middle, b) <= 0.6 * whole;
    match (fine - coarse).abs() <= tolerance && whole <= 1e4 * tolerance && is_even {
        true => fine + (fine - coarse) / 3.0,
        false => stieltjes(at, a, middle, tolerance) + stieltjes(at, middle, b, tolerance),
    }
}
