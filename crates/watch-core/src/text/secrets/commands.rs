//! Passwords on the command lines of well-known programs, as a shell's trace, `ps` or an exception
//! quotes them. `-p` alone says nothing, so the program decides.

use std::ops::Range;

use super::Spans;
use super::looks::{is_any, is_placeholder};
use super::named::quoted_at;

/// How a password goes with its flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `-p secret`, `-p=secret` or `-psecret`.
    Value,
    /// Only `-psecret`. A lone `-p` asks for it.
    Attached,
    /// As `Value`, after a user's name and this sign: `-u user:secret`.
    After(char),
    /// It has no flag, and is this many words after the program.
    Position(usize),
}

#[derive(Debug)]
struct Program {
    /// Separated by spaces, as the flags are. With a `*`, also the names that go on from there.
    names: &'static str,
    flags: &'static str,
    form: Form,
}

const fn program(names: &'static str, flags: &'static str, form: Form) -> Program {
    Program { names, flags, form }
}

static PROGRAMS: &[Program] = &[
    program("mysql* mariadb* 7za 7zz 7z unrar", "-p", Form::Attached),
    program("sshpass", "-p", Form::Value),
    program("mongo* cqlsh twine login unlock-keychain create-keychain", "-p", Form::Value),
    program("redis-cli redis-benchmark valkey-cli", "-a", Form::Value),
    program("sqlcmd bcp zip unzip mosquitto_* ipmitool", "-P", Form::Value),
    program("ldap*", "-w", Form::Value),
    program("ssh-keygen", "-N -P", Form::Value),
    program("curl", "-u --user -U --proxy-user", Form::After(':')),
    program("httpie xh", "-a --auth", Form::After(':')),
    program("openssl", "-pass -passin -passout", Form::After(':')),
    program("smbclient rpcclient", "-U --user", Form::After('%')),
    program("lftp", "-u", Form::After(',')),
    program("add_user change_password", "", Form::Position(2)),
];
/// `login` is a program above only after one of these.
const WITH_LOGIN: &[&str] =
    &["docker", "podman", "buildah", "skopeo", "nerdctl", "oras", "registry", "az", "cf", "oc"];
/// What a program above may run or be followed by, and whose `-p` is no password.
const OTHER_PROGRAMS: &[&str] = &["ssh", "scp", "sftp", "rsync", "mkdir"];

/// Every program's name has one of these. A name of two letters needs what follows it too.
pub(super) fn hints() -> impl Iterator<Item = &'static str> {
    let names = PROGRAMS.iter().flat_map(|program| program.names.split(' '));
    let long = names.map(|name| name.trim_end_matches('*')).filter(|name| name.len() > 2);
    long.chain(["7z ", "xh ", "--password-stdin"])
}

/// Adds the password of each such command in `line`.
pub(super) fn find(line: &str, secrets: &mut Spans) {
    let mut words = words(line).peekable();
    let mut running: Option<(&Program, usize)> = None;
    let mut previous = "";
    let mut echoed = None;
    while let Some(span) = words.next() {
        let word = &line[span.clone()];
        let name = word.rsplit(['/', '=']).next().unwrap_or(word).trim_end_matches(".exe");
        if word == "--password-stdin" {
            secrets
                .extend(echoed.take().filter(|it: &Range<usize>| is_password(&line[it.clone()])));
        } else if previous == "echo" && !word.starts_with('-') {
            echoed = Some(span.clone());
        }
        let next = words.peek().cloned();
        if let Some((program, position)) = &mut running {
            *position += 1;
            if let Some(password) = program.password(line, &span, next, *position) {
                words.next_if(|next| next.start <= password.start);
                secrets.push(password);
                continue;
            }
        }
        let ends_command = matches!(word, "|" | "||" | "&&") || word.ends_with(';');
        if ends_command || is_any(name, OTHER_PROGRAMS) {
            running = None;
        } else if let Some(program) = Program::named(name, previous) {
            // An argument may share a program's name, as in `curl mysql -u …`.
            running = running.filter(|(it, _)| it.form == Form::After(':')).or(Some((program, 0)));
        }
        if word != "-n" {
            previous = name;
        }
    }
}

