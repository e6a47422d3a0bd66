//! A cookie jar after RFC 6265.

use hyper::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use url::{Host, Url};

#[derive(Default)]
pub struct Jar(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    domain: String,
    /// The port of the server that set it, unless it named a domain and so is for several servers.
    port: Option<u16>,
    path: String,
    secure: bool,
    expires: Option<SystemTime>,
}

impl Jar {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn values(&self) -> BTreeMap<String, String> {
        let live = self.0.iter().filter(|cookie| cookie.is_live(SystemTime::now()));
        live.map(|cookie| (cookie.name.clone(), cookie.value.clone())).collect()
    }

    pub fn take_from(&mut self, headers: &HeaderMap, url: &Url, now: SystemTime) {
        let lines = headers.get_all(SET_COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        for new in lines.filter_map(|line| Cookie::parse(&line, url, now)) {
            self.0.retain(|old| (&old.name, &old.domain, &old.path) != (&new.name, &new.domain, &new.path));
            self.0.push(new);
        }
    }

    /// Adds the cookies for `url` after those that the script set itself. Cookies know no ports, but
    /// once a redirect has led `abroad`, another server on the same host gets only its own.
    pub fn add_to(&self, headers: &mut HeaderMap, url: &Url, abroad: bool, now: SystemTime) {
        let at_home = |cookie: &Cookie| cookie.port.is_none() || cookie.port == url.port_or_known_default();
        let mut fitting: Vec<_> = self
            .0
            .iter()
            .filter(|cookie| cookie.is_live(now) && cookie.fits(url) && (!abroad || at_home(cookie)))
            .collect();
        if fitting.is_empty() {
            return;
        }
        fitting.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let own = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut pairs: Vec<_> =
            own.flat_map(|line| line.split(';')).map(|pair| pair.trim().to_owned()).collect();
        fitting.retain(|cookie| !pairs.iter().any(|pair| pair.split('=').next() == Some(&cookie.name)));
        pairs.extend(fitting.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)));
        if let Ok(line) = HeaderValue::from_bytes(pairs.join("; ").as_bytes()) {
            headers.insert(COOKIE, line);
        }
    }
}

impl Cookie {
    fn parse(line: &str, url: &Url, now: SystemTime) -> Option<Self> {
        let mut parts = line.split(';');
        let (name, value) = parts.next()?.split_once('=')?;
        let folder =
            url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
        let mut cookie = Self {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
            domain: url.host_str()?.to_owned(),
            port: url.port_or_known_default(),
            path: folder.unwrap_or("/").to_owned(),
            secure: false,
            expires: None,
        };
        let mut max_age = None;
        for (key, value) in parts.map(|part| part.split_once('=').unwrap_or((part, ""))) {
            let value = value.trim();
            match key.trim().to_ascii_lowercase().as_str() {
                "domain" if !value.is_empty() => {
                    (cookie.domain, cookie.port) = (value.trim_start_matches('.').to_ascii_lowercase(), None);
                }
                "path" if value.starts_with('/') => cookie.path = value.to_owned(),
                "secure" => cookie.secure = true,
                "max-age" => max_age = value.parse::<i64>().ok(),
                // Java and PHP write `01-Jan-1970`, which is none of the forms that HTTP allows.
                "expires" => {
                    let date = httpdate::parse_http_date(value);
                    cookie.expires =
                        date.or_else(|_| httpdate::parse_http_date(&value.replace('-', " "))).ok();
                }
                _ => {}
            }
        }
        if let Some(seconds) = max_age {
            cookie.expires = now.checked_add(Duration::from_secs(seconds.max(0).unsigned_abs()));
        }
        cookie.is_for_host(url).then_some(cookie)
    }

    fn is_live(&self, now: SystemTime) -> bool {
        self.expires.is_none_or(|expires| expires > now)
    }

    fn is_for_host(&self, url: &Url) -> bool {
        let above = url.domain().and_then(|name| name.strip_suffix(&self.domain));
        let is_shared = self.port.is_none() && self.domain.contains('.');
        url.host_str() == Some(&self.domain) || (is_shared && above.is_some_and(|rest| rest.ends_with('.')))
    }

    fn fits(&self, url: &Url) -> bool {
        let below = url.path().strip_prefix(&self.path);
        self.is_for_host(url)
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/'))
            && (!self.secure || url.scheme() == "https" || is_loopback(url))
    }
}

/// Browsers count this machine as secure, and applications under development rely on it.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn sent(lines: &[&str], from: &str, to: &str, abroad: bool) -> String {
        let (mut jar, mut headers, now) = (Jar::default(), HeaderMap::new(), SystemTime::now());
        let set = lines.iter().map(|line| (SET_COOKIE, line.parse().unwrap())).collect();
        jar.take_from(&set, &from.parse().unwrap(), now);
        jar.add_to(&mut headers, &to.parse().unwrap(), abroad, now);
        headers.get(COOKIE).map_or("", |line| line.to_str().unwrap()).to_owned()
    }

    #[test]
    fn cookies_go_where_they_belong() {
        let table: [(&[&str], _, _, _); 13] = [
            (&["a=1", "b=2; Path=/x"], "http://h.test/", "http://h.test/x/y", "b=2; a=1"),
            (&["a=1; Path=/x"], "http://h.test/", "http://h.test/xy", ""),
            (&["a=1"], "http://h.test/auth/login", "http://h.test/me", ""),
            (&["a=1"], "http://h.test/", "http://sub.h.test/", ""),
            (&["a=1; Domain=.H.test"], "http://h.test/", "http://sub.h.test/", "a=1"),
            (&["a=1; Domain=other.test"], "http://h.test/", "http://other.test/", ""),
            (&["a=1; Domain=test"], "http://h.test/", "http://other.test/", ""),
            (&["a=1; Secure"], "https://h.test/", "http://h.test/", ""),
            (&["a=1; Secure"], "http://127.0.0.1/", "http://127.0.0.1/", "a=1"),
            (&["a=1", "a=2"], "http://h.test/", "http://h.test/", "a=2"),
            (&["a=1", "a=; Max-Age=0"], "http://h.test/", "http://h.test/", ""),
            (&["a=1", "a=; Expires=Thu, 01-Jan-1970 00:00:10 GMT"], "http://h.test/", "http://h.test/", ""),
            (
                &["a=1; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT"],
                "http://h.test/",
                "http://h.test/",
                "a=1",
            ),
        ];
        for (lines, from, to, expected) in table {
            assert_eq!(sent(lines, from, to, false), expected, "{lines:?} to {to}");
        }
    }

    #[test]
    fn a_redirect_takes_no_cookie_to_another_port() {
        assert_eq!(sent(&["a=1"], "http://h.test:1/", "http://h.test:2/", false), "a=1");
        assert_eq!(sent(&["a=1"], "http://h.test:1/", "http://h.test:2/", true), "");
        assert_eq!(sent(&["a=1"], "http://h.test:1/", "http://h.test:1/", true), "a=1");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_line_plants_a_cookie_on_another_site(line in "a=1(; ?(Domain|Path|Max-Age)=[.ab/9-]{0,20}(\\.?test)?){0,3}") {
            prop_assert_eq!(sent(&[&line], "http://a.test/", "http://ba.test/", false), "");
        }
    }
}
