//! The note index, local embeddings and the candidate planner.
