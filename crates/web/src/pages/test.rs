//! One test across runs.

use super::{Problem, Shown, View, Visit, cells};
use crate::address;
use crate::chart::{self, Point, Unit};
use muster_model::{RunRef, Status, SuiteKey, TestKey, duration};
use muster_report::html::{Html, detail, figures};
use muster_report::{clean, html, words};
use muster_store::{Sighting, Summary};

/// How many runs are searched for the test's results.
const DEPTH: usize = 60;

pub fn exact_key(visit: &Visit) -> Option<TestKey> {
    let [id, project, runner] = ["id", "project", "runner"].map(|name| visit.address.get(name));
    Some(SuiteKey::new(&project?, &runner?).test(id?))
}

/// The test that the address names. Its project and runner may be left out, and each name may be given as
/// pages show it, with its control characters spelled out.
pub fn find(visit: &Visit) -> Shown<(TestKey, Summary)> {
    let [id, project, runner] = ["id", "project", "runner"].map(|name| visit.address.get(name));
    let id = id.unwrap_or_default();
    let is = |name: &str, asked: &str| name == asked || (asked.contains('\\') && clean::name(name) == asked);
    let fits = |name: &str, asked: &Option<String>| asked.as_ref().is_none_or(|asked| is(name, asked));
    let mut found = visit.store.summaries(|name, _| is(name, &id))?.into_iter();
    found
        .find(|(key, _)| fits(&key.suite.project, &project) && fits(&key.suite.runner, &runner))
        .ok_or_else(|| Problem::Missing(format!("There is no test named “{id}”.")))
}

pub fn page(visit: &Visit) -> Shown {
    let (key, summary) = find(visit)?;
    let sightings = visit.store.sightings(&key, DEPTH)?;
    let above = format!("{} · {}", clean::name(&key.suite.project), clean::name(&key.suite.runner));
    let columns = ["Run.tight", "Status", "Duration.number", "Commit.wide tight", "Started.number"];
    let body = html!(
        "{}{}{}{}{}",
        figures::heading(&above, &words::title(&key), Html::default()),
        standing(visit, &summary, sightings.first())?,
        figures::card("Duration", "A cross marks a failure", durations(&sightings)),
        last_failure(visit, &key, &summary)?,
        figures::card("History", "", figures::table(columns, sightings.iter().map(row)))
    );
    Ok(View::new(words::title(&key), body))
}

fn standing(visit: &Visit, summary: &Summary, latest: Option<&Sighting>) -> Shown<Html> {
    let (runs, failures) = (u64::from(summary.runs), u64::from(summary.failures));
    let shares = [(Status::Failed, summary.failure_rate()), (Status::Passed, 1.0 - summary.failure_rate())];
    let tiles = [
        figures::tile(Status::Failed, failures, "failed"),
        figures::tile(Status::Flaky, summary.transitions.into(), "flipped"),
        figures::tile(Status::Flaky, summary.same_code_transitions.into(), "with no change to the code"),
    ];
    let latest = latest.map(|latest| {
        figures::pill(
            latest.result.status().name(),
            &format!("Latest: {}", words::status(latest.result.status())),
        )
    });
    let moments = [
        ("Began to fail", summary.failing_since),
        ("Last passed", summary.last_pass),
        ("Last failed", summary.last_failure),
    ];
    let mut facts = Vec::new();
    for (label, number) in moments.into_iter().filter_map(|(label, number)| Some((label, number?))) {
        let place = match visit.store.head(RunRef::Number(number))? {
            Some(run) if run.facts.commit.is_some() => {
                html!("{} at {}", cells::run(number), cells::commit(&run.facts))
            }
            Some(_) => cells::run(number),
            None => html!("Run {}, since pruned", number),
        };
        facts.push((label, place));
    }
    let ring = figures::ring(
        shares.into_iter().filter(|share| share.1 > 0.0),
        &runs.to_string(),
        if runs == 1 { "run" } else { "runs" },
    );
    Ok(figures::summary(ring, Html::from_iter(tiles), latest.unwrap_or_default(), facts))
}

fn last_failure(visit: &Visit, key: &TestKey, summary: &Summary) -> Shown<Option<Html>> {
    let Some(number) = summary.last_failure else { return Ok(None) };
    let card = |result| {
        let body = html!(r#"<div class="inset detail">{}</div>"#, detail::detail(&result));
        figures::card("Latest failure", &format!("Run {number}"), body)
    };
    Ok(visit.store.result(number, key)?.map(card))
}

fn durations(sightings: &[Sighting]) -> Html {
    let point = |Sighting { facts, result }: &Sighting| {
        let (number, status) = (facts.run.unwrap_or_default(), result.status());
        Point {
            number,
            address: address::result(number, &result.key),
            title: format!("Run {number}: {}, {}", words::status(status), duration::show(result.duration)),
            parts: vec![(Some(status), result.duration)],
            failed: status == Status::Failed,
        }
    };
    chart::bars("Duration in each run", Unit::Seconds, &sightings.iter().rev().map(point).collect::<Vec<_>>())
}

fn row(Sighting { facts, result }: &Sighting) -> [Html; 5] {
    let number = facts.run.unwrap_or_default();
    [
        html!(r#"<a href="{}">Run {}</a>"#, address::result(number, &result.key), number),
        figures::status(result.status()),
        html!("{}", duration::show(result.duration)),
        cells::commit(facts),
        cells::started(facts),
    ]
}
