//! Markdown as GitHub and GitLab read it. Users' text is always code, where no link, mention or emoji is
//! made of it.

use super::Block;
use crate::words;
use muster_model::Status;
use std::fmt::Write as _;
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, blocks: impl IntoIterator<Item = Block>) -> io::Result<()> {
    for block in blocks {
        match block {
            Block::Title { text, verdict, tone } => {
                writeln!(out, "# {} {verdict}: {}", mark(tone), code(&text))
            }
            Block::Summary(counts) => writeln!(out, "\n**{}**", words::counts(counts)),
            Block::Facts(facts) => {
                writeln!(out)?;
                facts.iter().try_for_each(|(label, value)| writeln!(out, "- {label}: {}", code(value)))
            }
            Block::Heading(text) => writeln!(out, "\n## {text}"),
            Block::Columns([label, name, figure]) => {
                writeln!(out, "\n| {label} | {name} | {figure} |\n|---|---|--:|")
            }
            Block::Row { tone, cells: [label, name, figure] } => {
                writeln!(out, "| {} {label} | {} | {figure} |", mark(tone), code(&name))
            }
            Block::Failure { status, name, notes } => {
                writeln!(out, "\n### {} {}\n\n{}", mark(status), code(&name), code(&notes))
            }
            Block::Log { label, text } => {
                if !matches!(label, "" | "diff") {
                    writeln!(out, "\n{label}:")?;
                }
                let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
                writeln!(out, "\n{fence}{}\n{text}\n{fence}", if label == "diff" { "diff" } else { "text" })
            }
        }?;
    }
    Ok(())
}

fn mark(status: Status) -> char {
    match status {
        Status::Passed | Status::Xfail => '✅',
        Status::Failed => '❌',
        Status::Skipped => '➖',
        Status::Flaky => '🔁',
        Status::NotRun => '⛔',
    }
}

/// Backticks keep the source readable. Text that could end them or a table's cell, or that a careless
/// reader could take for a tag, is written in character references.
fn code(text: &str) -> String {
    if !text.is_empty() && !text.contains(['`', '|', '<']) {
        return format!("`{text}`");
    }
    let mut code = String::from("<code>");
    for c in text.chars() {
        let _ = match c {
            '<' => code.write_str("&lt;"),
            '>' => code.write_str("&gt;"),
            '&' | '`' | '|' | '\\' | '*' | '_' | '[' | ']' | '~' | '$' => write!(code, "&#{};", c as u32),
            _ => code.write_char(c),
        };
    }
    code + "</code>"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_cell() {
        assert_eq!(code("a_b[*]"), "`a_b[*]`");
        assert_eq!(code("<b>|`[x]"), "<code>&lt;b&gt;&#124;&#96;&#91;x&#93;</code>");
    }

    #[test]
    fn a_log_cannot_close_its_fence() {
        let mut out = Vec::new();
        write(&mut out, [Block::Log { label: "", text: "````\n# no".into() }]).unwrap();
        assert_eq!(out, b"\n`````text\n````\n# no\n`````\n");
    }
}
