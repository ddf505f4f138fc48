//! The note index, local embeddings and the candidate planner.

pub mod embedding;
mod error;
mod excerpt;
mod index;
mod lock;
mod planner;
mod sections;
mod terms;

pub use self::embedding::Embedder;
pub use self::error::{Error, Result};
pub use self::index::{Document, Hit, Index};
pub use self::planner::{Candidate, MAX_CANDIDATES, Planner};
pub use self::terms::terms;
