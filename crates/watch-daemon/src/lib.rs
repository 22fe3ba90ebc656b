//! Keeps an AI agent on watch for weeks, through crashes.
//!
//! [`run`] hosts a [`Profile`]: its standing watches, its agent, a SQLite store, a journal and a
//! control socket. [`serve`] speaks the same control protocol on any pair of streams, for
//! plugins. A [`Client`] talks to either.
//!
//! ```
//! use watch_daemon::Client;
//! use watch_daemon::protocol::{Arm, Read, Wait};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // `Client::connect` reaches a running daemon instead.
//! let client = Client::in_process(Default::default())?;
//! let mut arm = Arm::default();
//! arm.watch.command = Some("echo Ready; sleep 60".into());
//! client.send(&arm).await?;
//!
//! let woken = client.send(&Wait::default()).await?;
//! assert_eq!(woken.text, "[watch echo · watch-1] 1 line:\nReady");
//! client.send(&Read::wake(woken.wake)).await?;
//! client.shut_down().await;
//! # Ok(())
//! # }
//! ```

mod agent;
mod approvals;
mod caps;
mod control;
mod daemon;
mod deafness;
mod descriptors;
mod error;
mod health;
mod history;
mod hooks;
mod host;
mod journal;
mod messages;
mod overview;
mod pacer;
mod place;
mod profile;
pub mod protocol;
mod removal;
mod standing;
mod state_folder;
mod store;
mod suggestions;
mod troubles;

pub use control::{Client, serve, wire};
pub use daemon::run;
pub use error::{Error, ErrorCode};
pub use history::read_history;
pub use overview::Overview;
pub use place::Place;
pub use profile::{Agent, Permissions, Profile, Review};
