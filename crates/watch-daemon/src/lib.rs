//! Keeps an AI agent on watch for weeks, through crashes.
//!
//! [`run`] hosts a [`Profile`]: its standing watches, its agent, a SQLite store, a journal and a
//! control socket. [`serve`] speaks the same control protocol on any pair of streams, for
//! plugins. A [`Client`] talks to either.
//!
//! ```
//! use serde_json::json;
//! use watch_daemon::Client;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // `Client::connect` reaches a running daemon instead.
//! let client = Client::in_process(Default::default())?;
//! client.call(json!({"op": "arm", "watch": {"command": "echo Ready; sleep 60"}})).await?;
//!
//! let wake = client.call(json!({"op": "wait"})).await?;
//! assert_eq!(wake["text"], "[watch echo · watch-1] 1 line:\nReady");
//! client.call(json!({"op": "read", "wake": wake["wake"]})).await?;
//! client.shut_down().await;
//! # Ok(())
//! # }
//! ```

mod agent;
mod control;
mod daemon;
mod error;
mod health;
mod journal;
mod place;
mod profile;
mod standing;
mod store;

pub use control::{Client, ClientError, notice_json, serve, settlement_json};
pub use daemon::run;
pub use error::Error;
pub use place::Place;
pub use profile::{Profile, Review};
