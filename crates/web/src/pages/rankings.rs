//! Tests across all runs: found by name, the flakiest and the slowest.

use super::cells::{self, ROWS};
use super::{Shown, View, Visit};
use muster_model::{Status, TestKey, duration};
use muster_report::html;
use muster_report::html::{Html, figures};
use muster_store::Summary;

type Ranked = (TestKey, Summary);

pub fn tests(visit: &Visit) -> Shown {
    let query = visit.address.get("q").unwrap_or_default();
    let lowered = query.to_lowercase();
    let matches = |id: &str| lowered.split_whitespace().all(|word| id.to_lowercase().contains(word));
    let mut tests = visit.store.summaries(|id, summary| !summary.removed && matches(id))?;
    tests.sort_by_key(|(_, summary)| summary.failing_since.is_none());
    let form = html!(
        r#"<form><input type="search" name="q" value="{}" placeholder="Search all tests" aria-label="Search all tests"><button>Search</button></form>"#,
        muster_report::clean::name(&query)
    );
    let row = |(key, summary): &Ranked| {
        let since = summary.failing_since.map(cells::run).unwrap_or_default();
        [now(summary), cells::test(key), cells::project(key), since, failures(summary), time(summary)]
    };
    let columns = [
        "Now.tight",
        "Test.name",
        "Project.wide tight",
        "Failing since.wide tight",
        "Failed.number",
        "Time.number wide",
    ];
    let card = ranking(&tests, "Failing tests first", columns, row);
    let card = card.unwrap_or_else(|| {
        cells::empty("No tests found", "No finished run has a test with such a name.", None)
    });
    Ok(View::new("Tests", html!("{}{}", figures::heading(visit.subject, "Tests", form), card)))
}

pub fn flaky(visit: &Visit) -> Shown {
    let mut tests = visit.store.flaky(1)?;
    tests.retain(|(_, summary)| summary.transitions > 0);
    let row = |(key, summary): &Ranked| {
        let [flips, unprovoked] =
            [summary.transitions, summary.same_code_transitions].map(|count| html!("{}", count));
        let rate = figures::meter([(Status::Failed, summary.failure_rate())]);
        [now(summary), cells::test(key), cells::project(key), flips, unprovoked, failures(summary), rate]
    };
    let columns = [
        "Now.tight",
        "Test.name",
        "Project.wide tight",
        "Flips.number",
        "On the same code.number wide",
        "Failed.number",
        ".wide bar",
    ];
    let card = ranking(&tests, "By flips between passing and failing", columns, row);
    let card = card.unwrap_or_else(|| {
        cells::empty("No flaky tests", "No test has gone from passing to failing or back.", None)
    });
    Ok(View::new(
        "Flaky tests",
        html!("{}{}", figures::heading(visit.subject, "Flaky tests", Html::default()), card),
    ))
}

pub fn slowest(visit: &Visit) -> Shown {
    let mut tests = visit.store.summaries(|_, summary| !summary.removed)?;
    tests.sort_by(|a, b| b.1.duration.total_cmp(&a.1.duration));
    let Some(longest) = tests.first().map(|(_, summary)| summary.duration.max(1e-9)) else {
        return Ok(View::welcome());
    };
    let sum = tests.iter().map(|(_, summary)| f64::from(summary.duration)).sum::<f64>().max(1e-9);
    let row = |(key, summary): &Ranked| {
        let share = cells::quiet(&format!("{:.1}%", 100.0 * f64::from(summary.duration) / sum));
        let bar = figures::meter([(Status::Passed, (summary.duration / longest).into())]);
        [now(summary), cells::test(key), cells::project(key), time(summary), share, bar]
    };
    let columns =
        ["Now.tight", "Test.name", "Project.wide tight", "Time.number", "Share.number", ".wide bar neutral"];
    let card = ranking(&tests, "By how long each took when it last ran", columns, row);
    Ok(View::new(
        "Slowest tests",
        html!("{}{}", figures::heading(visit.subject, "Slowest tests", Html::default()), card),
    ))
}

fn ranking<const N: usize>(
    tests: &[Ranked],
    title: &str,
    columns: [&str; N],
    row: impl Fn(&Ranked) -> [Html; N],
) -> Option<Html> {
    let table = figures::table(columns, tests.iter().take(ROWS).map(row));
    (!tests.is_empty()).then(|| figures::card(title, &cells::table_note(tests.len()), table))
}

fn now(summary: &Summary) -> Html {
    figures::mark(match [summary.last_pass, summary.last_failure].map(|run| run == summary.last_run) {
        [true, true] => Status::Flaky,
        [true, false] => Status::Passed,
        [false, true] => Status::Failed,
        [false, false] => Status::Skipped,
    })
}

fn failures(summary: &Summary) -> Html {
    html!("{} {}", summary.failures, cells::quiet(&format!("of {}", summary.runs)))
}

fn time(summary: &Summary) -> Html {
    html!("{}", duration::show(summary.duration.into()))
}
