//! Where a broker is, and how to say so without its secret.

use std::fmt;
use std::path::PathBuf;

const SCHEMES: [&str; 2] = ["nats://", "tls://"];

/// A NATS server or cluster, and the way into it.
#[derive(Clone, PartialEq, Eq)]
pub struct NatsBroker {
    /// `nats://host:4222` or `tls://host:4222`, or several with commas between them. `user:password@`
    /// or `token@` may stand before a host.
    pub url: String,
    /// A file that holds NATS credentials, an NKEY seed, `user:password` or a token.
    pub credentials: Option<PathBuf>,
    /// A PEM file of the authorities to trust instead of the system's. It makes TLS a must.
    pub authorities: Option<PathBuf>,
}

/// One address of a broker's URL, apart from its secret.
pub(super) struct BrokerAddress<'a> {
    pub(super) address: String,
    #[cfg_attr(not(feature = "nats"), expect(dead_code))]
    pub(super) login: Option<&'a str>,
}

impl NatsBroker {
    /// The broker at `url`.
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), credentials: None, authorities: None }
    }

    /// Its URL without any user, password or token: the only form to show or store.
    pub fn public_url(&self) -> String {
        let addresses: Vec<_> = self.servers().into_iter().map(|server| server.address).collect();
        addresses.join(",")
    }

    /// A URL parser is no help here: it would take a password's `/` or `#` for the end of the host,
    /// and the rest would be shown.
    pub(super) fn servers(&self) -> Vec<BrokerAddress<'_>> {
        let mut servers = Vec::new();
        for url in split_before_schemes(self.url.trim()) {
            let scheme_end = url.find("://").map(|at| at + "://".len());
            let has_scheme = |end: &usize| !url[..*end - "://".len()].contains([':', '@']);
            let (scheme, rest) = url.split_at(scheme_end.filter(has_scheme).unwrap_or(0));
            let (login, hosts) = match rest.rsplit_once('@') {
                Some((login, hosts)) => (Some(login), hosts),
                None => (None, rest),
            };
            for host in hosts.split(',') {
                servers.push(BrokerAddress { address: format!("{scheme}{}", host.trim()), login });
            }
        }
        servers
    }
}

/// Splits only at a comma that a scheme follows, since a password may hold one too.
fn split_before_schemes(urls: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (comma, _) in urls.match_indices(',') {
        let rest = urls[comma + 1..].trim_start();
        if SCHEMES.iter().any(|scheme| rest.starts_with(scheme)) {
            pieces.push(urls[start..comma].trim());
            start = comma + 1;
        }
    }
    pieces.push(urls[start..].trim());
    pieces
}

impl fmt::Debug for NatsBroker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("NatsBroker").field(&self.public_url()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::NatsBroker;

    #[test]
    fn no_part_of_a_secret_is_public() {
        let cases = [
            ("nats://hub:4222", "nats://hub:4222"),
            ("nats://token@hub", "nats://hub"),
            ("user:secret@hub:4222", "hub:4222"),
            ("user:odd://one@hub", "hub"),
            ("tls://user:a,b/c#d@e@hub", "tls://hub"),
            ("nats://u:p@a:1, nats://u:p@b:2", "nats://a:1,nats://b:2"),
            ("tls://u:p@a:1,b:2", "tls://a:1,tls://b:2"),
        ];
        for (url, public) in cases {
            assert_eq!(NatsBroker::new(url).public_url(), public);
        }
    }
}
