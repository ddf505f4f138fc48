//! Fetching the model. A file gets its real name only once its checksum is right.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use kibitzer_base::{Lock, http};
use kibitzer_core::{Backoff, Schedule};
use sha2::{Digest, Sha256};

pub const HUB: &str = "https://huggingface.co";
const REVISION: &str = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";
/// Requests in a row that may end no further on than an earlier one.
const RETRIES: Schedule = Schedule::doubling(100, 1000).at_most(2);
const WAIT_FOR_RIVAL: Duration = Duration::from_secs(24 * 3600);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(30);
/// A stalled transfer ends here. So does a slow one, which the next request continues.
const WAIT_FOR_BODY: Duration = Duration::from_secs(60);

pub struct Asset<'a> {
    remote_folder: &'a str,
    name: &'a str,
    bytes: u64,
    sha256: &'a str,
}

pub const VOCABULARY: Asset = Asset {
    remote_folder: "",
    name: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};
pub const MODEL: Asset = Asset {
    remote_folder: "onnx/",
    name: "model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
const ASSETS: [Asset; 2] = [VOCABULARY, MODEL];

/// Whether `folder` has each file at its full size. This reads no content; `download` and loading
/// check that too.
pub fn is_downloaded(folder: impl AsRef<Path>) -> bool {
    ASSETS
        .iter()
        .all(|asset| size(&asset.place(folder.as_ref())) == asset.bytes)
}

/// Fetches whatever is missing or damaged in `folder` from the hub at `base_url`, continuing a
/// partial download. `progress(done, total)` counts bytes. A second process waits for the first.
pub fn download(
    folder: impl AsRef<Path>,
    base_url: &str,
    progress: impl FnMut(u64, u64),
) -> Result<()> {
    download_assets(&ASSETS, folder.as_ref(), base_url, progress)
}

fn download_assets(
    assets: &[Asset],
    folder: &Path,
    base_url: &str,
    mut progress: impl FnMut(u64, u64),
) -> Result<()> {
    let _lock = Lock::wait(&folder.join("download.lock"), WAIT_FOR_RIVAL)?;
    let total = assets.iter().map(|asset| asset.bytes).sum();
    let mut done = 0;
    for asset in assets {
        if !asset.matches(&folder.join(asset.name)) {
            let url = format!(
                "{}/{REVISION}/{}{}",
                base_url.trim_end_matches('/'),
                asset.remote_folder,
                asset.name
            );
            asset.fetch(&url, folder, &mut |bytes| progress(done + bytes, total)).map_err(|cause| {
anyhow!("cannot download {url}: {cause:#}. Run `kibitzer index` to resume; until then search matches words only") })?;
        }
        done += asset.bytes;
    }
    Ok(())
}

impl Asset<'_> {
    /// The file's path, if its content is right. Damaged weights would load, and fill the index
    /// with wrong vectors.
    pub fn verified(&self, folder: &Path) -> Result<PathBuf> {
        let path = self.place(folder);
        if self.matches(&path) {
            return Ok(path);
        }
        let cause = File::open(&path).map_or_else(
            |error| error.to_string(),
            |_| "its checksum is wrong".into(),
        );
        Err(super::unusable(&path)(cause))
    }

    /// Directly in `folder`, or where a copy of the model's repository has it.
    fn place(&self, folder: &Path) -> PathBuf {
        let nested = folder.join(self.remote_folder).join(self.name);
        if nested.exists() {
            nested
        } else {
            folder.join(self.name)
        }
    }

    fn matches(&self, path: &Path) -> bool {
        let mut hash = Sha256::new();
        let read = File::open(path).and_then(|mut file| io::copy(&mut file, &mut hash));
        read.is_ok() && format!("{:x}", hash.finalize()) == self.sha256
    }

    fn fetch(&self, url: &str, folder: &Path, progress: &mut dyn FnMut(u64)) -> Result<()> {
        let path = folder.join(self.name);
        let partial = folder.join(format!("{}.part", self.name));
        if path.exists() {
            // It is damaged, and must not pass for downloaded if this attempt fails.
            fs::rename(&path, &partial)?;
        }
        let mut furthest = size(&partial);
        let mut backoff = Backoff::default();
        loop {
            let outcome = if size(&partial) < self.bytes {
                self.extend(url, &partial, progress)
            } else {
                Ok(())
            };
            if self.matches(&partial) {
                return Ok(fs::rename(&partial, &path)?);
            }
            let reached = size(&partial);
            if reached > furthest {
                (furthest, backoff) = (reached, Backoff::default());
            } else {
                backoff.fail(&RETRIES, 0, None);
            }
            let cause = match outcome {
                Err(error) => error,
                Ok(()) if reached < self.bytes => anyhow!("the transfer ended early"),
                Ok(()) => {
                    fs::remove_file(&partial)?;
                    anyhow!("its checksum is wrong")
                }
            };
            std::thread::sleep(backoff.wait_from(&RETRIES, 0).ok_or(cause)?);
        }
    }

    /// One request for the bytes that `partial` lacks.
    fn extend(&self, url: &str, partial: &Path, progress: &mut dyn FnMut(u64)) -> Result<()> {
        let config = http::config(&url.parse()?)
            .timeout_resolve(Some(WAIT_FOR_ANSWER))
            .timeout_connect(Some(WAIT_FOR_ANSWER))
            .timeout_recv_response(Some(WAIT_FOR_ANSWER))
            .timeout_recv_body(Some(WAIT_FOR_BODY));
        let request = config
            .build()
            .new_agent()
            .get(url)
            .header("Range", format!("bytes={}-", size(partial)));
        let response = request.call()?;
        // A server that ignores the range sends the file from its start.
        let mut have = if response.status() == 206 {
            size(partial)
        } else {
            0
        };
        let file = if have > 0 {
            File::options().append(true).open(partial)
        } else {
            File::create(partial)
        };
        let mut file = file.with_context(|| format!("cannot write {}", partial.display()))?;
        let mut body = response.into_body().into_reader().take(self.bytes - have);
        let mut buffer = vec![0; 1 << 16];
        loop {
            progress(have);
            let count = body.read(&mut buffer)?;
            if count == 0 {
                return Ok(file.sync_all()?);
            }
            file.write_all(&buffer[..count])?;
            have += count as u64;
        }
    }
}

fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

#[cfg(test)]
#[path = "download_tests.rs"]
mod tests;
