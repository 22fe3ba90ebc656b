//! Logins in URLs and DSNs, and URLs that are secrets themselves.

use std::ops::Range;

use super::Spans;
use super::looks::{has_digit_and_letter, is_any, is_placeholder, is_random, run_length};

/// A user's name this long, made by a machine and with no password of its own, is a token.
const MIN_TOKEN_BYTES: usize = 12;
const MIN_WEBHOOK_KEY_BYTES: usize = 16;

pub(super) const WEBHOOK_HINTS: [&str; 4] = ["hook", "hc-ping.com", "ifttt.com", "pagerduty.com"];
/// The part of a URL after which its path is secret, whatever it looks like.
const WEBHOOK_OPENINGS: [&str; 10] = [
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "office.com/webhookb2/",
    "hooks.zapier.com/hooks/catch/",
    "hc-ping.com/",
    "/with/key/",
    "events.pagerduty.com/integration/",
];
const WEBHOOK_FOLDERS: &[&str] = &["hook", "hooks", "webhook", "webhooks"];

/// The word around `at`, from no earlier than `from`.
fn word_around(line: &str, from: usize, at: usize) -> Range<usize> {
    let is_edge = |byte: &u8| matches!(byte, b' ' | b'\t' | b'"' | b'`');
    let bytes = line.as_bytes();
    let start = bytes[from..at].iter().rposition(is_edge).map_or(from, |edge| from + edge + 1);
    start..bytes[at..].iter().position(is_edge).map_or(line.len(), |edge| at + edge)
}

/// The first `@` that may end a login. In `[Worker@774]` a line's number follows, and no host.
pub(super) fn first_login(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'@', text.as_bytes()).find(|&sign| {
        let mut after = text.as_bytes()[sign + 1..].iter().skip_while(|byte| byte.is_ascii_digit());
        after.next() != Some(&b']')
    })
}

/// Adds the secret of each login. Returns whether there may be any.
pub(super) fn find_logins(line: &str, secrets: &mut Spans) -> bool {
    let mut read = 0;
    while let Some(sign) = first_login(&line[read..]) {
        let word = word_around(line, read, read + sign);
        let mut start = word.start;
        let text = &line[word.clone()];
        let schemes =
            memchr::memchr_iter(b':', text.as_bytes()).filter(|&it| text[it..].starts_with("://"));
        for (index, end) in schemes.chain([text.len()]).enumerate() {
            let part = &line[start..word.start + end];
            let secret = if index == 0 { in_bare_login(part) } else { in_url(part) };
            let secret = secret.filter(|it| !it.is_empty() && !is_placeholder(&part[it.start..]));
            secrets.extend(secret.map(|secret| start + secret.start..start + secret.end));
            start += part.len() + "://".len();
        }
        read = word.end;
    }
    read > 0
}

/// `url` is what follows the scheme. People do not escape their passwords, so one may hold `@`, `/`
/// or `?`.
fn in_url(url: &str) -> Option<Range<usize>> {
    let first_sign = url.find('@')?;
    let host_end = url[first_sign..].find(['/', '?', ',']).map_or(url.len(), |it| first_sign + it);
    let sign = url[..host_end].rfind('@')?;
    let (login, host) = (&url[..sign], &url[sign + 1..]);
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if user.contains(['/', '?', '#', '[', '\'']) && !is_placeholder(user) || is_digest(host) {
        return None;
    }
    let is_token = user.len() >= MIN_TOKEN_BYTES && run_length(user, b"_-") == user.len();
    if matches!(password, "" | "x-oauth-basic") {
        return (is_token && is_random(user)).then_some(0..user.len());
    }
    // What looks like a password may be a port, and a path or query that has an `@`.
    let port = password.find(['/', '?']).map(|end| &password[..end]);
    let is_port = port.is_some_and(|port| {
        (!port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()))
            || password.ends_with('/') && password.len() > 1 && !has_digit_and_letter(password)
    });
    (!is_port).then(|| sign - password.len()..sign)
}

/// As in `docker://shop/web:1.2@sha256:…`.
fn is_digest(host: &str) -> bool {
    host.starts_with("sha256:") || host.starts_with("sha512:")
}

/// A login with no scheme before it: Go's `user:password@tcp(host)/db`, Oracle's
/// `jdbc:oracle:thin:user/password@host`, or `user:password@host:5432`.
fn in_bare_login(word: &str) -> Option<Range<usize>> {
    let sign = word.rfind('@')?;
    let (login, host) = (&word[..sign], &word[sign + 1..]);
    if let Some(driver) = login.find("jdbc:oracle:") {
        return Some(driver + login[driver..].find('/')? + 1..sign);
    }
    let colon = login.find(':')?;
    let password = &login[colon + 1..];
    let after_name = &host[run_length(host, b"_-.")..];
    let has_port = after_name.strip_prefix(':').is_some_and(|port| {
        let digits = port.bytes().take_while(u8::is_ascii_digit).count();
        (2..=5).contains(&digits) && run_length(port, b"") == digits
    });
    let is_go = ["tcp(", "unix(", "("].iter().any(|opening| host.starts_with(opening));
    // Without a scheme, `from:bob@host:22` and `npm:left-pad@latest/…` look much the same.
    let is_like_password = has_digit_and_letter(password) && !password.contains([':', '/']);
    let name = &host[..host.len() - after_name.len()];
    let is_domain = name.contains('.') && name.ends_with(char::is_alphabetic);
    let has_path = after_name.starts_with('/') && (is_domain || matches!(name, "" | "localhost"));
    let is_login = is_go || (is_like_password && (has_port || has_path));
    (is_login && !is_digest(host)).then_some(colon + 1..sign)
}

/// Adds the secret part of the URL around `hint`, and returns how far it has read.
pub(super) fn find_webhook(line: &str, hint: Range<usize>, secrets: &mut Spans) -> usize {
    const MAX_HOST_AND_FOLDERS_BYTES: usize = 200;
    let from = line.ceil_char_boundary(hint.start.saturating_sub(MAX_HOST_AND_FOLDERS_BYTES));
    let start = word_around(&line[..hint.start], from, hint.start).start;
    let end = hint.end + run_length(&line[hint.end..], b"_-./@:");
    let url = line[start..end].trim_end_matches(['.', ':']);
    let after_opening = |opening: &&str| Some(url.find(opening)? + opening.len());
    if let Some(path) = WEBHOOK_OPENINGS.iter().find_map(after_opening) {
        let is_long = url.len() - path >= MIN_WEBHOOK_KEY_BYTES;
        secrets.extend(is_long.then_some(start + path..start + url.len()));
    } else if let Some(scheme) = url.rfind("://") {
        find_key_in_hook_folder(url, scheme, start, secrets);
    }
    end
}

/// Mattermost, Rocket.Chat, Feishu and others put the key within a folder such as `/hooks/`.
fn find_key_in_hook_folder(url: &str, scheme: usize, url_start: usize, secrets: &mut Spans) {
    let mut start = url_start + scheme;
    let mut is_within = false;
    for name in url[scheme..].split('/') {
        let is_key = name.len() >= MIN_WEBHOOK_KEY_BYTES && !name.contains('.') && is_random(name);
        if is_within && is_key {
            secrets.push(start..start + name.len());
        }
        is_within |= is_any(name, WEBHOOK_FOLDERS);
        start += name.len() + 1;
    }
}
