//! The small pieces that many pages show. Each says in words or by its shape what its colour says.

use super::{Content, Html};
use crate::{html, words};
use muster_model::{Counts, RunEnd, RunState, Status};

/// A status as a symbol, with its name for screen readers.
pub fn mark(status: Status) -> Html {
    let word = words::status(status);
    html!(r#"<span class="mark {}" role="img" aria-label="{}" title="{}"></span>"#, status.name(), word, word)
}

pub fn verdict(end: &RunEnd) -> Html {
    let (word, tone) = words::verdict(end);
    let tone = if end.state == RunState::Running { "running" } else { tone.name() };
    pill(tone, word)
}

/// `tone` is the name of a status, or `running`.
pub fn pill(tone: &str, text: &str) -> Html {
    html!(r#"<span class="pill {}"><span class="mark"></span>{}</span>"#, tone, text)
}

/// A status as its symbol and its name.
pub fn status(status: Status) -> Html {
    html!(
        r#"<span class="count {}"><span class="mark"></span>{}</span>"#,
        status.name(),
        words::status(status)
    )
}

/// The card that opens a page.
pub fn summary(ring: Html, tiles: Html, pill: Html, about: Vec<(&str, impl Content)>) -> Html {
    let lead = html!(r#"<div class="lead"><ul class="tiles">{}</ul>{}</div>"#, tiles, pill);
    html!(
        r#"<section class="card summary" aria-label="Summary">{}<div>{}{}</div></section>"#,
        ring,
        lead,
        facts(about)
    )
}

/// A ring of shares that add up to at most 1, around a figure and its caption.
pub fn ring(shares: impl Iterator<Item = (Status, f64)>, figure: &str, caption: &str) -> Html {
    let mut from = 0.0;
    let arc = |(status, share): (Status, f64)| {
        let gap = if share < 1.0 { 0.6 } else { 0.0 };
        let dash = html!(
            r#"stroke-dasharray="{:.2} 100" stroke-dashoffset="{:.2}""#,
            (share * 100.0 - gap).max(0.0),
            -from
        );
        from += share * 100.0;
        html!(r#"<circle class="{}" cx="60" cy="60" r="52" pathLength="100" {}/>"#, status.name(), dash)
    };
    html!(
        r#"<div class="ring"><svg viewBox="0 0 120 120" aria-hidden="true"><circle class="track" cx="60" cy="60" r="52"/>{}</svg>
        <p><b>{}</b> {}</p></div>"#,
        shares.map(arc).collect::<Html>(),
        figure,
        caption
    )
}

/// A bar of shares that add up to at most 1.
pub fn meter(shares: impl IntoIterator<Item = (Status, f64)>) -> Html {
    let mut from = 0.0;
    let part = |(status, share): (Status, f64)| {
        let rect = html!(
            r#"<rect class="{}" x="{:.2}%" width="{:.2}%" height="100%"/>"#,
            status.name(),
            from,
            share * 100.0
        );
        from += share * 100.0;
        rect
    };
    html!(r#"<svg class="meter" aria-hidden="true">{}</svg>"#, shares.into_iter().map(part).collect::<Html>())
}

/// Each status that occurs, as its symbol and its count.
pub fn tally(counts: Counts) -> Html {
    words::tally(counts)
        .map(|(status, count)| html!(r#"<span class="count">{}{}</span>"#, mark(status), count))
        .collect()
}

/// A large figure with its caption.
pub fn tile(tone: Status, figure: u64, caption: &str) -> Html {
    html!(
        r#"<li class="{}"><b>{}</b> <span><span class="mark"></span>{}</span></li>"#,
        tone.name(),
        figure,
        caption
    )
}

pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, impl Content)>) -> Html {
    let fact = |(label, value)| html!("<div><dt>{}</dt><dd>{}</dd></div>", label, value);
    html!(r#"<dl class="facts">{}</dl>"#, facts.into_iter().map(fact).collect::<Html>())
}

/// A page's heading, with a line above it and things to do beside it.
pub fn heading(above: &str, title: &str, beside: Html) -> Html {
    html!(
        r#"<header class="heading"><div><p>{}</p><h1>{}</h1></div><div class="actions">{}</div></header>"#,
        above,
        title,
        beside
    )
}

pub fn card(title: &str, note: &str, body: Html) -> Html {
    html!(r#"<section class="card"><header><h2>{}</h2><p>{}</p></header>{}</section>"#, title, note, body)
}

/// A column's name may be followed by `.` and the classes of its cells.
pub fn table<const N: usize>(columns: [&str; N], rows: impl IntoIterator<Item = [Html; N]>) -> Html {
    let columns = columns.map(|column| column.split_once('.').unwrap_or((column, "")));
    let head: Html = columns
        .iter()
        .map(|(name, class)| html!(r#"<th class="{}" scope="col">{}</th>"#, class, name))
        .collect();
    let row = |cells: [Html; N]| {
        let cells = columns
            .iter()
            .zip(cells)
            .map(|((_, class), cell)| html!(r#"<td class="{}">{}</td>"#, class, cell));
        html!("<tr>{}</tr>\n", cells.collect::<Html>())
    };
    html!(
        "<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>",
        head,
        rows.into_iter().map(row).collect::<Html>()
    )
}
