//! Kinds of value that are checked as they are read, so that a mistake is reported with its line.

use globset::{GlobBuilder, GlobSet};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use toml::Value;

fn text<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Table(_) => {
            Err(E::custom(format!("expected text, not this {}", value.type_str())))
        }
        scalar => Ok(scalar.to_string()),
    }
}

/// A value that is written as on the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text::<D::Error>(Value::deserialize(deserializer)?)?.parse().map(Self).map_err(D::Error::custom)
    }
}

/// Reads one value or a list of them.
pub fn several<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let values = match Value::deserialize(deserializer)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values.into_iter().map(|value| text::<D::Error>(value)?.parse().map_err(D::Error::custom)).collect()
}

/// Reads environment variables, whose values may be written as numbers and booleans too.
pub fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let table = BTreeMap::<String, Parsed<String>>::deserialize(deserializer)?;
    Ok(table.into_iter().map(|(name, value)| (name, value.0)).collect())
}

/// Patterns for paths. `*` stays within a folder, and a folder stands for all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: Vec<String>) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for pattern in &patterns {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            for pattern in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
            }
        }
        Ok(Self { set: set.build()?, patterns })
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(several(deserializer)?).map_err(D::Error::custom)
    }
}
