//! Adds a member to the text of a JSON object or list, and takes it out again, leaving every other
//! byte alone.
//!
//! `remove` is the exact inverse of `append`. The parser's own editing tree is not used because it
//! lays out afresh the container that it touches.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::PrettyFormatter;

/// Where the parts of an object or list lie in the text.
#[derive(Debug)]
pub struct Container {
    /// Without the brackets.
    pub inside: Range<usize>,
    pub members: Vec<Range<usize>>,
    /// Every comma within, nested ones too.
    pub commas: Vec<usize>,
}

impl Container {
    fn comma_after(&self, index: usize) -> Option<usize> {
        let gap = self.members[index].end
            ..self
                .members
                .get(index + 1)
                .map_or(self.inside.end, |next| next.start);
        self.commas.iter().copied().find(|at| gap.contains(at))
    }

    /// The space before the closing bracket.
    pub fn padding(&self, text: &str) -> Range<usize> {
        space_before(text, self.inside.end)
    }
}

fn space_before(text: &str, at: usize) -> Range<usize> {
    text[..at].trim_end().len()..at
}

fn indent_of_line(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

fn indent_step(text: &str) -> &str {
    let indents = text
        .lines()
        .filter_map(|line| line.split_once('"'))
        .map(|(indent, _)| indent);
    indents
        .into_iter()
        .find(|indent| !indent.is_empty() && indent.trim().is_empty())
        .unwrap_or("  ")
}

/// `margin` is the line end and indentation of the member, or `None` to keep it on one line.
fn render(text: &str, key: Option<&str>, value: &Value, margin: Option<&str>) -> String {
    let label = |colon| {
        key.map(|key| format!("{}{colon}", Value::from(key)))
            .unwrap_or_default()
    };
    let mut pretty = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent_step(text).as_bytes());
    match (
        margin,
        value.serialize(&mut serde_json::Serializer::with_formatter(
            &mut pretty,
            formatter,
        )),
    ) {
        (Some(margin), Ok(())) => {
            label(": ") + &String::from_utf8_lossy(&pretty).replace('\n', margin)
        }
        _ => label(":") + &value.to_string(),
    }
}

pub fn append(
    text: &mut String,
    container: &Container,
    key: Option<&str>,
    value: &Value,
    line_end: &str,
) {
    let padding = container.padding(text);
    let Some(last) = container.members.last() else {
        let outer = format!("{line_end}{}", indent_of_line(text, container.inside.start));
        let margin = format!("{outer}{}", indent_step(text));
        let member = render(text, key, value, Some(&margin));
        return text.replace_range(padding, &format!("{margin}{member}{outer}"));
    };
    let space = &text[space_before(text, last.start)];
    if !space.contains('\n') {
        let member = format!(",{space}{}", render(text, key, value, None));
        return text.insert_str(last.end, &member);
    }
    // The comma follows the last member, and the new one follows that member's comments.
    let margin = format!("{line_end}{}", indent_of_line(text, last.start));
    let member = render(text, key, value, Some(&margin));
    if container.comma_after(container.members.len() - 1).is_some() {
        text.insert_str(padding.start, &format!("{margin}{member},"));
    } else {
        text.insert_str(padding.start, &format!("{margin}{member}"));
        text.insert(last.end, ',');
    }
}

pub fn replace(text: &mut String, old: Range<usize>, value: &Value, line_end: &str) {
    let margin = format!("{line_end}{}", indent_of_line(text, old.start));
    let new = render(
        text,
        None,
        value,
        text[old.clone()].contains('\n').then_some(&margin),
    );
    text.replace_range(old, &new);
}

/// `padding` is the space that the container had before its closing bracket when it was last empty.
pub fn remove(text: &mut String, container: &Container, index: usize, padding: Option<&str>) {
    let member = &container.members[index];
    let start = space_before(text, member.start).start;
    let before = index
        .checked_sub(1)
        .and_then(|previous| container.comma_after(previous));
    let after = container.comma_after(index);
    // A `//` comment that ends here must keep a line end after it.
    let gap = index
        .checked_sub(1)
        .map_or(container.inside.start, |previous| {
            container.members[previous].end
        });
    let commented = ends_in_line_comment(&text[gap..start]);
    let keeps_apart = |following: &str| {
        !commented
            || following
                .trim_start_matches([' ', '\t'])
                .starts_with(['\r', '\n'])
    };

    if let Some(comma) = before.filter(|comma| comma + 1 == start) {
        return text.replace_range(comma..member.end, "");
    }
    if let Some(padding) =
        padding.filter(|padding| container.members.len() == 1 && keeps_apart(padding))
    {
        text.replace_range(container.padding(text), padding);
    }
    if let Some(comma) = after {
        text.remove(comma);
    }
    let start = if keeps_apart(&text[member.end..]) {
        start
    } else {
        member.start
    };
    text.replace_range(start..member.end, "");
    if let (Some(comma), None) = (before, after) {
        text.remove(comma);
    }
}

/// `gap` is what lies between two members: space, comments and a comma.
fn ends_in_line_comment(mut gap: &str) -> bool {
    while let Some((_, comment)) = gap.split_once('/') {
        let Some((_, rest)) = comment
            .strip_prefix('*')
            .map_or(comment.split_once('\n'), |block| block.split_once("*/"))
        else {
            return true;
        };
        gap = rest;
    }
    false
}
