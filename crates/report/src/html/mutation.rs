//! A mutation run: its score, its files, and source with the mutants that the tests missed.

use super::page::Page;
use super::{Html, figures};
use crate::{clean, html, words};
use muster_model::mutation::{Fate, FileDigest, Lines, MutantDigest, MutationReport, Score, Thresholds};
use muster_model::{Status, duration};
use std::io::{self, Write};
use std::ops::Range;

/// How many lines of each side of an edit are shown.
const EDIT_LINES: usize = 8;
/// Lines farther than this from a missed mutant are folded away, unless that hides only a few.
const CONTEXT: u32 = 5;
const SHORTEST_FOLD: usize = 6;

pub fn write_file(out: &mut dyn Write, subject: &str, report: &MutationReport) -> io::Result<()> {
    let subject = clean::name(subject);
    let (opening, closing) = Page { title: format!("{subject} · mutation"), ..Page::default() }.frame();
    let files = report
        .files
        .iter()
        .enumerate()
        .map(|(index, file)| (&*file.path, file.score(), format!("#file-{index}")));
    let overview = html!(
        "{}{}{}",
        figures::heading("Mutation report", &subject, Html::default()),
        summary(report.score(), report.thresholds, vec![("Duration", duration::show(report.duration))]),
        files_card(files, report.thresholds)
    );
    write!(out, "{opening}{overview}")?;
    let worst = (0..report.files.len()).rev().max_by_key(|&index| report.files[index].score().undetected());
    for (index, file) in report.files.iter().enumerate() {
        // The file that the address names is shown, or else the one with the most misses.
        let class = if Some(index) == worst { "on-demand usual" } else { "on-demand" };
        write!(
            out,
            "{}",
            html!(
                r#"<div id="file-{}" class="{}">{}</div>"#,
                index,
                class,
                source_card(&report.digest(file))
            )
        )?;
    }
    out.write_all(closing.as_bytes())
}

pub fn percent(score: Score) -> String {
    crate::mutation::percent(score.percent())
}

/// How good a score is, in a word and as the status whose colour and symbol suit it.
pub fn grade(score: Score, thresholds: Thresholds) -> (&'static str, Status) {
    match score.percent() {
        None => ("No score", Status::Skipped),
        Some(percent) if thresholds.required.is_some_and(|required| percent < required) => {
            ("Too low", Status::Failed)
        }
        Some(percent) if percent >= thresholds.high.into() => ("Good", Status::Passed),
        Some(percent) if percent >= thresholds.low.into() => ("Fair", Status::Flaky),
        Some(_) => ("Poor", Status::Failed),
    }
}

pub fn graded(score: Score, thresholds: Thresholds) -> Html {
    let (word, tone) = grade(score, thresholds);
    html!(
        r#"<span class="count {}" title="{}"><span class="mark"></span>{}</span>"#,
        tone.name(),
        word,
        percent(score)
    )
}

fn look(fate: Fate) -> (&'static str, Status) {
    match fate {
        Fate::Killed => ("killed", Status::Passed),
        Fate::Timeout => ("timed out", Status::Passed),
        Fate::Survived => ("survived", Status::Failed),
        Fate::NoCoverage => ("not covered", Status::Flaky),
        Fate::CompileError => ("did not compile", Status::Skipped),
        Fate::RuntimeError => ("could not run", Status::NotRun),
        Fate::Ignored => ("ignored", Status::Skipped),
        Fate::Pending => ("pending", Status::NotRun),
    }
}

pub fn shares(score: Score) -> impl Iterator<Item = (Status, f64)> {
    let judged = (score.detected() + score.undetected()) as f64;
    let parts = [
        (Status::Passed, score.detected()),
        (Status::Failed, score.of(Fate::Survived)),
        (Status::Flaky, score.of(Fate::NoCoverage)),
    ];
    parts.into_iter().filter(|&(_, count)| count > 0).map(move |(tone, count)| (tone, count as f64 / judged))
}

pub fn summary(score: Score, thresholds: Thresholds, mut facts: Vec<(&str, String)>) -> Html {
    let shown = Fate::ALL
        .into_iter()
        .filter(|&fate| score.of(fate) > 0 || matches!(fate, Fate::Killed | Fate::Survived));
    let tiles: Html = shown.map(|fate| figures::tile(look(fate).1, score.of(fate), look(fate).0)).collect();
    facts.insert(0, ("Mutants", score.total().to_string()));
    facts.splice(1..1, thresholds.required.map(|required| ("Required", format!("{required}%"))));
    let (word, tone) = grade(score, thresholds);
    let ring = figures::ring(shares(score), &percent(score), "detected");
    figures::summary(ring, tiles, figures::pill(tone.name(), word), facts)
}

/// Takes each file's path, score and address. Those with the most misses come first.
pub fn files_card<'a>(files: impl Iterator<Item = (&'a str, Score, String)>, thresholds: Thresholds) -> Html {
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|(_, score, _)| std::cmp::Reverse(score.undetected()));
    let row = |(path, score, address): (&str, Score, String)| {
        [
            html!(r#"<a href="{}">{}</a>"#, address, clean::name(path)),
            figures::meter(shares(score)),
            graded(score, thresholds),
            html!("{}", score.detected()),
            html!("{}", score.of(Fate::Survived)),
            html!("{}", score.of(Fate::NoCoverage)),
        ]
    };
    let columns = [
        "File.name",
        ".wide bar",
        "Score.tight",
        "Detected.number wide",
        "Survived.number",
        "Not covered.number wide",
    ];
    figures::card(
        "Files",
        "Choose one to see its source",
        figures::table(columns, files.into_iter().map(row)),
    )
}

