//! From files to a validated system.

pub mod io;
pub mod scenario;
#[cfg(test)]
mod table_tests;
