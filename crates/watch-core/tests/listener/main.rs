//! The listener from outside, in simulated time.

mod batching;
mod cases;
mod conditions;
mod fleet;
mod floods;
mod folding;
mod last_lines;
mod origins;
mod redraws;
mod rig;
mod text;
mod traces;
mod turns;
