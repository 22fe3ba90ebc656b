//! Knows a request that its sender has sent before.

use std::collections::{HashSet, VecDeque};

use hyper::HeaderMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::HttpCursor;

/// Where GitHub, GitLab and Standard Webhooks put an id that stays the same in a retry.
const ID_HEADERS: [&str; 4] =
    ["x-github-delivery", "idempotency-key", "x-gitlab-event-uuid", "webhook-id"];
const MAX_KNOWN: usize = 10_000;
/// The cursor is written with every request, so it holds only the newest.
const MAX_SAVED: usize = 500;

/// `None` if the request has no id. The body counts too: a sender may use one id for several.
pub(super) fn fingerprint(headers: &HeaderMap, body: &[u8]) -> Option<u64> {
    let id = ID_HEADERS.iter().filter_map(|name| headers.get(*name)).find(|id| !id.is_empty())?;
    Some(xxh3_64_with_seed(body, xxh3_64(id.as_bytes())))
}

#[derive(Default)]
pub(super) struct Deliveries {
    known: HashSet<u64>,
    oldest_first: VecDeque<u64>,
}

impl Deliveries {
    pub(super) fn resume(cursor: &HttpCursor) -> Self {
        let oldest_first = VecDeque::from(cursor.deliveries.clone());
        Self { known: oldest_first.iter().copied().collect(), oldest_first }
    }

    pub(super) fn contains(&self, fingerprint: u64) -> bool {
        self.known.contains(&fingerprint)
    }

    pub(super) fn insert(&mut self, fingerprint: u64) {
        self.known.insert(fingerprint);
        self.oldest_first.push_back(fingerprint);
        if self.oldest_first.len() > MAX_KNOWN
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.known.remove(&oldest);
        }
    }

    pub(super) fn forget_newest(&mut self) {
        if let Some(newest) = self.oldest_first.pop_back() {
            self.known.remove(&newest);
        }
    }

    pub(super) fn cursor(&self) -> HttpCursor {
        let first = self.oldest_first.len().saturating_sub(MAX_SAVED);
        HttpCursor { deliveries: self.oldest_first.range(first..).copied().collect() }
    }
}
