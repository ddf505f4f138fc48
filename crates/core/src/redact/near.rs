//! An odd word soon after a secret's name, in any language. This catches the forms that no other
//! rule knows, and is never sure.

use std::ops::Range;

use super::name::{Named, ends_with, is_kind_of_key};
use super::rule::Rule;
use super::span::{Secret, is_any, is_word_byte, line_before, run_end};
use super::value;

/// How many bytes after a secret's name a word counts as near it.
const NEAR: usize = 48;
const SIGNS: &[u8] = b"!@#$%^*+";
/// What a password often follows without being named.
const CUES: &[&str] = &["auth", "login", "creds", "credentials"];
const CUE_ENDS: &[&str] = &["securestring", "getconnection"];
/// How the word for a password starts in other languages.
const TRANSLATIONS: &[&str] = &[
    "passwort",
    "kennwort",
    "wachtwoord",
    "passe ",
    "senha",
    "contraseña",
    "clave ",
    "parola",
    "hasło",
    "heslo",
    "jelszó",
    "salasana",
    "lösenord",
    "adgangskode",
    "şifre",
    "Şifre",
    "sandi ",
    "mật khẩu",
    "парол",
    "Парол",
    "密码",
    "密碼",
    "パスワード",
    "비밀번호",
    "كلمة المرور",
    "पासवर्ड",
];

/// Where the latest name of a secret ended, and what it named.
#[derive(Default)]
pub(super) struct LatestName(Option<(usize, Named)>);

impl LatestName {
    /// Notes a word for a password, if one starts here.
    pub fn look_for_translation(&mut self, text: &str, at: usize) {
        let rest = &text.as_bytes()[at..];
        let first = rest[0].to_ascii_lowercase();
        let starts = |word: &&&str| {
            let word = word.as_bytes();
            word[0] == first
                && (rest.get(..word.len())).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        if let Some(word) = TRANSLATIONS.iter().find(starts) {
            self.0 = Some((at + word.len(), Named::Password));
        }
    }

    /// The word, if it comes soon after such a name and is spelt like no name.
    pub fn near(
        &mut self,
        text: &str,
        word: &Range<usize>,
        named: Option<Named>,
    ) -> Option<Secret> {
        if let Some(named) = cue(text, word, named) {
            self.0 = Some((word.end, named));
            return None;
        }
        let (_, named) = self
            .0
            .filter(|(end, _)| (*end..=end + NEAR).contains(&word.start))?;
        let letters = &text[word.clone()];
        let start = word.end - letters.trim_start_matches('-').len();
        let end = run_end(text, word.end, |byte| {
            is_word_byte(byte) || SIGNS.contains(&byte)
        });
        let is_address = text[start..end].contains('@')
            && (text[end..].strip_prefix('.')).is_some_and(|it| it.starts_with(char::is_lowercase));
        let is_chosen = || {
            (value::is_chosen(letters) && !value::is_identifier(letters))
                || (!is_address && is_memorable(&text[start..end]))
        };
        let is_odd = value::is_generated(letters) || (named.is_password() && is_chosen());
        (is_odd && !text[..word.start].ends_with(['/', '$']))
            .then(|| Secret::new(Rule::NearName, start..end, false))
    }
}

/// What the word says may follow it.
fn cue(text: &str, word: &Range<usize>, named: Option<Named>) -> Option<Named> {
    let letters = &text[word.clone()];
    let previous = || {
        let before = line_before(text, word.start).strip_suffix(' ');
        before.and_then(|it| it.rsplit(' ').next()).unwrap_or("")
    };
    match named {
        // A bare `key` is too often a map's.
        Some(Named::Perhaps) => is_kind_of_key(previous()).then_some(Named::Key),
        Some(named) => Some(named),
        None => {
            let is_cue = is_any(letters, CUES)
                || CUE_ENDS.iter().any(|end| ends_with(letters, end))
                || (letters == "in" && is_any(previous(), &["log", "sign"]));
            is_cue.then_some(Named::Password)
        }
    }
}

/// As people make a password: a word with a number at its end, or with a number and a sign. The
/// names of algorithms, such as `sha256` and `argon2`, have a shorter word or a shorter number.
fn is_memorable(run: &str) -> bool {
    let word = run.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_number = run.len() - word.len() >= 2
        && word.len() >= 5
        && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let has_sign = run
        .trim_end_matches('*')
        .bytes()
        .any(|it| SIGNS.contains(&it));
    has_number || (has_sign && run.len() >= 8 && value::has_letters_and_digits(run))
}
