//! One daemon's wakes as another's notices: the message between them, and who has been sending.
//!
//! An edge packs a wake into a [`FleetMessage`]. The centre gives it to
//! [`Listener::handle_forwarded`](crate::Listener::handle_forwarded).

mod message;
mod packing;
mod remarks;
mod roster;
mod splitting;

pub use message::FleetMessage;
pub(crate) use message::{Cut, WireEvent, WireKind, WireLine};
pub(crate) use remarks::HostRemarks;
pub use roster::FleetHost;
pub(crate) use roster::Roster;
