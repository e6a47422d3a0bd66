//! GitHub Actions: workflow commands and the step summary.

use crate::document::{self, Block, Report, markdown};
use crate::html::mutation::{grade, percent};
use crate::{clean, paint, words};
use muster_model::mutation::{Fate, MutationReport, Position};
use muster_model::{Run, Status, TestResult, id};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// How much of a message or log an annotation or a summary quotes. A summary over 1 MiB is dropped whole.
const QUOTED_BYTES: usize = 3000;

#[derive(Clone, Debug, Default)]
pub struct GitHub {
    /// The checkout, which the paths of annotations are relative to.
    checkout: Option<PathBuf>,
    summary: Option<PathBuf>,
}

impl GitHub {
    /// How many failures or mutants are annotated and summed up. GitHub shows no more for a job.
    pub const MOST: usize = 50;

    pub fn from_environment() -> Self {
        let path = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let checkout = path("GITHUB_WORKSPACE").and_then(|path| path.canonicalize().ok());
        Self { checkout, summary: path("GITHUB_STEP_SUMMARY") }
    }

    /// The command that marks a failed or flaky test, on its line where that is known.
    pub fn annotate(&self, root: &Path, result: &TestResult) -> String {
        let outcome = &result.outcome;
        let mut properties = Vec::new();
        if let Some(location) = &outcome.location {
            properties.extend([self.file(root, &location.file), ("line", location.line.to_string())]);
            properties.extend(location.column.map(|column| ("col", column.to_string())));
        } else if let Some(first) =
            id::parts(&result.key.id).next().filter(|first| root.join(first).is_file())
        {
            properties.push(self.file(root, first));
        }
        properties.push(("title", words::title(&result.key).into_owned()));
        let message = match clean::log(&outcome.message).trim() {
            "" => words::status(outcome.status).to_owned(),
            message => quote(message),
        };
        let level = if outcome.is_failure() && !result.quarantined { "error" } else { "warning" };
        command(level, &properties, &message)
    }

    /// The commands that mark the mutants which the tests missed.
    pub fn annotate_mutants(&self, root: &Path, report: &MutationReport) -> String {
        let command = |missed: Missed| {
            let mut properties = vec![self.file(root, missed.path)];
            let Missed { start, end, .. } = missed;
            properties.extend([("line", start.line.to_string()), ("endLine", end.line.to_string())]);
            // GitHub takes columns only within one line.
            if start.line == end.line {
                properties.extend([("col", start.column.to_string()), ("endColumn", end.column.to_string())]);
            }
            properties.push(("title", missed.title));
            command("warning", &properties, &missed.edit)
        };
        missed(report).take(Self::MOST).map(command).collect()
    }

    /// Adds a run to the step's summary. The run need hold only the results that are to be shown.
    pub fn summarize(&self, subject: &str, run: &Run) -> io::Result<()> {
        let report = Report { subject, run };
        let failures = run
            .tests
            .iter()
            .flat_map(|result| document::failure_blocks(result, report.has_several_projects()));
        let troubled = run.end.counts.failed + run.end.counts.flaky;
        self.append(document::opening(report).into_iter().chain(failures), troubled)
    }

    pub fn summarize_mutants(&self, report: &MutationReport) -> io::Result<()> {
        let score = report.score();
        let (verdict, tone) = grade(score, report.thresholds);
        let counts = Fate::ALL.into_iter().filter(|&fate| score.of(fate) > 0);
        let opening = [
            Block::Title { text: format!("mutation score {}", percent(score)), verdict, tone },
            Block::Facts(counts.map(|fate| (fate.name(), score.of(fate).to_string())).collect()),
        ];
        let blocks = |missed: Missed| {
            let name = format!("{}:{}", clean::name(missed.path), missed.start.line);
            [
                Block::Failure { status: Status::Failed, name, notes: missed.title },
                Block::Log { label: "diff", text: missed.edit },
            ]
        };
        self.append(
            opening.into_iter().chain(missed(report).take(Self::MOST).flat_map(blocks)),
            score.undetected(),
        )
    }

