//! Queries with bound parameters. A connection belongs to one script, and closes with it.

mod postgres;
mod sqlite;

use crate::host::Host;
use crate::operation::Answer;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::fmt;

#[derive(Deserialize)]
pub struct Query {
    /// The script's number for the connection. It sends one query at a time on each.
    connection: u32,
    url: String,
    /// Set once a query has been sent, so that a lost connection is not replaced unseen, in the middle
    /// of what the script takes for a transaction.
    opened: bool,
    text: String,
    /// None for a script of several statements.
    parameters: Option<Vec<Cell>>,
}

/// A value in a form that JSON carries without loss.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Cell {
    Plain(Json),
    /// Past 2^53, in decimal.
    Integer(String),
    /// `NaN`, `Infinity` or `-Infinity`.
    Float(String),
    /// The text of a JSON value.
    Json(String),
    Bytes(Vec<u8>),
    List(Vec<Cell>),
}

impl Cell {
    fn integer(number: i64) -> Self {
        if number.unsigned_abs() < 1 << 53 {
            Self::Plain(number.into())
        } else {
            Self::Integer(number.to_string())
        }
    }

    fn float(number: f64) -> Self {
        if number.is_finite() {
            Self::Plain(number.into())
        } else {
            Self::Float(number.to_string().replace("inf", "Infinity"))
        }
    }

    fn to_json(&self) -> String {
        match self {
            Self::Plain(value) => value.to_string(),
            Self::Integer(text) | Self::Json(text) => text.clone(),
            Self::Float(text) => Json::from(text.as_str()).to_string(),
            Self::Bytes(bytes) => Json::from(bytes.as_slice()).to_string(),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::to_json).collect::<Vec<_>>().join(","))
            }
        }
    }
}

#[derive(Default, Serialize)]
struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
    /// The rows that the statement changed, or else returned.
    count: u64,
}

/// Counts a result's bytes while it is still outside the script's heap.
struct Allowance(usize);

impl Allowance {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        let Some(rest) = self.0.checked_sub(bytes + size_of::<Cell>()) else {
            bail!("its result is larger than the memory limit");
        };
        self.0 = rest;
        Ok(())
    }
}

/// The database's own refusal of a statement.
#[derive(Debug)]
pub struct Rejection {
    pub code: String,
    message: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Rejection {}

pub enum Connection {
    Postgres(tokio_postgres::Client),
    Sqlite(sqlite::Database),
}

pub async fn run(host: &Host, query: Query) -> Result<Answer> {
    let kept = host.databases.borrow_mut().remove(&query.connection);
    let url = query.url.strip_prefix("jdbc:").unwrap_or(&query.url);
    let connection = match (kept, url.split_once(':')) {
        (Some(connection), _) => connection,
        (None, _) if query.opened => bail!("the connection was given up when an earlier query timed out"),
        (None, Some(("postgres" | "postgresql", _))) => {
            Connection::Postgres(postgres::connect(&host.shared, url).await?)
        }
        (None, Some(("sqlite", path))) => {
            Connection::Sqlite(sqlite::Database::open(&host.shared.options.root, path)?)
        }
        (None, _) => bail!("a database URL begins with postgres:// or sqlite:"),
    };
    let allowance = Allowance(host.shared.options.memory);
    let table = match &connection {
        Connection::Postgres(client) => {
            postgres::query(client, &query.text, query.parameters, allowance).await
        }
        Connection::Sqlite(database) => database.query(query.text, query.parameters, allowance).await,
    };
    host.databases.borrow_mut().insert(query.connection, connection);
    Ok(serde_json::to_value(table?)?.into())
}
