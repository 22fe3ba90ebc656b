//! What belongs with a heard line: its stack trace, its source excerpt, the reason for its failure.
//!
//! Lines are judged by their [shape](shape), not by a grammar for each language, once the
//! [envelope](envelope) that a carrier put round them is off. The few words that belong to one format
//! are in [formats](formats). Nothing here runs until a line is heard,
//! apart from the search for [parts](parts) in the output of a carrier that splits lines.

pub(crate) mod envelope;
pub(crate) mod escaped;
pub(crate) mod follow;
mod formats;
mod header;
pub(crate) mod identity;
pub(crate) mod lead_up;
mod library;
pub(crate) mod parts;
pub(crate) mod shape;
pub(crate) mod shorten;
mod shrink;
mod wording;
pub(crate) mod worth;
