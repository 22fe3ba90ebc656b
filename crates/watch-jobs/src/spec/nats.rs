//! The keys that make a subject a watch's source.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use watch_sources::{NatsBroker, NatsOptions, SourceCursor};

use super::{Refusal, WatchSpec};
use crate::Request;

/// A NATS server's URL, or several with commas between them.
// It may hold a login, which `Display` and `Debug` leave out.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub struct NatsUrl(String);

impl NatsUrl {
    /// The broker that it names, with its login.
    pub fn broker(&self) -> NatsBroker {
        NatsBroker::new(&self.0)
    }

    /// Whether it has a password or a token, which is never stored.
    pub fn has_login(&self) -> bool {
        self.0.contains('@')
    }

    pub(crate) fn without_login(&self) -> Self {
        Self(self.to_string())
    }
}

impl FromStr for NatsUrl {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for NatsUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.broker().public_url())
    }
}

impl fmt::Debug for NatsUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.broker().fmt(formatter)
    }
}

pub(super) fn check_keys(spec: &WatchSpec) -> Result<(), Refusal> {
    let keys = [
        ("subject", spec.subject.is_some()),
        ("durable", spec.durable.is_some()),
        ("nats_creds", spec.nats_creds.is_some()),
        ("nats_ca", spec.nats_ca.is_some()),
    ];
    match (&spec.nats, keys.into_iter().find(|&(_, is_given)| is_given)) {
        (None, Some((key, _))) => {
            Err(Refusal::new(format!("`{key}` is for a broker; add `nats` with its URL")))
        }
        (Some(_), _) if spec.subject.is_none() => {
            Err(Refusal::new("`nats` needs a `subject` to hear, such as logs.>"))
        }
        _ => Ok(()),
    }
}

pub(super) fn options(request: &Request, url: &NatsUrl) -> Result<NatsOptions, Refusal> {
    let spec = &request.spec;
    let mut broker = url.broker();
    broker.credentials = spec.nats_creds.as_deref().map(|path| request.resolve(path));
    broker.authorities = spec.nats_ca.as_deref().map(|path| request.resolve(path));
    let mut options = NatsOptions::new(broker, spec.subject.as_deref().unwrap_or_default());
    options.durable.clone_from(&spec.durable);
    options.from_start = spec.from_start;
    options.lasting = request.save_every.is_some();
    options.resume = request.cursor().and_then(SourceCursor::nats).cloned();
    options.check().map_err(Refusal::new)?;
    Ok(options)
}
