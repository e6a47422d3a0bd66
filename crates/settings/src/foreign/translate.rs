//! From another tool's keys to muster's.

use super::RUNNER;
use super::keys::{Dialect, Keys, Setting, Source};
use muster_model::duration::Limit;
use muster_model::{Refusal, TestOrder};
use regex::Regex;
use std::fmt::Display;
use std::str::FromStr;
use toml::{Table, Value};

const RUNNER_KEYS: [(&str, &str); 8] = [
    ("test_command", "command"),
    ("test_id_option", "id-option"),
    ("test_list_option", "list-option"),
    ("test_id_list_default", "id-list-default"),
    ("test_run_concurrency", "jobs-command"),
    ("instance_provision", "instance-provision"),
    ("instance_execute", "instance-execute"),
    ("instance_dispose", "instance-dispose"),
];

const LIMITS: [&str; 3] = ["test_timeout", "max_duration", "no_output_timeout"];

/// The commands that `inq auto` writes. They only adapt frameworks that muster runs itself.
const STOCK_COMMANDS: [&str; 6] = [
    "cargo subunit $LISTOPT $IDOPTION",
    "pytest --subunit $IDOPTION $LISTOPT",
    "gotest-run $LISTOPT $IDOPTION",
    "prove-subunit",
    "vitest run --reporter=tap | tap2subunit",
    "jest --ci --reporters=jest-junit; junitxml2subunit junit.xml",
];

fn is_stock(command: &str) -> bool {
    let words: Vec<_> = command.split_whitespace().collect();
    match words[..] {
        ["python3", "-m", "subunit.run", "discover", ref place @ .., "$IDOPTION", "$LISTOPT"] => {
            matches!(place, [] | ["-t", ".", "tests" | "test"])
        }
        ["mvn", "-q", "test-compile", "dependency:build-classpath", _, "&&", "junit-subunit", ..] => true,
        _ => STOCK_COMMANDS.contains(&command),
    }
}

pub fn document(source: &Source) -> Result<String, Refusal> {
    let mut all = std::iter::once(&source.keys).chain(source.profiles.values());
    let is_custom = |keys: &Keys| {
        keys.get("test_command").is_some_and(|command| !is_stock(&command.text))
            || keys.keys().any(|key| key.starts_with("instance_"))
    };
    let own_command = source.dialect != Dialect::Inquest || all.any(is_custom);

    let mut document = Table::new();
    let mut test = test_table(source, &source.keys)?;
    // The other tools run one test at a time unless told otherwise, and suites have come to rely on it.
    test.insert("jobs".into(), 1.into());
    if own_command {
        // The command runs all the tests, so the projects that detection finds are left out.
        test.insert("skip".into(), true.into());
        let project = table([
            ("root", ".".into()),
            ("test", table([("skip", false.into()), ("runner", RUNNER.into())])),
        ]);
        document.insert("projects".into(), table([("root", project)]));
        document.insert("runners".into(), runners(source, &source.keys)?);
    }
    document.insert("test".into(), test.into());

    let mut snippets = Table::new();
    for (name, own) in &source.profiles {
        let mut snippet = test_table(source, own)?;
        if own_command {
            let merged = source.keys.clone().into_iter().chain(own.clone()).collect();
            snippet.insert("runners".into(), runners(source, &merged)?);
        }
        snippets.insert(name.clone(), snippet.into());
    }
    document.extend((!snippets.is_empty()).then(|| ("snippets".into(), snippets.into())));
    Ok(document.to_string())
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Value {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Table>().into()
}

/// The setting's text, once it has been read as a `T`.
fn checked<T: FromStr<Err: Display>>(source: &Source, setting: &Setting) -> Result<Value, Refusal> {
    match setting.text.parse::<T>() {
        Ok(_) => Ok(setting.text.as_str().into()),
        Err(error) => Err(source.complain(setting.offset, &error.to_string())),
    }
}

fn test_table(source: &Source, keys: &Keys) -> Result<Table, Refusal> {
    let mut test = Table::new();
    for (key, setting) in keys.iter().filter(|(key, _)| LIMITS.contains(&key.as_str())) {
        test.insert(key.replace('_', "-"), checked::<Limit>(source, setting)?);
    }
    if let Some(order) = keys.get("test_order") {
        test.insert("order".into(), checked::<TestOrder>(source, order)?);
    }
    Ok(test)
}

fn runners(source: &Source, keys: &Keys) -> Result<Value, Refusal> {
    let mut runner = match source.dialect {
        Dialect::Stestr => stestr_command(source, keys)?,
        Dialect::Inquest | Dialect::Testr => own_command(source, keys)?,
    };
    runner.insert("format".into(), "subunit".into());
    if let Some(pattern) = group_regex(source, keys) {
        runner.insert("group-regex".into(), checked::<Regex>(source, &pattern)?);
    }
    Ok(table([(RUNNER, runner.into())]))
}

fn own_command(source: &Source, keys: &Keys) -> Result<Table, Refusal> {
    // An inq config may leave the command to its profiles.
    match keys.get("test_command") {
        None if source.profiles.is_empty() => return Err(source.complain(0, "`test_command` is not set")),
        Some(command) if command.text.contains("$IDOPTION") && !keys.contains_key("test_id_option") => {
            return Err(source
                .complain(command.offset, "the command uses $IDOPTION, but `test_id_option` is not set"));
        }
        _ => {}
    }
    let given = RUNNER_KEYS
        .iter()
        .filter_map(|&(theirs, ours)| Some((ours.into(), keys.get(theirs)?.text.as_str().into())));
    Ok(given.collect())
}

fn stestr_command(source: &Source, keys: &Keys) -> Result<Table, Refusal> {
    let path = &keys.get("test_path").ok_or_else(|| source.complain(0, "`test_path` is not set"))?.text;
    let top = keys.get("top_dir").map_or("./", |top| &top.text);
    // The shell expands both, as it does under stestr: `${OS_TEST_PATH:-./tests}` is common.
    let command =
        format!(r#""$PYTHON" -m stestr.subunit_runner.run discover -t "{top}" "{path}" $LISTOPT $IDOPTION"#);
    let entries = [("command", &*command), ("list-option", "--list"), ("id-option", "--load-list $IDFILE")];
    Ok(entries.into_iter().map(|(key, text)| (key.into(), text.into())).collect())
}

/// muster's key is inq's: the capture named `group`, else the first, else the match. testr's and stestr's
/// is all that matches at the start of the id.
fn group_regex(source: &Source, keys: &Keys) -> Option<Setting> {
    let is_true = |flag: &&Setting| ["1", "yes", "true", "on"].contains(&&*flag.text.to_ascii_lowercase());
    let by_class = keys
        .get("parallel_class")
        .filter(is_true)
        .map(|flag| Setting { text: r"([^.]*\.)*".into(), ..*flag });
    let setting =
        by_class.or_else(|| keys.get("group_regex").cloned()).filter(|setting| !setting.text.is_empty())?;
    // inq reads `.testr.conf` too. A pattern that must match the whole id can only have been meant for it.
    let for_inq = setting.text.ends_with('$') || setting.text.contains("<group>");
    Some(match source.dialect {
        Dialect::Inquest => setting,
        Dialect::Testr if for_inq => setting,
        Dialect::Testr | Dialect::Stestr => {
            Setting { text: format!("^(?<group>{})", setting.text), ..setting }
        }
    })
}
