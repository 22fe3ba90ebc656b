//! An owner asks what a job knows, and why a line did or did not wake it.

use watch_core::{Listener, Trial};
use watch_inbox::{Explanation, Knowledge};

use crate::LocalRegistry;
use crate::Refusal;
use crate::clock::now;
use crate::spec::Plan;

impl LocalRegistry {
    /// What a job has learnt of its source.
    pub fn knowledge(&self, owner: &str, job: &str) -> Result<Knowledge, Refusal> {
        self.with_hub(|hub| {
            let id = hub.resolve(owner, job)?;
            Ok(hub.inbox(owner).map(|inbox| inbox.knowledge(&id, now())).unwrap_or_default())
        })
    }

    /// Whether a job would wake its owner if its source said `lines` now. It changes nothing.
    pub fn explain(&self, owner: &str, job: &str, lines: &str) -> Result<Explanation, Refusal> {
        let limits = self.limits();
        self.with_hub(|hub| {
            let id = hub.resolve(owner, job)?;
            let Some(job) = hub.job(id.as_str()).filter(|job| job.settlement.is_none()) else {
                return Ok(Explanation::sleeps("ended", "the job has ended"));
            };
            let settings = Plan::without_source(&job.request.spec, &limits)?.settings;
            let is_auto = settings.attention.is_auto();
            Ok(match Listener::try_out(settings, lines, now()).map_err(Refusal::new)? {
                Trial::Excluded => Explanation::sleeps("exclude", "`exclude` drops it"),
                Trial::Unheard if is_auto => Explanation::sleeps(
                    "no_failure",
                    "by its level, status and words it is no failure, so it only counts toward \
                     what is normal",
                ),
                Trial::Unheard => {
                    Explanation::sleeps("filter", "no `pattern` or `where` selects it")
                }
                Trial::Heard(notice) => hub
                    .inbox(owner)
                    .and_then(|inbox| inbox.explain(&id, &notice, now()))
                    .unwrap_or_else(|| Explanation::wakes("heard", "it is heard")),
            })
        })
    }
}
