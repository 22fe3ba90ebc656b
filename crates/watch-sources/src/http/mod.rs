//! The bodies of HTTP POSTs as a source. All that needs the `http` feature is in `server`.

mod cursor;
mod options;
#[cfg(feature = "http")]
mod server;

pub use self::cursor::HttpCursor;
pub use self::options::HttpOptions;
#[cfg(feature = "http")]
pub(crate) use self::server::HttpSource;

/// Whether an HTTP source takes bodies, or else why it answers 503 at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    /// It takes them.
    Open,
    /// Its caller has no room for more.
    Full,
    /// Its caller cannot make them safe.
    CannotSave,
}
