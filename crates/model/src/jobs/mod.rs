//! Runs the model jobs of arming and learning: many questions, each safe to interrupt.

mod asker;
mod runner;

pub use self::asker::{Asker, JobError, NO_MODEL};
pub use self::runner::{RETRIES, count_failure, outage, work_through};
