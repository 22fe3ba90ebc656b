//! Durable state in SQLite: one table of the registry's records.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::types::{FromSqlError, FromSqlResult, Value, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use watch_jobs::{Change, LocalRegistry, Store};

use crate::Error;

/// `wtch`, which tells our store from another SQLite file.
const APPLICATION_ID: i32 = 0x7774_6368;
/// The version of the table and of the records in it.
const FORMAT: i32 = 4;
/// A commit survives SIGKILL without an fsync. A power cut may take back the last few, whole, so
/// the log is [synced](LogSync) before a sender is answered.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 2048; PRAGMA journal_size_limit = 2097152;";
/// A commit writes each page that it touches whole, and changes little in most of them. This is the
/// least that SQLite allows.
const PAGE_BYTES: u32 = 512;
/// Packing a shorter record would hardly save a page.
const PACK_FROM_BYTES: usize = 2 * PAGE_BYTES as usize;
/// Unlike `REPLACE`, this leaves a row in its place, and so writes no page of the index.
const WRITE: &str =
    "INSERT INTO records VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value";
const DELETE: &str = "DELETE FROM records WHERE key = ?";

struct Sqlite {
    connection: Connection,
    path: PathBuf,
    /// The settings and the format are written to the file, so they wait for the first commit.
    is_set_up: bool,
}

/// What keeps a file from being our store.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("is damaged ({0}); restore it, or move it away to start afresh")]
    Damaged(String),
    #[error("has format {0}, from a newer watch; upgrade, since this one reads format {FORMAT}")]
    Newer(i32),
    #[error("cannot be used ({0}); check the disk's free space and the folder's permissions")]
    Unusable(rusqlite::Error),
    #[error("is locked by another program; end that program or its transaction")]
    Locked,
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => Self::Damaged(error.to_string()),
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            Some(_) => Self::Unusable(error),
        }
    }
}

/// Loads the store at `path` into `registry`, which commits there from then on. Nothing is
/// written to a file that is damaged or newer.
pub(crate) fn attach(path: &Path, registry: &LocalRegistry) -> Result<(), Error> {
    let load = || {
        let connection = Connection::open(path)?;
        // Even closing writes, where a killed daemon has left its log.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        check_or_create(&connection)?;
        let records = records(&connection)?;
        let store = Sqlite { connection, path: path.to_owned(), is_set_up: false };
        registry.attach(store, records).map_err(|error| Problem::Damaged(error.to_string()))
    };
    load().map_err(|problem| problem.into_error(path))
}

/// Loads the store at `path` into `registry`, which commits nowhere. A daemon may be using it.
pub(crate) fn copy_into(path: &Path, registry: &LocalRegistry) -> Result<(), Error> {
    struct Nowhere;
    impl Store for Nowhere {}
    let load = || {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        check_or_create(&connection)?;
        let records = records(&connection)?;
        registry.attach(Nowhere, records).map_err(|error| Problem::Damaged(error.to_string()))
    };
    load().map_err(|problem| problem.into_error(path))
}

impl Problem {
    fn into_error(self, path: &Path) -> Error {
        let may_pass = matches!(self, Self::Unusable(_) | Self::Locked);
        let error = if may_pass { Error::failed } else { Error::refused };
        error(format!("the store {} {self}", path.display()))
    }
}

fn check_or_create(connection: &Connection) -> Result<(), Problem> {
    let number = |sql: &str| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, 1..=FORMAT) => {}
        (APPLICATION_ID, format) if format > FORMAT => return Err(Problem::Newer(format)),
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => {
            connection.execute_batch(&format!(
                "PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = FULL; BEGIN;
                 CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
            ))?
        }
        _ => return Err(Problem::Damaged("it is not a watch store".into())),
    }
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        Ok(())
    } else {
        Err(Problem::Damaged(watch_core::one_line(&verdict, 200)))
    }
}

fn records(connection: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    connection
        .prepare("SELECT key, value FROM records")?
        .query_map([], |row| Ok((row.get(0)?, unpacked(row.get_ref(1)?)?)))?
        .collect()
}

/// A record's JSON as the table has it: text or, since format 4 and if it is long, a blob of zlib.
fn packed(json: String) -> Value {
    if json.len() < PACK_FROM_BYTES {
        return Value::Text(json);
    }
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
    let packed = packer.write_all(json.as_bytes()).and_then(|()| packer.finish());
    packed.map_or(Value::Text(json), Value::Blob)
}

fn unpacked(value: ValueRef) -> FromSqlResult<String> {
    let ValueRef::Blob(packed) = value else { return Ok(value.as_str()?.to_owned()) };
    io::read_to_string(ZlibDecoder::new(packed)).map_err(FromSqlError::other)
}

impl Sqlite {
    /// Rebuilds a store that was made with larger pages, in one transaction.
    fn shrink_pages(&self) -> rusqlite::Result<()> {
        let bytes: u32 = self.connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        if bytes == PAGE_BYTES {
            return Ok(());
        }
        self.connection.execute_batch(&format!(
            "PRAGMA journal_mode = DELETE; PRAGMA page_size = {PAGE_BYTES}; VACUUM;"
        ))
    }

    fn write(&mut self, changes: &mut dyn Iterator<Item = Change>) -> rusqlite::Result<()> {
        if !self.is_set_up {
            self.shrink_pages()?;
            self.connection.execute_batch(SETTINGS)?;
            self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        }
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !self.is_set_up {
            // This commit also brings the records of an older format up to date.
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        for Change { key, value, .. } in changes {
            match value {
                Some(value) => transaction.prepare_cached(WRITE)?.execute((key, packed(value)))?,
                None => transaction.prepare_cached(DELETE)?.execute([key])?,
            };
        }
        transaction.commit()?;
        self.is_set_up = true;
        Ok(())
    }
}

impl Store for Sqlite {
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> io::Result<()> {
        let written = self.write(changes);
        // Only the start waits for another program's lock. Later, every watch would wait with it.
        written.and(self.connection.busy_timeout(Duration::ZERO)).map_err(|error| {
            let path = self.path.display();
            if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
                let text = format!("the store {path} {}", Problem::Locked);
                return io::Error::new(io::ErrorKind::WouldBlock, text);
            }
            io::Error::other(format!(
                "cannot write the store {path} ({error}); check the disk's free space"
            ))
        })
    }

    fn syncer(&self) -> Option<Box<dyn FnMut() -> io::Result<()> + Send>> {
        let mut log = LogSync::of(self.path.clone());
        Some(Box::new(move || log.sync()))
    }

    fn keeps_lines(&self) -> bool {
        true
    }
}

/// Syncs the write-ahead log, where a commit stays until SQLite has synced it into the store.
/// SQLite keeps no lock on that file, so a descriptor of our own does no harm.
struct LogSync {
    store: PathBuf,
    log: Option<File>,
}

impl LogSync {
    fn of(store: PathBuf) -> Self {
        Self { store, log: None }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.open_log().and_then(|log| log.sync_data()).map_err(|error| {
            io::Error::other(format!(
                "cannot sync the store {} ({error}); check the disk, then restart the daemon",
                self.store.display()
            ))
        })
    }

    fn open_log(&mut self) -> io::Result<&File> {
        let log = match self.log.take() {
            Some(log) => log,
            None => {
                let store = self.store.canonicalize()?;
                // We may have just made these. One that cannot be synced is none of ours.
                for folder in store.ancestors().skip(1) {
                    let _ = File::open(folder).and_then(|folder| folder.sync_all());
                }
                let mut log = store.into_os_string();
                log.push("-wal");
                File::open(log)?
            }
        };
        Ok(self.log.insert(log))
    }
}
