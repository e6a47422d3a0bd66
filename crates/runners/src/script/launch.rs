//! From the settings to what scripts run with, alike for a run and for `muster exec`.

use camino::Utf8Path;
use muster_model::Refusal;
use muster_model::duration::Limit;
use muster_model::script::{ARGUMENT, OPTIONS_VARIABLE, Options};
use muster_settings::{Parsed, ScriptSettings, Settings, Table, Value};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::process::Command;
use std::time::Duration;

const SCRIPT_TIME: Duration = Duration::from_secs(60);
const REQUEST_TIME: Duration = Duration::from_secs(30);
const MEMORY: usize = 256 << 20;

pub(super) fn limit(setting: Option<Parsed<Limit>>, usual: Duration) -> Duration {
    setting.map_or(usual, |limit| limit.0.or(usual))
}

/// The time that a script gets when no `test-timeout` applies.
pub fn time_limit(settings: &ScriptSettings) -> Option<Duration> {
    Some(limit(settings.timeout, SCRIPT_TIME))
}

/// `env` beats the process's environment, and that beats the `env-file`.
pub fn options(
    root: &Utf8Path,
    settings: &Settings,
    env: &BTreeMap<String, String>,
    args: &[String],
) -> Result<Options, Refusal> {
    let scripts = &settings.document.scripts;
    let mut variables = scripts.read_env_file(root)?;
    variables.retain(|name, _| std::env::var_os(name).is_none());
    variables.extend(env.clone());
    let prelude = scripts.prelude.iter().map(|file| {
        let complaint =
            |error| settings.complain(&["scripts", "prelude"], &format!("cannot read {file}: {error}"));
        root.join(file).canonicalize_utf8().map_err(complaint)
    });
    Ok(Options {
        root: root.to_owned(),
        config: json_table(&scripts.config),
        env: variables,
        args: args.to_vec(),
        prelude: prelude.collect::<Result<_, _>>()?,
        bridges: scripts.bridges.iter().map(|(name, program)| (name.clone(), program.0.clone())).collect(),
        tls: scripts.tls.clone(),
        memory: scripts.memory.map_or(MEMORY, |size| size.0.0),
        request_timeout: limit(scripts.request_timeout, REQUEST_TIME),
    })
}

fn json_table(table: &Table) -> serde_json::Value {
    table.iter().map(|(key, value)| (key, json(value))).collect()
}

/// serde would turn a date into a table with a private key.
fn json(value: &Value) -> serde_json::Value {
    match value {
        Value::Table(table) => json_table(table),
        Value::Array(items) => items.iter().map(json).collect(),
        Value::Datetime(moment) => moment.to_string().into(),
        scalar => serde_json::json!(scalar),
    }
}

/// A program in the scripts' folder and environment.
pub(super) fn command(options: &Options, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&options.root).envs(&options.env);
    command
}

/// The muster binary as the interpreter.
pub(super) fn interpreter(options: &Options) -> io::Result<Command> {
    // The keeper that starts it is the same binary, and this link stays good if the file is replaced.
    let muster = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = command(options, muster);
    command.arg(ARGUMENT).env(OPTIONS_VARIABLE, serde_json::to_string(options)?);
    Ok(command)
}
