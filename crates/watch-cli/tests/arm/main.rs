//! `watch arm` in the foreground, on real files and processes.

mod auto;
mod cursor;
mod endings;
mod files;
mod handoff;
mod hearing;
mod last_words;
mod news;
mod ready;
mod rig;
mod waking;
