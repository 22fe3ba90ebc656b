//! The ways in which a sender shows that it knows the secret. All compare in constant time.

use hmac::{Hmac, Mac};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderValue};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const GITHUB_SIGNATURE: &str = "x-hub-signature-256";
const GITLAB_TOKEN: &str = "x-gitlab-token";

pub(super) struct Secret(pub Vec<u8>);

/// What a request's headers offer.
pub(super) enum Proof {
    Token,
    /// Only the whole body can tell whether it is right.
    Signature {
        claimed: Vec<u8>,
        of_body: Box<Hmac<Sha256>>,
    },
}

impl Secret {
    /// `None` if they offer nothing that is, or could be, right.
    pub(super) fn proof_in(&self, headers: &HeaderMap) -> Option<Proof> {
        let header = |name| headers.get(name).map(HeaderValue::as_bytes);
        let bearer = header(AUTHORIZATION.as_str()).and_then(|value| after(value, "bearer "));
        // Digests have one length, so the secret's does not show either.
        let digest = |text: &[u8]| Sha256::digest(text.trim_ascii());
        let mut tokens = bearer.into_iter().chain(header(GITLAB_TOKEN));
        if tokens.any(|token| digest(token).ct_eq(&digest(&self.0)).into()) {
            return Some(Proof::Token);
        }
        let hex = after(header(GITHUB_SIGNATURE)?, "sha256=").filter(|hex| hex.len() == 64)?;
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        Some(Proof::Signature {
            claimed: hex.chunks(2).map(byte).collect::<Option<_>>()?,
            of_body: Box::new(Hmac::new_from_slice(&self.0).ok()?),
        })
    }
}

impl Proof {
    /// Takes the next bytes of the body.
    pub(super) fn update(&mut self, bytes: &[u8]) {
        if let Self::Signature { of_body, .. } = self {
            of_body.update(bytes);
        }
    }

    /// Whether it is right, if the body ends here.
    pub(super) fn holds(&self) -> bool {
        match self {
            Self::Token => true,
            Self::Signature { claimed, of_body } => of_body.clone().verify_slice(claimed).is_ok(),
        }
    }
}

fn after<'a>(value: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (start, rest) = value.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}
