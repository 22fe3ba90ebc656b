//! From raw bytes to clean lines that are safe to show.

pub(crate) mod assembler;
mod block_facts;
pub(crate) mod clean;
mod colours;
pub(crate) mod cursor;
pub(crate) mod digits;
pub(crate) mod display;
pub(crate) mod encoding;
mod posing;
pub(crate) mod private_key;
pub(crate) mod rows;
pub(crate) mod safe_stream;
pub(crate) mod screen;
pub(crate) mod secrets;
pub(crate) mod whole_lines;
