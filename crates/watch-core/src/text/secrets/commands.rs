//! Passwords on the command lines of well-known programs, as a shell's trace, `ps` or an exception
//! quotes them. `-p` alone says nothing, so the program decides.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use super::Spans;
use super::looks::{is_any, is_placeholder};
use super::named::{is_reference, quoted_at};

/// How a password goes with its flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `-p secret`, `-p=secret` or `-psecret`.
    Value,
    /// Only `-psecret`. A lone `-p` asks for it.
    Attached,
    /// As `Value`, after a user's name and this sign: `-u user:secret`.
    After(char),
    /// It has no flag, and is this many arguments after the program, not counting flags.
    Position(usize),
    /// It has no flag, and stands in `user/secret@database`.
    OracleLogin,
}

#[derive(Debug)]
struct Program {
    /// Separated by spaces, as the flags are. With a `*`, also the names that go on from there.
    names: &'static str,
    /// If it is a subcommand, the programs that have it.
    parents: &'static str,
    flags: &'static str,
    form: Form,
}

const fn program(names: &'static str, flags: &'static str, form: Form) -> Program {
    Program { names, parents: "", flags, form }
}

static PROGRAMS: &[Program] = &[
    program("mysql* mariadb* 7za 7zz 7z unrar", "-p", Form::Attached),
    program("sshpass", "-p", Form::Value),
    program("mongo* cqlsh twine unlock-keychain create-keychain", "-p", Form::Value),
    program("login", "-p", Form::Value).after("docker podman buildah skopeo nerdctl oras registry"),
    program("login", "-p", Form::Value).after("az cf oc"),
    program("login", "", Form::Position(1)).after("vault"),
    program("redis-cli redis-benchmark valkey-cli", "-a", Form::Value),
    program("sqlcmd bcp zip unzip mosquitto_* ipmitool", "-P", Form::Value),
    program("ldap*", "-w", Form::Value),
    program("ssh-keygen", "-N -P", Form::Value),
    program("curl", "-u --user -U --proxy-user", Form::After(':')),
    program("http xh", "-a --auth", Form::After(':')),
    program("openssl", "-pass -passin -passout", Form::After(':')),
    program("openssl", "-k -K", Form::Value),
    program("smbclient rpcclient", "-U --user", Form::After('%')),
    program("lftp", "-u", Form::After(',')),
    program("add_user change_password", "", Form::Position(2)).after("rabbitmqctl"),
    program("-b -bc -cb -bB -Bb", "", Form::Position(3)).after("htpasswd"),
    program("-nb -bn -nbB -Bbn", "", Form::Position(2)).after("htpasswd"),
    program("sqlplus expdp impdp", "", Form::OracleLogin),
];
/// These take the password from an `echo` before them.
const READING_STDIN: [&str; 2] = ["--password-stdin", "chpasswd"];
/// What a program above may run or be followed by, and whose `-p` is no password.
const OTHER_PROGRAMS: &[&str] = &["ssh", "scp", "sftp", "rsync", "mkdir"];

/// Every such command has one of these.
pub(super) fn hints() -> impl Iterator<Item = &'static str> {
    let names = PROGRAMS.iter().flat_map(|program| program.names.split(' '));
    let is_telling = |name: &&str| name.len() > 2 && *name != "http" && !name.starts_with('-');
    let telling = names.map(|name| name.trim_end_matches('*')).filter(is_telling);
    let hints = telling.chain(["7z ", "xh ", "http -", "htpasswd"]).chain(READING_STDIN);
    hints.collect::<BTreeSet<_>>().into_iter()
}

/// A program's name begins a word, which the `7Z` of a time does not. One before a slash is a
/// folder's, or a user agent's as in `curl/8.5`.
pub(super) fn may_be_program(line: &str, hint: Range<usize>) -> bool {
    let (before, from_last) = (&line.as_bytes()[..hint.start], &line.as_bytes()[hint.end - 1..]);
    !before.last().is_some_and(u8::is_ascii_alphanumeric)
        && !matches!(from_last, [last, b'/', ..] if last.is_ascii_alphanumeric())
}

