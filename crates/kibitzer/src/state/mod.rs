//! What Kibitzer records as it works.

pub mod database;
pub mod faults;
pub mod journal;
pub mod mark;
pub mod sessions;
