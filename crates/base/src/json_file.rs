//! State that is kept as one JSON value in one file.

use std::fs;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;
use crate::lock::Lock;

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// A file that holds a `T`. It is always replaced whole, so readers need no lock.
#[derive(Debug, Clone)]
pub struct JsonFile<T> {
    pub path: PathBuf,
    is_precious: bool,
    content: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> JsonFile<T> {
    /// For what cannot be made again: damage is an error, and is never written over by `update`.
    pub fn precious(path: PathBuf) -> Self {
        Self {
            path,
            is_precious: true,
            content: PhantomData,
        }
    }

    /// For what costs little to lose: a file that cannot be read counts as absent.
    pub fn disposable(path: PathBuf) -> Self {
        Self {
            is_precious: false,
            ..Self::precious(path)
        }
    }

    /// `None` if there is no such file.
    pub fn read(&self) -> Result<Option<T>> {
        let name = self.path.display();
        let value = match fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .with_context(|| format!("{name} is damaged; mend or delete it")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {name}")),
        };
        if self.is_precious {
            value
        } else {
            Ok(value.unwrap_or_default())
        }
    }

    pub fn write(&self, value: &T) -> Result<()> {
        files::write(&self.path, &serde_json::to_vec_pretty(value)?)
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.path)
    }
}

impl<T: Serialize + DeserializeOwned + Default> JsonFile<T> {
    /// The value, or the default if there is no such file.
    pub fn load(&self) -> Result<T> {
        Ok(self.read()?.unwrap_or_default())
    }

    /// Loads, changes and writes the value, while no other process does.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let _lock = Lock::wait(&self.path.with_extension("lock"), LOCK_TIMEOUT)?;
        let mut value = self.load()?;
        let result = change(&mut value);
        self.write(&value).map(|()| result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_an_error_only_in_a_precious_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("count.json");
        fs::write(&path, "{oops").unwrap();
        assert!(
            JsonFile::<u32>::precious(path.clone())
                .update(|count| *count += 1)
                .is_err()
        );
        assert_eq!(fs::read(&path).unwrap(), b"{oops");
        JsonFile::<u32>::disposable(path.clone())
            .update(|count| *count += 1)
            .unwrap();
        assert_eq!(JsonFile::<u32>::precious(path).read().unwrap(), Some(1));
    }
}
