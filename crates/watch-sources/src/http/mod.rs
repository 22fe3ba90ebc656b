//! The bodies of HTTP POSTs as a source. All that needs the `http` feature is in `server`.

mod options;
#[cfg(feature = "http")]
mod server;

pub use self::options::HttpOptions;
#[cfg(feature = "http")]
pub(crate) use self::server::HttpSource;
