//! From the text of `muster.toml` to a checked table.

use crate::Document;
use muster_model::Refusal;
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};
use toml::{Spanned, Table};

pub const FILE: &str = "muster.toml";

/// The tables of a snippet that merge over top-level ones; its other keys merge over `[test]`.
pub(crate) const SNIPPET_SECTIONS: [&str; 4] = ["cluster", "scripts", "mutate", "runners"];

/// The text of a file of settings, muster's own or another tool's.
pub fn config_text(path: &camino::Utf8Path) -> std::io::Result<String> {
    muster_files::read_text(path, 4)
}

pub(crate) fn read(text: &str) -> Result<Table, Refusal> {
    check(text).and_then(|()| text.parse()).map_err(|error| {
        located(FILE, text, error.span().map_or(0, |span| span.start), &suggest(error.message()))
    })
}

/// Reads each part as its own type while its place in the text is still known.
fn check(text: &str) -> Result<(), toml::de::Error> {
    let document = DeTable::parse(text)?;
    Document::deserialize(Deserializer::from(document.clone()))?;
    let snippets = document.get_ref().get("snippets").and_then(|snippets| snippets.get_ref().as_table());
    for snippet in snippets.into_iter().flat_map(DeTable::values) {
        let entries = snippet.get_ref().as_table().cloned().unwrap_or_default().into_iter();
        let (sections, test): (DeTable, DeTable) =
            entries.partition(|(key, _)| SNIPPET_SECTIONS.contains(&&**key.get_ref()));
        Document::deserialize(Deserializer::from(Spanned::new(snippet.span(), sections)))?;
        crate::TestSettings::deserialize(ValueDeserializer::from(Spanned::new(
            snippet.span(),
            DeValue::Table(test),
        )))?;
    }
    Ok(())
}

/// Turns serde's list of all the keys that it expected into the nearest one.
fn suggest(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let typed = unknown.to_lowercase();
    let nearness =
        |name: &str| strsim::normalized_damerau_levenshtein(&typed, name) + f64::from(name.contains(&typed));
    match names.max_by(|a, b| nearness(a).total_cmp(&nearness(b))) {
        Some(nearest) => format!("unknown key `{unknown}`; did you mean `{nearest}`?"),
        None => format!("unknown key `{unknown}`"),
    }
}

/// A complaint about the byte at `offset` of a file, as `FILE:LINE: …` with the line below it.
pub fn located(file: &str, text: &str, offset: usize, message: &str) -> Refusal {
    let before = &text[..text.floor_char_boundary(offset)];
    let number = before.matches('\n').count() + 1;
    let line: String = text.lines().nth(number - 1).unwrap_or_default().chars().take(200).collect();
    Refusal::usage(format!("{file}:{number}: {}\n    {}", message.trim_end(), line.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(text: &str) -> String {
        read(text).unwrap_err().message.lines().next().unwrap().to_owned()
    }

    #[test]
    fn an_unknown_key_gets_its_line_and_the_nearest_name() {
        let expected = "muster.toml:3: unknown key `test_timout`; did you mean `test-timeout`?";
        for table in ["test", "projects.api.test", "snippets.slow"] {
            assert_eq!(complaint(&format!("\n[{table}]\ntest_timout = 5\n")), expected);
        }
        assert!(
            complaint("[snippets.a.scripts]\ndri = 'x'")
                .contains(":2: unknown key `dri`; did you mean `dir`?")
        );
    }

    #[test]
    fn a_bad_value_gets_its_line() {
        assert!(
            complaint("[test]\ntest-timeout = 'soon'").starts_with("muster.toml:2: `soon` is not a duration")
        );
        assert_eq!(complaint("[test]\njobs = 4097"), "muster.toml:2: there can be 4096 workers at most");
        assert!(complaint("[[overrides]]\n\nfilter = '('").starts_with("muster.toml:3: "));
        assert!(complaint("[test]\nserial = ['a', '[']").starts_with("muster.toml:2: "));
        assert!(complaint("[test]\r\n\r\njobs = ").starts_with("muster.toml:3: "));
    }

    #[test]
    fn a_byte_order_mark_changes_nothing() {
        assert_eq!(read("\u{feff}[test]\r\njobs = 1\r\n"), read("[test]\njobs = 1\n"));
    }
}
