//! All that differs between operating systems.

pub mod processes;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

pub use self::system::*;
