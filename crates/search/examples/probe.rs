//! Drives this crate for `bench/search.py` and the lab: one JSON request per line in, one JSON
//! answer per line out.
//!
//!     probe INDEX_FOLDER [MODEL_FOLDER]

use std::error::Error;
use std::io;

use kibitzer_core::event::Event;
use kibitzer_search::{Document, Embedder, Index, Planner, embedding};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Download(String),
    /// The path, description and body of each note.
    Update(Vec<(String, String, String)>),
    EmbedMissing,
    Search(String),
    Tokens(String),
    Embed(Vec<String>, usize),
    /// Events, and the planner to continue from.
    Plan(Vec<Event>, Planner),
}

fn answer(
    request: Request,
    index: &Index,
    embedder: Option<&Embedder>,
) -> Result<Value, Box<dyn Error>> {
    let model = embedder.ok_or("this request needs a model folder");
    Ok(match request {
        Request::Download(folder) => json!(embedding::download(folder, embedding::HUB, |_, _| ())?),
        Request::Update(notes) => {
            let documents = notes.into_iter().map(|(path, description, body)| Document {
                id: path.clone(),
                path,
                description,
                body,
                ..Document::default()
            });
            json!(index.update(documents, &[])?)
        }
        Request::EmbedMissing => json!(index.embed_missing(model?, |_, _| true)?),
        Request::Search(query) => index
            .search(&query, 8, embedder)?
            .into_iter()
            .map(|hit| hit.id)
            .collect(),
        Request::Tokens(text) => json!(model?.tokens(&text, usize::MAX)),
        Request::Embed(texts, max_tokens) => {
            let model = model?;
            json!(
                texts
                    .iter()
                    .map(|text| model.embed(text, max_tokens))
                    .collect::<Result<Vec<_>, _>>()?
            )
        }
        Request::Plan(events, mut planner) => {
            let mut offers: Vec<Vec<String>> = Vec::new();
            for (cursor, event) in (1..).zip(&events) {
                let candidates = planner.observe(cursor, event, index, embedder, &|id| {
                    id.starts_with("system/")
                })?;
                offers.push(
                    candidates
                        .into_iter()
                        .map(|candidate| candidate.id)
                        .collect(),
                );
            }
            json!([offers, planner])
        }
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let index = Index::open(
        arguments
            .next()
            .ok_or("usage: probe INDEX_FOLDER [MODEL_FOLDER]")?,
    )?;
    let embedder = arguments.next().map(Embedder::load).transpose()?;
    for line in io::stdin().lines() {
        println!(
            "{}",
            answer(serde_json::from_str(&line?)?, &index, embedder.as_ref())?
        );
    }
    Ok(())
}
