//! The note index, local embeddings and the candidate planner.

pub mod embedding;

mod excerpt;
mod index;

mod planner;
mod sections;
mod terms;

pub use self::embedding::Embedder;
pub use self::index::{Document, Emptied, Hit, Index};
pub use self::planner::{Candidate, MAX_CANDIDATES, Planner};
pub use self::terms::terms;
