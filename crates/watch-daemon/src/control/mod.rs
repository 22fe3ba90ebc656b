//! The control protocol: JSON lines on a socket or on stdio.

mod arming;
mod caller;
mod client;
mod connection;
mod events;
mod muting;
mod open_requests;
mod peeking;
mod running;
mod service;
mod socket;
mod waiting;
pub mod wire;

pub(crate) use arming::narrowed;
pub use client::Client;
pub use connection::serve;
pub(crate) use socket::Socket;
