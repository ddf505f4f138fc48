//! pi, and its fork omp.

pub mod hook;
pub mod install;
pub mod repair;
pub mod transcript;
