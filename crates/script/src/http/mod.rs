//! Requests, with redirects and cookies. Both `fetch` and `http` come here.

mod cookies;
mod pool;
mod transcript;

pub use pool::Pool;

use crate::Tls;
use crate::host::Host;
use crate::operation::Answer;
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use bytes::Bytes;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;
use std::rc::Rc;
use std::time::{Duration, SystemTime};
use url::Url;

const MOST_REDIRECTS: usize = 20;

/// What one script's requests share.
#[derive(Default)]
pub struct Session {
    pub jar: cookies::Jar,
    pub transcript: transcript::Transcript,
}

pub struct Request {
    pub method: String,
    pub url: Url,
    headers: Vec<(String, String)>,
    choices: Choices,
}

/// What few requests set.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    query: Vec<(String, String)>,
    redirect: Redirect,
    cookies: Option<bool>,
    tls: Tls,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Redirect {
    #[default]
    Follow,
    Manual,
    Error,
}

/// One request as it goes on the wire.
#[derive(Clone)]
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
}

struct Reply {
    status: StatusCode,
    reason: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Request {
    /// A relative `target` is appended to `base`. Credentials in it move to a header, out of error messages.
    pub fn new(
        method: String,
        target: &str,
        base: Option<&str>,
        mut headers: Vec<(String, String)>,
        mut choices: Choices,
    ) -> Result<Self> {
        let mut url = absolute(target, base)?;
        if !choices.query.is_empty() {
            url.query_pairs_mut().extend_pairs(choices.query.drain(..));
        }
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let basic =
                format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()));
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
                headers.push(("authorization".to_owned(), basic));
            }
            _ = (url.set_username(""), url.set_password(None));
        }
        Ok(Self { method, url, headers, choices })
    }
}

/// A path goes below the whole of `base`, so that a base of `https://host/api` keeps its `/api`.
fn absolute(target: &str, base: Option<&str>) -> Result<Url> {
    let has_scheme = target.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let text = match base {
        _ if has_scheme => target.to_owned(),
        Some(base) if target.is_empty() || target.starts_with('?') => format!("{base}{target}"),
        Some(base) => {
            format!("{}/{}", base.trim_end_matches('/'), target.strip_prefix('/').unwrap_or(target))
        }
        None => bail!("`{target}` is not a full URL, and `config.base-url` is not set under [scripts]"),
    };
    let url = Url::parse(&text).with_context(|| format!("`{text}` is not a URL"))?;
    ensure!(is_http(&url), "`{text}` does not begin with http:// or https://");
    Ok(url)
}

/// `Url::origin` without its allocations. Credentials in a URL make it another origin.
fn origin(url: &Url) -> &str {
    &url[..url::Position::AfterPort]
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Whether a header proves who the client is, so that it is not for other origins or for reports.
fn is_credential(name: &HeaderName) -> bool {
    const SIGNS: [&str; 7] = ["authorization", "cookie", "token", "secret", "password", "api-key", "apikey"];
    SIGNS.iter().any(|sign| name.as_str().contains(sign))
}

pub async fn send(host: &Host, request: Request, body: Option<Bytes>) -> Result<Answer> {
    let shared = &host.shared;
    let Choices { redirect, cookies, tls, .. } = request.choices;
    let (tls, cookies) = (tls.over(&shared.options.tls), cookies != Some(false));
    let mut hop = Hop {
        method: request.method.parse().context("bad method")?,
        url: request.url,
        headers: header_map(&request.headers)?,
        body,
    };
    let home = origin(&hop.url).to_owned();
    let mut abroad = false;
    for redirects in 0..=MOST_REDIRECTS {
        let mut sent = hop.clone();
        if cookies {
            host.session.borrow().jar.add_to(&mut sent.headers, &hop.url, abroad, SystemTime::now());
        }
        let sent = Rc::new(sent);
        let entry = host.session.borrow_mut().transcript.begin(sent.clone());
        let reply = Rc::new(pool::exchange(shared, &sent, &tls).await?);
        let mut session = host.session.borrow_mut();
        session.transcript.complete(entry, reply.clone());
        if cookies {
            session.jar.take_from(&reply.headers, &hop.url, SystemTime::now());
        }
        let moved = matches!(reply.status.as_u16(), 301 | 302 | 303 | 307 | 308);
        match reply.headers.get(header::LOCATION).filter(|_| moved && redirect != Redirect::Manual) {
            None => return Ok(answer(&reply, hop.url, redirects > 0)),
            Some(_) if redirect == Redirect::Error => bail!("it was redirected ({})", reply.status),
            Some(location) => hop.follow(reply.status, &String::from_utf8_lossy(location.as_bytes()))?,
        }
        if origin(&hop.url) != home {
            abroad = true;
            hop.drop_headers(|name| is_credential(name) || name == header::HOST);
        }
    }
    bail!("it was redirected more than {MOST_REDIRECTS} times")
}

impl Hop {
    fn follow(&mut self, status: StatusCode, location: &str) -> Result<()> {
        let url = self.url.join(location).ok().filter(is_http);
        self.url = url.with_context(|| format!("it was redirected to `{location}`, which is no HTTP URL"))?;
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.drop_headers(|name| name.as_str().starts_with("content-"));
        }
        Ok(())
    }

    fn drop_headers(&mut self, unwanted: impl Fn(&HeaderName) -> bool) {
        for name in self.headers.keys().filter(|name| unwanted(name)).cloned().collect::<Vec<_>>() {
            self.headers.remove(name);
        }
    }
}

