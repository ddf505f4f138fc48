//! A loopback server that answers each connection with the next scripted response.

use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;

pub struct Seen {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    pub seen: Receiver<Seen>,
}

pub fn response(status: u16, headers: &str, body: impl ToString) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// A response that ends in `…` is sent without it, and the connection then hangs.
pub fn serve(responses: Vec<String>) -> io::Result<Server> {
    let mut responses = responses.into_iter();
    serve_with(move |_| responses.next())
}

/// Stops when `answer` has none.
pub fn serve_with(
    mut answer: impl FnMut(&Seen) -> Option<String> + Send + 'static,
) -> io::Result<Server> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let (sender, seen) = channel();
    std::thread::spawn(move || -> io::Result<()> {
        loop {
            let (mut stream, _) = listener.accept()?;
            let request = read_request(&stream)?;
            let response = answer(&request).ok_or(io::ErrorKind::UnexpectedEof)?;
            let _ = sender.send(request);
            stream.write_all(response.trim_end_matches('…').as_bytes())?;
            if response.ends_with('…') {
                stream.read_to_end(&mut Vec::new())?;
            }
        }
    });
    Ok(Server { url, seen })
}

fn read_request(stream: &TcpStream) -> io::Result<Seen> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
        .unwrap_or(0);
    Ok(Seen {
        body: serde_json::from_reader(reader.take(length)).unwrap_or_default(),
        head,
    })
}
