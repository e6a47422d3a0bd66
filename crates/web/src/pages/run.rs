//! One run.

use super::{Problem, Shown, View, Visit, cells, test};
use crate::address;
use muster_model::{Run, RunRef, RunState};
use muster_report::html;
use muster_report::html::{Html, detail, figures};

/// So many failures come with the page. Others are fetched when they are opened.
const DETAILS: usize = 50;

pub fn find(
    which: &str,
    read: impl FnOnce(RunRef) -> muster_store::Result<Option<Run>>,
) -> Shown<(u64, Run)> {
    let run = which.parse().ok().map(read).transpose()?.flatten();
    run.and_then(|run| Some((run.facts.run?, run)))
        .ok_or_else(|| Problem::Missing(format!("There is no run {which}.")))
}

pub fn page(visit: &Visit, which: &str) -> Shown {
    let (number, run) = find(which, |which| visit.store.run_brief(which))?;
    let live = run.end.state == RunState::Running;
    let previous = visit.store.runs(1, Some(number))?.pop().and_then(|run| run.facts.run);
    let compare = previous.map(|before| {
        cells::button(&address::comparison(before, number), &format!("Compare with run {before}"))
    });
    let mut body = Vec::new();
    let source = format!("{}/result", address::run(number));
    // Details are tied to places in the list, which shift while results arrive.
    html::run::write_body(&mut body, &run, if live { 0 } else { DETAILS }, Some(&source))
        .map_err(|error| Problem::Broken(error.to_string()))?;
    let title = format!("Run {number}");
    let heading = figures::heading(visit.subject, &title, compare.unwrap_or_default());
    let body = html!("{}{}", heading, Html::trusted(String::from_utf8_lossy(&body).into_owned()));
    Ok(View { title, body, live })
}

/// The details of one result, for the page above.
pub fn result(visit: &Visit, which: &str) -> Shown {
    let (number, _) = find(which, |which| visit.store.head(which))?;
    // A test that is new in a run that is still going on has no summary to be found by.
    let key =
        test::find(visit).map(|(key, _)| key).or_else(|problem| test::exact_key(visit).ok_or(problem))?;
    let result = visit.store.result(number, &key)?;
    let result =
        result.ok_or_else(|| Problem::Missing(format!("Run {number} has no result for this test.")))?;
    Ok(View::new("", detail::detail(&result)))
}
