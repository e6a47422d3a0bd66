//! The user's target runner. muster takes its place to learn how cargo starts each test program, so it has
//! to find it the way cargo does, and start it itself.

use super::arguments::values;
use super::manifest::read_table;
use crate::Context;
use crate::compiled::environment;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Refusal;
use std::collections::BTreeMap;
use toml::{Table, Value};

/// A `runner` setting under `[target.KEY]`, and the folder that its paths are relative to.
struct Setting {
    key: String,
    value: Value,
    base: Utf8PathBuf,
}

/// What cargo's settings say about the programs that muster stands in for.
pub struct Replaced {
    /// The user's runner and its arguments, or nothing.
    pub runner: Vec<String>,
    pub rustdoc: Option<String>,
    /// The `--config` value that makes muster the runner.
    pub config: String,
}

pub fn replace(context: &Context, dir: &Utf8Path, args: &[String], muster: &str) -> Result<Replaced> {
    let env = environment(context);
    let layers = layers(dir, args, &env);
    let build = |key: &str| {
        let set = env.get(&format!("CARGO_BUILD_{}", key.to_uppercase())).map(|text| (text.as_str(), dir));
        set.or_else(|| {
            layers.iter().find_map(|(table, base)| {
                let value = table.get("build")?.get(key)?;
                Some((value.get(0).unwrap_or(value).as_str()?, base.as_path()))
            })
        })
    };
    let tool = |name: &str| {
        env.get(&name.to_uppercase()).cloned().or_else(|| build(name).map(|(path, base)| program(path, base)))
    };
    let settings: Vec<_> = layers.iter().flat_map(|(table, base)| runners(table, base)).collect();
    let mut replaced = Replaced {
        runner: Vec::new(),
        rustdoc: tool("rustdoc"),
        config: format!("target.'cfg(all())'.runner={}", Value::from(vec![muster])),
    };
    let is_runner = |name: &String| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER");
    if settings.is_empty() && !env.keys().any(is_runner) {
        return Ok(replaced);
    }

    let rustc = |args: &[&str]| -> Result<String> {
        let mut command = context.command(tool("rustc").unwrap_or("rustc".into()));
        Ok(String::from_utf8_lossy(&context.output(command.current_dir(dir).args(args))?.stdout).into())
    };
    let triple = match values(args, "--target").next().or(build("target").map(|(triple, _)| triple)) {
        Some(triple) if triple != "host-tuple" => triple.to_owned(),
        _ => rustc(&["-vV"])?.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default().into(),
    };
    let own = settings.iter().find(|setting| setting.key == triple);
    let variable = format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"));
    let on_command_line = values(args, "--config").any(|value| value.contains("runner"));
    replaced.runner = match (env.get(&variable), own) {
        (Some(line), _) if !on_command_line => words(&line.as_str().into(), dir),
        (_, Some(setting)) => words(&setting.value, &setting.base),
        _ => {
            let facts = rustc(&["--print", "cfg", "--target", &triple])?;
            let facts: Vec<_> = facts.lines().collect();
            let applies = |setting: &&Setting| setting.key.starts_with("cfg(") && holds(&setting.key, &facts);
            settings
                .iter()
                .find(applies)
                .map(|setting| words(&setting.value, &setting.base))
                .unwrap_or_default()
        }
    };
    // Cargo refuses to lay a list over a string.
    let value = match own.map(|setting| &setting.value) {
        Some(Value::String(_)) if muster.contains(char::is_whitespace) => {
            let advice =
                format!("write `runner` under [target.{triple}] as a list: muster's path has a space");
            return Err(Refusal::unable(advice).into());
        }
        Some(Value::String(_)) => Value::from(muster),
        _ => Value::from(vec![muster]),
    };
    replaced.config = format!("target.'{triple}'.runner={value}");
    Ok(replaced)
}

/// Cargo's settings, strongest first, each with the folder that its paths are relative to.
fn layers(dir: &Utf8Path, args: &[String], env: &BTreeMap<String, String>) -> Vec<(Table, Utf8PathBuf)> {
    let of_file = |path: Utf8PathBuf| Some((read_table(&path)?, path.parent()?.parent()?.to_owned()));
    let given = values(args, "--config").collect::<Vec<_>>().into_iter().rev();
    let given =
        given.filter_map(|text| of_file(dir.join(text)).or_else(|| Some((text.parse().ok()?, dir.into()))));
    let home = env.get("CARGO_HOME").map(Utf8PathBuf::from);
    let home = home.or_else(|| Some(Utf8Path::new(env.get("HOME")?).join(".cargo")));
    let folders = dir.ancestors().map(|dir| dir.join(".cargo")).chain(home);
    let files =
        folders.filter_map(|dir| of_file(dir.join("config")).or_else(|| of_file(dir.join("config.toml"))));
    given.chain(files).collect()
}

fn runners<'a>(table: &'a Table, base: &'a Utf8Path) -> impl Iterator<Item = Setting> + 'a {
    let targets = table.get("target").and_then(Value::as_table).into_iter().flatten();
    targets.filter_map(|(key, target)| {
        Some(Setting { key: key.clone(), value: target.get("runner")?.clone(), base: base.to_owned() })
    })
}

fn program(path: &str, base: &Utf8Path) -> String {
    if path.contains('/') { base.join(path).into() } else { path.into() }
}

fn words(value: &Value, base: &Utf8Path) -> Vec<String> {
    let listed = value.as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut words = listed.chain(value.as_str().into_iter().flat_map(str::split_whitespace));
    words.next().map(|first| program(first, base)).into_iter().chain(words.map(str::to_owned)).collect()
}

/// Whether a `cfg(…)` expression holds, given the lines of `rustc --print cfg`.
fn holds(expression: &str, facts: &[&str]) -> bool {
    let expression = expression.trim();
    let Some((operator, inner)) = expression.strip_suffix(')').and_then(|rest| rest.split_once('(')) else {
        return expression == "true" || facts.contains(&expression.replace(' ', "").as_str());
    };
    let mut depth = 0;
    let operands = inner.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let mut operands = operands.filter(|text| !text.trim().is_empty()).map(|text| holds(text, facts));
    match operator.trim() {
        "any" => operands.any(|holds| holds),
        "not" => !operands.all(|holds| holds),
        _ => operands.all(|holds| holds),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cfg_expressions_are_worked_out() {
        let facts = ["unix", "target_os=\"linux\""];
        assert!(holds("cfg(all(unix, any(windows, target_os = \"linux\"),))", &facts));
        assert!(holds("cfg(all())", &facts));
        assert!(!holds("cfg(any())", &facts));
        assert!(!holds("cfg(all(not(unix), target_os = \"linux\"))", &facts));
    }
}
