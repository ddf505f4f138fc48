//! The memory tools, and the server that offers them.

mod protocol;
mod tools;
