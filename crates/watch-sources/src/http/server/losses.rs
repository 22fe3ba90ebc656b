//! Says that requests with the right secret were refused, since GitHub never sends one again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::refusal::PostRefusal;
use crate::lock;

/// A burst of refusals is one remark.
const GATHER_FOR: Duration = Duration::from_secs(1);
/// A sender that keeps trying must not cost a wake each time.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Losses {
    by_cause: Mutex<BTreeMap<PostRefusal, Unsaid>>,
    added: Notify,
}

struct Unsaid {
    count: u64,
    due: Instant,
}

impl Losses {
    pub(super) fn add(&self, refusal: PostRefusal) {
        let due = Instant::now() + GATHER_FOR;
        let mut by_cause = lock(&self.by_cause);
        let unsaid = by_cause.entry(refusal).or_insert(Unsaid { count: 0, due });
        if unsaid.count == 0 {
            unsaid.due = unsaid.due.max(due);
            self.added.notify_one();
        }
        unsaid.count += 1;
    }

    /// Cancel safe.
    pub(super) async fn next_remark(&self) -> String {
        loop {
            match self.take_due(Instant::now()) {
                Ok(remark) => return remark,
                Err(None) => self.added.notified().await,
                Err(Some(due)) => tokio::select! {
                    () = self.added.notified() => {}
                    () = sleep_until(due) => {}
                },
            }
        }
    }

    /// Fails with the time at which one is due, if any is.
    fn take_due(&self, now: Instant) -> Result<String, Option<Instant>> {
        let mut by_cause = lock(&self.by_cause);
        let waiting = by_cause.iter_mut().filter(|(_, unsaid)| unsaid.count > 0);
        let (refusal, unsaid) = waiting.min_by_key(|(_, unsaid)| unsaid.due).ok_or(None)?;
        if unsaid.due > now {
            return Err(Some(unsaid.due));
        }
        let Unsaid { count, .. } =
            std::mem::replace(unsaid, Unsaid { count: 0, due: now + REPEAT_AFTER });
        Ok(format!(
            "{count} request(s) were refused with {}, and are lost unless they are sent again: {}",
            refusal.status().as_u16(),
            refusal.reason()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_cause_is_said_soon_and_then_rarely_with_its_count() {
        let (losses, start) = (Losses::default(), Instant::now());
        let mut said = Vec::new();
        let mut listen = async || {
            let remark = losses.next_remark().await;
            said.push(format!("{}s: {}", start.elapsed().as_secs(), &remark[..34]));
        };
        (0..3).for_each(|_| losses.add(PostRefusal::Full));
        listen().await;
        (0..5).for_each(|_| losses.add(PostRefusal::Full));
        losses.add(PostRefusal::TooLarge);
        listen().await;
        listen().await;
        let expected = [
            "1s: 3 request(s) were refused with 503",
            "2s: 1 request(s) were refused with 413",
            "601s: 5 request(s) were refused with 503",
        ];
        assert_eq!(said, expected);
    }
}
