//! What can go wrong, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}. Check its permissions and the free space on its disk", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the search index {} failed: {cause}. Try again, or delete it: it is rebuilt from the notes", path.display())]
    Index { path: PathBuf, cause: rusqlite::Error },
    /// The index is usable again, and empty.
    #[error("the search index {} was damaged and has been emptied. Run `kibitzer index` to fill it", path.display())]
    Emptied { path: PathBuf },
    #[error("cannot use the embedding model file {}: {cause}. Run `kibitzer index` to download the model", path.display())]
    Model { path: PathBuf, cause: String },
    #[error("cannot download {url}: {cause}. Run `kibitzer index` to resume; until then search matches words only")]
    Download { url: String, cause: String },
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Error {
        move |cause| Error::File { path: path.to_owned(), cause }
    }
}
