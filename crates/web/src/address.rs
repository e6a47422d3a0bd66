//! The addresses of pages, read and made.

use muster_model::TestKey;
use url::form_urlencoded;

pub struct Address<'a> {
    path: &'a str,
    query: &'a str,
}

impl<'a> Address<'a> {
    pub fn parse(url: &'a str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        Self { path, query }
    }

    pub fn segments(&self) -> Vec<&'a str> {
        self.path.split('/').filter(|segment| !segment.is_empty()).collect()
    }

    pub fn get(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }
}

fn query(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

pub fn run(number: u64) -> String {
    format!("/runs/{number}")
}

/// A run, searched for one test.
pub fn result(number: u64, key: &TestKey) -> String {
    format!("{}#{}", run(number), query(&[("q", &muster_report::clean::name(&key.id))]))
}

pub fn test(key: &TestKey) -> String {
    format!(
        "/test?{}",
        query(&[("id", &key.id), ("project", &key.suite.project), ("runner", &key.suite.runner)])
    )
}

pub fn comparison(before: u64, after: u64) -> String {
    format!("/compare?before={before}&after={after}")
}

pub fn mutation(number: u64) -> String {
    format!("/mutation/{number}")
}

pub fn mutated_file(number: u64, path: &str) -> String {
    format!("{}/file?{}", mutation(number), query(&[("path", path)]))
}
