//! A cheap command that decides whether a wake is worth the owner's turn.

use std::time::Duration;

use crate::{Exec, Part, StderrTail, Wake};

const PATIENCE: Duration = Duration::from_secs(30);
const DROP: i32 = 1;

/// What [triage](Exec::triage) made of a wake.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Judgement {
    /// The owner gets it.
    Pass,
    /// The command exited 1 with nothing on stderr, so the wake is not worth a turn.
    Drop,
    /// The command ended in this other way, or not in time. The owner gets the wake.
    Failed(String),
}

impl Exec {
    /// Runs it for at most 30 s with a wake on stdin, before the owner gets that. In doubt, the
    /// wake goes. It does not see a wake that has an urgent line, a settlement or a remark without
    /// lines, nor one that has passed before and is sent again.
    pub async fn triage(&self, wake: &Wake) -> Judgement {
        if wake.repeated || wake.parts.iter().any(must_arrive) {
            return Judgement::Pass;
        }
        let stderr = StderrTail::default();
        let exec =
            Self { timeout: PATIENCE, stderr: Some(stderr.clone()), ..self.for_wake(wake.id) };
        match exec.run_to_exit(&wake.text).await {
            Ok((status, _)) if status.success() => Judgement::Pass,
            // Python and Node exit 1 when they crash too, but not in silence.
            Ok((status, _)) => match stderr.last_lines().await.pop() {
                None if status.code() == Some(DROP) => Judgement::Drop,
                None => Judgement::Failed(status.to_string()),
                Some(line) => Judgement::Failed(format!("{status}, with stderr: {line}")),
            },
            Err(error) => Judgement::Failed(error.to_string()),
        }
    }
}

fn must_arrive(part: &Part) -> bool {
    let notice = part.notice.as_ref().map(|(notice, _)| notice);
    part.settlement.is_some()
        || notice.is_some_and(|notice| notice.is_urgent() || notice.count() == 0)
}
