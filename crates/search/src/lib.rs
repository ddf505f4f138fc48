//! The note index, local embeddings and the candidate planner.

pub mod embedding;
mod error;
mod excerpt;
mod index;
mod lock;
mod planner;
mod sections;
mod terms;

pub use embedding::Embedder;
pub use error::{Error, Result};
pub use index::{Document, Hit, Index};
pub use planner::{Candidate, MAX_CANDIDATES, Planner};
pub use terms::terms;
