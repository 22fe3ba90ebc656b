//! A place in any kind of source from which to resume.

use crate::{Cursor, GlobCursor, HttpCursor, NatsCursor};

/// Where a source stopped, for the `resume` of a later one's options.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceCursor {
    /// In one file.
    File(Cursor),
    /// In several files.
    Glob(GlobCursor),
    /// In a subject.
    Nats(NatsCursor),
    /// Among the requests to a port.
    Http(HttpCursor),
}

impl SourceCursor {
    /// `None` unless it is of one file.
    pub fn file(&self) -> Option<&Cursor> {
        if let Self::File(cursor) = self { Some(cursor) } else { None }
    }

    /// `None` unless it is of several files.
    pub fn glob(&self) -> Option<&GlobCursor> {
        if let Self::Glob(cursor) = self { Some(cursor) } else { None }
    }

    /// `None` unless it is of a subject.
    pub fn nats(&self) -> Option<&NatsCursor> {
        if let Self::Nats(cursor) = self { Some(cursor) } else { None }
    }

    /// `None` unless it is of a port.
    pub fn http(&self) -> Option<&HttpCursor> {
        if let Self::Http(cursor) = self { Some(cursor) } else { None }
    }
}

/// The stored form of an `Option<SourceCursor>`, for `#[serde(flatten, with = …)]`.
pub mod stored_cursor {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::SourceCursor;

    /// At most one is set. `cursor` is written even when it is null.
    #[derive(Serialize, Deserialize)]
    struct CursorKeys<F, G, N, H> {
        cursor: Option<F>,
        #[serde(skip_serializing_if = "Option::is_none")]
        glob: Option<G>,
        #[serde(skip_serializing_if = "Option::is_none")]
        nats: Option<N>,
        #[serde(skip_serializing_if = "Option::is_none")]
        http: Option<H>,
    }

    /// Writes the key of the cursor's kind.
    pub fn serialize<S: Serializer>(
        cursor: &Option<SourceCursor>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let keys = CursorKeys {
            cursor: cursor.as_ref().and_then(SourceCursor::file),
            glob: cursor.as_ref().and_then(SourceCursor::glob),
            nats: cursor.as_ref().and_then(SourceCursor::nats),
            http: cursor.as_ref().and_then(SourceCursor::http),
        };
        keys.serialize(to)
    }

    /// Reads whichever key is set.
    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<SourceCursor>, D::Error> {
        let CursorKeys { cursor, glob, nats, http } = CursorKeys::deserialize(from)?;
        let files = cursor.map(SourceCursor::File).or(glob.map(SourceCursor::Glob));
        Ok(files.or(nats.map(SourceCursor::Nats)).or(http.map(SourceCursor::Http)))
    }
}
