//! SQLite, on a thread of its own so that a slow query can be given up.

use super::{Allowance, Cell, Rejection, Table};
use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, InterruptHandle};
use serde_json::Value as Json;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Database {
    connection: Arc<Mutex<Connection>>,
    interrupt: InterruptHandle,
}

impl Drop for Database {
    fn drop(&mut self) {
        self.interrupt.interrupt();
    }
}

impl Database {
    /// `path` is what follows `sqlite:`.
    pub fn open(root: &Utf8Path, path: &str) -> Result<Self> {
        let connection = match path.strip_prefix("//").unwrap_or(path) {
            ":memory:" => Connection::open_in_memory(),
            path => Connection::open(root.join(path)),
        };
        let connection = connection.with_context(|| format!("cannot open {path}"))?;
        Ok(Self {
            interrupt: connection.get_interrupt_handle(),
            connection: Arc::new(Mutex::new(connection)),
        })
    }

    pub(super) async fn query(
        &self,
        text: String,
        parameters: Option<Vec<Cell>>,
        allowance: Allowance,
    ) -> Result<Table> {
        let connection = self.connection.clone();
        let work = move || {
            let connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
            match parameters {
                Some(parameters) => statement(&connection, &text, &parameters, allowance),
                None => Ok(connection.execute_batch(&text).map(|()| Table::default())?),
            }
        };
        tokio::task::spawn_blocking(work).await?.map_err(|error| {
            match error.downcast_ref::<rusqlite::Error>() {
                Some(cause) => {
                    let code = cause.sqlite_error_code().unwrap_or(rusqlite::ErrorCode::Unknown);
                    Rejection { code: format!("{code:?}"), message: cause.to_string() }.into()
                }
                None => error,
            }
        })
    }
}

fn statement(
    connection: &Connection,
    text: &str,
    parameters: &[Cell],
    mut allowance: Allowance,
) -> Result<Table> {
    let mut statement = connection.prepare(text)?;
    let wanted = statement.parameter_count();
    ensure!(wanted == parameters.len(), "it takes {wanted} parameters, and got {}", parameters.len());
    for index in 1..=wanted {
        // To SQLite `$2` is only a name, numbered by where it first appears.
        let number = statement.parameter_name(index).and_then(|name| name.strip_prefix('$')?.parse().ok());
        let number: usize = number.unwrap_or(index);
        let cell =
            parameters.get(number.wrapping_sub(1)).with_context(|| format!("${number} has no value"))?;
        statement.raw_bind_parameter(index, value(cell)?)?;
    }
    let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
    let changes_before = connection.total_changes();
    let (mut found, mut rows) = (statement.raw_query(), Vec::new());
    while let Some(row) = found.next()? {
        let cells = (0..columns.len()).map(|column| cell(row.get_ref(column)?, &mut allowance));
        rows.push(cells.collect::<Result<_>>()?);
    }
    let changed = connection.total_changes() != changes_before;
    Ok(Table { columns, count: if changed { connection.changes() } else { rows.len() as u64 }, rows })
}

fn value(cell: &Cell) -> Result<Value> {
    Ok(match cell {
        Cell::Plain(Json::Null) => Value::Null,
        Cell::Plain(Json::Bool(truth)) => Value::Integer((*truth).into()),
        Cell::Plain(Json::String(text)) => Value::Text(text.clone()),
        Cell::Plain(Json::Number(number)) => {
            number.as_i64().map_or_else(|| number.as_f64().into(), Value::Integer)
        }
        Cell::Integer(text) => Value::Integer(text.parse().with_context(|| format!("cannot bind {text}"))?),
        Cell::Float(text) => Value::Real(text.parse()?),
        Cell::Bytes(bytes) => Value::Blob(bytes.clone()),
        structure => Value::Text(structure.to_json()),
    })
}

fn cell(value: ValueRef, allowance: &mut Allowance) -> Result<Cell> {
    allowance.spend(value.as_bytes().map_or(0, <[u8]>::len))?;
    Ok(match value {
        ValueRef::Null => Cell::Plain(Json::Null),
        ValueRef::Integer(number) => Cell::integer(number),
        ValueRef::Real(number) => Cell::float(number),
        ValueRef::Text(text) => Cell::Plain(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
    })
}
