//! Connecting and logging in. No secret leaves this module, not even in an error.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr, jetstream};
use percent_encoding::percent_decode_str;
use tokio::sync::watch;

use crate::{NatsBroker, OpenError};

/// How long the broker may take over a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Three pings without an answer end a connection that is dead without being closed.
const PING_INTERVAL: Duration = Duration::from_secs(20);
const LONGEST_RECONNECT_DELAY: Duration = Duration::from_secs(2);
const MAX_CREDENTIALS_BYTES: u64 = 64 * 1024;

/// Why the broker cannot be used.
pub(super) enum BrokerFault {
    /// It may well pass by itself.
    Away(String),
    /// Somebody has to mend it. The text names the cause and the fix.
    Refused(String),
}

/// A connection that comes back by itself, to any server of its cluster.
#[derive(Clone, Debug)]
pub(super) struct BrokerConnection {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    /// What last went wrong since it was made. It changes on each loss of the connection too.
    pub(super) trouble: watch::Receiver<Option<String>>,
}

impl BrokerConnection {
    pub(super) async fn open(broker: &NatsBroker) -> Result<Self, BrokerFault> {
        let (servers, options) = prepare(broker).map_err(BrokerFault::Refused)?;
        let (report, trouble) = watch::channel(None);
        let options = options.event_callback(move |event| {
            match event {
                Event::Connected => {
                    // Good news must not end a session that has just begun.
                    report.send_if_modified(|last| {
                        *last = None;
                        false
                    });
                }
                Event::Disconnected => report.send_modify(|last| *last = None),
                Event::ServerError(_) | Event::ClientError(_) => {
                    report.send_modify(|last| *last = Some(event.to_string()));
                }
                _ => {}
            }
            std::future::ready(())
        });
        let url = broker.public_url();
        let client = options.connect(servers).await.map_err(|error| match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                BrokerFault::Refused(format!(
                    "{url} refuses the login ({}); give `nats_creds` a file with credentials, a \
                     token or user:password",
                    error.kind()
                ))
            }
            _ if error.kind() == ConnectErrorKind::Tls
                || error.to_string().contains("certificate") =>
            {
                BrokerFault::Refused(format!(
                    "no TLS with {url} ({error}); if its authority is your own, name its file in \
                     `nats_ca`"
                ))
            }
            _ => BrokerFault::Away(error.to_string()),
        })?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        Ok(Self { client, jetstream, trouble })
    }

    /// Ask before each request: the client would keep it, and send it when it is out of date.
    pub(super) fn require_connected(&self) -> Result<(), BrokerFault> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(self.away("the connection was lost")),
        }
    }

    /// What the broker last forbade, if that is what went wrong.
    pub(super) fn forbidden(&self) -> Option<String> {
        self.trouble.borrow().clone().filter(|trouble| trouble.contains("Permissions Violation"))
    }

    /// A request that the broker forbids only times out, and the reason comes apart from it.
    pub(super) fn away(&self, cause: impl ToString) -> BrokerFault {
        BrokerFault::Away(match self.trouble.borrow().as_deref() {
            Some(trouble) => format!("{}; {trouble}", cause.to_string()),
            None => cause.to_string(),
        })
    }
}

/// Refuses a bad URL or an unreadable file, without connecting.
pub(in crate::nats) fn check(broker: &NatsBroker) -> Result<(), OpenError> {
    prepare(broker).map(drop).map_err(OpenError::Unusable)
}

fn prepare(broker: &NatsBroker) -> Result<(Vec<ServerAddr>, ConnectOptions), String> {
    let mut addresses = Vec::new();
    let mut login = None;
    for server in broker.servers() {
        let address =
            server.address.parse::<ServerAddr>().ok().filter(|address| {
                !address.is_websocket() && address.clone().into_inner().has_host()
            });
        addresses.push(address.ok_or(
            "`nats` is not a broker's URL; write it as nats://host:4222 or tls://host:4222",
        )?);
        login = login.or(server.login);
    }
    let mut options = match (&broker.credentials, login) {
        (Some(path), _) => login_from_file(path)?,
        (None, Some(login)) => {
            login_with(login, |part| percent_decode_str(part).decode_utf8_lossy().into_owned())
        }
        (None, None) => ConnectOptions::new(),
    };
    if let Some(path) = &broker.authorities {
        std::fs::File::open(path).map_err(|cause| unreadable("nats_ca", path, &cause))?;
        options = options.add_root_certificates(path.clone()).require_tls(true);
    }
    let options = options
        .name("watch")
        .ping_interval(PING_INTERVAL)
        .connection_timeout(REQUEST_TIMEOUT)
        .reconnect_delay_callback(reconnect_delay);
    Ok((addresses, options))
}

/// Uneven, so that a fleet does not come back all at once.
fn reconnect_delay(attempts: usize) -> Duration {
    let delay = Duration::from_millis(50).saturating_mul(attempts.saturating_sub(1) as u32);
    delay.min(LONGEST_RECONNECT_DELAY).mul_f64(0.5 + fastrand::f64() / 2.0)
}

fn login_from_file(path: &Path) -> Result<ConnectOptions, String> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_CREDENTIALS_BYTES).read_to_string(&mut text))
        .map_err(|cause| unreadable("nats_creds", path, &cause))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    watch_core::KnownSecrets::in_file(text).keep_forever();
    let not_credentials = || {
        format!(
            "`nats_creds` {} holds no login; give it NATS credentials, or one line with an NKEY \
             seed, a token or user:password",
            path.display()
        )
    };
    if text.contains("BEGIN NATS USER JWT") {
        return ConnectOptions::with_credentials(&format!("{text}\n"))
            .map_err(|_| not_credentials());
    }
    if text.lines().count() != 1 {
        return Err(not_credentials());
    }
    if is_user_seed(text) {
        return Ok(ConnectOptions::with_nkey(text.to_owned()));
    }
    Ok(login_with(text, str::to_owned))
}

fn is_user_seed(text: &str) -> bool {
    let is_base32 = |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
    text.len() == 58 && text.starts_with("SU") && text.bytes().all(is_base32)
}

fn login_with(login: &str, decode: impl Fn(&str) -> String) -> ConnectOptions {
    match login.split_once(':') {
        Some((user, password)) => {
            ConnectOptions::with_user_and_password(decode(user), decode(password))
        }
        None => ConnectOptions::with_token(decode(login)),
    }
}

fn unreadable(key: &str, path: &Path, cause: &std::io::Error) -> String {
    format!("cannot read `{key}` {}: {cause}; check the path and its permissions", path.display())
}

/// The refusal of a subject that no stream holds, with the command that makes one.
pub(super) fn no_stream(broker: &NatsBroker, subject: &str) -> String {
    let (name, subjects) = match subject.split_once('.') {
        Some((first, _)) => (first, format!("{first}.>")),
        None => (subject, subject.to_owned()),
    };
    let mut name = name.to_uppercase();
    name.retain(|character| character.is_ascii_alphanumeric());
    if name.is_empty() {
        name.push_str("LOGS");
    }
    let url = broker.public_url();
    let subjects = subjects.replace('\'', r"'\''");
    format!(
        "no JetStream stream holds the subject {subject}; create one with: nats --server {url} \
         stream add {name} --subjects '{subjects}' --max-age 7d --defaults"
    )
}
