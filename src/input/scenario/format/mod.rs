//! How keys are declared, and what follows from their declaration: the checks and the typed data.

mod check;
mod declare;
mod types;

pub use self::check::{Node, check, check_names, join, missing, out_of_range};
pub(super) use self::declare::declare;
pub use self::declare::{Declared, parse};
pub use self::types::*;
