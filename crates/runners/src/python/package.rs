//! The names by which Python projects depend on each other.

use super::layout::read;
use muster_files::Tree;

/// What `pyproject.toml` says of a distribution.
#[derive(Default)]
pub(super) struct Package {
    pub name: Option<String>,
    requirements: Vec<String>,
}

impl Package {
    pub fn read(tree: &Tree, root: &str) -> Self {
        let Some(Ok(manifest)) = read(tree, root, "pyproject.toml").map(|text| text.parse::<toml::Table>())
        else {
            return Self::default();
        };
        let manifest = toml::Value::Table(manifest);
        let at = |path: &str| path.split('.').try_fold(&manifest, |table, key| table.get(key));
        let table = |path: &str| at(path).and_then(toml::Value::as_table).into_iter().flatten();
        let groups = table("project.optional-dependencies").chain(table("dependency-groups"));
        let lists = at("project.dependencies").into_iter().chain(groups.map(|(_, list)| list));
        let listed = lists.filter_map(toml::Value::as_array).flatten().filter_map(toml::Value::as_str);
        let poetry_groups =
            table("tool.poetry.group").filter_map(|(_, group)| group.get("dependencies")?.as_table());
        let poetry =
            table("tool.poetry.dependencies").chain(poetry_groups.flatten()).map(|(name, _)| name.as_str());
        let name = at("project.name").or_else(|| at("tool.poetry.name")).and_then(toml::Value::as_str);
        Self { name: name.map(str::to_owned), requirements: listed.chain(poetry).map(distribution).collect() }
    }

    pub fn needs(&self, other: &Self) -> bool {
        other.name.as_deref().is_some_and(|name| self.requirements.contains(&distribution(name)))
    }
}

/// The name that a requirement begins with, in the one spelling that compares equal.
fn distribution(requirement: &str) -> String {
    let name =
        requirement.trim().chars().take_while(|letter| letter.is_alphanumeric() || "-_.".contains(*letter));
    name.map(|letter| if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { '-' }).collect()
}
