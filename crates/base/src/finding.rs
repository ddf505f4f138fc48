//! What one check has to say.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Worth knowing, but nothing is broken.
    Note,
    Problem,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub level: Level,
    pub topic: String,
    pub text: String,
    pub fix: Option<String>,
    /// It is true of every installation, and nothing can be done about it.
    #[serde(skip)]
    pub is_limit: bool,
}

impl Finding {
    pub fn ok(topic: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            level: Level::Ok,
            topic: topic.into(),
            text: text.into(),
            fix: None,
            is_limit: false,
        }
    }

    pub fn note(topic: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            level: Level::Note,
            ..Self::ok(topic, text)
        }
    }

    pub fn limit(topic: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            is_limit: true,
            ..Self::note(topic, text)
        }
    }

    /// A problem always comes with its fix.
    pub fn problem(
        topic: impl Into<String>,
        text: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            level: Level::Problem,
            ..Self::ok(topic, text)
        }
        .with_fix(fix)
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }
}
