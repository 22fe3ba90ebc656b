//! A hub in simulated time, with its records in a map.

mod checkpoints;
mod rig;
mod table;
mod waking;
