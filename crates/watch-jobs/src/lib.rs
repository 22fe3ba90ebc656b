//! Runs watches as jobs and wakes their owners under a budget. This is the crate to embed.
//!
//! Describe a watch with a [`WatchSpec`], arm it in a [`LocalRegistry`], and take [`Wake`]s from
//! its owner's [`Inbox`]. A host with a job registry of its own implements [`Registry`] instead.
//!
//! ```
//! use watch_jobs::{Limits, LocalRegistry, Request, WatchSpec};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), watch_jobs::Refusal> {
//! let mut spec = WatchSpec::default();
//! spec.command = Some("echo compiling; echo 'error: no such module'; sleep 60".into());
//! spec.pattern = "error".into();
//!
//! let registry = LocalRegistry::new(Limits::default())?;
//! registry.arm(&Request::new("agent", spec))?;
//!
//! let inbox = registry.inbox("agent");
//! let wake = inbox.next_wake().await;
//! assert_eq!(wake.text, "[watch echo · watch-1] 1 line:\nerror: no such module");
//! inbox.acknowledge(wake.id);
//! inbox.set_busy(false);
//! # Ok(())
//! # }
//! ```

mod clock;
mod cursor_file;
mod exec;
mod inbox;
mod job;
mod local;
mod progress;
mod registry;
mod replay;
mod spec;
mod stderr_tail;
mod store;
mod triage;
mod why;

pub use cursor_file::CursorFile;
pub use exec::{Exec, ExecOutput};
pub use inbox::{Inbox, Lease, Sink};
pub use job::{Activity, Control, Report};
pub use local::{BacklogRead, Health, JobView, LentOutput, LocalRegistry, Startup};
pub use progress::Progress;
pub use registry::{Registry, arm};
pub use replay::{Replay, ReplayedLog, ReplayedWake, SCOUTED_BYTES};
pub use spec::{
    CommandLine, HeardStream, Limits, LineRate, NatsUrl, Overflow, Paths, Patterns, Refusal,
    Request, Restart, Span, TimerEnd, WatchSpec, resolve_path, spell,
};
pub use stderr_tail::StderrTail;
pub use store::Store;
pub use triage::Judgement;
pub use watch_budget::GateVerdict;
pub use watch_core::{Audience, Heading, Notice, Rendered, Settlement, Status, Survey};
pub use watch_inbox::{
    Change, ConsumedAnswer, Explanation, JobId, JobInfo, JobRecord, Knowledge, KnownLine,
    MessageQueue, Mute, MuteAuthor, MuteOrder, OperatorMessage, Outcome, OwnerState, Part, Reader,
    Remembered, Retry, SentAnswers, Take, Tally, Wake,
};
pub use watch_sources::{SourceCondition, SourceHealth};
