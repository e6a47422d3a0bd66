//! What several pages put in their tables and cards.

use crate::address;
use muster_model::{RunFacts, TestKey};
use muster_report::html::Html;
use muster_report::{clean, html, words};

/// The most rows that a table of tests has.
pub const ROWS: usize = 200;

pub fn empty(title: &str, text: &str, command: Option<&str>) -> Html {
    let command = command.map(|command| html!(r#"<code class="command">{}</code>"#, command));
    html!(r#"<section class="card empty"><h2>{}</h2><p>{}</p>{}</section>"#, title, text, command)
}

/// A table that was cut to [`ROWS`] says so.
pub fn table_note(total: usize) -> String {
    if total > ROWS { format!("The first {ROWS} of {total}") } else { words::plural(total as u64, "test") }
}

pub fn button(address: &str, text: &str) -> Html {
    html!(r#"<a class="button" href="{}">{}</a>"#, address, text)
}

pub fn run(number: u64) -> Html {
    html!(r#"<a href="{}">Run {}</a>"#, address::run(number), number)
}

pub fn test(key: &TestKey) -> Html {
    html!(r#"<a href="{}">{}</a>"#, address::test(key), words::title(key))
}

pub fn project(key: &TestKey) -> Html {
    quiet(&clean::name(&key.suite.project))
}

pub fn quiet(text: &str) -> Html {
    html!(r#"<span class="quiet">{}</span>"#, text)
}

pub fn started(facts: &RunFacts) -> Html {
    quiet(&words::moment(facts.started, "%b %-d, %H:%M"))
}

pub fn commit(facts: &RunFacts) -> Html {
    let code =
        |id: &String| html!(r#"<code title="{}">{}</code>"#, clean::name(id), words::commit(id, facts.dirty));
    facts.commit.as_ref().map_or_else(|| quiet("–"), code)
}

pub fn command(facts: &RunFacts) -> Html {
    let command = words::command(facts.command.iter().map(String::as_str));
    html!(r#"<code class="quiet">{}</code>"#, muster_report::paint::fit(&command, 60))
}
