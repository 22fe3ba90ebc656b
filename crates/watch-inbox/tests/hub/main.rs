//! A hub in simulated time, with its records in a map.

mod age;
mod checkpoints;
mod clock_jumps;
mod last_lines;
mod rig;
mod table;
mod unhandled;
mod waking;