impl Program {
    fn named(name: &str, previous: &str) -> Option<&'static Self> {
        let is_named = |known: &str| match known.strip_suffix('*') {
            Some(start) => name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)),
            None => name.eq_ignore_ascii_case(known),
        };
        let is_name = name.len() <= 20 && name.starts_with(|it: char| it.is_ascii_alphanumeric());
        if !is_name || name.contains(['.', ':']) {
            return None;
        }
        if name.eq_ignore_ascii_case("login") && !is_any(previous, WITH_LOGIN) {
            return None;
        }
        PROGRAMS.iter().find(|program| program.names.split(' ').any(is_named))
    }

    /// The password that the argument at `span` holds or announces.
    fn password(
        &self,
        line: &str,
        span: &Range<usize>,
        next: Option<Range<usize>>,
        position: usize,
    ) -> Option<Range<usize>> {
        if let Form::Position(wanted) = self.form {
            return (position == wanted && is_password(&line[span.clone()])).then(|| span.clone());
        }
        let attached = self.after_flag(&line[span.clone()])?;
        let mut value = match attached {
            "" if self.form == Form::Attached => return None,
            "" => next.filter(|next| !line[next.clone()].starts_with('-'))?,
            _ => {
                let start = span.end - attached.strip_prefix('=').unwrap_or(attached).len();
                quoted_at(line, start).unwrap_or(start..span.end)
            }
        };
        if let Form::After(sign) = self.form {
            let (user, password) = line[value.clone()].split_once(sign)?;
            value = match (user, password) {
                // Where OpenSSL is to read it.
                ("env" | "file" | "fd", _) => return None,
                // A key in the place of the user.
                (_, "") if user.len() >= 16 => value.start..value.start + user.len(),
                _ => value.end - password.len()..value.end,
            };
        }
        let text = &line[value.clone()];
        let may_be_port = self.form == Form::Value && self.names != "sshpass" || text.contains(':');
        (is_password(text) && !(may_be_port && is_port(text))).then_some(value)
    }

    /// What follows one of its flags in `word`.
    fn after_flag<'a>(&self, word: &'a str) -> Option<&'a str> {
        let letters = word.strip_prefix('-')?;
        // curl's `-sSu`.
        let is_cluster = letters.len() <= 6 && letters.bytes().all(|it| b"sSfLkvinu".contains(&it));
        if self.names == "curl" && is_cluster && letters.ends_with('u') {
            return Some("");
        }
        self.flags.split(' ').find_map(|flag| {
            let rest = word.strip_prefix(flag)?;
            (flag.len() == 2 || rest.is_empty() || rest.starts_with('=')).then_some(rest)
        })
    }
}

fn is_password(text: &str) -> bool {
    !text.is_empty() && !is_placeholder(text)
}

/// `2222`, or `127.0.0.1:27017:27017` as `docker run` takes it.
fn is_port(text: &str) -> bool {
    let is_digits = |part: &str| part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit());
    text.split([':', '.']).all(is_digits)
}

/// The words of a command, or the items of a list such as `['curl', '-u', 'a:b']`. An item keeps
/// its spaces only after a flag, since a whole command may stand in quotes too.
fn words(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_gap = |byte: u8| b" \t'\"`\\[](),".contains(&byte);
    let mut at = 0;
    let mut follows_flag = false;
    std::iter::from_fn(move || {
        let starts_word = |&at: &usize| !is_gap(line.as_bytes()[at]) || is_placeholder(&line[at..]);
        let start = (at..line.len()).find(starts_word)?;
        let opens_item =
            line[at..start].contains([' ', ',']) && line[..start].ends_with(['\'', '"']);
        let quote = line[..start.saturating_sub(1)].trim_end_matches('\\').len();
        let span = match (follows_flag && opens_item).then(|| quoted_at(line, quote)).flatten() {
            Some(inside) => inside.start..inside.end.max(start + 1),
            None => start..start + word_length(&line[start..]),
        };
        let span = span.start..line.ceil_char_boundary(span.end);
        let word = &line[span.clone()];
        follows_flag = word.starts_with('-') && !word.ends_with('c') && !word.starts_with("--c");
        at = span.end;
        Some(span)
    })
}

/// A quote ends a word unless it opens the value of a flag, as in `-p'secret'`.
fn word_length(text: &str) -> usize {
    let end = text.find([' ', '\t', '\'', '"', '`']).unwrap_or(text.len());
    let opens_value = text.starts_with('-') && (end == 2 || text[..end].ends_with('='));
    let has_value = text.as_bytes().get(end + 1).is_some_and(|next| !b" ,])".contains(next));
    match text.as_bytes().get(end) {
        Some(b'\'' | b'"') if opens_value && has_value => end + 1,
        _ => text[..end].trim_end_matches(['\\', ',', ']', ')']).len().max(1),
    }
}
