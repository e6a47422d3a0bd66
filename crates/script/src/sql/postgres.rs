//! PostgreSQL. Parameters go as text, so that the server reads each as the type that the statement
//! needs there; results of any but the basic types are put into JSON by the server too.

use super::{Allowance, Cell, Rejection, Table};
use crate::Tls;
use crate::interpreter::Shared;
use anyhow::{Context as _, Result, anyhow, ensure};
use bytes::BytesMut;
use futures_util::Stream;
use serde_json::Value as Json;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, Socket};
use tokio_rustls::TlsConnector;
use url::Url;

type Failure = Box<dyn std::error::Error + Sync + Send>;

/// `sslmode` means what it does to libpq: only `verify-ca` and `verify-full` check the certificate.
pub async fn connect(shared: &Shared, url: &str) -> Result<Client> {
    let mut tls = Tls { verify: Some(false), ..Tls::default() };
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut rest = Vec::new();
    for (pair, (key, value)) in query.split('&').zip(url::form_urlencoded::parse(query.as_bytes())) {
        match &*key {
            "sslmode" if value.starts_with("verify-") => {
                tls.verify = Some(true);
                rest.push("sslmode=require");
            }
            "sslrootcert" => tls.ca = Some((*value).into()),
            "sslcert" => tls.cert = Some((*value).into()),
            "sslkey" => tls.key = Some((*value).into()),
            _ => rest.push(pair),
        }
    }
    let config: Config = format!("{address}?{}", rest.join("&")).parse().map_err(explain)?;
    let connector = shared.tls.connector(&shared.options, &tls.over(&shared.options.tls))?;
    let server =
        Url::parse(address).map(|url| url[url::Position::BeforeHost..].to_owned()).unwrap_or_default();
    let (client, driver) = config
        .connect(Encryption { connector, name: String::new() })
        .await
        .map_err(explain)
        .with_context(|| format!("cannot connect to PostgreSQL at {server}"))?;
    tokio::task::spawn_local(driver);
    Ok(client)
}

fn explain(error: tokio_postgres::Error) -> anyhow::Error {
    match error.as_db_error() {
        Some(cause) => {
            let lines = [Some(cause.message()), cause.detail(), cause.hint()];
            let message = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
            Rejection { code: cause.code().code().to_owned(), message }.into()
        }
        None => error.into(),
    }
}

pub(super) async fn query(
    client: &Client,
    text: &str,
    parameters: Option<Vec<Cell>>,
    mut allowance: Allowance,
) -> Result<Table> {
    let Some(parameters) = parameters else {
        return client.batch_execute(text).await.map(|()| Table::default()).map_err(explain);
    };
    let statement = client.prepare(text).await.map_err(explain)?;
    let wanted = statement.params().len();
    ensure!(wanted == parameters.len(), "it takes {wanted} parameters, and got {}", parameters.len());
    let mut stream = pin!(client.query_raw(&statement, &parameters).await.map_err(explain)?);
    let mut rows = Vec::new();
    let mut foreign = Vec::new();
    while let Some(row) = poll_fn(|context| stream.as_mut().poll_next(context)).await {
        let row = row.map_err(explain)?;
        let mut cells = Vec::with_capacity(row.len());
        for (at, column) in statement.columns().iter().enumerate() {
            let raw: Option<Raw> = row.try_get(at)?;
            allowance.spend(raw.as_ref().map_or(0, |raw| raw.0.len()))?;
            let mut cell = None;
            if let Some(raw) = raw {
                cell = basic(column.type_(), &raw.0).map_err(|error| anyhow!(error))?;
                if cell.is_none() {
                    foreign.push((rows.len(), at, raw));
                }
            }
            cells.push(cell.unwrap_or(Cell::Plain(Json::Null)));
        }
        rows.push(cells);
    }
    // A statement may have 1,664 columns.
    for part in foreign.chunks(1000) {
        let typed: Vec<_> = part
            .iter()
            .map(|(_, at, raw)| (raw as &(dyn ToSql + Sync), statement.columns()[*at].type_().clone()))
            .collect();
        let conversions = typed.iter().zip(1..).map(|((_, kind), number)| match *kind {
            // As a JSON number it would lose digits.
            Type::NUMERIC => format!("to_json(${number}::text)::text"),
            Type::NUMERIC_ARRAY => format!("to_json(${number}::text[])::text"),
            _ => format!("to_json(${number})::text"),
        });
        let text = format!("select {}", conversions.collect::<Vec<_>>().join(","));
        let converted = client.query_typed_one(&text, &typed).await.map_err(explain);
        let converted = converted.context("cannot read a column; cast it to text")?;
        for (index, (row, at, _)) in part.iter().enumerate() {
            rows[*row][*at] = Cell::Json(converted.try_get(index)?);
        }
    }
    let columns = statement.columns().iter().map(|column| column.name().to_owned()).collect();
    Ok(Table { columns, count: stream.rows_affected().unwrap_or(rows.len() as u64), rows })
}

