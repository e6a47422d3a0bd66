//! The merge: the file, then snippets, then a project's own table, then the command line.

use crate::read::{FILE, SNIPPET_SECTIONS, located, read};
use crate::{Document, Foreign, TestSettings};
use camino::Utf8Path;
use muster_model::Refusal;
use std::io::ErrorKind;
use toml::de::DeTable;
use toml::{Table, Value};

/// One source of settings, in the shape of the whole file.
#[derive(Clone, Debug)]
pub struct Layer {
    pub origin: String,
    pub table: Table,
    /// Whether its lists are added to those below, rather than put in their place.
    pub joins: bool,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The merged settings outside any project.
    pub document: Document,
    text: String,
    snippets: Vec<String>,
    base: Vec<Layer>,
    command_line: Layer,
}

impl Settings {
    /// Reads the workspace's config, if it has one. `command_line` holds keys of `[test]`.
    pub fn load(root: &Utf8Path, snippets: &[String], command_line: Table) -> Result<Self, Refusal> {
        match crate::config_text(&root.join(FILE)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Refusal::usage(format!("{FILE}:1: {error}")))
            }
            Ok(text) => Self::parse(text, snippets, command_line),
            Err(_) => match Foreign::find(root)? {
                Some(foreign) => Self::adopt(&foreign, snippets, command_line),
                None => Self::parse(String::new(), snippets, command_line),
            },
        }
    }

    fn adopt(foreign: &Foreign, snippets: &[String], command_line: Table) -> Result<Self, Refusal> {
        let mut settings =
            Self::parse(foreign.translation.clone(), &foreign.profiles(snippets), command_line).map_err(
                |refusal| Refusal { message: refusal.message.replace(FILE, foreign.file), ..refusal },
            )?;
        // The translation's lines are in no file, so no complaint may point at them.
        settings.text.clear();
        settings.snippets = snippets.to_vec();
        settings.base[0].origin = foreign.file.into();
        Ok(settings)
    }

    pub fn parse(text: String, snippets: &[String], command_line: Table) -> Result<Self, Refusal> {
        let table = read(&text)?;
        let names = snippets.to_vec();
        let snippets = snippets.iter().map(|name| snippet(&table, name)).collect::<Result<Vec<_>, _>>()?;
        let base = [Layer { origin: FILE.into(), table, joins: false }].into_iter().chain(snippets).collect();
        let command_line =
            Layer { origin: "command line".into(), table: under_test(command_line), joins: true };
        let mut settings = Self { document: Document::default(), text, snippets: names, base, command_line };
        settings.document = settings.typed(None)?;
        Ok(settings)
    }

    /// The snippets and the command line that these settings were loaded with.
    pub fn arguments(&self) -> (Vec<String>, Table) {
        let test = self.command_line.table.get("test").and_then(Value::as_table);
        (self.snippets.clone(), test.cloned().unwrap_or_default())
    }

    pub fn has_snippets(&self) -> bool {
        self.base.len() > 1
    }

    /// The `[test]` settings of the project with this entry.
    pub fn for_project(&self, entry: &str) -> Result<TestSettings, Refusal> {
        Ok(self.typed(Some(entry))?.test)
    }

    /// What the settings are made of, weakest first.
    pub fn layers(&self, entry: Option<&str>) -> Vec<Layer> {
        let project = entry.and_then(|name| {
            let own = self.base[0].table.get("projects")?.get(name)?.get("test")?.as_table()?.clone();
            Some(Layer { origin: format!("project {name}"), table: under_test(own), joins: false })
        });
        self.base.iter().cloned().chain(project).chain([self.command_line.clone()]).collect()
    }

    pub fn merged(&self, entry: Option<&str>) -> Table {
        let mut merged = Table::new();
        for layer in self.layers(entry) {
            merge(&mut merged, layer.table, layer.joins);
        }
        merged
    }

    fn typed(&self, entry: Option<&str>) -> Result<Document, Refusal> {
        self.merged(entry).try_into().map_err(|error| Refusal::usage(error.message()))
    }

    /// A complaint about a setting that is well formed but wrong, at the line of the longest part of
    /// `path` that the file has.
    pub fn complain(&self, path: &[&str], message: &str) -> Refusal {
        let document = DeTable::parse(&self.text).ok();
        let (mut table, mut offset) = (document.as_ref().map(|document| document.get_ref()), None);
        for &name in path {
            let Some((key, value)) = table.and_then(|table| table.get_key_value(name)) else { break };
            (table, offset) = (value.get_ref().as_table(), Some(key.span().start));
        }
        offset.map_or_else(|| Refusal::usage(message), |offset| located(FILE, &self.text, offset, message))
    }
}

