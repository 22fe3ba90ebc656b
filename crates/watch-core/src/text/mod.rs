//! From raw bytes to clean lines that are safe to show.

pub(crate) mod assembler;
mod census;
pub(crate) mod clean;
pub(crate) mod display;
pub(crate) mod encoding;
pub(crate) mod private_key;
pub(crate) mod redact;
