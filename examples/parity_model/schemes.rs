//! The schemes that are compared. Each is a choice of encoder, model and decoder.

use ndarray::Array2;

use crate::common::Rng;
use crate::common::network::Network;
use crate::part::{Part, Wire};
use crate::pipeline::Pipeline;

/// The hidden layer of a learned encoder or decoder.
const CODER_UNITS: usize = 32;

pub type Classifier = Network<Array2<f64>>;

/// What a server sends back for a query.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// The outputs of the classifier's last layer.
    Scores,
    /// The softmax of those.
    Probabilities,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// The classifier itself is given the sum of the queries.
    Untrained(Answer),
    /// A parity network is trained for that sum.
    Sum(Answer),
    /// A parity network is trained for small copies of the queries, side by side.
    Concatenation(Answer),
    /// The encoder and the decoder are trained around the fixed classifier.
    LearnedCode,
    /// The same, but a copy of the classifier is trained with them.
    Joint,
}

impl Scheme {
    pub const ALL: [Self; 8] = [
        Self::Untrained(Answer::Scores),
        Self::Sum(Answer::Scores),
        Self::Concatenation(Answer::Scores),
        Self::LearnedCode,
        Self::Joint,
        Self::Untrained(Answer::Probabilities),
        Self::Sum(Answer::Probabilities),
        Self::Concatenation(Answer::Probabilities),
    ];

    pub fn answer(self) -> Answer {
        match self {
            Self::Untrained(answer) | Self::Sum(answer) | Self::Concatenation(answer) => answer,
            Self::LearnedCode | Self::Joint => Answer::Scores,
        }
    }

    pub fn name(self) -> String {
        let name = match self {
            Self::Untrained(_) => "untrained",
            Self::Sum(_) => "sum",
            Self::Concatenation(_) => "concatenation",
            Self::LearnedCode => "learned code",
            Self::Joint => "joint",
        };
        if self.answer() == Answer::Scores { name.into() } else { format!("{name}, probabilities") }
    }

    /// Before any training.
    pub fn pipeline(self, k: usize, classifier: &Classifier, rng: &mut Rng) -> Pipeline {
        let Network(layers) = classifier;
        let (features, classes) = (layers[0].ncols() - 1, layers[layers.len() - 1].nrows());
        // Every model has the classifier's shape, since serving gives a parity task the time of a query.
        let sizes = Vec::from_iter([features].into_iter().chain(layers.iter().map(Array2::nrows)));
        let mut random = |sizes: &[usize]| Network::drawn(sizes, rng);
        let model = match self {
            Self::Untrained(_) | Self::LearnedCode => Part::fixed(Network(layers.clone())),
            Self::Joint => Part::trained(Network(layers.clone())),
            Self::Sum(_) | Self::Concatenation(_) => Part::trained(random(&sizes)),
        };
        let mut encoder = if let Self::Concatenation(_) = self { concatenation(k, features) } else { sum(k, features) };
        let mut decoder = subtraction(k, classes);
        if let Self::LearnedCode | Self::Joint = self {
            encoder = encoder.corrected_by(random(&[k * features, CODER_UNITS, features]));
            decoder = decoder.corrected_by(random(&[(1 + k) * classes, CODER_UNITS, k * classes]));
        }
        Pipeline { k, encoder, model, decoder, has_softmax: self == Self::Untrained(Answer::Probabilities) }
    }
}

/// Adds the k queries, feature by feature.
fn sum(k: usize, features: usize) -> Part {
    Part::wired(features, (0..k * features).map(|from| Wire { from, to: from % features, sign: 1.0 }))
}

/// Lays k images out in a grid, and shrinks that to the size of one, so that each pixel is the sum of k.
///
/// If the features make no square, they are an image of one column.
pub fn concatenation(k: usize, features: usize) -> Part {
    let root = |number: usize| Some(number.isqrt()).filter(|root| root * root == number);
    let width = root(features).unwrap_or(1);
    let across = if width > 1 { root(k).unwrap_or(1) } else { 1 };
    let (height, down) = (features / width, k / across);
    let wire = |from| {
        let (image, pixel) = (from / features, from % features);
        let (row, column) = (image / across * height + pixel / width, image % across * width + pixel % width);
        Wire { from, to: row / down * width + column / across, sign: 1.0 }
    };
    Part::wired(features, (0..k * features).map(wire))
}

/// Each answer is the parity answer less the others.
fn subtraction(k: usize, classes: usize) -> Part {
    let wires = (0..k * classes).flat_map(|to| {
        let inputs = (to % classes..(1 + k) * classes).step_by(classes).filter(move |&from| from != classes + to);
        inputs.map(move |from| Wire { from, to, sign: if from < classes { 1.0 } else { -1.0 } })
    });
    Part::wired(k * classes, wires)
}
