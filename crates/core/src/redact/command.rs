//! Passwords that are a program's arguments. Parsing costs time, so a line is parsed only if it
//! names such a program, and holds the option too.

use std::ops::Range;

use self::Place::{Attached, Cookies, Last, Login, Value};
use super::rule::Rule;
use super::span::{Secret, literal, skip_blanks, unquoted};
use super::{header, value};
use crate::shell;
use crate::text::head;

const MAX_LINE: usize = 4096;

/// Where a password stands. An option of one letter may end a cluster, or have its value attached.
#[derive(Clone, Copy)]
enum Place {
    /// The value of this option, or the word after this one.
    Value(&'static str),
    /// Only what is attached to this option. Alone, it asks for the password.
    Attached(&'static str),
    /// What follows the user's name and this character, in the option's value.
    Login(&'static str, char),
    /// The option's value is a list of cookies.
    Cookies(&'static str),
    /// The last word, in a command that has this option or word.
    Last(&'static str),
}

/// The word that a command must have, if any, and its places. Options that are called `--password`
/// or the like are found as assignments, whatever the program.
fn places(program: &str) -> Option<(&'static str, &'static [Place])> {
    Some(match program {
        "mysql" | "mysqldump" | "mysqladmin" | "mysqlimport" | "mysqlsh" | "mariadb"
        | "mariadb-dump" | "7z" | "7za" | "rar" | "unrar" => ("", &[Attached("-p")]),
        "mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport" | "mongoimport"
        | "cqlsh" | "cypher-shell" | "sshpass" | "twine" => ("", &[Value("-p")]),
        "docker" | "podman" | "buildah" | "skopeo" | "nerdctl" | "helm" | "oras" | "az" | "oc"
        | "cf" => ("login", &[Value("-p")]),
        "redis-cli" | "valkey-cli" => ("", &[Value("-a"), Value("AUTH"), Value("auth")]),
        "sqlcmd" | "bcp" | "zip" | "unzip" | "mosquitto_pub" | "mosquitto_sub" | "ipmitool" => {
            ("", &[Value("-P")])
        }
        "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" | "ldapwhoami" => {
            ("", &[Value("-w")])
        }
        "curl" => (
            "",
            &[
                Login("-u", ':'),
                Login("--user", ':'),
                Login("-U", ':'),
                Login("--proxy-user", ':'),
                Cookies("-b"),
                Cookies("--cookie"),
                Value("--oauth2-bearer"),
            ],
        ),
        "http" | "https" | "xh" => ("", &[Login("-a", ':'), Login("--auth", ':')]),
        "smbclient" | "rpcclient" => ("", &[Login("-U", '%')]),
        "lftp" => ("", &[Login("-u", ',')]),
        "openssl" => (
            "",
            &[
                Login("-pass", ':'),
                Login("-passin", ':'),
                Login("-passout", ':'),
                Value("-k"),
            ],
        ),
        "keytool" | "jarsigner" => ("", &[Value("-storepass"), Value("-keypass")]),
        "ssh-keygen" => ("", &[Value("-N"), Value("-P")]),
        "snmpwalk" | "snmpget" => ("", &[Value("-c"), Value("-A"), Value("-X")]),
        "gh" => ("secret", &[Value("-b"), Value("--body")]),
        "security" => ("add-generic-password", &[Value("-w")]),
        "htpasswd" => ("", &[Last("-b")]),
        "rabbitmqctl" => ("", &[Last("add_user"), Last("change_password")]),
        "vault" => ("", &[Value("login"), Value("unseal")]),
        _ => return None,
    })
}

/// What shows that a command reads a password from its input.
const READERS: &[&str] = &[
    "--password-stdin",
    "--with-token",
    "--passphrase-fd",
    "sudo -S",
    "chpasswd",
    "passwd --stdin",
    "secret set",
    "secret create",
    "secret put",
    "kinit",
];

/// Adds the passwords of the command that starts with `word`. Returns how far it has read.
pub(super) fn passwords(text: &str, word: &Range<usize>, found: &mut Vec<Secret>) -> usize {
    if !text[word.end..].starts_with(' ') {
        return word.end;
    }
    let program = &text[word.clone()];
    let is_printer = matches!(program, "echo" | "printf");
    if !is_printer && places(program).is_none() {
        return word.end;
    }
    let line = command_line(&text[word.start..]);
    let is_fed = READERS.iter().any(|reader| line.contains(reader));
    if is_fed && let Some((before, _)) = line.split_once("<<<") {
        let start = skip_blanks(text, word.start + before.len() + "<<<".len());
        found.extend(value::argument(
            Rule::PipedPassword,
            text,
            literal(text, start),
        ));
    }
    let is_piped = is_fed && line.contains('|');
    if is_piped || may_hold_password(line) {
        let mut at = word.start;
        for command in shell::commands(line) {
            let spans = locate(&text[..word.start + line.len()], &mut at, &command.words);
            let words = Words { text, spans };
            if is_piped {
                found.extend(words.printed());
            }
            words.arguments(found);
        }
    }
    word.start + line.len()
}

fn may_hold_password(line: &str) -> bool {
    let mut known = line
        .split([' ', '/', ';', '(', '"', '\''])
        .filter_map(places);
    known.any(|(needed, places)| {
        let is_there = |place: &Place| {
            let (Value(name) | Attached(name) | Login(name, _) | Cookies(name) | Last(name)) =
                *place;
            line.split(' ')
                .any(|word| after_option(word, name).is_some())
        };
        line.contains(needed) && places.iter().any(is_there)
    })
}

/// Up to the end of the line, with its continuations, or of the quotation that it stands in.
fn command_line(text: &str) -> &str {
    let text = head(text, MAX_LINE);
    let mut bytes = text.bytes().enumerate();
    let mut open: Option<(usize, u8)> = None;
    while let Some((at, byte)) = bytes.next() {
        match (byte, open) {
            (b'\\', None) if text[at..].starts_with("\\n") => return &text[..at],
            (b'\\', _) => drop(bytes.next()),
            (b'"' | b'\'', None) => open = Some((at, byte)),
            (_, Some((_, quote))) if byte == quote => open = None,
            (b'\n', Some((start, _))) => return &text[..start],
            (b'\n' | b'`', None) => return &text[..at],
            _ => {}
        }
    }
    open.map_or(text, |(start, _)| &text[..start])
}

/// Where each word stands in the text, from `at` on. The parser has taken out its quotes and
/// escapes, so a word that had some inside is known by how it starts.
fn locate(text: &str, at: &mut usize, words: &[String]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for word in words {
        let word = word.trim_matches('"');
        let find = |part: &str| text[*at..].find(part).map(|offset| *at + offset);
        let span = find(word)
            .map(|start| start..start + word.len())
            .or_else(|| {
                let start = find(head(word, 2))?;
                let length = text[start..].find(' ').unwrap_or(text.len() - start);
                Some(start..start + length)
            });
        if let Some(span) = span {
            *at = span.end;
            spans.push(span);
        }
    }
    spans
}

/// What is attached to the option `name` in `word`, which is empty if its value is the next word.
fn after_option<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    if name.len() != 2 {
        let rest = word.strip_prefix(name)?;
        return rest.strip_prefix('=').or(rest.is_empty().then_some(rest));
    }
    let is_cluster = word.len() <= 6
        && word.ends_with(&name[1..])
        && word
            .strip_prefix('-')
            .is_some_and(|letters| letters.bytes().all(|byte| byte.is_ascii_alphabetic()));
    word.strip_prefix(name).or(is_cluster.then_some(""))
}

/// The words of one command.
struct Words<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

impl Words<'_> {
    fn get(&self, place: usize) -> &str {
        let span = self.spans.get(place);
        span.map_or("", |span| &self.text[span.clone()])
    }

    /// What `echo` or `printf` passes on.
    fn printed(&self) -> Option<Secret> {
        let last = self.spans.last().filter(|_| self.spans.len() > 1)?;
        let secret = self.secret(Rule::PipedPassword, last.clone());
        secret.filter(|_| matches!(self.get(0), "echo" | "printf"))
    }

    /// A program may come after a wrapper such as `docker exec`, and then the options are its own.
    fn arguments(&self, found: &mut Vec<Secret>) {
        let mut current: &[Place] = &[];
        for place in 0..self.spans.len() {
            let program = self.get(place).rsplit('/').next().unwrap_or_default();
            let has = |needed| (place..self.spans.len()).any(|later| self.get(later) == needed);
            match places(program) {
                // A user or a host may be called as a program is.
                Some(_) if !current.is_empty() && self.get(place - 1).starts_with('-') => {}
                Some((needed, places)) if needed.is_empty() || has(needed) => current = places,
                _ if matches!(program, "ssh" | "scp") => current = &[],
                _ => current
                    .iter()
                    .for_each(|kind| _ = self.check(place, *kind, found)),
            }
        }
    }

    fn check(&self, place: usize, kind: Place, found: &mut Vec<Secret>) -> Option<()> {
        let (Value(name) | Attached(name) | Login(name, _) | Cookies(name) | Last(name)) = kind;
        let (word, end) = (self.get(place), self.spans[place].end);
        let attached = after_option(word, name)?;
        let span = match kind {
            Last(_) => self.spans.last()?.clone(),
            _ if !attached.is_empty() => end - attached.len()..end,
            Attached(_) => return None,
            _ => self.spans.get(place + 1)?.clone(),
        };
        match kind {
            Cookies(_) => _ = header::cookie_list(self.text, span.start, found),
            Login(_, mark) => {
                let (user, password) = self.text[span.clone()].split_once(mark)?;
                if !matches!(user, "env" | "file" | "fd") {
                    found.extend(self.secret(Rule::Argument, span.end - password.len()..span.end));
                }
            }
            _ if self.text[span.clone()].starts_with('-') => {}
            _ => found.extend(self.secret(Rule::Argument, span)),
        }
        Some(())
    }

    fn secret(&self, rule: Rule, span: Range<usize>) -> Option<Secret> {
        let span = match self.text[span.clone()].chars().next()? {
            '"' | '\'' => literal(self.text, span.start),
            // In prose, the sentence's own punctuation comes after it.
            _ if self.text[span.clone()].ends_with([',', '.']) => unquoted(self.text, span.start),
            _ => span,
        };
        value::argument(rule, self.text, span)
    }
}
