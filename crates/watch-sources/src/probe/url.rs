//! Whether a URL answers a GET.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;

use super::Sight;
use crate::OpenError;

/// An `http` or `https` URL without a login.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReadyUrl(Uri);

impl FromStr for ReadyUrl {
    type Err = OpenError;

    fn from_str(text: &str) -> Result<Self, OpenError> {
        let refuse = |problem: &str| Err(OpenError::Unusable(format!("`ready_url` {problem}")));
        let is_web = |uri: &Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.host().is_some_and(|host| !host.is_empty())
        };
        let Some(uri) = text.trim().parse().ok().filter(is_web) else {
            return refuse("is no web address; give one such as http://localhost:3000/health");
        };
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        if authority.contains('@') {
            return refuse("has a login; name a page that needs none");
        }
        if uri.port_u16().is_none_or(|port| port == 0) && Some(authority) != uri.host() {
            return refuse("has a bad port; give one from 1 to 65535");
        }
        Ok(Self(uri))
    }
}

impl ReadyUrl {
    /// Whether its host is `localhost` or a loopback address. No other name is looked up for this.
    pub fn is_loopback(&self) -> bool {
        let host = self.0.host().unwrap_or_default();
        let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback())
    }

    pub(super) fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_tls() { 443 } else { 80 })
    }

    fn is_tls(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }
}

impl fmt::Display for ReadyUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub(super) struct AwaitedUrl {
    pub(super) url: ReadyUrl,
    #[cfg(feature = "http")]
    client: asking::HttpClient,
}

#[cfg(not(feature = "http"))]
impl AwaitedUrl {
    const NO_HTTP: &str = "this build has no HTTP; turn on the `http` feature of watch-sources";

    pub(super) fn new(_: ReadyUrl) -> Result<Self, OpenError> {
        Err(OpenError::Unusable(Self::NO_HTTP.into()))
    }

    pub(super) async fn look(&self) -> Sight {
        Sight::Unclear(Self::NO_HTTP.into())
    }
}

#[cfg(feature = "http")]
mod asking {
    use std::error::Error;
    use std::time::Duration;

    use http::Request;
    use http::header::{ACCEPT, USER_AGENT};
    use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
    use hyper_util::client::legacy::Client;
    use hyper_util::client::legacy::connect::HttpConnector;
    use hyper_util::rt::TokioExecutor;
    use rustls::crypto::ring;
    use rustls::{ClientConfig, RootCertStore};

    use super::{AwaitedUrl, OpenError, ReadyUrl, Sight};

    /// A development server may compile a page when it is first asked for.
    const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
    const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

    pub(super) type HttpClient = Client<HttpsConnector<HttpConnector>, String>;

    impl AwaitedUrl {
        pub(in crate::probe) fn new(url: ReadyUrl) -> Result<Self, OpenError> {
            #[allow(deprecated, reason = "the NATS client brings this provider, and one is enough")]
            let (builder, crypto) = (HttpsConnectorBuilder::new(), ring::default_provider());
            // Plain HTTP must work on a machine that has no certificates.
            let tls = if url.is_tls() {
                builder.with_provider_and_native_roots(crypto).map_err(OpenError::System)?
            } else {
                let config = ClientConfig::builder_with_provider(crypto.into())
                    .with_safe_default_protocol_versions()
                    .map_err(|error| OpenError::Unusable(error.to_string()))?;
                let config = config.with_root_certificates(RootCertStore::empty());
                builder.with_tls_config(config.with_no_client_auth())
            };
            let mut tcp = HttpConnector::new();
            tcp.enforce_http(false);
            tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
            let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
            // A kept connection would go on asking a server that has given up its port.
            let client =
                Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector);
            Ok(Self { url, client })
        }

        pub(in crate::probe) async fn look(&self) -> Sight {
            let url = &self.url;
            let request = Request::get(&url.0)
                .header(USER_AGENT, concat!("watch/", env!("CARGO_PKG_VERSION")))
                .header(ACCEPT, "*/*")
                .body(String::new())
                .expect("the URL was parsed, and the headers are constants");
            match tokio::time::timeout(ANSWER_TIMEOUT, self.client.request(request)).await {
                Ok(Ok(answer)) if answer.status().as_u16() < 400 => Sight::Up,
                Ok(Ok(answer)) => Sight::Down(format!("{url} answers {}", answer.status())),
                Ok(Err(error)) => {
                    Sight::Down(format!("{url} does not answer: {}", root_cause(&error)))
                }
                Err(_) => Sight::Unclear(format!("{url} does not answer in time")),
            }
        }
    }

    fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
        error.source().map_or(error, root_cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_loopback_host_is_loopback() {
        let is_loopback = |url: &str| url.parse::<ReadyUrl>().unwrap().is_loopback();
        for url in
            ["http://localhost", "https://LocalHost:1/a?b", "http://127.9.0.1", "http://[::1]:8"]
        {
            assert!(is_loopback(url), "{url}");
        }
        for url in
            ["http://localhost.example", "http://127.0.0.1.example", "http://a.example/localhost"]
        {
            assert!(!is_loopback(url), "{url}");
        }
    }

    #[test]
    fn what_cannot_be_asked_is_refused() {
        for (url, problem) in [
            ("localhost:3000", "no web address"),
            ("ftp://localhost/", "no web address"),
            ("http://localhost@a.example/", "has a login"),
            ("http://localhost:99999/", "bad port"),
        ] {
            let refusal = url.parse::<ReadyUrl>().unwrap_err().to_string();
            assert!(refusal.contains(problem), "{url}: {refusal}");
        }
    }
}