fn header_map(pairs: &[(String, String)]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        headers.append(
            name.parse::<HeaderName>().with_context(|| format!("{name:?} is not a header name"))?,
            HeaderValue::from_bytes(value.trim().as_bytes())
                .with_context(|| format!("the header `{name}` holds a line break or a control character"))?,
        );
    }
    Ok(headers)
}

/// The value is the `Head` of `js/host.d.ts`.
fn answer(reply: &Reply, mut url: Url, redirected: bool) -> Answer {
    url.set_fragment(None);
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    // Most scripts never look at the headers, and one string costs them least.
    let mut headers = Vec::new();
    for (name, value) in &reply.headers {
        [name.as_str().as_bytes(), b"\n", value.as_bytes(), b"\n"]
            .into_iter()
            .for_each(|part| headers.extend_from_slice(part));
    }
    let kind = reply.headers.get(header::CONTENT_TYPE).map(text);
    let value = json!([
        reply.status.as_u16(),
        reply.reason,
        url.as_str(),
        redirected,
        kind,
        String::from_utf8_lossy(&headers)
    ]);
    Answer { value, bytes: Some(reply.body.clone()) }
}

/// Asks once whether a service is up. A 404 shows that it is; a 503 says that it is still starting.
pub async fn probe(host: &Host, url: &str, limit: Duration) -> Result<(), String> {
    let choices = Choices { redirect: Redirect::Manual, ..Choices::default() };
    let request =
        Request::new("GET".into(), url, None, Vec::new(), choices).map_err(|error| format!("{error:#}"))?;
    let answer = tokio::time::timeout(limit, send(host, request, None)).await;
    let answer = answer.map_err(|_| "no answer".to_owned())?.map_err(|error| format!("{error:#}"))?;
    match answer.value[0].as_u64() {
        Some(status @ 500..) => Err(format!("status {status}")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_below_the_base() {
        let table = [
            ("/users", "http://h/api", "http://h/api/users"),
            ("users", "http://h/api/", "http://h/api/users"),
            ("?a=1", "http://h/api", "http://h/api?a=1"),
            ("/go?to=http://x", "http://h", "http://h/go?to=http://x"),
            ("//other/x", "http://h", "http://h//other/x"),
            ("HTTPS://other/x", "http://h", "https://other/x"),
        ];
        for (target, base, expected) in table {
            assert_eq!(absolute(target, Some(base)).unwrap().as_str(), expected);
        }
        assert!(absolute("/users", None).unwrap_err().to_string().contains("base-url"));
        assert!(absolute("/users", Some("localhost:80")).unwrap_err().to_string().contains("http://"));
    }
}
