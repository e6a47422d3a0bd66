//! Clojure's data.

use std::fmt::{self, Display, Write};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Nil,
    Bool(bool),
    /// A number or a character, as it was written.
    Literal(String),
    Str(String),
    /// Without its colon.
    Keyword(String),
    Symbol(String),
    List(Vec<Form>),
    Vector(Vec<Form>),
    Set(Vec<Form>),
    Map(Vec<(Form, Form)>),
    Tagged(String, Box<Form>),
}

impl Form {
    /// A map whose keys are keywords.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(fields.into_iter().map(|(key, value)| (Self::Keyword(key.into()), value)).collect())
    }

    pub fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Vector(items.into_iter().map(|item| Self::Str(item.into())).collect())
    }

    /// What a map holds under the key of this name. Anything else gives nil, as in Clojure.
    pub fn get(&self, key: &str) -> &Self {
        self.entries()
            .iter()
            .find(|(found, _)| found.name() == Some(key))
            .map_or(&Self::Nil, |(_, value)| value)
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) | Self::Vector(items) | Self::Set(items) = self { items } else { &[] }
    }

    /// The text of a string, keyword or symbol.
    pub fn name(&self) -> Option<&str> {
        if let Self::Str(name) | Self::Keyword(name) | Self::Symbol(name) = self { Some(name) } else { None }
    }

    /// The names in a collection, or the one name that stands in its place.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.name().into_iter().chain(self.items().iter().filter_map(Self::name))
    }

    pub fn is_nil(&self) -> bool {
        *self == Self::Nil
    }
}

/// Writes EDN.
impl Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut enclose = |open, items: &mut dyn Iterator<Item = &Self>, close| {
            out.write_str(open)?;
            items
                .enumerate()
                .try_for_each(|(at, item)| write!(out, "{}{item}", if at == 0 { "" } else { " " }))?;
            out.write_char(close)
        };
        match self {
            Self::List(items) => enclose("(", &mut items.iter(), ')'),
            Self::Vector(items) => enclose("[", &mut items.iter(), ']'),
            Self::Set(items) => enclose("#{", &mut items.iter(), '}'),
            Self::Map(entries) => {
                enclose("{", &mut entries.iter().flat_map(|(key, value)| [key, value]), '}')
            }
            Self::Nil => out.write_str("nil"),
            Self::Bool(value) => value.fmt(out),
            Self::Literal(text) | Self::Symbol(text) => out.write_str(text),
            Self::Keyword(name) => write!(out, ":{name}"),
            Self::Str(text) => {
                write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
            }
            Self::Tagged(tag, form) => write!(out, "#{tag} {form}"),
        }
    }
}
