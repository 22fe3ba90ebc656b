//! Turns a stream's bytes into small notices for an AI agent.
//!
//! A [`Watch`] decides how one watch ends, and holds a [`Listener`], which assembles lines,
//! filters and batches them, attaches stack traces and masks secrets.
//!
//! A [`Notice`] renders within a byte cap, and folds a flood so that the line that
//! matters survives. Nothing here does IO or reads a clock: the caller passes bytes and instants.
//!
//! ```
//! use std::time::Instant;
//! use watch_core::{Heading, Listener, Pattern, Settings};
//!
//! let mut settings = Settings::default();
//! settings.filter.patterns = vec![Pattern::new(r"error(?!.*retrying)", false)?];
//! let now = Instant::now();
//! let mut listener = Listener::new(settings, now)?;
//!
//! listener.handle_bytes(now, 0, 0, b"error, retrying\nok\n\x1b[31merror\x1b[0m: disk full\n");
//! let due = listener.deadline().expect("a line waits");
//! let notice = listener.poll(due).expect("it is due");
//!
//! let text = notice.render(&Heading::new("build", "watch-1"), 4096).text;
//! assert_eq!(text, "[watch build · watch-1] 1 line:\nerror: disk full");
//! # Ok::<(), watch_core::PatternError>(())
//! ```

mod audience;
mod auto;
mod duration;
mod event;
mod features;
mod filter;
mod fleet;
mod fold;
mod level;
mod lines;
mod listener;
mod notice;
mod origins;
mod pattern;
mod reason;
mod redactor;
mod seen;
mod severity;
mod stencil;
mod survey;
mod text;
mod timestamp;
mod watch;

pub use audience::{Audience, Mention};
pub use auto::Attention;
pub use duration::{DurationError, format_duration, format_roughly, parse_duration};
pub use features::Measure;
pub use filter::{Condition, ConditionError, Filter, fit_json};
pub use fleet::{FleetHost, FleetMessage};
pub use fold::{Example, HeardAs, KindId, KnownKind, KnownKinds, Outline, Recognized, Repeats};
pub use lines::{Line, Lines, NewestLines, TakenLines, trimmed_marker};
pub use listener::{BUFFERING_HINT, Listener, Settings, Trial};
pub use notice::{
    Heading, Lapse, Notice, NoticeBuilder, Rendered, Withheld, quote_lines, unshown_lines,
};
pub use origins::Origins;
pub use pattern::{Pattern, PatternError};
pub use redactor::Redactor;
pub use seen::Seen;
pub use survey::{
    Arrivals, Census, CensusRow, OldLog, PastReport, Survey, presence_key, read_past,
};
pub use text::display::{one_line, printable};
pub use text::encoding::{Encoding, EncodingError};
pub use text::safe_stream::{SafeStream, safe_text};
pub use text::secrets::known::KnownSecrets;
pub use timestamp::{LogStart, TimeFormat, TimeReader, UnreadableTimes};
pub use watch::{
    Carryover, Exit, LeftBehind, NamedProcess, ReadyTeller, Resistance, Settlement, SourceEnd,
    Status, Terms, Watch, Watched,
};

/// A line is cut after this many raw bytes.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// Lets serde leave a field out.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
