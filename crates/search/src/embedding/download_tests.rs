use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use super::*;

const CONTENT: &str = "0123456789";

#[derive(Clone, Copy)]
enum Reply {
    Rest,
    CutAfter(usize),
    IgnoreRange,
    Garbage,
    Unavailable,
}

/// A hub that gives these replies in turn, and reports the offset that each request asked for.
fn hub(replies: &[Reply]) -> (String, Receiver<usize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (report, offsets) = channel();
    let replies = replies.to_vec();
    thread::spawn(move || {
        for reply in replies {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream)
                .lines()
                .map(|line| line.unwrap())
                .take_while(|line| !line.is_empty());
            let ranges: Vec<usize> = lines
                .filter_map(|line| {
                    line.split_once("bytes=")?
                        .1
                        .trim_end_matches('-')
                        .parse()
                        .ok()
                })
                .collect();
            report.send(ranges[0]).unwrap();
            let rest = &CONTENT[ranges[0]..];
            let (status, length, body) = match reply {
                Reply::Rest => (206, rest.len(), rest),
                Reply::CutAfter(count) => (206, rest.len(), &rest[..count]),
                Reply::IgnoreRange => (200, CONTENT.len(), CONTENT),
                Reply::Garbage => (200, 20, "<html>sign in</html>"),
                Reply::Unavailable => (503, 0, ""),
            };
            let answer = format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n\r\n{body}");
            stream.write_all(answer.as_bytes()).unwrap();
        }
    });
    (url, offsets)
}

fn fetch(folder: &Path, url: &str) -> anyhow::Result<()> {
    let sha256 = format!("{:x}", Sha256::digest(CONTENT));
    let asset = Asset {
        remote_folder: "",
        name: "file",
        bytes: 10,
        sha256: &sha256,
    };
    download_assets(&[asset], folder, url, |done, total| {
        assert!(done <= total && total == 10)
    })
}

/// The offsets requested in a download that succeeds, starting from a folder with `existing` files.
fn offsets_until_whole(existing: &[(&str, &str)], replies: &[Reply]) -> Vec<usize> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in existing {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let (url, offsets) = hub(replies);
    fetch(folder.path(), &url).unwrap();
    assert_eq!(
        fs::read_to_string(folder.path().join("file")).unwrap(),
        CONTENT
    );
    offsets.try_iter().collect()
}

#[test]
fn a_cut_off_download_continues_where_it_stopped() {
    assert_eq!(
        offsets_until_whole(&[], &[Reply::CutAfter(2); 5]),
        [0, 2, 4, 6, 8]
    );
    assert_eq!(
        offsets_until_whole(&[("file.part", "0123")], &[Reply::Unavailable, Reply::Rest]),
        [4, 4]
    );
    assert_eq!(offsets_until_whole(&[("file", "012")], &[Reply::Rest]), [3]);
    assert_eq!(
        offsets_until_whole(&[("file.part", "0123")], &[Reply::IgnoreRange]),
        [4]
    );
}

#[test]
fn corrupt_bytes_are_fetched_again() {
    assert_eq!(
        offsets_until_whole(&[("file.part", "xxxx")], &[Reply::Rest; 2]),
        [4, 0]
    );
    assert_eq!(
        offsets_until_whole(&[("file", "01234x6789")], &[Reply::Rest]),
        [0]
    );
}

#[test]
fn a_hub_that_sends_the_wrong_thing_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (url, _offsets) = hub(&[Reply::Garbage; 4]);
    let message = fetch(folder.path(), &url).unwrap_err().to_string();
    assert!(
        message.contains(&url)
            && message.contains("checksum")
            && message.contains("kibitzer index"),
        "{message}"
    );
    assert!(!folder.path().join("file").exists());
}

#[test]
fn rivals_download_once() {
    let folder = tempfile::tempdir().unwrap();
    let (url, offsets) = hub(&[Reply::Rest; 4]);
    thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| fetch(folder.path(), &url).unwrap())))
    });
    assert_eq!(offsets.try_iter().count(), 1);
}
