//! The suites that judge one language's mutants, opened on its stage.

use super::baseline::Group;
use super::court::Need;
use super::docket::Docket;
use super::projects::{judging, runners};
use crate::choose::passes;
use crate::parallel::lock;
use crate::rules::Rules;
use crate::scope::Target;
use crate::session::{Session, Setting};
use anyhow::Result;
use muster_model::mutation::{MutationEvent, SourceFile};
use muster_model::{Event, Item, Level, Refusal, SuiteKey, TestResult, exit};
use muster_runners::mutation::{Stage, Stager};
use muster_runners::{Query, Workspace, find};
use regex::Regex;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// How many failures of the baseline are spelled out, and in how many lines each.
const FAILURES: usize = 5;
const LINES: usize = 15;

/// Signs that a test file writes files or opens ports, and that it picks their names at random.
static CLAIMS: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r#"writeFile|mkdir|createWriteStream|listen\(\s*[A-Z1-9]|write_text|write_bytes|open\(.*["'][wax]b?["']|WriteFile|fs::write|File::create"#;
    Regex::new(signs).expect("it is valid")
});
static PRIVATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)mkdtemp|tmp_path|tempfile|temp_?dir|MkdirTemp").expect("it is valid"));

pub fn targets(workspace: &Workspace, stager: &dyn Stager, files: &[SourceFile]) -> Vec<Target> {
    let mut targets = Vec::new();
    for project in judging(workspace, stager, files) {
        let exact =
            Rules::new(workspace, project).need_names() || !workspace.settings.document.overrides.is_empty();
        for name in runners(project, stager) {
            let (key, query) = (SuiteKey::new(&project.name, name), Query { exact, ..Query::default() });
            let runner = find(name, &workspace.settings);
            targets.extend(runner.map(|runner| Target {
                project: project.clone(),
                key,
                runner,
                companion: false,
                query,
            }));
        }
    }
    targets
}

/// Builds, sets up and lists. The inner error is what failed to.
pub fn open(
    setting: Setting,
    stage: &dyn Stage,
    targets: &[Target],
    docket: &Docket,
) -> Result<Result<Session, Vec<TestResult>>> {
    let workspace = stage.workspace().unwrap_or_else(|| setting.workspace.clone());
    let moved = |target: &Target| {
        let project = workspace.project(&target.project.name).unwrap_or(&target.project).clone();
        Target { project, ..target.clone() }
    };
    let emit = |event| match event {
        Event::Activity { text } => docket.activity(&text),
        Event::Note { level, text } if level != Level::Info => docket.tell(MutationEvent::Note(level, text)),
        _ => {}
    };
    let setting = Setting { workspace: &workspace, ..setting };
    let mut session = Session::open(
        setting,
        targets.iter().map(moved).collect(),
        &|_, context| stage.open(context),
        &emit,
    )?;
    session.environments().for_each(|env| lock(docket.mask).learn(env));
    if !session.troubles.is_empty() {
        return Err(session.troubles.remove(0));
    }
    let mut failures = Vec::new();
    for event in std::mem::take(&mut session.events).into_iter().flatten() {
        match event {
            Event::TestEnd(result) if result.outcome.is_failure() => failures.push(result),
            event => emit(event),
        }
    }
    Ok(if failures.is_empty() { Ok(session) } else { Err(failures) })
}

/// The listed tests that the settings let run, in their groups.
pub fn groups(workspace: &Workspace, session: &Session, stage: &dyn Stage) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut claims = HashMap::<Arc<str>, bool>::new();
    for (Target { project, key, .. }, listed) in session.targets.iter().zip(&session.listed) {
        let rules = Rules::new(workspace, project);
        let mut tests = listed.tests.clone();
        tests.retain(|test| passes(&project.settings, test) && !rules.is_quarantined(&test.id));
        let filtered = tests.len() < listed.tests.len();
        let (apart, together): (Vec<_>, Vec<_>) =
            tests.into_iter().partition(|test| rules.placement(&test.into()).isolated);
        let sharing = stage.sharing(&key.runner);
        let alone = apart
            .chunks(1)
            .flat_map(|test| Group::split(key, sharing, test, true))
            .map(|group| Group { fresh: true, ..group });
        for mut group in Group::split(key, sharing, &together, filtered).into_iter().chain(alone) {
            for item in &mut group.items {
                item.timeout = rules.test_timeout(&item.id).fixed();
                let need = need(workspace, rules, item, &mut claims);
                if need != Need::Nothing {
                    let known = group.needs.entry(item.file.clone()).or_default();
                    *known = need.max(*known);
                }
            }
            groups.push(group);
        }
    }
    groups
}

fn need(workspace: &Workspace, rules: Rules, item: &Item, claims: &mut HashMap<Arc<str>, bool>) -> Need {
    let placement = rules.placement(item);
    let mut claims = |file: &Arc<str>| {
        *claims.entry(file.clone()).or_insert_with(|| {
            let text = std::fs::read_to_string(workspace.path(file)).unwrap_or_default();
            CLAIMS.is_match(&text) && !PRIVATE.is_match(&text)
        })
    };
    match &item.file {
        _ if placement.serial || placement.group.is_some() => Need::Solitude,
        Some(file) if claims(file) => Need::Turns,
        _ => Need::Nothing,
    }
}

/// The refusal to judge mutants by tests that fail already.
pub fn failing(failures: &[TestResult]) -> Refusal {
    let mut message = "the tests fail before any mutation, so they cannot judge mutants\n".to_owned();
    let mut failures: Vec<_> = failures.iter().collect();
    failures.sort_by_key(|result| !result.outcome.is_failure());
    for TestResult { key, outcome, .. } in failures.iter().take(FAILURES) {
        message += &format!("\n{}\n", key.id);
        let output = outcome.output();
        let lines = outcome.message.lines().take(LINES).chain(output.lines().take(LINES));
        message.extend(lines.map(|line| format!("    {line}\n")));
    }
    if failures.len() > FAILURES {
        message += &format!("\nand {} more\n", failures.len() - FAILURES);
    }
    message += "\nMend them first. If `muster run` passes, they depend on the text of the source: leave them out \
                with `exclude` under [test], or the file that they read with `exclude` under [mutate]. \
                Where a `test` script runs whole and also lints, name its framework with `runner` under [test].";
    Refusal { code: exit::FAILED, message }
}
