//! The two ways in which a sender shows that it knows the secret. Both compare in constant time.

use hmac::{Hmac, Mac};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const SIGNATURE: &str = "x-hub-signature-256";

pub(super) struct Secret(pub Vec<u8>);

/// What a request's headers offer.
pub(super) enum Proof {
    Token,
    /// Only the whole body can tell whether it is right.
    Signature(Vec<u8>),
}

impl Secret {
    /// `None` if they offer nothing that is, or could be, right.
    pub(super) fn proof_in(&self, headers: &HeaderMap) -> Option<Proof> {
        let token = headers.get(AUTHORIZATION).and_then(|value| after(value.as_bytes(), "bearer "));
        // Digests have one length, so the secret's does not show either.
        let digest = |text: &[u8]| Sha256::digest(text.trim_ascii());
        if token.is_some_and(|token| digest(token).ct_eq(&digest(&self.0)).into()) {
            return Some(Proof::Token);
        }
        let hex =
            after(headers.get(SIGNATURE)?.as_bytes(), "sha256=").filter(|hex| hex.len() == 64)?;
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        hex.chunks(2).map(byte).collect::<Option<_>>().map(Proof::Signature)
    }

    pub(super) fn accepts(&self, proof: &Proof, body: &[u8]) -> bool {
        match proof {
            Proof::Token => true,
            Proof::Signature(signature) => Hmac::<Sha256>::new_from_slice(&self.0)
                .is_ok_and(|mac| mac.chain_update(body).verify_slice(signature).is_ok()),
        }
    }
}

fn after<'a>(value: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (start, rest) = value.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}
