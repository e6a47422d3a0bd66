//! HTTP: who may ask, and the headers of every answer.

use crate::address::Address;
use crate::pages;
use camino::Utf8PathBuf;
use muster_report::html::page::{ASSETS, SERVED_POLICY};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use tiny_http::{Header, Method, Request, Response, Server};

/// So many requests are answered at once.
const THREADS: usize = 4;

pub struct Answer {
    pub status: u16,
    pub media: &'static str,
    pub body: Vec<u8>,
}

impl Answer {
    fn text(status: u16, media: &'static str, text: &str) -> Self {
        Self { status, media, body: text.into() }
    }
}

pub struct Dashboard {
    root: Utf8PathBuf,
    server: Server,
    socket: SocketAddr,
}

impl Dashboard {
    /// Listens on loopback. Port 0 picks a free one.
    pub fn bind(root: Utf8PathBuf, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // Connections inherit this. Without it, the end of an answer can wait 40 ms for an acknowledgement.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        let socket = listener.local_addr()?;
        Ok(Self { root, socket, server: Server::from_listener(listener, None).map_err(io::Error::other)? })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.socket)
    }

    /// Answers until the process ends, or the socket fails.
    pub fn serve(self) -> io::Error {
        let dashboard = std::sync::Arc::new(self);
        let (report, failures) = std::sync::mpsc::channel();
        for _ in 0..THREADS {
            let (dashboard, report) = (dashboard.clone(), report.clone());
            std::thread::spawn(move || {
                loop {
                    match dashboard.server.recv() {
                        Ok(request) => dashboard.respond(request),
                        Err(error) => return report.send(error),
                    }
                }
            });
        }
        drop(report);
        failures.recv().unwrap_or_else(io::Error::other)
    }

    fn respond(&self, request: Request) {
        let Answer { status, media, body } = self.answer(&request);
        let mut response =
            Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        let headers = [
            ("Content-Type", &*format!("{media}; charset=utf-8")),
            ("Content-Security-Policy", SERVED_POLICY),
            ("Cross-Origin-Resource-Policy", "same-origin"),
            ("X-Content-Type-Options", "nosniff"),
            ("Referrer-Policy", "no-referrer"),
            ("Cache-Control", "no-cache"),
            ("Allow", "GET, HEAD"),
        ];
        for header in headers.into_iter().flat_map(|(name, value)| Header::from_bytes(name, value)) {
            response.add_header(header);
        }
        // A reader who has gone away needs no answer.
        let _ = request.respond(response);
    }

    fn answer(&self, request: &Request) -> Answer {
        let hosts: Vec<_> = request.headers().iter().filter(|header| header.field.equiv("Host")).collect();
        if !matches!(hosts[..], [host] if is_loopback(host.value.as_str())) {
            return Answer::text(
                403,
                "text/plain",
                "The dashboard answers only as localhost or 127.0.0.1.\n",
            );
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return Answer::text(405, "text/plain", "The dashboard is read-only.\n");
        }
        let address = Address::parse(request.url());
        match ASSETS.into_iter().find(|&(name, _)| address.segments() == ["assets", name]) {
            Some((name, text)) => {
                Answer::text(200, if name.ends_with(".css") { "text/css" } else { "text/javascript" }, text)
            }
            None => pages::answer(&self.root, &address),
        }
    }
}

/// Another site can point its own name at loopback, but cannot send one of these. Any port will do, so that
/// a forwarded one works.
fn is_loopback(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_loopback_names_are_hosts() {
        for host in ["localhost", "LocalHost:80", "127.0.0.1:8765", "[::1]", "[::1]:1"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in
            ["", "example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:x@a"]
        {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
