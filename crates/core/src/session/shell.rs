//! Just enough of the shell's grammar to tell a command's separate steps apart.

/// One pipeline of a command.
#[derive(Debug, PartialEq)]
pub(super) struct Part<'a> {
    /// With its here-document, if it has one.
    pub text: &'a str,
    /// Without it.
    pub words: &'a str,
}

/// Cuts at `;`, `&&`, `||` and line ends, outside quotes and here-documents.
pub(super) fn parts(command: &str) -> Vec<Part<'_>> {
    let bytes = command.as_bytes();
    let (mut parts, mut start, mut at, mut quote) = (Vec::new(), 0, 0, None);
    let mut terminator = None;
    while at < bytes.len() {
        let (byte, next) = (bytes[at], bytes.get(at + 1).copied());
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(open), _) if byte == open => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'<') if next == Some(b'<') => {
                let word = command[at + 2..].trim_start_matches(['-', ' ', '"', '\'', '\\']);
                terminator =
                    word.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|word| !word.is_empty());
                at += usize::from(command[at + 2..].starts_with('<')) + 1;
            }
            (None, b'\n') if let Some(last) = terminator.take() => {
                let mut lines = command[at + 1..].split_inclusive('\n');
                let _ = lines.find(|line| line.trim() == last);
                let end = command.len() - lines.map(str::len).sum::<usize>();
                parts.push(Part { text: &command[start..end], words: &command[start..at] });
                (start, at) = (end, end - 1);
            }
            (None, b'\n' | b';' | b'&' | b'|')
                if terminator.is_none() && (b"\n;".contains(&byte) || next == Some(byte)) =>
            {
                parts.push(Part { text: &command[start..at], words: &command[start..at] });
                at += usize::from(!b"\n;".contains(&byte));
                start = at + 1;
            }
            (None, _) => {}
        }
        at += 1;
    }
    parts.push(Part { text: &command[start..], words: &command[start..] });
    parts.retain(|part| !part.text.trim().is_empty());
    parts
}

impl Part<'_> {
    /// For each program that it runs: the program's file name, and its first two arguments that are not flags.
    pub fn programs(&self) -> impl Iterator<Item = [&str; 3]> {
        self.words.split(['|', '(', ')']).map(|stage| {
            let words = stage.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
            let mut words = words.skip_while(|word| word.contains('=')).filter(|word| !word.starts_with('-'));
            let program = words.next().and_then(|path| path.rsplit('/').next());
            [program, words.next(), words.next()].map(Option::unwrap_or_default)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_pipes_and_here_documents_stay_whole() {
        let command = "a 'x;y' 2>&1 | b && c <<'E' | d\none; two\nE\né \"\\\";\" || f <<< g\nh";
        let texts: Vec<&str> = parts(command).iter().map(|part| part.text.trim()).collect();
        assert_eq!(texts, ["a 'x;y' 2>&1 | b", "c <<'E' | d\none; two\nE", "é \"\\\";\"", "f <<< g", "h"]);
    }
}
