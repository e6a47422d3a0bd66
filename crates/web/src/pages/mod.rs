//! Which page an address names, and the frame around it.

mod cells;
mod compare;
mod mutation;
mod rankings;
mod run;
mod runs;
mod test;

use crate::address::Address;
use crate::server::Answer;
use camino::Utf8Path;
use muster_report::html::Html;
use muster_report::html::page::Page;
use muster_report::{clean, html, words};
use muster_store::{Store, StoreError};

/// The first segment of each section's address, and its name.
const SECTIONS: [(&str, &str); 6] = [
    ("", "Runs"),
    ("tests", "Tests"),
    ("flaky", "Flaky"),
    ("slowest", "Slowest"),
    ("compare", "Compare"),
    ("mutation", "Mutation"),
];

/// What a page is made from.
struct Visit<'a> {
    store: &'a Store,
    /// What the workspace is called.
    subject: &'a str,
    address: &'a Address<'a>,
}

struct View {
    title: String,
    body: Html,
    live: bool,
}

enum Problem {
    /// Says what is not there.
    Missing(String),
    Broken(String),
}

type Shown<T = View> = Result<T, Problem>;

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::Broken(error.to_string())
    }
}

impl View {
    fn new(title: impl Into<String>, body: Html) -> Self {
        Self { title: title.into(), body, live: false }
    }

    /// It shares its id with the list of runs, so that it turns into that list when the first run starts.
    fn welcome() -> Self {
        let body =
            cells::empty("No runs yet", "Run your tests, and they will show up here.", Some("muster run"));
        Self {
            live: true,
            ..Self::new("No runs yet", html!(r#"<div id="runs" data-live><br>{}</div>"#, body))
        }
    }

    fn problem(title: &str, text: &str) -> Self {
        Self::new(title, html!("<br>{}", cells::empty(title, &clean::name(text), None)))
    }
}

pub fn answer(root: &Utf8Path, address: &Address) -> Answer {
    let page = |status, body: String| Answer { status, media: "text/html", body: body.into_bytes() };
    let subject = words::subject(root.as_std_path());
    let (subject, segments) = (&*clean::name(&subject), address.segments());
    let section = match segments.first() {
        None | Some(&"runs") => "",
        Some(&"test") => "tests",
        Some(first) => first,
    };
    // The store is opened for each request, since it may appear, or be replaced, at any time.
    let shown = match Store::open_existing(root) {
        Ok(Some(store)) => route(&Visit { store: &store, subject, address }, &segments),
        Ok(None) if SECTIONS.iter().any(|&(known, _)| segments.join("/") == known) => Ok(View::welcome()),
        Ok(None) => {
            Err(Problem::Missing("Nothing has been run here yet. Start with `muster run`.".to_owned()))
        }
        Err(error) => Err(error.into()),
    };
    let (status, view) = match shown {
        Ok(fragment) if matches!(segments[..], ["runs", _, "result"]) => {
            return page(200, fragment.body.to_string());
        }
        Ok(view) => (200, view),
        Err(Problem::Missing(text)) => (404, View::problem("Not found", &text)),
        Err(Problem::Broken(text)) => (500, View::problem("The history cannot be read", &text)),
    };
    let title = format!("{} · {subject}", view.title);
    let (opening, closing) = Page { title, navigation: navigation(section), live: view.live }.frame();
    page(status, format!("{opening}{}{closing}", view.body))
}

fn route(visit: &Visit, segments: &[&str]) -> Shown {
    match *segments {
        [] | ["runs"] => runs::page(visit),
        ["runs", which] => run::page(visit, which),
        ["runs", which, "result"] => run::result(visit, which),
        ["test"] => test::page(visit),
        ["tests"] => rankings::tests(visit),
        ["flaky"] => rankings::flaky(visit),
        ["slowest"] => rankings::slowest(visit),
        ["compare"] => compare::page(visit),
        ["mutation"] => mutation::overview(visit),
        ["mutation", number] => mutation::run(visit, number),
        ["mutation", number, "file"] => mutation::file(visit, number),
        _ => Err(Problem::Missing("There is no page at this address.".to_owned())),
    }
}

fn navigation(current: &str) -> Html {
    let link = |(section, name)| {
        html!(
            r#"<a href="/{}" aria-current="{}">{}</a>"#,
            section,
            if section == current { "page" } else { "false" },
            name
        )
    };
    html!(r#"<nav aria-label="Sections">{}</nav>"#, Html::from_iter(SECTIONS.map(link)))
}
