//! The database as a file: creating it, checking its format, and setting a damaged one aside.
//!
//! The write-ahead log outlives a connection, and is folded into the database only once it has grown.
//! So a small run waits for no disk, while a power cut can lose the latest runs but damage nothing.

use crate::{Result, StoreError};
use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const FORMAT: i64 = 1;
const SIGNATURE: &[u8] = b"SQLite format 3\0";
const LOG: &str = "-wal";
const SUFFIXES: [&str; 3] = ["", LOG, "-shm"];
/// Each first connection reads the whole log, which at this size takes a fraction of a millisecond.
const LONGEST_LOG: u64 = 512 << 10;
/// Writers hold the lock for milliseconds, except in `upgrade` and `prune`.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn database(folder: &Utf8Path) -> Utf8PathBuf {
    folder.join("history.db")
}

fn size_of(folder: &Utf8Path, suffix: &str) -> u64 {
    fs::metadata(format!("{}{suffix}", database(folder))).map_or(0, |file| file.len())
}

/// Bytes on disk.
pub fn size(folder: &Utf8Path) -> u64 {
    SUFFIXES.iter().map(|suffix| size_of(folder, suffix)).sum()
}

pub fn identity(folder: &Utf8Path) -> Result<u64> {
    let path = database(folder);
    Ok(fs::metadata(&path).map_err(StoreError::file(path))?.ino())
}

pub fn open(folder: &Utf8Path, warnings: &mut Vec<String>) -> Result<Connection> {
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(ignore, "*\n"))
            .map_err(StoreError::file(folder))?;
    }
    let _turn = take_turn(folder)?;
    match connect(folder) {
        Err(StoreError::Damaged(cause)) => {
            warnings.push(StoreError::SetAside { cause, kept: set_aside(folder)? }.to_string());
            connect(folder)
        }
        other => other,
    }
}

/// Only one process at a time creates or replaces the database.
fn take_turn(folder: &Utf8Path) -> Result<File> {
    let turn = File::open(folder).map_err(StoreError::file(folder))?;
    // Some network file systems cannot lock a folder. SQLite's own locks still keep the data whole.
    turn.lock().ok();
    Ok(turn)
}

fn connect(folder: &Utf8Path) -> Result<Connection> {
    let path = database(folder);
    check_signature(&path)?;
    let db = Connection::open(&path)?;
    db.busy_timeout(PATIENCE)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    match db.query_row("PRAGMA user_version", [], |row| row.get(0))? {
        FORMAT => {}
        0 => create(&db)?,
        found => {
            // With nothing to fold in, closing only removes the side files that looking has made.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, size_of(folder, LOG) > 0)?;
            return Err(StoreError::Newer { path, found, known: FORMAT });
        }
    }
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000")?;
    Ok(db)
}

/// SQLite would take the first page from the log, and so miss that the file itself was overwritten.
fn check_signature(path: &Utf8Path) -> Result<()> {
    // Closing a file drops every lock that the process has on it, so look only before the first connection.
    static CHECKED: Mutex<BTreeSet<Utf8PathBuf>> = Mutex::new(BTreeSet::new());
    let mut checked = CHECKED.lock().unwrap_or_else(PoisonError::into_inner);
    if checked.insert(path.to_owned())
        && let Ok(file) = File::open(path)
    {
        let mut head = Vec::new();
        file.take(SIGNATURE.len() as u64).read_to_end(&mut head).map_err(StoreError::file(path))?;
        if !head.is_empty() && head != SIGNATURE {
            return Err(StoreError::damaged("it is not a database"));
        }
    }
    Ok(())
}

fn create(db: &Connection) -> Result<()> {
    if db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        return Err(StoreError::damaged("it is not a database of muster's"));
    }
    let schema = include_str!("schema.sql");
    Ok(db.execute_batch(&format!(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
         BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT}; COMMIT;"
    ))?)
}

fn set_aside(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let mut names = (1u64..).map(|count| folder.join(format!("damaged-{count}.db")));
    let kept = names.find(|name| !name.exists()).expect("a folder holds finitely many files");
    // The log goes first: left behind, it would be applied to the new database.
    for suffix in SUFFIXES.iter().rev() {
        let from = format!("{}{suffix}", database(folder));
        if Utf8Path::new(&from).exists() {
            fs::rename(&from, format!("{kept}{suffix}")).map_err(StoreError::file(from))?;
        }
    }
    Ok(kept)
}

/// Sets the database aside if `error` shows it to be damaged, so that the next command starts afresh.
pub fn retire(folder: &Utf8Path, opened: u64, error: StoreError) -> StoreError {
    let StoreError::Damaged(cause) = &error else { return error };
    let _turn = take_turn(folder);
    if identity(folder).is_ok_and(|present| present == opened)
        && let Ok(kept) = set_aside(folder)
    {
        return StoreError::SetAside { cause: cause.clone(), kept };
    }
    error
}

/// Folds a long log into the database, unless that means waiting for others.
pub fn trim_log(folder: &Utf8Path, db: &Connection) -> Result<()> {
    if size_of(folder, LOG) > LONGEST_LOG {
        db.busy_timeout(Duration::ZERO)?;
        // If this fails, all is still in the log, and the next run tries again.
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").ok();
        db.busy_timeout(PATIENCE)?;
    }
    Ok(())
}
