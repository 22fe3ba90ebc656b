//! Owners' jobs, and their notices from arrival to acknowledgement.
//!
//! A [`Hub`] holds the table of jobs, an inbox for each owner, and what is to be saved.
//! An [`OwnerInbox`] holds every rule about holding, reading, waking, retrying and acknowledging.
//! Neither does IO or reads a clock: a driver calls a method for each input, polls for wakes and
//! events, and comes back at [`poll_timeout`](OwnerInbox::poll_timeout).
//!
//! ```
//! use std::time::{Instant, SystemTime};
//! use watch_core::{Listener, Settings};
//! use watch_inbox::{JobInfo, Moment, Outcome, OwnerInbox, Rules, Take};
//!
//! let (now, wall) = (Instant::now(), SystemTime::now());
//! let mut listener = Listener::new(Settings::default(), now)?;
//! listener.handle_bytes(now, 0, 0, b"disk full\n");
//!
//! let mut inbox = OwnerInbox::new(Rules::default(), Moment::new(now, wall));
//! inbox.open_job(JobInfo { id: "watch-1".into(), label: "app".into(), ..JobInfo::default() });
//! inbox.handle_report(&"watch-1".into(), listener.flush(now), None, Moment::new(now, wall));
//!
//! let wake = inbox.poll_wake(Take::Turn, now).expect("the owner is idle and has credit");
//! assert_eq!(wake.text, "[watch app · watch-1] 1 line:\ndisk full");
//! inbox.handle_outcome(wake.id, Outcome::Acknowledged, now);
//! # Ok::<(), watch_core::PatternError>(())
//! ```
//!
//! # Where the rules are
//!
//! | Question | Module |
//! | --- | --- |
//! | May a job be armed, and how long is it remembered? | `hub/table.rs`, `hub/history.rs` |
//! | How far may a source move on? | `hub/reports.rs`, `hub/checkpoints.rs` |
//! | What happens to a report? | `inbox/holding.rs` |
//! | Which of its lines are news? | `memory/`, `inbox/news.rs` |
//! | May a wake go now, and which? | `inbox/waking.rs` |
//! | What goes into it? | `inbox/loading.rs`, `queue.rs`, `wake.rs` |
//! | What if it fails? | `inbox/outcomes.rs`, `retry.rs`, `redelivery.rs` |
//! | What does reading take back? | `inbox/reading.rs`, `backlog.rs` |
//! | What is saved? | `hub/saving.rs`, `saved/` |

mod backlog;
mod clock;
mod ending;
mod held;
mod hub;
mod ids;
mod inbox;
mod job;
mod last_shown;
mod log;
mod memory;
mod messages;
mod mute_order;
mod outstanding;
mod queue;
mod reader;
mod record_key;
mod redelivery;
mod refusal;
mod retry;
mod rules;
mod saved;
mod spans;
mod wake;

pub use backlog::Excerpt;
pub use ending::Announcer;
pub use hub::{
    Address, Change, Checkpoint, Hub, HubEvent, JobRecord, JobRequest, JobTerms, ProgressPart,
    Resumable, Tally,
};
pub use ids::{JobId, JobInfo, WakeId};
pub use inbox::{InboxEvent, Outcome, OwnerInbox, OwnerState, Take};
pub use memory::{
    Auto, Explanation, Knowledge, KnownLine, LONGEST_MUTE, MAX_MUTES, Mute, Muted, NewsRules, Rate,
    RateError, Remembered,
};
pub use messages::{MessageQueue, OperatorMessage};
pub use mute_order::{MuteAuthor, MuteOrder};
pub use reader::Reader;
pub use record_key::RecordKey;
pub use redelivery::{ConsumedAnswer, SentAnswers};
pub use refusal::Refusal;
pub use retry::Retry;
pub use rules::{Moment, Rules, Uptime};
pub use saved::Restoring;
pub use wake::{Part, Wake};