/// Adds the password of each such command in `line`.
pub(super) fn find(line: &str, secrets: &mut Spans) {
    let mut words = words(line).peekable();
    let mut running: Vec<&Program> = Vec::new();
    let mut position = 0;
    let mut previous = "";
    let mut echoed = None;
    while let Some(span) = words.next() {
        let word = &line[span.clone()];
        let name = word.rsplit(['/', '=']).next().unwrap_or(word).trim_end_matches(".exe");
        if READING_STDIN.contains(&word) {
            secrets
                .extend(echoed.take().filter(|it: &Range<usize>| is_password(&line[it.clone()])));
        } else if previous == "echo" && !word.starts_with('-') {
            echoed = Some(span.clone());
        }
        let next = words.peek().cloned();
        position += usize::from(!word.starts_with('-'));
        let password_of =
            |program: &&Program| program.password(line, &span, next.clone(), position);
        if let Some(password) = running.iter().find_map(password_of) {
            words.next_if(|next| next.start <= password.start);
            secrets.push(password);
            continue;
        }
        let ends_command = matches!(word, "|" | "||" | "&&" | ";");
        // An argument may share a program's name, as in `curl mysql -u …`.
        let takes_any_argument = running.iter().any(|program| program.form == Form::After(':'));
        let mut named = Program::named(name, previous).peekable();
        if ends_command || is_any(name, OTHER_PROGRAMS) {
            running.clear();
        } else if !takes_any_argument && named.peek().is_some() {
            (running, position) = (named.collect(), 0);
        }
        if word != "-n" {
            previous = name;
        }
    }
}

impl Program {
    const fn after(self, parents: &'static str) -> Self {
        Self { parents, ..self }
    }

    fn named(name: &str, previous: &str) -> impl Iterator<Item = &'static Self> {
        /// Each name with its program, by its first character as a small one.
        static BY_INITIAL: LazyLock<[Vec<(&str, &Program)>; 256]> = LazyLock::new(|| {
            let mut lists = [const { Vec::new() }; 256];
            for program in PROGRAMS {
                for name in program.names.split(' ') {
                    lists[usize::from(name.as_bytes()[0])].push((name, program));
                }
            }
            lists
        });
        let is_named = move |known: &str| match known.strip_suffix('*') {
            Some(start) => name.split_at_checked(start.len()).is_some_and(|(own, rest)| {
                own.eq_ignore_ascii_case(start) && !rest.contains(|it: char| it.is_ascii_digit())
            }),
            None => name.eq_ignore_ascii_case(known),
        };
        let is_parent =
            move |parent: &str| parent.is_empty() || parent.eq_ignore_ascii_case(previous);
        let initial = name.bytes().next().unwrap_or_default().to_ascii_lowercase();
        BY_INITIAL[usize::from(initial)].iter().filter_map(move |&(known, program)| {
            let is_name = || name.len() <= 20 && !name.contains(['.', ':']);
            (is_named(known) && is_name() && program.parents.split(' ').any(is_parent))
                .then_some(program)
        })
    }

    /// The password that the argument at `span` holds or announces.
    fn password(
        &self,
        line: &str,
        span: &Range<usize>,
        next: Option<Range<usize>>,
        position: usize,
    ) -> Option<Range<usize>> {
        let word = &line[span.clone()];
        if let Form::Position(wanted) = self.form {
            let is_option = word.starts_with('-') || word.contains('=');
            return (position == wanted && !is_option && is_password(word)).then(|| span.clone());
        }
        if self.form == Form::OracleLogin {
            let login = word.rsplit_once('@').map_or(word, |(login, _)| login);
            let (user, password) = login.split_once('/').filter(|_| position == 1)?;
            let start = span.start + user.len() + 1;
            return (!user.is_empty() && is_password(password))
                .then_some(start..start + password.len());
        }
        let attached = self.after_flag(word)?;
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
    !text.is_empty() && !is_reference(text, true)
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
        let quote =
            line[..start].strip_suffix(['\'', '"']).map(|it| it.trim_end_matches('\\').len());
        let quote = quote.filter(|_| follows_flag && line[at..start].contains([' ', ',']));
        let span = match quote.and_then(|quote| quoted_at(line, quote)) {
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
        _ => text[..end].trim_end_matches(['\\', ',', ';', ']', ')']).len().max(1),
    }
}