fn under_test(table: Table) -> Table {
    Table::from_iter([("test".to_owned(), table.into())])
}

fn snippet(file: &Table, name: &str) -> Result<Layer, Refusal> {
    let all = file.get("snippets").and_then(Value::as_table);
    let Some(snippet) = all.and_then(|all| all.get(name)?.as_table()) else {
        let known: Vec<_> = all.into_iter().flat_map(Table::keys).map(String::as_str).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        return Err(Refusal::usage(format!("there is no snippet `{name}`; {FILE} has {known}")));
    };
    let (mut table, test): (Table, Table) =
        snippet.clone().into_iter().partition(|(key, _)| SNIPPET_SECTIONS.contains(&key.as_str()));
    table.extend(under_test(test));
    Ok(Layer { origin: format!("snippet {name}"), table, joins: true })
}

/// Tables merge deeply, two lists join if `joins`, and anything else is replaced.
fn merge(below: &mut Table, above: Table, joins: bool) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => merge(below, above, joins),
            (Some(Value::Array(below)), Value::Array(above)) if joins => below.extend(above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"
        [test]
        runner = ["a"]
        retries = 1
        focus.exclude = ["slow"]
        env = { A = 1, B = "b" }
        [projects.api.test]
        runner = ["c"]
        env.B = "own"
        [snippets.one]
        runner = ["b"]
        retries = 2
        focus = { exclude = ["db"], only = "x" }
        [snippets.two]
        retries = 3
        scripts.config.url = "two"
    "#;

    fn settings(with: &[&str], command_line: &str) -> Result<Settings, Refusal> {
        let with: Vec<_> = with.iter().map(|&name| name.to_owned()).collect();
        Settings::parse(TEXT.into(), &with, command_line.parse().unwrap())
    }

    #[test]
    fn snippets_merge_from_left_to_right() {
        let Document { test, scripts, .. } = settings(&["two", "one"], "").unwrap().document;
        assert_eq!((test.retries, test.runner), (2, vec!["a".into(), "b".into()]));
        assert_eq!(test.focus, "exclude = ['slow', 'db']\nonly = 'x'".parse().unwrap());
        assert_eq!(scripts.config["url"].as_str(), Some("two"));
    }

    #[test]
    fn a_project_beats_snippets_and_the_command_line_beats_all() {
        let test = settings(&["one"], "retries = 9").unwrap().for_project("api").unwrap();
        assert_eq!((test.retries, test.runner), (9, vec!["c".into()]));
        assert_eq!(test.env.into_values().collect::<Vec<_>>(), ["1", "own"]);
    }

    #[test]
    fn an_unknown_snippet_names_the_known_ones() {
        let refusal = settings(&["three"], "").unwrap_err();
        assert_eq!(refusal, Refusal::usage("there is no snippet `three`; muster.toml has one, two"));
    }

    #[test]
    fn a_complaint_finds_the_line_of_its_key() {
        let complaint = settings(&[], "").unwrap().complain(&["projects", "api", "test", "runner"], "no");
        assert!(complaint.message.starts_with("muster.toml:8: no"), "{complaint}");
    }
}
