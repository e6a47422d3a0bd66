//! `:test`, with the chosen `:test-configs` merged over it and a project's own laid on top.

use super::{FILE, Polylith};
use muster_settings::{Table, Value};
use muster_syntax::clojure::Form;

impl Polylith {
    pub(crate) fn snippet_names(&self) -> impl Iterator<Item = &str> {
        self.config.get("test-configs").entries().iter().filter_map(|(name, _)| name.name())
    }

    pub(crate) fn has_snippets(&self) -> bool {
        !self.snippets.is_empty()
    }

    /// Each source of settings with its name, weakest first, and whether it merges deeply.
    fn layers(&self, project: Option<&str>) -> Vec<(String, Form, bool)> {
        let snippets = self
            .snippets
            .iter()
            .map(|name| (format!("snippet {name}"), self.config.get("test-configs").get(name).clone(), true));
        let own = project.map(|name| {
            let own = match self.config.get("projects").get(name).get("test") {
                bricks @ Form::Vector(_) => Form::record([("include", bricks.clone())]),
                own => own.clone(),
            };
            (format!("project {name}"), own, false)
        });
        [(FILE.to_owned(), self.config.get("test").clone(), true)]
            .into_iter()
            .chain(snippets)
            .chain(own)
            .collect()
    }

    pub(crate) fn test(&self, project: Option<&str>) -> Form {
        let mut merged = Form::Map(Vec::new());
        for (_, layer, deep) in self.layers(project).into_iter().filter(|(_, layer, _)| !layer.is_nil()) {
            merge(&mut merged, layer, if deep { usize::MAX } else { 1 });
        }
        merged
    }

    /// The merged `:test` of the project with this root, and each source of it with its name, weakest first.
    pub fn explain_test(&self, root: Option<&str>) -> (Value, Vec<(String, Value)>) {
        let project = root.and_then(|root| self.name(root));
        let layers = self.layers(project).into_iter().map(|(origin, layer, _)| (origin, to_toml(&layer)));
        (to_toml(&self.test(project)), layers.collect())
    }
}

/// Down to `depth`, two maps merge by key and two vectors join without repeats. Otherwise the newer wins.
fn merge(old: &mut Form, new: Form, depth: usize) {
    match (old, new) {
        (Form::Map(old), Form::Map(new)) if depth > 0 => {
            for (key, value) in new {
                match old.iter_mut().find(|(known, _)| *known == key) {
                    Some((_, old)) => merge(old, value, depth - 1),
                    None => old.push((key, value)),
                }
            }
        }
        (Form::Vector(old), Form::Vector(new)) if depth > 0 => {
            for item in new {
                old.extend((!old.contains(&item)).then_some(item));
            }
        }
        (old, new) => *old = new,
    }
}

/// Keywords and symbols become their names, and a key whose value is nil is left out.
pub(crate) fn to_toml(form: &Form) -> Value {
    let text = |form: &Form| form.name().map_or_else(|| form.to_string(), str::to_owned);
    match form {
        Form::Bool(value) => (*value).into(),
        Form::Nil | Form::Map(_) => {
            let entries = form.entries().iter().filter(|(_, value)| !value.is_nil());
            entries.map(|(key, value)| (text(key), to_toml(value))).collect::<Table>().into()
        }
        Form::List(items) | Form::Vector(items) | Form::Set(items) => {
            Value::Array(items.iter().map(to_toml).collect())
        }
        Form::Literal(number) => number
            .parse()
            .map(Value::Integer)
            .or_else(|_| number.parse().map(Value::Float))
            .unwrap_or_else(|_| text(form).into()),
        _ => text(form).into(),
    }
}
