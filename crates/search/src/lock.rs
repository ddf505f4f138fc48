//! Exclusion between processes that ends with its owner.

use std::fs;
use std::fs::File;
use std::path::Path;

use crate::{Error, Result};

/// Creates `folder` and waits for the lock file `name` in it. Dropping the file releases the lock.
pub fn acquire(folder: &Path, name: &str) -> Result<File> {
    fs::create_dir_all(folder).map_err(Error::file(folder))?;
    let path = folder.join(name);
    let file = File::options().create(true).truncate(false).write(true).open(&path).map_err(Error::file(&path))?;
    file.lock().map_err(Error::file(&path))?;
    Ok(file)
}
