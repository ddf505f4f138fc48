//! The memory tools.
