//! Sessions saved as one JSON object with a list of `messages`: `opencode export`, and older Gemini
//! CLI chats. A bare list of records, such as `jq --slurp` makes, is read too.

use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::{fmt, io};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::format::not_a_transcript;
use super::lines::Lines;

pub fn is_document(file: &File) -> io::Result<bool> {
    #[derive(Deserialize)]
    struct Document {
        messages: Vec<IgnoredAny>,
    }
    let mut lines = Lines::new(file)?;
    let Some(first) = lines.next()? else {
        return Ok(false);
    };
    if first.text == "{" || first.text.starts_with('[') {
        return Ok(true);
    }
    let has_messages =
        serde_json::from_str(&first.text).is_ok_and(|Document { messages }| !messages.is_empty());
    Ok(has_messages && lines.next()?.is_none())
}

/// Writes the keys that precede `messages` as one line, and then a line for each message.
pub fn unfold(mut file: &File, lines: &mut dyn Write) -> io::Result<()> {
    file.rewind()?;
    let text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
    match serde_json::Deserializer::from_reader(text).deserialize_any(Unfold(lines)) {
        // A cut-off document gives the messages that are whole.
        Err(error) if !error.is_eof() => Err(not_a_transcript(&error.to_string())),
        _ => Ok(()),
    }
}

struct Unfold<'a>(&'a mut dyn Write);

impl<'de> Visitor<'de> for Unfold<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a session with a list of messages")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut header = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            if key == "messages" {
                writeln!(self.0, "{}", Value::Object(header)).map_err(A::Error::custom)?;
                fields.next_value_seed(self)?;
                return IgnoredAny.visit_map(fields).map(drop);
            }
            header.insert(key, fields.next_value()?);
        }
        Err(A::Error::custom(
            "a JSON document without `messages`, which ends",
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<(), A::Error> {
        while let Some(message) = messages.next_element::<Box<RawValue>>()? {
            writeln!(self.0, "{}", message.get().replace('\n', " ")).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Unfold<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
