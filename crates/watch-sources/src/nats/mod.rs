//! NATS JetStream, as a source and as a place to publish to.
//!
//! Options and cursors are always here, so that a build without the `nats` feature keeps what a
//! build with it stored. All that talks to a broker is in `client`.

mod broker;
#[cfg(feature = "nats")]
mod client;
mod cursor;
mod options;

pub use self::broker::NatsBroker;
#[cfg(feature = "nats")]
pub(crate) use self::client::NatsSource;
#[cfg(feature = "nats")]
pub use self::client::{NatsPublisher, PublishFault};
pub use self::cursor::NatsCursor;
pub use self::options::NatsOptions;
