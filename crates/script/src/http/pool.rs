//! HTTP/1.1 connections, kept open between requests.

use super::{Hop, Reply, origin};
use crate::Tls;
use crate::interpreter::Shared;
use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use rustix::net::RecvFlags;
use std::cell::RefCell;
use std::future::poll_fn;
use std::io::Read;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::pin::pin;
use std::task::Poll;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::{Position, Url};

const AGENT: &str = concat!("muster/", env!("CARGO_PKG_VERSION"));

/// Idle connections, oldest first.
#[derive(Default)]
pub struct Pool(RefCell<Vec<Connection>>);

const MOST_IDLE: usize = 32;

struct Connection {
    origin: String,
    tls: Tls,
    sender: SendRequest<Full<Bytes>>,
    driver: Driver,
    /// A second handle on the socket. hyper's own is looked at only while a script waits.
    socket: std::net::TcpStream,
}

/// hyper's half of a connection, until that ends. Whoever waits on the connection drives it, which spares each
/// request two trips through the scheduler.
struct Driver(Option<LocalBoxFuture<'static, ()>>);

impl Driver {
    async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            if let Poll::Ready(done) = work.as_mut().poll(context) {
                return Poll::Ready(done);
            }
            // Dropping it is what tells the other half of the end.
            self.0.take_if(|driver| driver.as_mut().poll(context).is_ready());
            work.as_mut().poll(context)
        })
        .await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Connection {
    /// An idle connection with anything to read has been closed by the server, or is out of step.
    fn is_quiet(&self) -> bool {
        let peeked = rustix::net::recv(&self.socket, &mut [0; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        peeked == Err(rustix::io::Errno::WOULDBLOCK)
    }
}

impl Pool {
    pub fn clear(&self) {
        self.0.take();
    }

    fn take(&self, origin: &str, tls: &Tls) -> Option<Connection> {
        let mut idle = self.0.borrow_mut();
        let at = idle.iter().rposition(|connection| connection.origin == origin && connection.tls == *tls)?;
        Some(idle.remove(at))
    }

    fn keep(&self, connection: Connection) {
        let mut idle = self.0.borrow_mut();
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(connection);
    }
}

pub(super) async fn exchange(shared: &Shared, hop: &Hop, tls: &Tls) -> Result<Reply> {
    let (mut connection, response) = begin(shared, hop, tls).await?;
    let (head, mut incoming) = response.into_parts();
    let limit = shared.options.memory;
    let too_large = || anyhow!("the response is larger than the memory limit of {} MiB", limit >> 20);
    let mut body = Vec::new();
    while let Some(frame) = connection.driver.during(incoming.frame()).await {
        body.extend_from_slice(&frame.context("the response broke off")?.into_data().unwrap_or_default());
        ensure!(body.len() <= limit, too_large());
    }
    let says = |name, word: &str| {
        head.headers
            .get(name)
            .is_some_and(|value: &HeaderValue| value.as_bytes().eq_ignore_ascii_case(word.as_bytes()))
    };
    if !connection.sender.is_closed() && !says(header::CONNECTION, "close") {
        shared.connections.keep(connection);
    }
    if says(header::CONTENT_ENCODING, "gzip") && !body.is_empty() {
        let packed = std::mem::take(&mut body);
        let mut unpacked = flate2::read::MultiGzDecoder::new(&packed[..]).take(limit as u64 + 1);
        unpacked.read_to_end(&mut body).context("the response is not the gzip that it claims to be")?;
        ensure!(body.len() <= limit, too_large());
    }
    let reason = match head.extensions.get::<hyper::ext::ReasonPhrase>() {
        Some(reason) => String::from_utf8_lossy(reason.as_bytes()).into_owned(),
        None => head.status.canonical_reason().unwrap_or_default().to_owned(),
    };
    Ok(Reply { status: head.status, reason, headers: head.headers, body: body.into() })
}

async fn begin(shared: &Shared, hop: &Hop, tls: &Tls) -> Result<(Connection, Response<Incoming>)> {
    let origin = origin(&hop.url);
    while let Some(mut idle) = shared.connections.take(origin, tls) {
        if !idle.is_quiet() || idle.driver.during(idle.sender.ready()).await.is_err() {
            continue;
        }
        match idle.driver.during(idle.sender.try_send_request(request(hop)?)).await {
            Ok(response) => return Ok((idle, response)),
            // A request that went out is never sent again: the server may have acted on it, or have
            // crashed on it, and a test must see that.
            Err(error) if error.message().is_none() => return Err(unanswered(error.into_error())),
            Err(_unsent) => {}
        }
    }
    // Boxed, since a TLS handshake's state is many times the size of all the rest.
    let mut connection = Box::pin(connect(shared, &hop.url, tls)).await?;
    let response =
        connection.driver.during(connection.sender.send_request(request(hop)?)).await.map_err(unanswered)?;
    Ok((connection, response))
}

fn unanswered(error: hyper::Error) -> anyhow::Error {
    if error.is_incomplete_message() {
        anyhow!("the server closed the connection without answering")
    } else {
        error.into()
    }
}

fn request(hop: &Hop) -> Result<Request<Full<Bytes>>> {
    let mut request = Request::new(Full::new(hop.body.clone().unwrap_or_default()));
    *request.method_mut() = hop.method.clone();
    *request.uri_mut() = hop.url[Position::BeforePath..Position::AfterQuery].parse()?;
    let headers = request.headers_mut();
    headers.insert(header::HOST, hop.url[Position::BeforeHost..Position::AfterPort].parse()?);
    headers.insert(header::USER_AGENT, HeaderValue::from_static(AGENT));
    headers.insert(header::ACCEPT, HeaderValue::from_static("*/*"));
    headers.extend(hop.headers.clone());
    if hop.body.is_some() || [Method::POST, Method::PUT, Method::PATCH].contains(&hop.method) {
        headers.insert(header::CONTENT_LENGTH, hop.body.as_ref().map_or(0, Bytes::len).into());
    }
    Ok(request)
}

async fn connect(shared: &Shared, url: &Url, tls: &Tls) -> Result<Connection> {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port_or_known_default().unwrap_or_default();
    let stream = TcpStream::connect((name, port)).await.context("cannot connect")?;
    stream.set_nodelay(true)?;
    let socket = stream.as_fd().try_clone_to_owned()?.into();
    let (sender, driver) = if url.scheme() == "https" {
        let handshake =
            shared.tls.connector(&shared.options, tls)?.connect(name.to_owned().try_into()?, stream);
        speak(handshake.await.context("TLS")?).await?
    } else {
        speak(stream).await?
    };
    Ok(Connection { origin: origin(url).to_owned(), tls: tls.clone(), sender, driver, socket })
}

async fn speak(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
) -> Result<(SendRequest<Full<Bytes>>, Driver)> {
    let (sender, driver) = Builder::new().title_case_headers(true).handshake(TokioIo::new(stream)).await?;
    Ok((sender, Driver(Some(Box::pin(async { _ = driver.await })))))
}
