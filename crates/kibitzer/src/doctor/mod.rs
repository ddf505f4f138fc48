//! Checks that everything works.

mod finding;

pub use self::finding::{Finding, Level};
