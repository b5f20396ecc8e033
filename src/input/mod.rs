//! From files to a validated system.

pub mod io;
pub mod scenario;
