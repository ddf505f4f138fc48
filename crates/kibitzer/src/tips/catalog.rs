//! The tips, their explanations, and the source files that those cite.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use kibitzer_core::one_line;
use kibitzer_hosts::Host;
use serde::Deserialize;
use serde_json::Value;

const CATALOG: &str = include_str!("../../../../assets/tips.yaml");
const CITED: &[Cited] = &include!(concat!(env!("OUT_DIR"), "/cited.rs"));

/// A source file that a tip cites.
struct Cited {
    /// The items by which the tip names it, between commas.
    items: &'static str,
    /// In the repository.
    path: &'static str,
    /// As it was compiled.
    text: &'static str,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tip {
    pub id: String,
    pub text: String,
    /// Words of the lines that this tip is about, by which a user may ask for it.
    #[serde(default)]
    seen_as: Vec<String>,
    /// The hosts in which it is true. None means all.
    #[serde(default)]
    pub hosts: Vec<Host>,
    /// The slash command that it names.
    pub command: Option<String>,
    pub key: Option<Shortcut>,
    /// The values that settings must have.
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    /// Other settings that bear on the mechanism.
    #[serde(default)]
    pub settings: Vec<String>,
    /// The items to read, file by file.
    sources: Vec<Vec<String>>,
    pub explanation: String,
}

/// A key that a tip names, and that the user may have changed.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shortcut {
    /// The host's name for what the key does.
    pub action: String,
    pub usual: String,
}

impl Tip {
    /// The items to read, by the path of their file.
    pub fn sources(&self) -> Result<BTreeMap<&str, Vec<&str>>> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for items in self.sources.iter().map(|items| items.join(", ")) {
            let cited = CITED.iter().find(|cited| cited.items == items);
            let cited = cited.with_context(|| {
                format!(
                    "the tip {} cites [{items}], which no single file defines",
                    self.id
                )
            })?;
            by_file
                .entry(cited.path)
                .or_default()
                .extend(cited.items.split(", "));
        }
        Ok(by_file)
    }
}

pub fn all() -> Result<Vec<Tip>> {
    serde_saphyr::from_str(CATALOG).context("the built-in tips cannot be read")
}

/// The tip with this id, or else the one that these words come from.
pub fn find(words: &str) -> Result<Tip> {
    let plain = |text: &str| one_line(&text.to_lowercase().replace('`', ""));
    let (tips, asked) = (all()?, plain(words));
    let fragment = asked.trim_start_matches("tip:").trim();
    let ways: [&dyn Fn(&Tip) -> bool; 4] = [
        &|tip| tip.id == asked,
        &|tip| asked.contains(&plain(&tip.text)),
        &|tip| tip.seen_as.iter().any(|line| asked.contains(&plain(line))),
        &|tip| plain(&tip.text).contains(fragment),
    ];
    let matches = ways
        .iter()
        .map(|way| tips.iter().filter(|tip| way(tip)).collect::<Vec<_>>());
    match matches
        .into_iter()
        .find(|found| !found.is_empty())
        .unwrap_or_default()[..]
    {
        [] => bail!("no tip has the id or the words `{words}`; `kibitzer tips` lists them"),
        [tip] => Ok(tip.clone()),
        ref several => {
            let ids: Vec<&str> = several.iter().map(|tip| tip.id.as_str()).collect();
            bail!(
                "`{words}` fits several tips; name one of {}",
                ids.join(", ")
            )
        }
    }
}

pub fn source(path: &str) -> Result<&'static str> {
    let found = CITED
        .iter()
        .find(|cited| cited.path == path.trim_start_matches("./"))
        .map(|cited| cited.text);
    found.with_context(|| {
        format!("no tip cites {path}; `kibitzer tips explain ID` lists the files that one does")
    })
}
