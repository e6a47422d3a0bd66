//! Recent runs.

use super::{Shown, View, Visit, cells};
use crate::address;
use crate::chart::{self, Point, Unit};
use muster_model::{Run, RunState, Status, duration};
use muster_report::html::{Html, figures};
use muster_report::{html, words};

const PAGE: usize = 40;

pub fn page(visit: &Visit) -> Shown {
    let before = visit.address.get("before").and_then(|number| number.parse().ok());
    let mut runs = visit.store.runs(PAGE + 1, before)?;
    let older = runs.len() > PAGE;
    runs.truncate(PAGE);
    let (Some(latest), Some(oldest)) = (runs.first(), runs.last()) else { return Ok(View::welcome()) };
    let older = older
        .then(|| html!("<p>{}</p>", cells::button(&format!("/?before={}", number(oldest)), "Older runs")));
    let columns = [
        "Run.tight",
        "Outcome.tight",
        "Results.tally",
        "Duration.number",
        "Commit.wide",
        "Command.wide name",
        "Started.wide number",
    ];
    let note = format!("Runs {} to {}", number(oldest), number(latest));
    let body = html!(
        r#"<div id="runs" data-live>{}<div class="pair">{}{}</div>{}</div>"#,
        figures::heading(
            visit.subject,
            "Runs",
            cells::button(&address::run(number(latest)), &format!("Open run {}", number(latest)))
        ),
        figures::card("Results", "A cross marks a run that failed", results_chart(&runs)),
        figures::card("Duration", &note, duration_chart(&runs)),
        figures::card("Recent runs", "", html!("{}{}", figures::table(columns, runs.iter().map(row)), older))
    );
    Ok(View { live: before.is_none(), ..View::new("Runs", body) })
}

fn number(run: &Run) -> u64 {
    run.facts.run.unwrap_or_default()
}

fn row(run: &Run) -> [Html; 7] {
    let (facts, end) = (&run.facts, &run.end);
    let expected = (end.state == RunState::Running)
        .then(|| html!(r#"<span class="count quiet">of {}</span>"#, facts.total));
    [
        cells::run(number(run)),
        figures::verdict(end),
        html!("{}{}", figures::tally(end.counts), expected),
        html!("{}", duration::show(end.duration)),
        cells::commit(facts),
        cells::command(facts),
        cells::started(facts),
    ]
}

fn point(run: &Run, text: String, parts: Vec<(Option<Status>, f64)>) -> Point {
    let number = number(run);
    Point {
        number,
        address: address::run(number),
        title: format!("Run {number}: {text}"),
        parts,
        failed: false,
    }
}

fn results_chart(runs: &[Run]) -> Html {
    let point = |run: &Run| {
        let parts =
            words::tally(run.end.counts).map(|(status, count)| (Some(status), count as f64)).collect();
        let failed = run.end.state != RunState::Running && run.end.exit_code != Some(0);
        Point { failed, ..point(run, words::counts(run.end.counts), parts) }
    };
    chart::bars("Results of each run", Unit::Count, &runs.iter().rev().map(point).collect::<Vec<_>>())
}

fn duration_chart(runs: &[Run]) -> Html {
    let point = |run: &Run| point(run, duration::show(run.end.duration), vec![(None, run.end.duration)]);
    chart::line("Duration of each run", Unit::Seconds, &runs.iter().rev().map(point).collect::<Vec<_>>())
}
