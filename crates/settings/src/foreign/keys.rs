//! The keys of another tool's config, each with its place in the file.

use super::ini;
use crate::located;
use muster_model::Refusal;
use std::collections::BTreeMap;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Inquest,
    Testr,
    Stestr,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub text: String,
    pub offset: usize,
}

pub type Keys = BTreeMap<String, Setting>;

pub struct Source<'a> {
    file: &'a str,
    text: &'a str,
    pub dialect: Dialect,
    pub keys: Keys,
    pub profiles: BTreeMap<String, Keys>,
}

impl<'a> Source<'a> {
    /// Reads the table or section at `path`.
    pub fn read(file: &'a str, dialect: Dialect, path: &[&str], text: &'a str) -> Result<Self, Refusal> {
        let mut source = Self { file, text, dialect, keys: Keys::new(), profiles: BTreeMap::new() };
        if !file.ends_with(".toml") {
            let complain = |offset| source.complain(offset, "expected `key = value` or `[section]`");
            source.keys = ini::section(text, path[0]).map_err(complain)?;
            return Ok(source);
        }
        let document = DeTable::parse(text)
            .map_err(|error| source.complain(error.span().map_or(0, |span| span.start), error.message()))?;
        let Some(table) = path.iter().try_fold(document.get_ref(), |table, name| subtable(table, name))
        else {
            return Ok(source);
        };
        source.keys = source.scalars(table)?;
        for (name, profile) in subtable(table, "profiles").into_iter().flatten() {
            let table = profile.get_ref().as_table();
            let table =
                table.ok_or_else(|| source.complain(name.span().start, "a profile must be a table"))?;
            source.profiles.insert(name.get_ref().to_string(), source.scalars(table)?);
        }
        Ok(source)
    }

    fn scalars(&self, table: &DeTable) -> Result<Keys, Refusal> {
        let mut keys = Keys::new();
        for (key, value) in table {
            let offset = key.span().start;
            let text = match value.get_ref() {
                DeValue::String(text) => text,
                DeValue::Table(_) => continue,
                DeValue::Array(_) => return Err(self.complain(offset, "expected text, not a list")),
                _ => &self.text[value.span()],
            };
            keys.insert(key.get_ref().to_string(), Setting { text: text.into(), offset });
        }
        Ok(keys)
    }

    pub fn complain(&self, offset: usize, message: &str) -> Refusal {
        located(self.file, self.text, offset, message)
    }
}

fn subtable<'t, 'i>(table: &'t DeTable<'i>, name: &str) -> Option<&'t DeTable<'i>> {
    table.get(name)?.get_ref().as_table()
}
