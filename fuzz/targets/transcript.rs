//! Any file is read, or refused.
#![no_main]

use std::io::Write;

use kibitzer_hosts::transcript::Transcript;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(bytes).expect("room on the disk");
    let _ = Transcript::open(file.path()).and_then(|transcript| transcript.read(&mut drop));
    let _ = kibitzer_hosts::repair::check(file.path());
});
