//! The `[scripts]` table, and the `env-file` that it names.

use crate::values::{Globs, Parsed, several};
use camino::Utf8Path;
use muster_model::Refusal;
use muster_model::duration::Limit;
use muster_model::script::Tls;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// Paths are relative to the workspace root.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ScriptSettings {
    pub dir: Option<String>,
    /// Which files below `dir` are scripts, in place of going by extension.
    pub include: Globs,
    /// The scripts of a folder do not build on each other.
    pub independent: bool,
    /// A program to run each file with, in place of the built-in interpreter.
    pub executor: Option<Program>,
    #[serde(deserialize_with = "several")]
    pub prelude: Vec<String>,
    pub bridges: BTreeMap<String, Program>,
    pub env_file: Option<String>,
    /// Names of environment variables, or dotted keys of `config`.
    #[serde(deserialize_with = "several")]
    pub secrets: Vec<String>,
    pub config: toml::Table,
    #[serde(deserialize_with = "service")]
    pub service: Option<Service>,
    pub tls: Tls,
    /// For a script that has no `test-timeout`.
    pub timeout: Option<Parsed<Limit>>,
    pub request_timeout: Option<Parsed<Limit>>,
    pub memory: Option<Parsed<Size>>,
}

/// The application under test, which muster starts and stops. A bare string is its `command`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// A shell line. Empty means that there is nothing to start, only a URL to wait for.
    pub command: String,
    /// The default is `config.base-url`.
    pub url: Option<String>,
    pub timeout: Option<Parsed<Limit>>,
    /// Test what already answers at the URL, rather than refuse to.
    pub reuse: bool,
}

fn service<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Service>, D::Error> {
    struct Forms;
    impl<'de> Visitor<'de> for Forms {
        type Value = Option<Service>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a command, a table with `command` and `url`, or false")
        }

        fn visit_bool<E: Error>(self, wanted: bool) -> Result<Self::Value, E> {
            if wanted { Err(E::custom("give the service's command")) } else { Ok(None) }
        }

        fn visit_str<E: Error>(self, command: &str) -> Result<Self::Value, E> {
            Ok(Some(Service { command: command.into(), ..Service::default() }))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            Service::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }
    deserializer.deserialize_any(Forms)
}

/// A program and its arguments, written as a list or as one line of shell words. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program(pub Vec<String>);

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> Visitor<'de> for Forms {
            type Value = Vec<String>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a command, as text or as a list")
            }

            fn visit_str<E: Error>(self, line: &str) -> Result<Self::Value, E> {
                shlex::split(line).ok_or_else(|| E::custom("the command has an unclosed quote"))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(words))
            }
        }
        let words = deserializer.deserialize_any(Forms)?;
        if words.is_empty() { Err(D::Error::custom("the command is empty")) } else { Ok(Self(words)) }
    }
}

/// Bytes, written as `64MB` or `1GiB`. Both spellings count in powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let stem = lower.trim_end_matches('b').trim_end_matches('i');
        let bytes = [('m', 1 << 20), ('g', 1 << 30)].into_iter().find_map(|(unit, scale)| {
            stem.strip_suffix(unit)?.trim_end().parse::<usize>().ok()?.checked_mul(scale)
        });
        let complaint = || format!("`{text}` is not a size; write one like 64MB or 1GB");
        bytes.filter(|&bytes| bytes > 0).map(Self).ok_or_else(complaint)
    }
}

impl ScriptSettings {
    /// The variables of the `env-file`, if one is set.
    pub fn read_env_file(&self, root: &Utf8Path) -> Result<BTreeMap<String, String>, Refusal> {
        let Some(file) = &self.env_file else { return Ok(BTreeMap::new()) };
        let text = crate::config_text(&root.join(file))
            .map_err(|error| Refusal::usage(format!("{file}:1: cannot read the `env-file`: {error}")))?;
        // The line itself is not quoted, since it may hold a secret.
        variables(&text).map_err(|(line, problem)| Refusal::usage(format!("{file}:{line}: {problem}")))
    }
}

/// Reads lines of `NAME=value`. Nothing is expanded. The error is a line's number and its problem.
fn variables(text: &str) -> Result<BTreeMap<String, String>, (usize, &'static str)> {
    let mut variables = BTreeMap::new();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.split_once('=').unwrap_or_default();
        let name = name.strip_prefix("export ").unwrap_or(name).trim();
        if name.is_empty() || name.contains(char::is_whitespace) || line.contains('\0') {
            return Err((number, "expected NAME=value"));
        }
        let value = match value.trim_start().split_at_checked(1) {
            Some((quote @ ("\"" | "'"), rest)) => {
                let more = lines.by_ref().map(|(_, line)| line);
                quoted(quote == "\"", [rest].into_iter().chain(more)).map_err(|problem| (number, problem))?
            }
            _ => {
                let comment = [" #", "\t#"].iter().filter_map(|sign| value.find(sign)).min();
                value[..comment.unwrap_or(value.len())].trim().to_owned()
            }
        };
        variables.insert(name.to_owned(), value);
    }
    Ok(variables)
}

/// Takes lines up to the closing quote. Only double quotes know escapes.
fn quoted<'a>(double: bool, lines: impl Iterator<Item = &'a str>) -> Result<String, &'static str> {
    let mut value = String::new();
    for line in lines {
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            match (letter, double) {
                ('"', true) | ('\'', false) => {
                    let rest = letters.as_str().trim_start();
                    let ends = rest.is_empty() || rest.starts_with('#');
                    return if ends { Ok(value) } else { Err("text follows the closing quote") };
                }
                ('\\', true) => match letters.next() {
                    Some('n') => value.push('\n'),
                    Some(escaped @ ('"' | '\\' | '$')) => value.push(escaped),
                    other => value.extend(['\\'].into_iter().chain(other)),
                },
                _ => value.push(letter),
            }
        }
        value.push('\n');
    }
    Err("the quote is never closed")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn an_env_file_is_read_as_people_write_it() {
        let text =
            "# note\r\n\r\nexport A = 1 # one\r\nB='x # \\n'\r\nC=\"two\r\nlines\\n\" # c\r\nD=a#b=é\rE=";
        let expected = [("A", "1"), ("B", "x # \\n"), ("C", "two\nlines\n"), ("D", "a#b=é"), ("E", "")];
        assert_eq!(variables(text), Ok(expected.map(|(name, value)| (name.into(), value.into())).into()));
    }

    #[test]
    fn a_mistake_has_its_line() {
        assert_eq!(variables("A=1\nB: 2"), Err((2, "expected NAME=value")));
        assert_eq!(variables("\nA=\"open\nB=2"), Err((2, "the quote is never closed")));
        assert_eq!(variables("A='it's'"), Err((1, "text follows the closing quote")));
    }

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(["64MB", "64 MiB", "64m"].map(str::parse), [const { Ok::<_, String>(Size(64 << 20)) }; 3]);
        assert!(["64", "0MB", "-1GB", "99999999999999GB"].iter().all(|text| text.parse::<Size>().is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_value_survives_double_quotes(value in "[ané \"'\\\\#=$\n]{0,12}") {
            let text = format!("A=\"{}\"\nB=2", value.replace('\\', "\\\\").replace('"', "\\\""));
            prop_assert_eq!(variables(&text), Ok([("A".into(), value), ("B".into(), "2".into())].into()));
        }
    }
}
