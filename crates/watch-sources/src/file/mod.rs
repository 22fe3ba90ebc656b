//! Files as a source: one path, or many.

mod advice;
mod archives;
mod copies;
mod cursor;
mod ends;
mod fingerprint;
mod follower;
mod following;
mod generations;
mod glob;
mod handle;
mod holes;
mod mounts;
mod names;
mod opener;
mod peers;
mod remarks;
mod resume;
mod rotation;
mod rotation_history;
mod route;
mod siblings;
mod single;
mod stored_path;
mod stream;
mod writers;

pub use self::advice::pattern_advice;
pub use self::cursor::{Cursor, Mark};
pub use self::ends::read_ends;
pub(crate) use self::following::Following;
pub(crate) use self::glob::GlobSource;
pub use self::glob::{GlobCursor, GlobCursorPart, GlobPatterns};
pub(crate) use self::mounts::RemoteMount;
pub use self::mounts::is_on_remote_mount;
pub(crate) use self::opener::Opener;
pub(crate) use self::single::SingleFile;
