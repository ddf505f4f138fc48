//! The releases of a host that Kibitzer is tested with, and the one that is installed.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use kibitzer_base::platform;

/// A host that is written in JavaScript can take seconds to say its version.
const TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u64,
    minor: u64,
    patch: u64,
}

impl Version {
    /// The first `1.2.3` in a text.
    pub fn find(text: &str) -> Option<Self> {
        text.split(|each: char| !each.is_ascii_digit() && each != '.')
            .find_map(|word| {
                let mut numbers = word.split('.').map(|number| number.parse().ok());
                Some(Self {
                    major: numbers.next()??,
                    minor: numbers.next()??,
                    patch: numbers.next()??,
                })
            })
    }

    /// What `program --version` prints. `None` if it fails, hangs or names no version.
    pub fn of(program: &Path) -> Option<Self> {
        // A file, since a pipe would stay open in whatever the program leaves running.
        let mut output = tempfile::tempfile().ok()?;
        let mut command = Command::new(program);
        command.arg("--version").stdout(output.try_clone().ok()?);
        platform::own_group(command.stdin(Stdio::null()).stderr(Stdio::null()));
        let (mut child, start) = (command.spawn().ok()?, Instant::now());
        while child.try_wait().ok()?.is_none() {
            if start.elapsed() > TIMEOUT {
                platform::kill_group(&child);
                let _ = child.kill();
            }
            thread::sleep(POLL);
        }
        let mut text = String::new();
        output.rewind().ok()?;
        output.take(4096).read_to_string(&mut text).ok()?;
        Self::find(&text).filter(|_| child.wait().is_ok_and(|status| status.success()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// What is known about a host's releases.
#[derive(Debug, Clone, Copy)]
pub struct Versions {
    /// Those that the lab runs, one for each major version.
    pub tested: &'static [&'static str],
    /// The first that its makers say can load what Kibitzer installs, where they say.
    pub oldest: Option<&'static str>,
}

/// How an installed release stands to the tested ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Tested,
    /// Another release of a tested major version.
    Similar,
    /// Too old, or of another major version, so that it may not load Kibitzer at all.
    Doubtful,
}

impl Versions {
    pub const fn tested(tested: &'static [&'static str]) -> Self {
        Self {
            tested,
            oldest: None,
        }
    }

    pub fn standing(&self, version: Version) -> Standing {
        let mut tested = self.tested.iter().filter_map(|text| Version::find(text));
        match tested.find(|tested| tested.major == version.major) {
            Some(tested) if tested == version => Standing::Tested,
            Some(_) if self.oldest.and_then(Version::find) <= Some(version) => Standing::Similar,
            _ => Standing::Doubtful,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;

    #[test]
    fn a_version_is_found_in_whatever_a_host_prints() {
        for (text, expected) in [
            ("2.1.358 (Claude Code)\n", Some("2.1.358")),
            ("codex-cli 0.177.3", Some("0.177.3")),
            ("GitHub Copilot CLI 1.0.102.\nRun it.", Some("1.0.102")),
            ("opencode2 v2.2.5-beta.1", Some("2.2.5")),
            ("omp/18.2.3", Some("18.2.3")),
            ("local 1.2", None),
        ] {
            let found = Version::find(text).map(|version| version.to_string());
            assert_eq!(found.as_deref(), expected);
        }
    }

    #[test]
    fn only_a_tested_major_version_is_trusted() {
        for (text, expected) in [
            ("1.19.5", Standing::Tested),
            ("2.2.5", Standing::Tested),
            ("1.18.29", Standing::Similar),
            ("2.0.1", Standing::Similar),
            ("1.2.0", Standing::Doubtful),
            ("3.0.0", Standing::Doubtful),
        ] {
            let version = Version::find(text).unwrap();
            assert_eq!(Host::OpenCode.spec().versions.standing(version), expected);
        }
    }

    #[test]
    fn the_lab_and_the_manual_have_the_tested_versions() {
        let lab = include_str!("../../../lab/rigs/hosts/install.sh");
        let manual = include_str!("../../../docs/hosts.md");
        for host in Host::with_guests() {
            for version in host.spec().versions.tested {
                assert!(lab.contains(&format!("@{version} ")), "{host} {version}");
                assert!(manual.contains(&format!("| {version} |")), "{host}");
            }
        }
    }
}
