//! JSON-RPC messages, one to a line.

use std::io;
use std::io::{BufRead, Read, Write};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde_json::{Value, json};

pub const MAX_MESSAGE_BYTES: u64 = 32 << 20;
pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const UNSUPPORTED_REVISION: i32 = -32022;

/// A line's JSON, or why it has none.
pub type Incoming = Result<Value, String>;

pub fn read_message(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(format!(
            "the message is larger than {} MB",
            MAX_MESSAGE_BYTES >> 20
        ))));
    }
    Ok(Some(kibitzer_hosts::hook::decode(&line)))
}

pub fn failure(code: i32, message: impl Into<String>) -> Value {
    json!({"code": code, "message": message.into()})
}

pub fn response(id: &Value, outcome: Result<Value, Value>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

pub fn send(output: &Mutex<impl Write>, message: &Value) -> Result<()> {
    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
    output.write_all(format!("{message}\n").as_bytes())?;
    Ok(output.flush()?)
}
