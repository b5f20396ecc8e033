//! What one cell of a table holds.

mod kind;
pub mod number;
mod text;
pub mod time;

pub use self::kind::Kind;
pub use self::number::Decimal;
pub use self::text::{begins_with_spreadsheet_error, is_garbled, is_missing, same_name, starts_with_digit};
pub use self::time::Unit;
