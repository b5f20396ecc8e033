//! What is simulated: a system, with its distributions, its code and its machine.

pub mod code;
pub mod distribution;
pub mod feature;
pub mod machine;
pub mod metric;
pub mod system;
