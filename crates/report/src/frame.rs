//! The lines of source around a failure.

use crate::paint::{self, BOLD, DIM, Painter, RED};
use crate::{clean, paint::PLAIN};
use muster_model::Location;
use std::path::Path;

const BEFORE: usize = 2;
const AFTER: usize = 1;
const WIDEST: usize = 160;
const LARGEST_FILE: u64 = 8 << 20;

/// Empty when the file or the line is not there. A loaded stream can name any path, so only files below
/// the root are read.
pub fn lines(root: &Path, location: &Location, painter: Painter) -> Vec<String> {
    let source = read(root, &location.file).unwrap_or_default();
    let line = location.line as usize;
    let numbered = (1..).zip(source.trim_start_matches('\u{feff}').lines());
    let near: Vec<(usize, &str)> =
        numbered.take(line + AFTER).filter(|(number, _)| number + BEFORE >= line).collect();
    if !near.iter().any(|&(number, _)| number == line) {
        return Vec::new();
    }
    let digits = (line + AFTER).to_string().len();
    let shown = |text: &str| clean::name(&text.replace('\t', "    ")).into_owned();
    let gutter = |label: &str| painter.paint(DIM, format_args!("{label:>digits$} │"));
    let mut lines = Vec::new();
    for (number, text) in near {
        let (mark, style) = if number == line { (">", BOLD) } else { (" ", PLAIN) };
        let code = painter.paint(style, paint::fit(&shown(text), WIDEST));
        lines.push(format!("{} {} {code}", painter.paint(RED, mark), gutter(&number.to_string())));
        if let Some(column) = location.column.filter(|_| number == line) {
            let before: String = text.chars().take((column as usize).saturating_sub(1)).collect();
            let indent = paint::width(&shown(&before));
            if indent < WIDEST {
                lines.push(format!("  {} {:indent$}{}", gutter(""), "", painter.paint(RED.bold(), '^')));
            }
        }
    }
    lines
}

fn read(root: &Path, file: &str) -> Option<String> {
    let path = root.join(file).canonicalize().ok()?;
    let facts = path.metadata().ok()?;
    let fit = facts.is_file() && facts.len() <= LARGEST_FILE && path.starts_with(root.canonicalize().ok()?);
    fit.then(|| std::fs::read(path).ok())?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(file: &str, line: u32) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("root");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join("a.js"), "\u{feff}one\r\n\t日(x)\r\nthree\r\nfour\r\n").unwrap();
        std::fs::write(folder.path().join("outside"), "private\n").unwrap();
        lines(&root, &Location { file: file.into(), line, column: Some(3) }, Painter { color: false })
    }

    #[test]
    fn the_caret_stands_under_its_column() {
        assert_eq!(frame("a.js", 2), ["  1 │ one", "> 2 │     日(x)", "    │       ^", "  3 │ three"]);
    }

    #[test]
    fn nothing_is_shown_from_outside_the_root_or_the_file() {
        assert!(frame("../outside", 1).is_empty());
        assert!(frame("a.js", 5).is_empty());
    }
}
