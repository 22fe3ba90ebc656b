//! Sources on real files and processes.

mod commands;
mod confinement;
mod copies;
mod files;
mod glob_losses;
mod glob_model;
mod globs;
mod groups;
mod http;
mod listener;
mod model;
mod old_writers;
mod processes;
mod resuming;
mod scratch;
mod subprocess;
mod usage;