    fn append(&self, blocks: impl Iterator<Item = Block>, entries: u64) -> io::Result<()> {
        let Some(path) = &self.summary else { return Ok(()) };
        let short = blocks.map(|block| match block {
            Block::Log { label, text } => Block::Log { label, text: quote(&text) },
            Block::Failure { status, name, notes } => {
                Block::Failure { status, name: paint::fit(&name, 300), notes }
            }
            other => other,
        });
        let more = entries.checked_sub(Self::MOST as u64).filter(|&more| more > 0);
        let mut text = Vec::new();
        markdown::write(
            &mut text,
            short.chain(more.map(|more| Block::Facts(vec![("Not shown", more.to_string())]))),
        )?;
        text.push(b'\n');
        let written =
            File::options().append(true).create(true).open(path).and_then(|mut file| file.write_all(&text));
        written.map_err(|cause| io::Error::other(format!("cannot write to GITHUB_STEP_SUMMARY: {cause}")))
    }

    fn file(&self, root: &Path, file: &str) -> (&'static str, String) {
        let root = root.canonicalize().unwrap_or_default();
        let folder = self.checkout.as_ref().and_then(|checkout| root.strip_prefix(checkout).ok());
        ("file", clean::name(&folder.unwrap_or(Path::new("")).join(file).to_string_lossy()).into_owned())
    }
}

struct Missed<'a> {
    path: &'a str,
    start: Position,
    end: Position,
    title: String,
    edit: String,
}

/// Survivors first: they say more than code that no test reaches.
fn missed(report: &MutationReport) -> impl Iterator<Item = Missed<'_>> {
    let fates = [(Fate::Survived, "Mutant survived"), (Fate::NoCoverage, "No test reaches this mutant")];
    fates.into_iter().flat_map(move |(fate, title)| {
        let all = report.files.iter().flat_map(|file| file.mutants.iter().map(move |each| (file, each)));
        all.filter(move |(_, (_, verdict))| verdict.fate == fate).map(move |(file, (mutant, _))| {
            let side = |sign, text| {
                quote(&clean::log(text)).lines().map(|line| format!("{sign} {line}\n")).collect::<String>()
            };
            let edit = side('-', &file.source[mutant.span.clone()]) + &side('+', &mutant.replacement);
            let title = format!("{title} ({})", clean::name(&mutant.mutator));
            Missed {
                path: &file.path,
                start: mutant.start,
                end: mutant.end,
                title,
                edit: edit.trim_end().to_owned(),
            }
        })
    })
}

/// The start and the end of a long text, since errors are named at either.
fn quote(text: &str) -> String {
    if text.len() <= QUOTED_BYTES {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(QUOTED_BYTES / 2), text.ceil_char_boundary(text.len() - QUOTED_BYTES / 2));
    format!("{}\n…\n{}", &text[..head], &text[tail..])
}

fn command(name: &str, properties: &[(&str, String)], data: &str) -> String {
    let property = |(key, value): &(&str, String)| {
        format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties = properties.iter().map(property).collect::<Vec<_>>().join(",");
    format!("::{name}{}{properties}::{}\n", if properties.is_empty() { "" } else { " " }, escape(data))
}

fn escape(data: &str) -> String {
    data.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub fn group(title: &str, text: &str) -> String {
    [&command("group", &[], title), &*defuse(text), &command("endgroup", &[], "")].concat()
}

/// The runner obeys `::` after a line's leading space, and its older `##[` anywhere in a line.
pub fn defuse(text: &str) -> Cow<'_, str> {
    if !text.contains("::") && !text.contains("##[") {
        return text.into();
    }
    let line = |line: &str| {
        let line = line.replace("##[", "##\\[");
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
    };
    text.split_inclusive(['\n', '\r']).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::failure;
    use muster_model::Location;

    #[test]
    fn an_annotation_is_one_line_with_a_path_from_the_checkout() {
        let folder = tempfile::tempdir().unwrap();
        let checkout = folder.path().canonicalize().unwrap();
        std::fs::create_dir(checkout.join("api")).unwrap();
        let mut failed = failure("a.js::x,line=9", "100%\n::error::forged");
        failed.outcome.location = Some(Box::new(Location { file: "a.js".into(), line: 3, column: None }));
        let github = GitHub { checkout: Some(checkout.clone()), summary: None };
        assert_eq!(
            github.annotate(&checkout.join("api"), &failed),
            "::error file=api/a.js,line=3,title=a.js%3A%3Ax%2Cline=9::100%25%0A::error::forged\n"
        );
    }

    #[test]
    fn logs_cannot_give_commands() {
        assert_eq!(
            defuse("a::b\n  ::add-mask::x\nsay ##[error]y"),
            "a::b\n  \\::add-mask::x\nsay ##\\[error]y"
        );
    }
}
