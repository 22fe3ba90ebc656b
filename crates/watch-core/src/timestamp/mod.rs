//! The times that logs give their lines.
//!
//! Events only ask whether a line has a time and where it ends, which a flood asks of every line.
//! A replay reads its value too, with a [`TimeReader`].

mod reader;
mod written;

pub use reader::{StatedTime, TimeReader};
pub use written::WrittenTime;
pub(crate) use written::{carriers_time_length, has_time};
