//! Tools that know nothing of jobs: random numbers, statistics, vectors, matrices and threads.

pub mod linalg;
pub mod memory;
pub mod random;
pub mod simd;
pub mod sort;
pub mod stats;
pub mod threads;
