//! What Kibitzer records as it works.

pub mod journal;
pub mod recording;
pub mod sessions;
pub mod tally;