pub fn source_card(file: &FileDigest) -> Html {
    let lines = Lines::new(&file.source);
    let mut rest = &file.mutants[..];
    let mut line = |number: u32| {
        let here = rest
            .split_off(..rest.partition_point(|each| each.mutant.start.line <= number))
            .unwrap_or_default();
        source_line(file, &lines, number, here)
    };
    let missed = file.mutants.iter().filter(|each| each.fate.is_undetected());
    let missed: Vec<_> = missed.map(|each| each.mutant.start.line).collect();
    let is_far = |number: u32| {
        let next = missed.get(missed.partition_point(|&line| line + CONTEXT < number));
        !missed.is_empty() && next.is_none_or(|&line| line > number + CONTEXT)
    };
    let stretch = |numbers: &[u32]| {
        let lines: Html = numbers.iter().copied().map(&mut line).collect();
        if numbers.len() < SHORTEST_FOLD || !is_far(numbers[0]) {
            return lines;
        }
        html!(
            r#"<details class="fold"><summary>{} lines where nothing was missed</summary>{}</details>"#,
            numbers.len(),
            lines
        )
    };
    let numbers: Vec<_> = (1..=file.source.lines().count() as u32).collect();
    let body: Html = numbers.chunk_by(|&a, &b| is_far(a) == is_far(b)).map(stretch).collect();
    html!(
        r#"<section class="card source"><header><h2>{}</h2><p>{} missed of {}</p>
        <label><input type="checkbox"> Show every line and mutant</label></header><div class="code">{}</div></section>"#,
        clean::name(&file.path),
        missed.len(),
        words::plural(file.mutants.len() as u64, "mutant"),
        body
    )
}

fn source_line(file: &FileDigest, lines: &Lines, number: u32, here: &[MutantDigest]) -> Html {
    let count = |test: fn(Fate) -> bool| here.iter().filter(|each| test(each.fate)).count();
    let (class, gutter) = match (count(Fate::is_undetected), count(Fate::is_detected)) {
        (0, 0) => ("", Html::default()),
        (0, caught) => ("passed", html!(r#"<i title="{} detected">✓{}</i>"#, caught, caught)),
        (missed, _) => ("failed", html!(r#"<i title="{} missed">✕{}</i>"#, missed, missed)),
    };
    let cards: Html = here.iter().map(|each| mutant_card(&file.source, lines, each)).collect();
    let text = code(file.source[lines.span(number)].trim_end());
    html!("<div class=\"line {}\"><u>{}</u>{}<code>{}</code></div>{}\n", class, number, gutter, text, cards)
}

fn mutant_card(source: &str, lines: &Lines, each: &MutantDigest) -> Html {
    let (mutant, (word, tone)) = (&each.mutant, look(each.fate));
    let around = lines.span(mutant.start.line).start..lines.span(mutant.end.line).end;
    let tests: Html = each.tests.iter().map(|id| html!("<li>{}</li>", clean::name(id))).collect();
    let story = match each.fate {
        Fate::Survived if each.reached > 0 => {
            let more = (each.reached > each.tests.len())
                .then(|| html!("<li>and {} more</li>", each.reached - each.tests.len()));
            let count = words::plural(each.reached as u64, "test");
            html!(
                "<details><summary>{} reached it and passed</summary><ul>{}{}</ul></details>",
                count,
                tests,
                more
            )
        }
        Fate::Killed if !tests.is_empty() => html!("<ul>{}</ul>", tests),
        _ if each.reason.is_empty() => Html::default(),
        _ => html!("<p>{}</p>", clean::first_line(&each.reason)),
    };
    html!(
        r#"<div class="mutant {} {}"><header><span class="mark"></span><b>{}</b> {} {}</header>{}</div>"#,
        tone.name(),
        if each.fate.is_undetected() { "missed" } else { "settled" },
        word,
        clean::name(&mutant.mutator),
        story,
        edit(source, around, &mutant.span, &mutant.replacement)
    )
}

/// The lines as they are and as mutated, with the change marked in each.
fn edit(source: &str, around: Range<usize>, span: &Range<usize>, replacement: &str) -> Html {
    // Lines after the first keep their indentation, so then the first must too.
    let before = &source[around.start..span.start];
    let before = code(if source[span.clone()].contains('\n') { before } else { before.trim_start() });
    let after = code(source[span.end..around.end].trim_end());
    let short = |text: &str| match text.match_indices('\n').nth(EDIT_LINES - 1) {
        Some((at, _)) => code(&format!("{}\n…", &text[..at])),
        None => code(text),
    };
    html!(
        r#"<pre class="old">{}<del>{}</del>{}</pre><pre class="new">{}<ins>{}</ins>{}</pre>"#,
        before,
        short(&source[span.clone()]),
        after,
        before,
        short(replacement),
        after
    )
}

fn code(text: &str) -> String {
    clean::log(text).into_owned()
}
