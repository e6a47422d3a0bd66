//! The gist of what go or a test printed, and the place that it points at.

use camino::Utf8Path;
use muster_files::relative;
use muster_model::Location;

const RACE: &str = "WARNING: DATA RACE";

/// What a test said through `t.Log`, `t.Error` and their like, after the two accesses of any data race. The
/// testing package indents each entry, opens it with its place, and indents its further lines twice.
pub fn logged(output: &str) -> String {
    let race = output.find(RACE).and_then(|at| output[at..].split("\n\nGoroutine ").next());
    let (mut lines, mut is_open) = (Vec::from_iter(race), false);
    for line in output.lines() {
        let indented = line.strip_prefix("    ");
        is_open = indented.is_some_and(|line| opens_entry(line) || is_open && line.starts_with("    "));
        lines.extend(indented.filter(|_| is_open));
    }
    lines.join("\n")
}

fn opens_entry(line: &str) -> bool {
    let number = line.split_once(".go:").and_then(|(_, rest)| rest.split_once(':'));
    !line.starts_with(' ') && number.is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

/// The first `file.go:line` of the workspace in what go or a test said. Paths are relative to `dir`.
pub fn locate(text: &str, root: &Utf8Path, dir: &Utf8Path) -> Option<Box<Location>> {
    text.lines().find_map(|line| {
        let (stem, rest) = line.trim_start().split_once(".go:")?;
        let mut numbers = rest.split([':', ' ']).map(|number| number.parse().ok());
        let path = dir.join(format!("{stem}.go"));
        let file = relative(root, &path).filter(|_| path.exists())?;
        Some(Box::new(Location { file, line: numbers.next()??, column: numbers.next().flatten() }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_testing_packages_entries_are_the_message() {
        let output =
            "    printed\n    a_test.go:3: got\n        two\nplain\n        deep\n    b_test.go:9: \n";
        assert_eq!(logged(output), "a_test.go:3: got\n    two\nb_test.go:9: ");
    }

    #[test]
    fn a_race_is_told_by_its_two_accesses() {
        let accesses = "WARNING: DATA RACE\nRead at 0x1:\n      /w/a.go:3 +0x33\n\nPrevious write:\n      /w/a.go:4 +0x1";
        let output = format!(
            "=====\n{accesses}\n\nGoroutine 9 created at:\n      /w/b.go:1 +0x2\n    testing.go:17: race detected\n"
        );
        assert_eq!(logged(&output), format!("{accesses}\ntesting.go:17: race detected"));
    }
}
