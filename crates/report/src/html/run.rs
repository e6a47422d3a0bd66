//! One run, as a file and on the dashboard.
//!
//! Results lie in the page as lines of text, and details as markup inside `noscript`, which a browser
//! keeps as text. So 100,000 results make few elements until tests.js shows some of them, and all can still
//! be read where scripts are off.

use super::page::Page;
use super::{Content, Html, detail, figures};
use crate::causes::{self, Cause};
use crate::document::Report;
use crate::{clean, html, words};
use muster_model::{Run, RunState, Status, id};
use std::io::{self, Write};

const EXPLORER: &str = include_str!("assets/explorer.html");
const LISTED_CAUSES: usize = 8;

pub fn write_file(out: &mut dyn Write, report: Report) -> io::Result<()> {
    let (opening, closing) = Page { title: report.title(), ..Page::default() }.frame();
    write!(out, "{opening}{}", figures::heading("Test report", &report.title(), Html::default()))?;
    write_body(out, report.run, usize::MAX, None)?;
    out.write_all(closing.as_bytes())
}

/// Holds the details of at most `details` results. The page asks `source` for any others.
pub fn write_body(out: &mut dyn Write, run: &Run, details: usize, source: Option<&str>) -> io::Result<()> {
    let causes = causes::group(&run.tests);
    let overview =
        html!(r#"<div id="overview" data-live>{}{}</div>"#, summary(run), causes_card(run, &causes));
    write!(out, "{overview}{EXPLORER}")?;
    write_rows(out, run, &causes, source)?;
    let told = run.tests.iter().enumerate().filter(|(_, result)| detail::is_worth_showing(result));
    write!(out, r#"<noscript id="details">"#)?;
    for (index, result) in told.take(details) {
        writeln!(out, r#"<article id="detail-{index}" class="detail">{}</article>"#, detail::detail(result))?;
    }
    writeln!(out, "</noscript>")
}

fn summary(run: &Run) -> Html {
    let counts = run.end.counts;
    let (done, total) = (counts.total(), run.facts.total.max(counts.total()));
    let ring = if run.end.state == RunState::Running {
        let shares =
            words::shares(counts).map(|(status, share)| (status, share * done as f64 / total as f64));
        figures::ring(shares, &done.to_string(), &format!("of {total}"))
    } else {
        figures::ring(words::shares(counts), &done.to_string(), if done == 1 { "test" } else { "tests" })
    };
    let shown = words::URGENCY.into_iter().filter(|&status| {
        counts.of(status) > 0 || matches!(status, Status::Passed | Status::Failed | Status::Skipped)
    });
    let tiles: Html =
        shown.map(|status| figures::tile(status, counts.of(status), words::status(status))).collect();
    figures::summary(ring, tiles, figures::verdict(&run.end), words::facts(run))
}

fn causes_card(run: &Run, causes: &[Cause]) -> Option<Html> {
    let item = |(index, cause): (usize, &Cause)| {
        html!(
            r##"<li><a href="#cause={}"><b>{}</b><span class="tag">{}</span><code>{}</code><small>{}{}</small></a></li>"##,
            index,
            cause.tests.len(),
            cause.kind.name(),
            cause.text,
            clean::name(id::parts(&run.tests[cause.tests[0]].key.id).last().unwrap_or_default()),
            (cause.tests.len() > 1).then_some(", …")
        )
    };
    let items: Html = causes.iter().enumerate().take(LISTED_CAUSES).map(item).collect();
    let note = match causes.len() {
        0 => return None,
        count @ ..=LISTED_CAUSES => words::plural(count as u64, "cause"),
        count => format!("The commonest {LISTED_CAUSES} of {count}"),
    };
    Some(figures::card("Failures by cause", &note, html!(r#"<ul class="causes">{}</ul>"#, items)))
}

/// A line for each result, in the columns that tests.js reads. Cleaned names hold no tab or line end.
fn write_rows(out: &mut dyn Write, run: &Run, causes: &[Cause], source: Option<&str>) -> io::Result<()> {
    let mut cause_of = vec![None; run.tests.len()];
    for (number, cause) in causes.iter().enumerate() {
        cause.tests.iter().for_each(|&index| cause_of[index] = Some(number));
    }
    write!(out, "{}", html!(r#"<pre id="rows" data-live data-source="{}">"#, source))?;
    for (result, cause) in run.tests.iter().zip(cause_of) {
        let key = &result.key;
        let names = [&key.id, &key.suite.project, &key.suite.runner].map(|name| clean::name(name));
        let [id, project, runner] = names.each_ref().map(Content::shown);
        let (status, slot, cause) = (result.status().name(), result.slot, cause.shown());
        let [duration, started] =
            [result.duration, result.started].map(|seconds| (seconds * 1e6).round() as u64);
        writeln!(out, "{status}\t{id}\t{project}\t{runner}\t{duration}\t{started}\t{slot}\t{cause}")?;
    }
    writeln!(out, "</pre>")
}
