//! From measurements to models.

mod adequacy;
mod fit;
mod likelihood;

pub use fit::{Fit, Fitted};
