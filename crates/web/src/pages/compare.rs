//! Two runs side by side.

use super::cells::{self, ROWS};
use super::{Shown, View, Visit, run};
use muster_model::{Run, RunRef, Status, duration};
use muster_report::html;
use muster_report::html::{Html, figures};
use muster_store::Change;

pub fn page(visit: &Visit) -> Shown {
    let [before, after] = ["before", "after"].map(|name| visit.address.get(name));
    if before.is_none() && visit.store.head(RunRef::Back(1))?.is_none() {
        let card = cells::empty("Nothing to compare yet", "It takes two runs.", Some("muster run"));
        return Ok(View::new(
            "Compare",
            html!("{}{}", figures::heading(visit.subject, "Compare", Html::default()), card),
        ));
    }
    let find = |which: Option<String>, usual| {
        run::find(which.as_deref().unwrap_or(usual), |which| visit.store.head(which))
    };
    let ((first, before), (second, after)) = (find(before, "-2")?, find(after, "-1")?);
    let diff = visit.store.diff(first, second)?;
    let lists = [
        ("Newly failing", &diff.newly_failing),
        ("Newly passing", &diff.newly_passing),
        ("Changed", &diff.changed),
        ("Added", &diff.added),
        ("Removed", &diff.removed),
    ];
    let mut cards: Html = lists.into_iter().filter(|(_, changes)| !changes.is_empty()).map(changes).collect();
    if cards.is_empty() {
        cards =
            cells::empty("No differences", "The two runs have the same tests, with the same results.", None);
    }
    let form = html!(
        r#"<form><label>Run <input type="number" name="before" value="{}" required></label>
        <label>to <input type="number" name="after" value="{}" required></label><button>Compare</button></form>"#,
        first,
        second
    );
    let title = format!("From run {first} to run {second}");
    let heading = figures::heading(visit.subject, &title, form);
    Ok(View::new(
        title,
        html!(
            r#"{}<div class="pair">{}{}</div>{}"#,
            heading,
            side(first, &before),
            side(second, &after),
            cards
        ),
    ))
}

fn side(number: u64, Run { facts, end, .. }: &Run) -> Html {
    let facts = [
        ("Results", figures::tally(end.counts)),
        ("Duration", html!("{}", duration::show(end.duration))),
        ("Commit", cells::commit(facts)),
        ("Started", cells::started(facts)),
    ];
    html!(
        r#"<section class="card"><header><h2>{}</h2>{}</header><div class="inset">{}</div></section>"#,
        cells::run(number),
        figures::verdict(end),
        figures::facts(facts)
    )
}

fn changes((title, changes): (&str, &Vec<Change>)) -> Html {
    let status = |status: Option<Status>| status.map_or_else(|| cells::quiet("absent"), figures::status);
    let row = |change: &Change| {
        [cells::test(&change.key), cells::project(&change.key), status(change.before), status(change.after)]
    };
    let table = figures::table(
        ["Test.name", "Project.wide tight", "Before.tight", "After.tight"],
        changes.iter().take(ROWS).map(row),
    );
    figures::card(title, &cells::table_note(changes.len()), table)
}
