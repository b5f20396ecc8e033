//! A network with ReLU between its layers, trained by backpropagation. Samples are columns.

use ndarray::{Array2, Axis, concatenate, s};

use super::{Result, Rng, normal};

/// The three things that training does with a layer's weights W.
pub trait Layer {
    /// W·x.
    fn forward(&mut self, x: &Array2<f64>) -> Result<Array2<f64>>;

    /// Wᵀ·δ.
    fn backward(&mut self, delta: &Array2<f64>) -> Result<Array2<f64>>;

    /// W += rate × δ·xᵀ.
    fn update(&mut self, rate: f64, delta: &Array2<f64>, x: &Array2<f64>) -> Result<()>;
}

impl Layer for Array2<f64> {
    fn forward(&mut self, x: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.dot(x))
    }

    fn backward(&mut self, delta: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.t().dot(delta))
    }

    fn update(&mut self, rate: f64, delta: &Array2<f64>, x: &Array2<f64>) -> Result<()> {
        ndarray::linalg::general_mat_mul(rate, delta, &x.t(), 1.0, self);
        Ok(())
    }
}

pub struct Network<L>(pub Vec<L>);

impl Network<Array2<f64>> {
    /// With these numbers of units in its layers, from the input on. A last column of weights holds the biases.
    pub fn random(sizes: &[usize]) -> Self {
        Self::drawn(sizes, &mut super::rng(1))
    }

    /// The same, with random numbers of the caller's.
    pub fn drawn(sizes: &[usize], rng: &mut Rng) -> Self {
        Self(sizes.windows(2).map(|pair| normal(pair[1], pair[0] + 1, rng) / (pair[0] as f64 + 1.0).sqrt()).collect())
    }
}

impl<L: Layer> Network<L> {
    /// The input of each layer, and the output of the last.
    pub fn activations(&mut self, x: &Array2<f64>) -> Result<(Vec<Array2<f64>>, Array2<f64>)> {
        let (mut inputs, mut signal) = (Vec::new(), x.clone());
        for (depth, layer) in self.0.iter_mut().enumerate() {
            signal.mapv_inplace(|it| if depth > 0 { it.max(0.0) } else { it });
            inputs.push(with_ones(&signal));
            signal = layer.forward(&inputs[depth])?;
        }
        Ok((inputs, signal))
    }

    pub fn scores(&mut self, x: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.activations(x)?.1)
    }

    /// One step on a batch. `error` turns the outputs into the targets less the predictions.
    pub fn learn(&mut self, x: &Array2<f64>, rate: f64, error: impl Fn(Array2<f64>) -> Array2<f64>) -> Result<()> {
        let (inputs, output) = self.activations(x)?;
        self.backpropagate(&inputs, error(output), rate / x.ncols() as f64).map(drop)
    }

    /// Updates each layer from its input and the error `delta` of the last, and gives the error of the first.
    pub fn backpropagate(&mut self, inputs: &[Array2<f64>], mut delta: Array2<f64>, rate: f64) -> Result<Array2<f64>> {
        for (depth, (layer, input)) in self.0.iter_mut().zip(inputs).enumerate().rev() {
            let below = (depth > 0).then(|| layer.backward(&delta)).transpose()?;
            layer.update(rate, &delta, input)?;
            if let Some(below) = below {
                delta = (below * input.mapv(|it| f64::from(it > 0.0))).slice_move(s![..-1, ..]);
            }
        }
        Ok(delta)
    }
}

/// A last row of ones, for the biases to multiply.
pub fn with_ones(x: &Array2<f64>) -> Array2<f64> {
    concatenate![Axis(0), *x, Array2::ones((1, x.ncols()))]
}

pub fn softmax(mut scores: Array2<f64>) -> Array2<f64> {
    for mut column in scores.columns_mut() {
        let greatest = column.fold(f64::MIN, |a, &b| a.max(b));
        column.mapv_inplace(|score| (score - greatest).exp());
        column /= column.sum();
    }
    scores
}
