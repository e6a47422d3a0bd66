//! `muster config get`: the merged settings, and where each value came from.

use anyhow::Result;
use muster_model::Refusal;
use muster_runners::{Project, Workspace};
use muster_settings::{Settings, Table, Value};

pub struct Explained {
    /// None where the key is known but not set.
    pub value: Option<Value>,
    /// Each value below the key that is no table, with its whole path and the sources that gave it.
    pub leaves: Vec<(Vec<String>, Value, Vec<String>)>,
}

/// `key` is dotted. With a project, or for a key below `projects.NAME.test`, `test` is as that project has it.
pub fn get(workspace: &Workspace, key: &str, project: Option<&str>) -> Result<Explained> {
    let own = key.strip_prefix("projects.").and_then(|rest| {
        let at = rest
            .match_indices(".test")
            .map(|(at, _)| at)
            .find(|&at| workspace.project(&rest[..at]).is_some())?;
        Some((&rest[at + 1..], Some(&rest[..at])))
    });
    let (key, project) = own.unwrap_or((key, project));
    let named = |name| {
        workspace.project(name).ok_or_else(|| {
            Refusal::usage(format!("there is no project `{name}`; `muster doctor` shows them"))
        })
    };
    let (merged, layers) = gather(workspace, project.map(named).transpose()?.map(|project| &**project));

    let Some((path, value)) = find(&merged, key) else {
        // Polylith's `:test` may hold any key.
        if workspace.polylith("").is_none() || !key.starts_with("test.") {
            refuse_unknown(key)?;
        }
        return Ok(Explained { value: None, leaves: Vec::new() });
    };
    let (mut leaves, mut open) = (Vec::new(), vec![(path, value)]);
    while let Some((path, value)) = open.pop() {
        match value.as_table() {
            Some(table) => open.extend(
                table
                    .iter()
                    .rev()
                    .map(|(name, value)| ([&path[..], std::slice::from_ref(name)].concat(), value)),
            ),
            None => leaves.push((path.clone(), value.clone(), origins(&layers, &path, value))),
        }
    }
    Ok(Explained { value: Some(value.clone()), leaves })
}

/// The merged settings, and their sources with their names, weakest first.
fn gather(workspace: &Workspace, project: Option<&Project>) -> (Value, Vec<(String, Value)>) {
    let entry = project.and_then(|project| project.entry.as_deref());
    let under_test = |test: Value| Value::Table(Table::from_iter([("test".to_owned(), test)]));
    let (mut test, mut layers) = (Table::new(), Vec::new());
    if let Some(project) =
        project.filter(|project| project.settings.runner.is_empty() && !project.runners.is_empty())
    {
        test.insert("runner".into(), project.runners.clone().into());
        layers.push(("detected".to_owned(), under_test(test.clone().into())));
    }
    if let Some(polylith) = workspace.polylith(project.map_or("", |project| &project.root)) {
        let (theirs, sources) = polylith.explain_test(project.map(|project| &*project.root));
        test.extend(theirs.as_table().cloned().unwrap_or_default());
        layers.extend(sources.into_iter().map(|(origin, test)| (origin, under_test(test))));
    }
    let mut merged = workspace.settings.merged(entry);
    test.extend(merged.get("test").and_then(Value::as_table).cloned().unwrap_or_default());
    merged.insert("test".into(), test.into());
    layers
        .extend(workspace.settings.layers(entry).into_iter().map(|layer| (layer.origin, layer.table.into())));
    (merged.into(), layers)
}

/// A name may hold dots of its own, as Clojure's often do.
fn find<'a>(value: &'a Value, key: &str) -> Option<(Vec<String>, &'a Value)> {
    if key.is_empty() {
        return Some((Vec::new(), value));
    }
    value.as_table()?.iter().find_map(|(name, inner)| {
        let rest = key.strip_prefix(name.as_str()).or_else(|| key.strip_prefix(&format!("{name:?}")))?;
        let (path, value) = find(inner, if rest.is_empty() { rest } else { rest.strip_prefix('.')? })?;
        Some(([name.clone()].into_iter().chain(path).collect(), value))
    })
}

/// The last source that set a value, and for a list as many before it as it takes to account for its items.
fn origins(layers: &[(String, Value)], path: &[String], value: &Value) -> Vec<String> {
    let mut missing = value.as_array().cloned().unwrap_or_default();
    let mut origins = Vec::new();
    for (origin, layer) in layers.iter().rev() {
        let Some(given) = path.iter().try_fold(layer, |value, name| value.get(name)) else { continue };
        origins.insert(0, origin.clone());
        for item in given.as_array().into_iter().flatten() {
            missing.iter().position(|other| other == item).map(|at| missing.remove(at));
        }
        if missing.is_empty() {
            break;
        }
    }
    origins
}

/// A key that a file could not hold is a mistake, and the file's reader knows the nearest one.
fn refuse_unknown(key: &str) -> Result<(), Refusal> {
    let complaint = Settings::parse(format!("{key} = 0"), &[], Table::new())
        .err()
        .map(|refusal| refusal.message)
        .unwrap_or_default();
    complaint
        .find("unknown key")
        .map_or(Ok(()), |at| Err(Refusal::usage(complaint[at..].lines().next().unwrap_or_default())))
}
