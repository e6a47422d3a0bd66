//! The configs of inq, testr and stestr, each turned into the `muster.toml` that means the same.

mod ini;
mod keys;
mod translate;

use camino::Utf8Path;
use keys::{Dialect, Source};
use muster_model::Refusal;
use std::io::ErrorKind;

/// The name under `[runners]` that another tool's test command gets.
pub const RUNNER: &str = "command";

/// In the order in which they are looked for, each with the table or section that holds the keys.
const PLACES: [(&str, Dialect, &[&str]); 6] = [
    ("inquest.toml", Dialect::Inquest, &[]),
    (".inquest.toml", Dialect::Inquest, &[]),
    (".testr.conf", Dialect::Testr, &["DEFAULT"]),
    (".stestr.conf", Dialect::Stestr, &["DEFAULT"]),
    ("pyproject.toml", Dialect::Stestr, &["tool", "stestr"]),
    ("tox.ini", Dialect::Stestr, &["stestr"]),
];

/// Another tool's config.
#[derive(Clone, Debug)]
pub struct Foreign {
    pub file: &'static str,
    /// The same settings as a `muster.toml`, with a snippet for each profile.
    pub translation: String,
    pub default_profile: Option<String>,
}

impl Foreign {
    pub fn find(root: &Utf8Path) -> Result<Option<Self>, Refusal> {
        for (file, dialect, path) in PLACES {
            // Other tools share the files that do not begin with a dot or name their tool.
            let is_shared = path.contains(&"stestr");
            let text = match crate::config_text(&root.join(file)) {
                Ok(text) if !is_shared || has_header(&text, path) => text,
                Err(error) if !is_shared && error.kind() != ErrorKind::NotFound => {
                    return Err(Refusal::usage(format!("{file}:1: {error}")));
                }
                _ => continue,
            };
            return Self::parse(file, dialect, path, &text).map(Some);
        }
        Ok(None)
    }

    fn parse(file: &'static str, dialect: Dialect, path: &[&str], text: &str) -> Result<Self, Refusal> {
        let source = Source::read(file, dialect, path, text)?;
        let translation = translate::document(&source)?;
        let default_profile = source.keys.get("default_profile").map(|value| value.text.clone());
        Ok(Self { file, translation, default_profile })
    }

    /// The snippets to apply, given those on the command line. The profile `default` is none.
    pub(crate) fn profiles(&self, asked: &[String]) -> Vec<String> {
        let from_environment = std::env::var("INQ_PROFILE").ok().filter(|name| !name.is_empty());
        let fallback = from_environment.or_else(|| self.default_profile.clone()).filter(|_| asked.is_empty());
        asked.iter().cloned().chain(fallback).filter(|name| name != "default").collect()
    }
}

/// What a `group-regex` makes of an id: the capture named `group`, else the first, else the match.
pub fn group_key<'a>(pattern: &regex::Regex, id: &'a str) -> Option<&'a str> {
    let captures = pattern.captures(id)?;
    captures.name("group").or(captures.get(1)).or(captures.get(0)).map(|key| key.as_str())
}

fn has_header(text: &str, path: &[&str]) -> bool {
    let header = format!("[{}]", path.join("."));
    text.lines().any(|line| line.trim_start().starts_with(&header))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Settings};

    fn parse(file: &str, text: &str) -> Result<Foreign, Refusal> {
        let (file, dialect, path) = PLACES.into_iter().find(|place| place.0 == file).unwrap();
        Foreign::parse(file, dialect, path, text)
    }

    fn document(file: &str, text: &str, with: &[String]) -> Document {
        let foreign = parse(file, text).unwrap();
        Settings::parse(foreign.translation.clone(), &foreign.profiles(with), Default::default())
            .unwrap()
            .document
    }

    #[test]
    fn a_testr_value_may_go_on_over_several_lines() {
        let text = "# ours\r\n[DEFAULT]\r\nTest_Command: A=100%% \\\r\n\r\n    run $IDLIST\r\n\
                    group_regex=([^\\.]+\\.)+\r\n[other]\r\ntest_command=no\r\n";
        let document = document(".testr.conf", text, &[]);
        let runner = &document.runners[RUNNER];
        assert_eq!(runner.command.as_deref(), Some("A=100% \\\nrun $IDLIST"));
        assert_eq!(&runner.group_regex.as_ref().unwrap().0.captures("a.b.c").unwrap()["group"], "a.b.");
        assert_eq!(document.test.jobs, Some(1));
    }

    #[test]
    fn a_profile_lays_its_keys_over_the_rest() {
        let text = "test_command = 'a'\ndefault_profile = 'ci'\n[profiles.ci]\ntest_command = 'b'\n";
        let command =
            |with: &[String]| document("inquest.toml", text, with).runners[RUNNER].command.clone().unwrap();
        assert_eq!([command(&[]), command(&["default".into()])], ["b", "a"]);
    }

    #[test]
    fn a_config_that_inq_wrote_by_itself_leaves_the_runner_to_detection() {
        let text = "test_command = 'cargo subunit $LISTOPT $IDOPTION'\ntest_timeout = '1m'\n";
        let document = document("inquest.toml", text, &[]);
        assert!(document.runners.is_empty() && document.test.test_timeout.0.fixed().is_some());
    }

    #[test]
    fn stestr_is_read_from_each_of_its_places() {
        let places = [
            (".stestr.conf", "[DEFAULT]\ntest_path=./my tests\nparallel_class=True\n"),
            ("pyproject.toml", "[tool.stestr]\ntest_path = './my tests'\nparallel_class = true\n"),
            ("tox.ini", "[testenv]\ndeps =\n  x\n[stestr]\ntest_path = ./my tests\nparallel_class = yes\n"),
        ];
        for (file, text) in places {
            let runner = &document(file, text, &[]).runners[RUNNER];
            assert!(runner.command.as_ref().unwrap().contains(r#"-t "./" "./my tests""#), "{file}");
            assert!(runner.group_regex.is_some(), "{file}");
        }
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let table = [
            ("inquest.toml", "test_command = 'a'\ntest_timeout = 'soon'\n", "inquest.toml:2: `soon`"),
            ("inquest.toml", "\ntest_command = [\n", "inquest.toml:2: "),
            ("inquest.toml", "test_command = 'a'\n[profiles.x]\ntest_order = 'up'\n", "inquest.toml:3: `up`"),
            (".testr.conf", "[DEFAULT]\ntest_command=a\ngroup_regex=(\n", ".testr.conf:3: "),
            (".testr.conf", "[DEFAULT]\nwhat\n", ".testr.conf:2: "),
            (".testr.conf", "[DEFAULT]\ntest_command=a $IDOPTION\n", ".testr.conf:2: "),
            (".stestr.conf", "[DEFAULT]\n", ".stestr.conf:1: `test_path`"),
        ];
        for (file, text, start) in table {
            let message = parse(file, text).unwrap_err().message;
            assert!(message.starts_with(start), "{message}");
        }
    }
}
