//! The memory tools, and the server that offers them.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod protocol;
mod tools;
