//! Secrets in addresses: URLs, connection strings and the lines of `.pgpass`.

use super::rule::Rule;
use super::span::{Secret, ends_line, is_unquoted, line_before, run_end};
use super::value;

/// Addresses whose path is all that it takes to post to them.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "hooks.zapier.com/hooks/catch/",
    "api.telegram.org/bot",
];

/// What lets one in, in the URL whose scheme ends at `colon`.
pub(super) fn login(text: &str, colon: usize) -> Option<Secret> {
    text[colon..].strip_prefix("://")?;
    let start = colon + "://".len();
    let url = &text[start..run_end(text, start, |byte| {
        is_unquoted(byte) && !b"<>".contains(&byte)
    })];
    let token = |from, to| Some(Secret::new(Rule::UrlToken, start + from..start + to, true));
    if let Some((login, _)) = url.split_once('@')
        && !login.contains('/')
        && value::looks_random(login)
    {
        return token(0, login.len());
    }
    if let Some(host) = WEBHOOKS.iter().find(|host| url.starts_with(*host))
        && url[host.len()..].split([':', '?']).any(value::looks_random)
    {
        return token(host.len(), url.len());
    }
    let (user, rest) = url
        .split_once(':')
        .filter(|(user, _)| !user.contains(['/', '?', '[']))?;
    let before_path = rest.split('/').next().unwrap_or_default();
    // A password may hold a slash that nobody has escaped, but then it does not start like a port.
    let is_port =
        before_path.bytes().all(|byte| byte.is_ascii_digit()) || value::is_placeholder(before_path);
    let password = match before_path.rsplit_once('@') {
        Some((password, _)) => password,
        None if is_port => return None,
        // The password is longer than a rule looks.
        None if value::looks_random(rest) => rest,
        None => rest.split_once('@')?.0,
    };
    let first = start + user.len() + 1;
    // A password that repeats the user's name is a development default, and the name stays in the
    // text anyway.
    value::password(Rule::UrlPassword, text, first..first + password.len())
        .filter(|_| password != user)
}

/// Go's `user:password@tcp(host)`, and Oracle's `user/password@host` after `thin:`.
pub(super) fn connection_string(text: &str, at: usize) -> Option<Secret> {
    let is_go = ["@tcp(", "@unix("]
        .iter()
        .any(|network| text[at..].starts_with(network));
    let before = line_before(text, at);
    let login = before.rsplit([' ', '"', '\'', '`']).next()?;
    let (_, password) = if is_go {
        login.rsplit("://").next()?.split_once(':')?
    } else {
        login.split_once(":thin:")?.1.split_once('/')?
    };
    value::password(Rule::ConnectionString, text, at - password.len()..at)
}

/// `host:port:database:user:password`, from the colon before the port.
pub(super) fn password_file(text: &str, colon: usize) -> Option<Secret> {
    let port_end = run_end(text, colon + 1, |byte| {
        byte.is_ascii_digit() || byte == b'*'
    });
    let port = &text[colon + 1..port_end];
    if !(port == "*" || (4..=5).contains(&port.len())) {
        return None;
    }
    let end = run_end(text, port_end, is_unquoted);
    let mut fields = text[port_end..end].strip_prefix(':')?.splitn(3, ':');
    let (database, user, password) = (fields.next()?, fields.next()?, fields.next()?);
    // Times, IPv6 addresses and a compiler's `file:line:column:` have numbers or hex there.
    let is_name = |name: &str| name == "*" || name.contains(|c: char| c > 'f' && c.is_alphabetic());
    let is_last = ends_line(text, end) || text[end..].starts_with(['"', '\'', '`']);
    let is_code = [database, user].concat().contains(['(', '[', '{', '/']);
    if !is_name(user) || database.is_empty() || is_code || !is_last {
        return None;
    }
    value::argument(Rule::PasswordFile, text, end - password.len()..end)
}
