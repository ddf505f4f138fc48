//! What Kibitzer records as it works.

pub mod journal;
pub mod mark;
pub mod sessions;
