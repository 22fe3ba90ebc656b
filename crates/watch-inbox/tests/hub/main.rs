//! A hub in simulated time, with its records in a map.

mod checkpoints;
mod last_lines;
mod rig;
mod table;
mod waking;
