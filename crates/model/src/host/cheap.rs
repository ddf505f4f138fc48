//! Picks a small model from those that an agent lists. No list of names stays true for long, but
//! vendors keep their word for the small size.

use std::cmp::Reverse;

const SMALL: &[&str] = &["haiku", "luna", "mini", "flash"];

/// The newest small model of the family that `usual` belongs to. `None` if `usual` is small itself,
/// or is not listed, and so may be all that its server has.
pub(super) fn sibling<'a>(usual: &str, listed: &[&'a str]) -> Option<&'a str> {
    if is_small(usual) || !listed.contains(&usual) {
        return None;
    }
    let siblings = listed
        .iter()
        .filter(|name| is_small(name) && family(name) == family(usual));
    siblings
        .max_by_key(|name| (version(name), Reverse(name.len())))
        .copied()
}

fn is_small(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| SMALL.contains(&word))
}

fn family(name: &str) -> Option<&str> {
    name.split('-').next()
}

/// The numbers in a name, without a date.
fn version(name: &str) -> Vec<u32> {
    let numbers = name
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    numbers.take_while(|&number| number < 100).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_small_model_of_the_same_family_is_chosen() {
        let listed = [
            "claude-3-5-haiku-20241022",
            "claude-haiku-4-5",
            "claude-haiku-4-5-20251001",
            "claude-opus-5",
            "gemini-3-pro",
            "gpt-5.6-luna",
            "gpt-6-luna",
            "gpt-6.3-astra",
        ];
        assert_eq!(sibling("claude-opus-5", &listed), Some("claude-haiku-4-5"));
        assert_eq!(sibling("gpt-6.3-astra", &listed), Some("gpt-6-luna"));
        for kept in ["gpt-5.6-luna", "gemini-3-pro", "gpt-oss:20b"] {
            assert_eq!(sibling(kept, &listed), None, "{kept}");
        }
    }
}
