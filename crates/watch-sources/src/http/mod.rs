//! The bodies of HTTP POSTs as a source. All that needs the `http` feature is in `server`.

#[cfg(not(feature = "http"))]
mod absent;
mod options;
#[cfg(feature = "http")]
mod server;

#[cfg(not(feature = "http"))]
pub(crate) use self::absent::AbsentHttpSource as HttpSource;
pub use self::options::HttpOptions;
#[cfg(feature = "http")]
pub(crate) use self::server::HttpSource;
