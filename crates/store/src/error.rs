//! What can go wrong with a store.

use camino::Utf8PathBuf;
use rusqlite::ErrorCode;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "{path} was written by a newer muster (format {found}; this one reads {known}); \
         upgrade muster, or move the file away to start a new history"
    )]
    Newer { path: Utf8PathBuf, found: i64, known: i64 },
    #[error("the store is damaged ({0})")]
    Damaged(String),
    #[error("the store was damaged ({cause}); it is kept as {kept}, and a new history begins")]
    SetAside { cause: String, kept: Utf8PathBuf },
    #[error("{path}:1: cannot import it: {cause}")]
    Foreign { path: Utf8PathBuf, cause: String },
    #[error("the import was stopped, and nothing of it is kept")]
    Stopped,
    #[error("cannot use the store: {0}")]
    Database(String),
    #[error("cannot use {path}: {cause}")]
    File { path: Utf8PathBuf, cause: std::io::Error },
}

impl StoreError {
    pub(crate) fn file(path: impl Into<Utf8PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged(error),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for StoreError {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::damaged(error)
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(error)
    }
}
