//! Notes: reading them as people save them, writing them safely, and knowing what there is.

pub mod catalog;
mod change;
pub mod choices;
mod library;
pub mod sync;

mod entry;
pub mod finder;
pub mod front_matter;

pub mod history;
pub mod inbox;
pub mod note;
pub mod overlay;
mod parallel;
pub mod path;
mod prose;
pub mod saving;
pub mod similar;
pub mod sources;
mod store;
pub mod vetting;

pub use self::catalog::Catalog;
pub use self::change::Change;
pub use self::entry::Entry;
pub use self::library::Library;
pub use self::note::Note;
pub use self::path::NotePath;
pub use self::store::Store;
