//! The keys that make a port a watch's source.

use std::time::Duration;

use watch_core::Settings;
use watch_sources::{HttpOptions, SourceCursor};

use super::Refusal;
use crate::Request;

/// A sender that waits for its body to be delivered is given up after 8 s.
const LONGEST_WINDOW_WITHOUT_STORE: Duration = Duration::from_secs(4);

pub(super) fn options(request: &Request) -> Result<Option<HttpOptions>, Refusal> {
    match (&request.spec.listen, &request.spec.secret_file) {
        (None, None) => Ok(None),
        (None, Some(_)) => {
            Err(Refusal::new("`secret_file` is for a port; add `listen` with its address"))
        }
        (Some(_), None) => Err(Refusal::new(
            "`listen` needs a `secret_file`, since any web page can POST even to loopback; make one with `(umask 077; openssl rand -hex 32 > secret)`",
        )),
        (Some(address), Some(secret_file)) => {
            let mut options =
                HttpOptions::new(address, request.resolve(secret_file)).map_err(Refusal::new)?;
            options.keeps_fields = !request.spec.r#where.0.is_empty();
            options.resume = request.cursor().and_then(SourceCursor::http).cloned();
            options.check().map_err(Refusal::new)?;
            Ok(Some(options))
        }
    }
}

/// A body is answered 202 once it is in the store, or without one, once it has been delivered.
pub(super) fn adjust(settings: &mut Settings, request: &Request) {
    if request.spec.listen.is_none() {
        return;
    }
    let has_store = request.save_every.is_some();
    // `auto` never shows a log's usual failures, so keeping them would fill any room.
    settings.keeps_unshown = has_store && !request.spec.is_auto();
    if !has_store {
        settings.window = settings.window.min(LONGEST_WINDOW_WITHOUT_STORE);
    }
}

pub(super) fn warning(request: &Request) -> Option<String> {
    let address = HttpOptions::new(request.spec.listen.as_ref()?, "").ok()?.address;
    (!address.ip().is_loopback()).then(|| {
        format!("{address} is not loopback, and requests and their secret reach it unencrypted; TLS is the job of a proxy in front")
    })
}
