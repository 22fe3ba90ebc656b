//! What a connection logs in with. No secret leaves this module, not even in an error.

use std::io::Read;
use std::path::{Path, PathBuf};

use async_nats::{Auth, AuthError, ConnectOptions};
use nkeys::KeyPair;
use percent_encoding::percent_decode_str;

const MAX_CREDENTIALS_BYTES: u64 = 64 * 1024;

/// Reads the file now, to refuse a bad one, and again for each connection, since it may change.
pub(super) fn from_file(path: &Path) -> Result<ConnectOptions, String> {
    read(path, b"")?;
    let path = PathBuf::from(path);
    Ok(ConnectOptions::with_auth_callback(move |nonce| {
        std::future::ready(read(&path, &nonce).map_err(AuthError::new))
    }))
}

/// `login` is what stands before the `@` of a URL.
pub(super) fn from_url(login: &str) -> ConnectOptions {
    let auth = plain(login, |part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    ConnectOptions::with_auth_callback(move |_| std::future::ready(Ok(auth.clone())))
}

pub(super) fn unreadable(key: &str, path: &Path, cause: &std::io::Error) -> String {
    format!("cannot read `{key}` {}: {cause}; check the path and its permissions", path.display())
}

/// A key proves itself by signing the server's `nonce`.
fn read(path: &Path, nonce: &[u8]) -> Result<Auth, String> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_CREDENTIALS_BYTES).read_to_string(&mut text))
        .map_err(|cause| unreadable("nats_creds", path, &cause))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    watch_core::KnownSecrets::in_file(text).keep_forever();
    parse(text, nonce).ok_or_else(|| {
        format!(
            "`nats_creds` {} holds no login; give it NATS credentials, or one line with an NKEY \
             seed, a token or user:password",
            path.display()
        )
    })
}

fn parse(text: &str, nonce: &[u8]) -> Option<Auth> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let jwt = lines.iter().skip_while(|line| !line.contains("BEGIN NATS USER JWT")).nth(1);
    if jwt.is_none() && lines.len() != 1 {
        return None;
    }
    let Some(seed) = lines.iter().find(|line| is_user_seed(line)) else {
        return jwt.is_none().then(|| plain(lines[0], str::to_owned));
    };
    let key = KeyPair::from_seed(seed).ok()?;
    let mut auth = Auth::new();
    auth.signature = Some(key.sign(nonce).ok()?);
    match jwt {
        Some(jwt) => auth.jwt = Some((*jwt).to_owned()),
        None => auth.nkey = Some(key.public_key()),
    }
    Some(auth)
}

fn is_user_seed(text: &str) -> bool {
    let is_base32 = |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
    text.len() == 58 && text.starts_with("SU") && text.bytes().all(is_base32)
}

fn plain(login: &str, decode: impl Fn(&str) -> String) -> Auth {
    let mut auth = Auth::new();
    match login.split_once(':') {
        Some((user, password)) => {
            (auth.username, auth.password) = (Some(decode(user)), Some(decode(password)));
        }
        None => auth.token = Some(decode(login)),
    }
    auth
}
