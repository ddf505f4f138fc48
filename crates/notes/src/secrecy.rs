//! Keeps secrets out of notes, and lets the user say that a text is none.

use anyhow::{Result, bail, ensure};
use kibitzer_core::redact::{Rule, Secret, secrets};

use crate::front_matter::texts;
use crate::{NotePath, front_matter};

/// The key under which the user lists texts that only look like secrets.
const NOT_SECRET: &str = "not_secret";

fn exemptions(text: &str) -> Vec<String> {
    let header = front_matter::read(text).0.values;
    header.get(NOT_SECRET).map(texts).unwrap_or_default()
}

/// The first secret, and where it is. The header is also searched as it is read, since quoting can
/// hide one.
fn first_secret(text: &str) -> Option<(String, Secret)> {
    let exempt = exemptions(text);
    let first = |text: &str| {
        secrets(text).find(|secret| {
            let is_listed = |listed: &String| listed.contains(&text[secret.span.clone()]);
            secret.rule == Rule::PrivateBlock || !exempt.iter().any(is_listed)
        })
    };
    if let Some(secret) = first(text) {
        let line = text[..secret.span.start].matches('\n').count() + 1;
        return Some((format!("line {line}"), secret));
    }
    let header = texts(&front_matter::read(text).0.values.into());
    let secret = header.iter().find_map(|text| first(text))?;
    Some(("front matter".into(), secret))
}

pub fn holds_secret(text: &str) -> bool {
    first_secret(text).is_some()
}

pub fn refuse_secrets(path: &NotePath, text: &str) -> Result<()> {
    match first_secret(text) {
        None => Ok(()),
        // The message is redacted too, and a tag in it would take the rest along.
        Some((place, secret)) if secret.rule == Rule::PrivateBlock => bail!(
            "{path}, {place}, holds text marked private, which git would keep and a sync would \
             share; take it out"
        ),
        Some((place, Secret { what, rule, .. })) => bail!(
            "{path}, {place}, holds what looks like {what} (rule `{}`); take it out, or name the \
             variable that holds it. If it is harmless, the user can list it under `{NOT_SECRET}` \
             in the front matter",
            rule.name()
        ),
    }
}

/// An agent or a model may keep what the user has listed, and add nothing.
pub fn refuse_new_exemptions(path: &NotePath, text: &str, stored: Option<&str>) -> Result<()> {
    let allowed = stored.map(exemptions).unwrap_or_default();
    ensure!(
        exemptions(text).iter().all(|text| allowed.contains(text)),
        "only the user can add to `{NOT_SECRET}`; take that out of {path}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_may_keep_an_exemption_but_add_none_and_none_covers_private_text() {
        let path = NotePath::new("a.md").unwrap();
        let listing = |texts: &str| format!("---\nnot_secret: [{texts}]\n---\n");
        let check = |new, old| refuse_new_exemptions(&path, &listing(new), Some(&listing(old)));
        assert!(check("a", "a, b").is_ok() && check("a, b", "a").is_err());
        assert!(holds_secret(&listing("<private>a</private>")));
    }
}
