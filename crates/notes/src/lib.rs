//! Notes: reading them as people save them, writing them safely, and knowing what there is.

pub mod arming;
pub mod catalog;

pub mod choices;
pub mod direct;
mod generation;
pub mod instructions;
mod library;
pub mod link;
mod rules;
pub mod sync;

mod entry;
pub mod front_matter;
pub mod searcher;

pub mod note;
pub mod overlay;
pub mod packages;
pub mod parallel;
pub mod path;
mod prose;

mod secrecy;
pub mod similar;
pub mod sources;
pub mod standing;
pub mod standings;
pub mod store;
pub mod trust;
pub mod trusted_copy;
pub mod vetting;

pub use self::catalog::Catalog;
pub use self::choices::Choices;
pub use self::entry::Entry;
pub use self::library::Library;
pub use self::note::Note;
pub use self::overlay::Arming;
pub use self::path::NotePath;
pub use self::searcher::Searcher;
pub use self::sources::{GLOBAL, Kind};
pub use self::store::Store;
pub use self::store::inbox::Inbox;
pub use self::store::saving::{Author, Write};
