//! A code on a graph, as a scheme.

use std::sync::Arc;

use super::peeling::Graph;
use super::{Code, Completion, Early, Scheme, Weights};

/// A's rows are cut into strips, and each task takes a weighted sum of them.
#[derive(Debug)]
struct Sparse {
    /// The weighted strips that each task adds up. There are none if the code is too long to multiply with.
    sums: Vec<Vec<(usize, f64)>>,
    graph: Arc<Graph>,
    threshold: usize,
}

impl Scheme {
    pub(super) fn peeling(graph: Graph, sums: Vec<Vec<(usize, f64)>>) -> Self {
        let coded = || sums.iter().enumerate().filter(|(_, sum)| sum.len() > 1);
        let mean = coded().map(|(_, sum)| sum.len()).sum::<usize>() / coded().count().max(1);
        let typical = coded().min_by_key(|(_, sum)| sum.len().abs_diff(mean)).map(|(task, _)| task);
        Self { typical, ..Self::new(Sparse { threshold: graph.threshold(), graph: graph.into(), sums }) }
    }

    pub fn graph(&self) -> Option<Arc<Graph>> {
        if let Early::Peeling(graph) = self.completion().early { Some(graph) } else { None }
    }
}

impl Code for Sparse {
    fn tasks(&self) -> usize {
        self.graph.tasks
    }

    fn grid(&self) -> [usize; 3] {
        [self.graph.data.len(), 1, 1]
    }

    fn completion(&self) -> Completion {
        Completion::with(self.threshold, Early::Peeling(self.graph.clone()))
    }

    fn weights(&self, task: usize) -> Weights {
        let sum = self.sums.get(task).into_iter().flatten();
        sum.fold(Weights::new().b(0, 0, 1.0), |weights, &(strip, weight)| weights.a(strip, 0, weight))
    }
}
