//! Finds the commands and patches that a script for Codex's JavaScript `exec` tool spells out.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, PartialEq)]
pub enum Call {
    Shell(String),
    Patch(String),
}

/// The string literals that are the whole value of a `cmd` key or that hold a patch, in order.
pub fn calls(script: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    // The code since the last literal, without spaces. A quoted key counts as code.
    let mut code = String::new();
    let mut chars = script.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            '"' | '\'' | '`' => {
                let text = literal(&mut chars, next, code.ends_with("String.raw"));
                if text == "cmd" && code.ends_with(['{', ',']) {
                    code += &text;
                    continue;
                }
                let before = code.trim_end_matches("String.raw");
                if before.ends_with("{cmd:") || before.ends_with(",cmd:") {
                    let is_computed = (next == '`' && text.contains("${"))
                        || chars.clone().find(|after| !after.is_whitespace()) == Some('+');
                    calls.extend((!is_computed).then_some(Call::Shell(text)));
                } else if text.trim_start().starts_with("*** Begin Patch") {
                    calls.push(Call::Patch(text));
                }
                code.clear();
            }
            '/' if chars.next_if_eq(&'/').is_some() => {
                while chars.next_if(|&next| next != '\n').is_some() {}
            }
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars
                    .next()
                    .is_some_and(|next| next != '*' || chars.next_if_eq(&'/').is_none())
                {
                }
            }
            _ if next.is_whitespace() => {}
            _ => code.push(next),
        }
    }
    calls
}

fn literal(chars: &mut Peekable<Chars>, quote: char, is_raw: bool) -> String {
    let mut text = String::new();
    // Only a template spans lines, so a quote in a regular expression spoils one line at most.
    while let Some(next) = chars
        .next()
        .filter(|&next| next != quote && (next != '\n' || quote == '`'))
    {
        match next {
            '\\' if is_raw => text.extend(['\\'].into_iter().chain(chars.next())),
            '\\' => text.extend(escape(chars)),
            _ => text.push(next),
        }
    }
    text
}

fn escape(chars: &mut Peekable<Chars>) -> Option<char> {
    let digits: String = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        '\n' => return None,
        'x' => chars.take(2).collect(),
        'u' if chars.next_if_eq(&'{').is_some() => chars.take_while(|&next| next != '}').collect(),
        'u' => chars.take(4).collect(),
        other => return Some(other),
    };
    u32::from_str_radix(&digits, 16)
        .ok()
        .and_then(char::from_u32)
        .or(Some(char::REPLACEMENT_CHARACTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_commands_and_patches_in_any_quoting() {
        let script = r#"
            // tools.exec_command({cmd: "commented out"}) isn't run
            /* nor {cmd: 'this'} */
            await tools.exec_command({"cmd": "echo \"a\"\u00e9", workdir: "/x"});
            await tools.exec_command({ workdir: '/x', cmd: 'it\'s' });
            await tools.exec_command({cmd: String.raw`grep '\d'`});
            const patch = `*** Begin Patch
+x\n`;
            text({subcmd: "no"}, "cmd");
        "#;
        let shell = |command: &str| Call::Shell(command.into());
        let patch = Call::Patch("*** Begin Patch\n+x\n".into());
        assert_eq!(
            calls(script),
            [
                shell("echo \"a\"é"),
                shell("it's"),
                shell(r"grep '\d'"),
                patch
            ]
        );
    }
}
