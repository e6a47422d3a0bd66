//! What a mutation run leaves on the terminal: each survivor as a small diff, a table by file, and the score.

use super::{percent, score_style};
use crate::paint::{self, BOLD, CYAN, DIM, GREEN, PLAIN, Painter, RED, YELLOW};
use crate::words::plural;
use crate::{TerminalOptions, clean};
use muster_model::duration;
use muster_model::mutation::{Fate, Lines, Mutant, MutatedFile, MutationReport, Score, Verdict};

/// How much of a diff's side, of a line, and of a list of tests is shown.
const LINES: usize = 6;
const COLUMNS: usize = 160;
const TESTS: usize = 3;

/// Without `-v`, code that no test reaches is shown mutant by mutant only while there is little of it.
const FEW_UNREACHED: u64 = 20;

const FATES: [(Fate, &str); 8] = [
    (Fate::Killed, "killed"),
    (Fate::Timeout, "timed out"),
    (Fate::Survived, "survived"),
    (Fate::NoCoverage, "no coverage"),
    (Fate::CompileError, "did not compile"),
    (Fate::RuntimeError, "could not run"),
    (Fate::Ignored, "ignored"),
    (Fate::Pending, "not judged"),
];

/// One line for each mutant, for `--list`.
pub fn listing(report: &MutationReport, options: &TerminalOptions) -> String {
    let painter = Painter { color: options.color };
    let brief = |text: &str| {
        paint::fit(&clean::name(&text.split_whitespace().take(40).collect::<Vec<_>>().join(" ")), 50)
    };
    let mut text = String::new();
    for file in &report.files {
        for (mutant, verdict) in &file.mutants {
            let (old, new) = (brief(&file.source[mutant.span.clone()]), brief(&mutant.replacement));
            let ignored = if verdict.fate == Fate::Ignored { " (ignored)" } else { "" };
            text += &format!(
                "{} {} {old} → {new}{ignored}\n",
                place(file, mutant),
                painter.paint(CYAN, &mutant.mutator)
            );
        }
    }
    text + &format!(
        "{} in {}\n",
        plural(report.score().total(), "mutant"),
        plural(report.files.len() as u64, "file")
    )
}

pub fn summary(report: &MutationReport, options: &TerminalOptions) -> String {
    let (painter, score) = (Painter { color: options.color }, report.score());
    if score.total() == 0 {
        return "There is nothing to mutate.\n".into();
    }
    let mut text = String::new();
    if options.verbosity >= 0 {
        let spell_out = options.verbosity > 0 || score.of(Fate::NoCoverage) <= FEW_UNREACHED;
        for file in &report.files {
            let lines = Lines::new(&file.source);
            for (mutant, verdict) in &file.mutants {
                let (label, style) = match verdict.fate {
                    Fate::Survived => ("SURVIVED", RED),
                    Fate::NoCoverage if spell_out => ("NO COVERAGE", YELLOW),
                    Fate::RuntimeError => ("COULD NOT RUN", YELLOW),
                    _ => continue,
                };
                let (label, mutator) =
                    (painter.paint(style.bold(), label), painter.paint(DIM, &mutant.mutator));
                text += &format!("{label} {} {mutator}\n", place(file, mutant));
                text += &diff(&file.source, &lines, mutant, painter);
                text +=
                    &format!("{}\n", painter.paint(DIM, witnesses(report, verdict, options.verbosity > 0)));
            }
            if !spell_out {
                text += &unreached(file, painter);
            }
        }
        text += &table(report, painter);
    }
    text + &conclusion(report, painter)
}

fn place(file: &MutatedFile, mutant: &Mutant) -> String {
    format!("{}:{}:{}", clean::name(&file.path), mutant.start.line, mutant.start.column)
}

fn diff(source: &str, lines: &Lines, mutant: &Mutant, painter: Painter) -> String {
    let span = lines.span(mutant.start.line).start..lines.span(mutant.end.line).end;
    let (old, new) = (&source[span.clone()], mutant.apply_within(source, span));
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let same_head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[same_head..], &new[same_head..]);
    let same_tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let sides = [('-', RED, &old[..old.len() - same_tail]), ('+', GREEN, &new[..new.len() - same_tail])];
    let filled = sides.iter().flat_map(|side| side.2).filter(|line| !line.trim().is_empty());
    let indent =
        filled.map(|line| line.len() - line.trim_start_matches([' ', '\t']).len()).min().unwrap_or(0);
    let mut text = String::new();
    for (sign, style, side) in sides {
        for line in side.iter().take(LINES) {
            let line =
                line.get(indent..).unwrap_or_default().trim_start_matches('\u{feff}').replace('\t', "    ");
            text += &format!(
                "  {}\n",
                painter.paint(style, format!("{sign} {}", paint::fit(&clean::name(&line), COLUMNS)))
            );
        }
        if side.len() > LINES {
            text += &format!(
                "  {}\n",
                painter.paint(DIM, format!("{sign} … {}", plural((side.len() - LINES) as u64, "more line")))
            );
        }
    }
    text
}

