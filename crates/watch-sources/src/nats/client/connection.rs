//! Connecting to a broker, and saying why that failed.

use std::time::Duration;

use async_nats::connection::State;
use async_nats::{
    Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr, jetstream,
};
use tokio::sync::watch;

use super::login;
use crate::{NatsBroker, OpenError, SourceCondition};

/// How long the broker may take over a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Three pings without an answer end a connection that is dead without being closed.
const PING_INTERVAL: Duration = Duration::from_secs(20);
const LONGEST_RECONNECT_DELAY: Duration = Duration::from_secs(2);
const LOGIN_ERRORS: [ConnectErrorKind; 2] =
    [ConnectErrorKind::Authentication, ConnectErrorKind::AuthorizationViolation];

/// Why the broker cannot be used.
pub(super) enum BrokerFault {
    /// It may well pass by itself.
    Away(String),
    /// Somebody has to mend it. The text names the cause and the fix.
    Refused(SourceCondition, String),
}

impl BrokerFault {
    /// For a refusal that has no condition of its own.
    pub(super) fn refused(text: String) -> Self {
        Self::Refused(SourceCondition::BrokerRefuses, text)
    }

    fn login_refused(url: &str) -> Self {
        let fix = "give `nats_creds` a file with credentials, a token or user:password";
        Self::Refused(SourceCondition::LoginRefused, format!("{url} refuses the login; {fix}"))
    }
}

/// What a connection is for, with its subject.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Publish(&'a str),
    Read(&'a str),
}

impl Purpose<'_> {
    /// Answers come under this subject. It is known beforehand, so that a broker can allow each
    /// login its own and no other's.
    fn inbox_prefix(self) -> String {
        let (role, subject) = match self {
            Self::Publish(subject) => ("edge", subject),
            Self::Read(subject) => ("reader", subject),
        };
        let words = subject.split('.').take_while(|word| !matches!(*word, "*" | ">"));
        ["_INBOX", role].into_iter().chain(words).collect::<Vec<_>>().join(".")
    }
}

/// A connection that comes back by itself, to any server of its cluster.
#[derive(Clone, Debug)]
pub(super) struct BrokerConnection {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    /// What last went wrong since it was made. It changes on each loss of the connection too.
    pub(super) trouble: watch::Receiver<Option<String>>,
    url: String,
}

impl BrokerConnection {
    pub(super) async fn open(
        broker: &NatsBroker,
        purpose: Purpose<'_>,
    ) -> Result<Self, BrokerFault> {
        let prepare = || {
            let (servers, options) = prepare(broker).map_err(BrokerFault::refused)?;
            Ok((servers, options.custom_inbox_prefix(purpose.inbox_prefix())))
        };
        let url = broker.public_url();
        let (servers, options) = prepare()?;
        let mut outcome = Self::connect(&url, servers, options).await;
        // A broker that wants TLS first says nothing until it has had the handshake.
        if outcome.as_ref().is_err_and(|error| error.kind() == ConnectErrorKind::TimedOut) {
            let (servers, options) = prepare()?;
            outcome = Self::connect(&url, servers, options.tls_first()).await;
        }
        outcome.map_err(|error| fault_of(&error, &url))
    }

    async fn connect(
        url: &str,
        servers: Vec<ServerAddr>,
        options: ConnectOptions,
    ) -> Result<Self, ConnectError> {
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
        let client = options.connect(servers).await?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        Ok(Self { client, jetstream, trouble, url: url.to_owned() })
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
        match self.trouble.borrow().as_deref() {
            Some(trouble) if LOGIN_ERRORS.iter().any(|it| trouble.contains(&it.to_string())) => {
                BrokerFault::login_refused(&self.url)
            }
            Some(trouble) => BrokerFault::Away(format!("{}; {trouble}", cause.to_string())),
            None => BrokerFault::Away(cause.to_string()),
        }
    }
}

fn fault_of(error: &ConnectError, url: &str) -> BrokerFault {
    if LOGIN_ERRORS.contains(&error.kind()) {
        BrokerFault::login_refused(url)
    } else if error.kind() == ConnectErrorKind::Tls || error.to_string().contains("certificate") {
        BrokerFault::refused(format!(
            "no TLS with {url} ({error}); if its authority is your own, name its file in `nats_ca`"
        ))
    } else {
        BrokerFault::Away(error.to_string())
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
        (Some(path), _) => login::from_file(path)?,
        (None, Some(login)) => login::from_url(login),
        (None, None) => ConnectOptions::new(),
    };
    if let Some(path) = &broker.authorities {
        std::fs::File::open(path).map_err(|cause| login::unreadable("nats_ca", path, &cause))?;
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

/// The refusal of a subject that no stream holds, with the command that makes one.
pub(super) fn no_stream(broker: &NatsBroker, subject: &str) -> BrokerFault {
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
    let text = format!(
        "no JetStream stream holds the subject {subject}; create one with: nats --server {url} \
         stream add {name} --subjects '{subjects}' --max-age 7d --defaults"
    );
    BrokerFault::Refused(SourceCondition::NoStream, text)
}

pub(super) fn away_text(url: &str, cause: &str) -> String {
    format!("the broker {url} is away ({cause})")
}
