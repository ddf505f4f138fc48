//! The resident judge.
