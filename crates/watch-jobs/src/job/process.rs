//! Keeps a resumed `pid` watch from waiting for a stranger.

use crate::{Refusal, Request};

/// What tells the watch's process from every other that has had or will have its id.
pub(super) fn identify(request: &Request) -> Result<Option<String>, Refusal> {
    let Some(pid) = request.spec.pid else { return Ok(None) };
    let identity = watch_sources::process_identity(pid);
    let earlier = request.resume.as_ref().and_then(|progress| progress.process.as_ref());
    if identity.as_ref().zip(earlier).is_some_and(|(now, earlier)| now != earlier) {
        return Err(Refusal::new(format!("process {pid} has ended, and another has its id now")));
    }
    Ok(identity)
}
