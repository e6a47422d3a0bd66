//! Mutation runs: the score over time, one run's files, and a file's source.

use super::{Problem, Shown, View, Visit, cells};
use crate::address;
use crate::chart::{self, Point, Unit};
use muster_model::{Run, RunEnd, duration};
use muster_report::html::{Html, figures, mutation};
use muster_report::{clean, html, words};
use muster_store::Mutation;

const RECENT: u32 = 60;

pub fn overview(visit: &Visit) -> Shown {
    let runs = visit.store.mutations(RECENT, None)?;
    let Some(latest) = runs.first() else {
        let card = cells::empty(
            "No mutation runs yet",
            "Find the bugs that your tests would miss.",
            Some("muster mutate"),
        );
        return Ok(View::new(
            "Mutation",
            html!("{}{}", figures::heading(visit.subject, "Mutation", Html::default()), card),
        ));
    };
    let point = |run: &Mutation| {
        let title = format!(
            "Mutation run {}: {} of {} mutants",
            run.number,
            mutation::percent(run.score),
            run.score.total()
        );
        let parts = vec![(None, run.score.percent()?)];
        Some(Point {
            number: run.number,
            address: address::mutation(run.number),
            title,
            parts,
            failed: false,
        })
    };
    let points: Vec<_> = runs.iter().rev().filter_map(point).collect();
    let columns = [
        "Run.tight",
        "Score.tight",
        ".wide bar",
        "Mutants.number",
        "Missed.number",
        "Duration.number wide",
        "Commit.wide",
        "Command.wide name",
        "Started.wide number",
    ];
    let body = html!(
        "{}{}{}{}",
        figures::heading(
            visit.subject,
            "Mutation",
            cells::button(&address::mutation(latest.number), "Open the latest")
        ),
        summary(latest),
        figures::card(
            "Score over time",
            "Each run scores only the code that it mutated",
            chart::line("Score of each run", Unit::Percent, &points)
        ),
        figures::card("Mutation runs", "", figures::table(columns, runs.iter().map(row)))
    );
    Ok(View::new("Mutation", body))
}

fn row(run: &Mutation) -> [Html; 9] {
    [
        html!(r#"<a href="{}">Run {}</a>"#, address::mutation(run.number), run.number),
        mutation::graded(run.score, run.thresholds),
        figures::meter(mutation::shares(run.score)),
        html!("{}", run.score.total()),
        html!("{}", run.score.undetected()),
        html!("{}", duration::show(run.duration)),
        cells::commit(&run.facts),
        cells::command(&run.facts),
        cells::started(&run.facts),
    ]
}

fn summary(run: &Mutation) -> Html {
    let end = RunEnd { duration: run.duration, ..RunEnd::default() };
    mutation::summary(
        run.score,
        run.thresholds,
        words::facts(&Run { facts: run.facts.clone(), end, tests: Vec::new() }),
    )
}

fn find(visit: &Visit, which: &str) -> Shown<Mutation> {
    let number = which.parse().ok();
    let found = visit.store.mutations(1, number)?.pop().filter(|run| Some(run.number) == number);
    found.ok_or_else(|| Problem::Missing(format!("There is no mutation run {which}.")))
}

pub fn run(visit: &Visit, which: &str) -> Shown {
    let run = find(visit, which)?;
    let files = visit.store.mutated_files(run.number)?;
    let rows = files.iter().map(|(path, score)| (&**path, *score, address::mutated_file(run.number, path)));
    let card = match files.is_empty() {
        true => cells::empty("No files", "Source is kept only for the latest mutation runs.", None),
        false => mutation::files_card(rows, run.thresholds),
    };
    let title = format!("Mutation run {}", run.number);
    let body = html!("{}{}{}", figures::heading(visit.subject, &title, Html::default()), summary(&run), card);
    Ok(View::new(title, body))
}

pub fn file(visit: &Visit, which: &str) -> Shown {
    let (run, path) = (find(visit, which)?, visit.address.get("path").unwrap_or_default());
    let file = visit.store.mutated_file(run.number, &path)?;
    let file = file.ok_or_else(|| Problem::Missing(format!("Mutation run {which} has no file “{path}”.")))?;
    let score = file.mutants.iter().map(|each| each.fate).collect();
    let back = cells::button(&address::mutation(run.number), "All files");
    let title = clean::name(&path);
    let heading = figures::heading(&format!("Mutation run {}", run.number), &title, back);
    let body = html!(
        "{}{}{}",
        heading,
        mutation::summary(score, run.thresholds, Vec::new()),
        mutation::source_card(&file)
    );
    Ok(View::new(title, body))
}
