//! Sources on real files and processes.

mod commands;
mod confinement;
mod files;
mod groups;
mod listener;
mod model;
mod processes;
mod resuming;
mod scratch;
mod subprocess;
mod usage;
