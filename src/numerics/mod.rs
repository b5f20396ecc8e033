//! Tools that know nothing of jobs: random numbers, statistics, vectors, matrices and threads.

mod bits;
pub mod linalg;
pub mod memory;
mod random;
pub mod simd;
pub mod simplex;
mod sort;
mod stats;
pub mod threads;

pub use self::linalg::{BACKEND, BYTES_PER_ENTRY, Planes, Shape, Stop, Stopped};
pub use self::simd::{LANES, Lanes, Vector, earlier, later};
pub use self::threads::{check_halt, is_halted, lock, try_each, unless_halted};
pub use self::{bits::*, random::*, sort::*, stats::*};
