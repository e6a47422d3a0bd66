//! Markup that is safe by construction.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// Formats a literal template. Text is escaped; only [`Html`] is put in as it is.
#[macro_export]
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        // `concat!` stops a template from capturing a variable, which would skip the escaping.
        $crate::html::Html::trusted(format!(concat!($template) $(, $crate::html::Content::shown(&$argument))*))
    };
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Html(String);

impl Html {
    /// For muster's own markup only.
    pub fn trusted(markup: String) -> Self {
        Self(markup)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Html {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(pieces: I) -> Self {
        Self(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

/// What may stand in an element or in a quoted attribute.
pub trait Content {
    fn write(&self, out: &mut Formatter) -> fmt::Result;

    fn shown(&self) -> impl Display {
        fmt::from_fn(move |out| self.write(out))
    }
}

impl Content for str {
    fn write(&self, out: &mut Formatter) -> fmt::Result {
        let mut rest = self;
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'&' | b'<' | b'>' | b'"')) {
            out.write_str(&rest[..at])?;
            out.write_str(match rest.as_bytes()[at] {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                _ => "&quot;",
            })?;
            rest = &rest[at + 1..];
        }
        out.write_str(rest)
    }
}

impl<T: Content> Content for Option<T> {
    fn write(&self, out: &mut Formatter) -> fmt::Result {
        self.as_ref().map_or(Ok(()), |content| content.write(out))
    }
}

impl<T: Content + ?Sized> Content for &T {
    fn write(&self, out: &mut Formatter) -> fmt::Result {
        (**self).write(out)
    }
}

macro_rules! content {
    (escaped: $($text:ty),*; plain: $($plain:ty),*) => {
        $(impl Content for $text {
            fn write(&self, out: &mut Formatter) -> fmt::Result {
                str::write(self, out)
            }
        })*
        $(impl Content for $plain {
            fn write(&self, out: &mut Formatter) -> fmt::Result {
                self.fmt(out)
            }
        })*
    };
}

content!(escaped: String, Cow<'_, str>, Arc<str>; plain: Html, u32, u64, usize, f64);

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_and_markup_never() {
        let inner = html!("<b>{}</b>", "<é&\">");
        let outer = html!("{}{}{:.1}", inner, None::<&str>, 0.26);
        assert_eq!(outer.to_string(), "<b>&lt;é&amp;&quot;&gt;</b>0.3");
    }
}
