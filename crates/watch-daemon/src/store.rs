//! Durable state in SQLite: one table of the registry's records.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use watch_jobs::{Change, LocalRegistry, Store};

use crate::Error;

/// `wtch`, which tells our store from another SQLite file.
const APPLICATION_ID: i32 = 0x7774_6368;
/// The version of the table and of the records in it.
const FORMAT: i32 = 1;

struct Sqlite {
    connection: Connection,
    path: PathBuf,
}

/// Loads the store at `path` into `registry`, which commits there from then on. Nothing is
/// written to a file that is damaged or newer.
pub(crate) fn attach(path: &Path, registry: &LocalRegistry) -> Result<(), Error> {
    let refuse = |problem: String| Error(format!("the store {} {problem}", path.display()));
    let damaged = |cause: String| {
        refuse(format!("is damaged ({cause}); restore it, or move it away to start afresh"))
    };
    let failed = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(
            rusqlite::ErrorCode::DatabaseCorrupt
            | rusqlite::ErrorCode::NotADatabase
            | rusqlite::ErrorCode::Unknown,
        )
        | None => damaged(error.to_string()),
        Some(_) => refuse(format!(
            "cannot be used ({error}); check the disk's free space and the folder's permissions"
        )),
    };
    let connection = Connection::open(path).map_err(failed)?;
    let number =
        |sql: &str| connection.query_row(sql, [], |row| row.get::<_, i32>(0)).map_err(failed);
    let (application, format) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    if format > FORMAT {
        return Err(refuse(format!(
            "has format {format}, from a newer watch; upgrade, since this one reads format {FORMAT}"
        )));
    }
    if (application, format) == (0, 0) && number("SELECT count(*) FROM sqlite_schema")? == 0 {
        let create = format!(
            "PRAGMA auto_vacuum = FULL; BEGIN; CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
        );
        connection.execute_batch(&create).map_err(failed)?;
    } else if (application, format) != (APPLICATION_ID, FORMAT) {
        return Err(damaged("it is not a watch store".into()));
    }
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)).map_err(failed)?;
    if verdict != "ok" {
        return Err(damaged(watch_core::one_line(&verdict, 200)));
    }
    let records = records(&connection).map_err(failed)?;
    // A commit survives SIGKILL without an fsync. A power cut may take back the last few, whole.
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 1048576;";
    connection.execute_batch(settings).map_err(failed)?;
    registry
        .attach(Sqlite { connection, path: path.to_owned() }, records)
        .map_err(|error| damaged(error.to_string()))
}

fn records(connection: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    connection
        .prepare("SELECT key, value FROM records")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}

impl Store for Sqlite {
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> io::Result<()> {
        let mut write = || {
            let transaction = self.connection.transaction()?;
            for Change { key, value, .. } in &mut *changes {
                match value {
                    Some(value) => transaction
                        .prepare_cached("REPLACE INTO records VALUES (?, ?)")?
                        .execute([key, value])?,
                    None => transaction
                        .prepare_cached("DELETE FROM records WHERE key = ?")?
                        .execute([key])?,
                };
            }
            transaction.commit()
        };
        write().map_err(|error| {
            io::Error::other(format!(
                "cannot write the store {} ({error}); check the disk's free space",
                self.path.display()
            ))
        })
    }
}
