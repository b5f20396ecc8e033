use super::{AnyDistribution, Distribution, sample_by_fill};
use crate::numerics::simd;

/// Up to this many components, it is faster to draw from them all, in vectors, and keep one.
const FEW: usize = 4;

/// One of several distributions, chosen afresh for each draw.
#[derive(Debug)]
struct Mixture(Vec<Component>);

/// Takes the uniform numbers from `below` to `below + weight`.
#[derive(Debug)]
struct Component {
    below: f64,
    weight: f64,
    distribution: AnyDistribution,
}

impl AnyDistribution {
    /// `None` unless some weight is positive. Weights are normalised.
    pub fn mixture(mut weighted: Vec<(f64, Self)>) -> Option<Self> {
        // A component that is never drawn must not lend the mixture its tail.
        weighted.retain(|(weight, _)| *weight > 0.0);
        let largest = weighted.iter().map(|(weight, _)| *weight).reduce(f64::max)?;
        let total: f64 = weighted.iter().map(|(weight, _)| weight / largest).sum();
        let (mut components, mut below) = (Vec::new(), 0.0);
        for (weight, distribution) in weighted {
            let weight = weight / largest / total;
            components.push(Component { below, weight, distribution });
            below += weight;
        }
        let samples = components.iter().flat_map(|it| it.distribution.samples()).collect();
        Some(Self::new(Mixture(components)).with_samples(samples))
    }
}

impl Mixture {
    fn fill_from_all(&self, values: &mut [f64]) {
        const CHUNK: usize = 512;
        let (mut uniforms, mut draws) = ([0.0; CHUNK], [0.0; CHUNK]);
        for values in values.chunks_mut(CHUNK) {
            let (uniforms, draws) = (&mut uniforms[..values.len()], &mut draws[..values.len()]);
            uniforms.copy_from_slice(values);
            for component in &self.0 {
                draws.copy_from_slice(uniforms);
                component.fill(draws);
                let below = component.below;
                simd::dispatch!(_simd => {
                    for ((value, &u), &draw) in values.iter_mut().zip(&*uniforms).zip(&*draws) {
                        let mask = u64::from(u >= below).wrapping_neg();
                        *value = f64::from_bits(draw.to_bits() & mask | value.to_bits() & !mask);
                    }
                });
            }
        }
    }
}

impl Component {
    /// Stretches this component's share of (0, 1) over all of it, and draws.
    fn fill(&self, values: &mut [f64]) {
        const EDGE: f64 = f64::EPSILON / 2.0;
        let (below, stretch) = (self.below, 1.0 / self.weight);
        simd::map_inlined!(values, |u| ((u - below) * stretch).clamp(EDGE, 1.0 - EDGE));
        self.distribution.fill(values);
    }
}

impl Distribution for Mixture {
    sample_by_fill!();

    fn survival(&self, t: f64) -> f64 {
        self.0.iter().map(|c| c.weight * c.distribution.survival(t)).sum::<f64>().min(1.0)
    }

    fn tail_index(&self) -> Option<f64> {
        self.0.iter().filter_map(|c| c.distribution.tail_index()).reduce(f64::min)
    }

    fn breakpoints(&self) -> Vec<f64> {
        self.0.iter().flat_map(|c| c.distribution.breakpoints()).collect()
    }

    fn fill(&self, values: &mut [f64]) {
        if self.0.len() <= FEW && values.len() >= simd::LANES {
            return self.fill_from_all(values);
        }
        for value in values {
            let chosen = self.0.partition_point(|c| c.below <= *value) - 1;
            self.0[chosen].fill(std::slice::from_mut(value));
        }
    }
}
