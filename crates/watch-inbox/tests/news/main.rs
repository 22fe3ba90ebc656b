//! What is worth a wake, in simulated time.

mod cooldown;
mod counting;
mod last_lines;
mod mute;
mod resolved;
mod rig;
mod service;
mod threshold;