/// The tests that reached a mutant and missed it, or why it could not run.
fn witnesses(report: &MutationReport, verdict: &Verdict, all: bool) -> String {
    if verdict.fate == Fate::RuntimeError {
        return format!("  {}\n", clean::first_line(&verdict.reason));
    }
    let count = verdict.covered_by.len();
    let shown = if all || count == TESTS + 1 { count } else { count.min(TESTS) };
    let names = verdict.covered_by[..shown]
        .iter()
        .map(|&test| format!("  missed by {}\n", clean::name(report.test_id(test))));
    let rest =
        (shown < count).then(|| format!("  and by {}\n", plural((count - shown) as u64, "other test")));
    names.chain(rest).collect()
}

/// The lines of a file whose mutants no test reaches, in runs.
fn unreached(file: &MutatedFile, painter: Painter) -> String {
    let is_unreached = |(_, verdict): &(Mutant, Verdict)| verdict.fate == Fate::NoCoverage;
    let runs =
        file.mutants.chunk_by(|a, b| is_unreached(a) == is_unreached(b)).filter(|run| is_unreached(&run[0]));
    let mut runs: Vec<_> = runs
        .map(|run| match (run[0].0.start.line, run[run.len() - 1].0.start.line) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        })
        .collect();
    runs.dedup();
    if runs.is_empty() {
        return String::new();
    }
    format!(
        "{} {}: {}\n\n",
        painter.paint(YELLOW.bold(), "NO COVERAGE"),
        clean::name(&file.path),
        runs.join(", ")
    )
}

fn table(report: &MutationReport, painter: Painter) -> String {
    let total = report.score();
    let fates: Vec<_> = FATES
        .iter()
        .enumerate()
        .filter(|(at, (fate, _))| *at < 4 || total.of(*fate) > 0)
        .map(|(_, fate)| fate)
        .collect();
    let mut rows: Vec<(_, Score)> =
        report.files.iter().map(|file| (clean::name(&file.path), file.score())).collect();
    rows.extend((rows.len() > 1).then(|| ("All files".into(), total)));
    let width = rows.iter().map(|(name, _)| paint::width(name)).max().unwrap_or(0).max(4);
    let titles: String = fates.iter().map(|(_, title)| format!("  {title}")).collect();
    let mut text = format!("{}\n", painter.paint(BOLD, format!("{:width$}   score{titles}", "file")));
    for (name, score) in rows {
        let shown = painter.paint(
            score_style(score.percent(), report.thresholds),
            format!("{:>8}", percent(score.percent())),
        );
        text += &format!("{name}{}{shown}", " ".repeat(width - paint::width(&name)));
        for (fate, title) in &fates {
            let style = if score.of(*fate) == 0 { DIM } else { PLAIN };
            text += &painter.paint(style, format!("  {:>1$}", score.of(*fate), title.len()));
        }
        text.push('\n');
    }
    text + "\n"
}

fn conclusion(report: &MutationReport, painter: Painter) -> String {
    let score = report.score();
    let counts = FATES
        .iter()
        .filter(|(fate, _)| score.of(*fate) > 0)
        .map(|(fate, title)| format!("{} {title}", score.of(*fate)));
    let style = score_style(score.percent(), report.thresholds).bold();
    let mut notes = vec![duration::show(report.duration)];
    let reused = report.verdicts().filter(|verdict| verdict.reused).count();
    notes.extend((reused > 0).then(|| format!("{reused} reused")));
    notes.extend(report.shard.map(|(index, of)| format!("shard {index}/{of}")));
    let mut text = format!(
        "{} of {}: {} {}\n",
        painter.paint(style, format!("Mutation score {}", percent(score.percent()))),
        plural(score.total(), "mutant"),
        counts.collect::<Vec<_>>().join(", "),
        painter.paint(DIM, format!("({})", notes.join(", "))),
    );
    if let Some(required) = report.thresholds.required.filter(|_| report.falls_short()) {
        text += &format!(
            "{}\n",
            painter.paint(RED.bold(), format!("The score is below the threshold of {required}%."))
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_model::SuiteKey;
    use muster_model::mutation::ReportedTest;

    #[test]
    fn a_survivor_is_a_diff_of_the_lines_that_change() {
        let source = "f(\r\n\t\ta,\r\n\t\tb + '\x1b',\r\n)\r\n";
        let (lines, span) = (Lines::new(source), 0..source.len() - 2);
        let (start, end, replacement) =
            (lines.position(0), lines.position(span.end), source[span.clone()].replace('+', "-"));
        let mutant = Mutant { mutator: "Sum".into(), span, start, end, replacement, ..Mutant::default() };
        let verdict = Verdict { covered_by: [0].into(), ..Verdict::of(Fate::Survived, "") };
        let file = MutatedFile {
            path: "a.js".into(),
            source: source.into(),
            mutants: vec![(mutant, verdict)],
            ..MutatedFile::default()
        };
        let tests = vec![ReportedTest { key: SuiteKey::new("p", "node").test("t.js::adds"), file: None }];
        let report = MutationReport { files: vec![file], tests, ..MutationReport::default() };
        let expected = "SURVIVED a.js:1:1 Sum\n  - b + '\\x1b',\n  + b - '\\x1b',\n  missed by t.js::adds\n\n\
                        file   score  killed  timed out  survived  no coverage\n\
                        a.js    0.0%       0          0         1            0\n\n\
                        Mutation score 0.0% of 1 mutant: 1 survived (0ms)\n";
        assert_eq!(summary(&report, &TerminalOptions::default()), expected);
    }
}
