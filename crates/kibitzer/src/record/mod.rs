//! What Kibitzer records as it works.

pub mod journal;
pub mod notices;
pub mod recording;
pub mod sessions;
pub mod tally;
pub mod track_record;
