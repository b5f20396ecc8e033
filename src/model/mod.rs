//! What is simulated: a system, with its distributions, its code and its machine.

mod code;
mod distribution;
mod feature;
mod goal;
mod machine;
mod metric;
mod system;

pub use self::{code::*, distribution::*, feature::*, goal::*, machine::*, metric::*, system::*};
