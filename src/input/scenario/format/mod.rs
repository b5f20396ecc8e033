//! How keys are declared, and what follows from their declaration: the checks, the typed data and the JSON Schema.

mod check;
mod declare;
#[cfg(feature = "cli")]
pub mod schema;
mod types;

pub use self::check::{Node, check, check_names, join, missing, out_of_range};
pub(super) use self::declare::declare;
pub use self::declare::{Declared, parse};
pub use self::types::*;