fn basic(kind: &Type, raw: &[u8]) -> Result<Option<Cell>, Failure> {
    Ok(Some(match *kind {
        Type::VOID => Cell::Plain(Json::Null),
        Type::BOOL => Cell::Plain(bool::from_sql(kind, raw)?.into()),
        Type::INT2 => Cell::integer(i16::from_sql(kind, raw)?.into()),
        Type::INT4 => Cell::integer(i32::from_sql(kind, raw)?.into()),
        Type::INT8 => Cell::integer(i64::from_sql(kind, raw)?),
        Type::OID => Cell::integer(u32::from_sql(kind, raw)?.into()),
        // By way of its digits, so that 0.1 does not become 0.10000000149.
        Type::FLOAT4 => Cell::float(f32::from_sql(kind, raw)?.to_string().parse()?),
        Type::FLOAT8 => Cell::float(f64::from_sql(kind, raw)?),
        Type::BYTEA => Cell::Bytes(raw.to_vec()),
        _ if <String as FromSql>::accepts(kind) => Cell::Plain(String::from_sql(kind, raw)?.into()),
        _ => return Ok(None),
    }))
}

impl Cell {
    /// The value as PostgreSQL reads it from a literal. None is NULL.
    fn literal(&self) -> Option<String> {
        Some(match self {
            Self::Plain(Json::Null) => return None,
            Self::Plain(Json::String(text)) | Self::Float(text) => text.clone(),
            Self::Bytes(bytes) => {
                bytes.iter().fold("\\x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
            }
            Self::List(items) => {
                let element = |item: &Self| match item.literal() {
                    None => "NULL".to_owned(),
                    Some(inner) if matches!(item, Self::List(_)) => inner,
                    Some(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
                };
                format!("{{{}}}", items.iter().map(element).collect::<Vec<_>>().join(","))
            }
            other => other.to_json(),
        })
    }
}

impl ToSql for Cell {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let text = match (self, kind) {
            (Self::List(_), &Type::JSON | &Type::JSONB) => Some(self.to_json()),
            _ => self.literal(),
        };
        Ok(text.map_or(IsNull::Yes, |text| {
            out.extend_from_slice(text.as_bytes());
            IsNull::No
        }))
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// A value of any type, in the server's binary form.
#[derive(Debug)]
struct Raw(Vec<u8>);

impl FromSql<'_> for Raw {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(Self(raw.to_vec()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Raw {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// rustls in the shape that tokio-postgres asks for.
struct Encryption {
    connector: TlsConnector,
    name: String,
}

impl MakeTlsConnect<Socket> for Encryption {
    type Stream = Encrypted;
    type TlsConnect = Self;
    type Error = Failure;

    fn make_tls_connect(&mut self, name: &str) -> Result<Self, Failure> {
        Ok(Self { connector: self.connector.clone(), name: name.to_owned() })
    }
}

impl TlsConnect<Socket> for Encryption {
    type Stream = Encrypted;
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Encrypted, Failure>>>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move { Ok(Encrypted(self.connector.connect(self.name.try_into()?, socket).await?)) })
    }
}

struct Encrypted(tokio_rustls::client::TlsStream<Socket>);

impl TlsStream for Encrypted {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Encrypted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Encrypted {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
