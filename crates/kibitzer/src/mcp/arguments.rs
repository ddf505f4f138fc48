//! A tool's arguments, read as models send them: unused ones may be null or empty, and others may
//! come as JSON text.

use anyhow::{Context, Result, bail};
use kibitzer_core::chat::ToolSpec;
use kibitzer_core::cut;
use kibitzer_core::rule::unpadded;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub struct Arguments(Map<String, Value>);

fn is_given(value: &Value) -> bool {
    !value.is_null() && *value != ""
}

impl Arguments {
    pub fn new(arguments: &Value) -> Result<Self> {
        match arguments {
            Value::Null => Ok(Self(Map::new())),
            Value::Object(values) => Ok(Self(values.clone())),
            _ => bail!("the arguments must be a JSON object"),
        }
    }

    fn get<T: DeserializeOwned>(&self, name: &str, kind: &str) -> Result<Option<T>> {
        let Some(value) = self.0.get(name).filter(|value| is_given(value)) else {
            return Ok(None);
        };
        let read = T::deserialize(value)
            .ok()
            .or_else(|| serde_json::from_str(value.as_str()?).ok());
        read.with_context(|| format!("`{name}` must be {kind}"))
            .map(Some)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name, "a string")
    }

    pub fn required(&self, name: &str) -> Result<String> {
        let text = self.text(name)?.filter(|text| !text.trim().is_empty());
        text.with_context(|| format!("`{name}` is missing or empty; call again with it"))
    }

    /// Whether it is there, if only as an empty string.
    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.get(name, "true or false")
    }

    pub fn count(&self, name: &str) -> Result<Option<usize>> {
        Ok(self
            .get::<f64>(name, "a number")?
            .map(|number| number as usize))
    }

    /// `Some(true)` for the global store.
    pub fn is_global(&self) -> Result<Option<bool>> {
        match self.text("scope")?.as_deref() {
            None => Ok(None),
            Some("project" | "repository") => Ok(Some(false)),
            Some("global") => Ok(Some(true)),
            Some(_) => bail!("`scope` must be project, global or repository"),
        }
    }

    pub fn triggers(&self) -> Result<Option<Value>> {
        let kind = r#"a list of objects, such as [{"run": "git rebase"}]"#;
        let one = || {
            self.get("triggers", kind)
                .map(|one| one.map(|one| vec![one]))
        };
        let triggers: Option<Vec<Map<String, Value>>> =
            self.get("triggers", kind).or_else(|_| one())?;
        Ok(triggers.map(|triggers| {
            triggers
                .into_iter()
                .map(|keys| unpadded(keys.into()))
                .collect()
        }))
    }

    pub fn rules(&self) -> Result<Vec<Value>> {
        let rules: Option<Vec<Value>> = self.get("rules", "a JSON list of rules")?;
        Ok(rules
            .into_iter()
            .flatten()
            .map(kibitzer_core::rule::unpadded)
            .collect())
    }

    pub fn remark_on_unknown(&self, spec: &ToolSpec) -> Option<String> {
        let known = spec.parameters["properties"].as_object()?;
        let unknown: Vec<&str> = self
            .0
            .keys()
            .filter(|name| !known.contains_key(*name))
            .map(String::as_str)
            .collect();
        (!unknown.is_empty()).then(|| {
            let known: Vec<&str> = known.keys().map(String::as_str).collect();
            format!(
                "Ignored: {}. This tool takes {}.",
                cut(&unknown.join(", "), 200),
                known.join(", ")
            )
        })
    }
}
