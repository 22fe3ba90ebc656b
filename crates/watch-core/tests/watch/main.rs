//! A whole watch from outside, in simulated time.

mod endings;
mod model;
mod readiness;
mod rig;
mod runs;
