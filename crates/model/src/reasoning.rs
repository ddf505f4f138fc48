//! Keeps a model's reasoning, and puts it back in its place in later requests. Providers sign or
//! encrypt it, and refuse a history in which it is missing, changed or moved.

use kibitzer_core::Redacted;
use kibitzer_core::chat::Reasoning;
use kibitzer_core::text::map_strings;
use serde_json::Value;

/// How an API lays out the model's turn as a list of typed items. An item that is neither a call
/// nor text is reasoning.
pub(crate) struct Layout {
    pub call_type: &'static str,
    pub arguments_field: &'static str,
    pub text_type: &'static str,
    pub text_field: &'static str,
}

impl Layout {
    fn is_reasoning(&self, item: &Value) -> bool {
        item["type"] != self.call_type && item["type"] != self.text_type
    }

    /// The whole turn in its order, if it has reasoning. Its text is redacted, and its calls lose
    /// their arguments, which the caller stores.
    pub fn keep(&self, origin: &str, mut items: Vec<Value>) -> Option<Reasoning> {
        items.retain(Value::is_object);
        for item in &mut items {
            if item["type"] == self.call_type {
                item[self.arguments_field].take();
            } else if item["type"] == self.text_type {
                map_strings(&mut item[self.text_field], &|text| {
                    Redacted::new(text).into()
                });
            }
        }
        let has_reasoning = items.iter().any(|item| self.is_reasoning(item));
        has_reasoning.then(|| Reasoning {
            origin: origin.into(),
            parts: items.into(),
        })
    }

    /// The items of an earlier turn. `text` and `calls` are those that would be sent if nothing had
    /// been `kept`.
    pub fn restore(
        &self,
        kept: Option<&Value>,
        text: Option<Value>,
        calls: Vec<Value>,
    ) -> Vec<Value> {
        let (mut items, mut calls) = (Vec::new(), calls.into_iter());
        for item in kept.and_then(Value::as_array).into_iter().flatten() {
            if item["type"] != self.call_type {
                items.push(item.clone());
            } else if let Some(call) = calls.next() {
                items.push(overlaid(item.clone(), &call));
            }
        }
        // A turn may not be empty, nor end in reasoning.
        if items.last().is_none_or(|last| self.is_reasoning(last)) {
            items.extend(text);
        }
        items.extend(calls);
        items
    }
}

/// The object `base`, with the fields of `over` added or replaced.
pub(crate) fn overlaid(mut base: Value, over: &Value) -> Value {
    if let (Some(base), Some(over)) = (base.as_object_mut(), over.as_object()) {
        base.extend(over.clone());
    }
    base
}

/// One model's reasoning means nothing to another, so it goes back only to its origin.
pub(crate) fn parts_for<'a>(origin: &str, reasoning: Option<&'a Reasoning>) -> Option<&'a Value> {
    reasoning
        .filter(|kept| kept.origin == origin)
        .map(|kept| &kept.parts)
}
