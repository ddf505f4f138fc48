//! The processes that this user can see.

use std::io;
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct Process {
    pub id: u32,
    /// The name that it goes by, and then its command line.
    pub words: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// The JSON Lines files and lock files that it has open for writing.
    pub writes: Vec<PathBuf>,
}

fn is_of_interest(path: &std::path::Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "jsonl" || extension == "lock")
}

#[cfg(target_os = "linux")]
pub fn running() -> io::Result<Vec<Process>> {
    use std::fs;

    let process = |folder: PathBuf| {
        let id = folder.file_name()?.to_str()?.parse().ok()?;
        // A process that has ended, and that nobody has waited for, has no folder any more.
        let cwd = Some(fs::read_link(folder.join("cwd")).ok()?);
        let read = |name| {
            fs::read(folder.join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let words = format!(
            "{}\0{}",
            read("comm").ok()?.trim_end(),
            read("cmdline").ok()?
        );
        let descriptors = fs::read_dir(folder.join("fd"))
            .into_iter()
            .flatten()
            .flatten();
        // A descriptor's link has the mode that it was opened with.
        let writable = descriptors.filter(|link| {
            link.metadata()
                .is_ok_and(|link| !link.permissions().readonly())
        });
        let writes = writable
            .filter_map(|link| fs::read_link(link.path()).ok())
            .filter(|it| is_of_interest(it));
        Some(Process {
            id,
            words: words.split('\0').map(String::from).collect(),
            cwd,
            writes: writes.collect(),
        })
    };
    Ok(fs::read_dir("/proc")
        .map_err(unknown)?
        .flatten()
        .filter_map(|entry| process(entry.path()))
        .collect())
}

#[cfg(not(target_os = "linux"))]
pub fn running() -> io::Result<Vec<Process>> {
    let run = |program: &str, args: &[&str]| {
        let output = std::process::Command::new(program)
            .args(args)
            .output()
            .map_err(unknown)?;
        io::Result::Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    Ok(from_listings(
        &run("lsof", &["-nPw", "-Fpcfan"])?,
        &run("ps", &["-Aww", "-o", "pid=,args="])?,
    ))
}

/// `lsof -F` prints one field to a line, after a letter that says which.
#[cfg(any(test, not(target_os = "linux")))]
fn from_listings(lsof: &str, ps: &str) -> Vec<Process> {
    let mut processes: Vec<Process> = Vec::new();
    let (mut descriptor, mut access) = ("", "");
    for (field, value) in lsof.lines().filter_map(|line| line.split_at_checked(1)) {
        match (field, processes.last_mut()) {
            ("p", _) => processes.push(Process {
                id: value.parse().unwrap_or_default(),
                ..Process::default()
            }),
            ("c", Some(process)) => process.words.push(value.into()),
            ("f", _) => (descriptor, access) = (value, ""),
            ("a", _) => access = value,
            ("n", Some(process)) if descriptor == "cwd" => process.cwd = Some(value.into()),
            ("n", Some(process))
                if matches!(access, "w" | "u") && is_of_interest(value.as_ref()) =>
            {
                process.writes.push(value.into());
            }
            _ => {}
        }
    }
    for mut words in ps.lines().map(str::split_whitespace) {
        let id = words.next().and_then(|id| id.parse().ok());
        if let Some(process) = processes.iter_mut().find(|process| Some(process.id) == id) {
            process.words.extend(words.map(String::from));
        }
    }
    processes
}

fn unknown(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "cannot tell whether its agent is still running ({error}); that takes /proc or lsof"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listings_give_the_folder_the_command_and_only_files_open_for_writing() {
        let lsof = "p7\ncnode\nfcwd\na \nn/work dir\nf3\nar\nn/read.jsonl\nf4\naw\nn/written.jsonl\nf5\nau\nn/a.db\n";
        let [process] = &from_listings(lsof, "  7 pi --continue\n  8 sh\n")[..] else {
            panic!("expected one")
        };
        assert_eq!(
            (process.id, process.words.join(" ").as_str()),
            (7, "node pi --continue")
        );
        assert_eq!(
            (&process.cwd, &process.writes),
            (&Some("/work dir".into()), &vec!["/written.jsonl".into()])
        );
    }
}
