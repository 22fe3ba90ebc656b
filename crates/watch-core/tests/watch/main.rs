//! A whole watch from outside, in simulated time.

mod auto;
mod endings;
mod model;
mod poll_wait;
mod processes;
mod questions;
mod readiness;
mod rig;
mod runs;
mod servers;
