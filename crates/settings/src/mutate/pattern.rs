//! Patterns that choose what is mutated: globs as Stryker reads them, with `!` and line ranges.

use globset::{GlobBuilder, GlobMatcher};
use muster_model::mutation::Position;
use regex::{Captures, Regex};
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::LazyLock;

static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r":([0-9]{1,9})(?::([0-9]{1,9}))?(?:-([0-9]{1,9})(?::([0-9]{1,9}))?)?$").expect("it is valid")
});
static INNERMOST_GROUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([@+?*])\(([^()]*)\)").expect("it is valid"));
static NEGATED_GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"!\(([^()]*)\)").expect("it is valid"));

#[derive(Clone, Debug)]
pub struct SourcePattern {
    negated: bool,
    glob: GlobMatcher,
    /// What a `!(…)` inside the pattern takes out again.
    except: Option<GlobMatcher>,
    lines: Option<RangeInclusive<Position>>,
    /// It names one file or folder, and has no wildcard.
    literal: bool,
}

/// How much of a file some patterns choose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// The whole file when empty.
    ranges: Vec<RangeInclusive<Position>>,
    /// A pattern spells its path out.
    pub named: bool,
}

impl Extent {
    pub fn holds(&self, start: Position, end: Position) -> bool {
        self.ranges.is_empty()
            || self.ranges.iter().any(|range| range.contains(&start) && range.contains(&end))
    }
}

impl SourcePattern {
    /// A file or folder by its very name, which may end in a line range.
    pub fn path(text: &str) -> Self {
        let (path, lines) = split_range(text);
        let path = globset::escape(path).replace('\\', r"\\").replace(',', "[,]");
        let glob = matcher(if path.is_empty() { "**" } else { &path }).expect("all its marks are escaped");
        Self { negated: false, glob, except: None, lines, literal: true }
    }

    /// The text before any line range.
    pub fn without_range(text: &str) -> &str {
        split_range(text).0
    }

    /// What the patterns make of a file, taken in order. A list that only excludes starts from all files.
    pub fn extent(patterns: &[Self], path: &str) -> Option<Extent> {
        let mut extent = patterns.iter().all(|pattern| pattern.negated).then(Extent::default);
        let matches = |pattern: &&Self| {
            pattern.glob.is_match(path) && !pattern.except.as_ref().is_some_and(|glob| glob.is_match(path))
        };
        for pattern in patterns.iter().filter(matches) {
            let whole = extent.as_ref().is_some_and(|extent| extent.ranges.is_empty());
            let mut next = extent.take().unwrap_or_default();
            match &pattern.lines {
                Some(lines) if !whole => next.ranges.push(lines.clone()),
                _ => next.ranges.clear(),
            }
            next.named |= pattern.literal
                && !path.rsplit_once('/').is_some_and(|(folder, _)| pattern.glob.is_match(folder))
                && !pattern.glob.is_match("");
            extent = (!pattern.negated).then_some(next);
        }
        extent
    }
}

impl FromStr for SourcePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.strip_prefix('!').filter(|rest| !rest.starts_with('('));
        let (glob, lines) = split_range(rest.unwrap_or(text));
        let mut glob = glob.trim_start_matches("./").trim_end_matches('/').to_owned();
        let literal = !glob.contains(['*', '?', '{', '[', '(']);
        while INNERMOST_GROUP.is_match(&glob) {
            let braces = |group: &Captures| {
                format!(
                    "{{{}{}}}",
                    if "?*".contains(&group[1]) { "," } else { "" },
                    group[2].replace('|', ",")
                )
            };
            glob = INNERMOST_GROUP.replace_all(&glob, braces).into_owned();
        }
        let except = NEGATED_GROUP
            .replace_all(&glob, |group: &Captures| format!("{{{}}}", group[1].replace('|', ",")));
        let compile = |glob: &str| {
            matcher(glob).map_err(|error| format!("`{text}` is not a pattern: {}", error.kind()))
        };
        Ok(Self {
            negated: rest.is_some(),
            glob: compile(&NEGATED_GROUP.replace_all(&glob, "*"))?,
            except: (except != glob).then(|| compile(&except)).transpose()?,
            lines,
            literal,
        })
    }
}

/// A folder stands for all that is in it.
fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    let glob = if glob.ends_with("**") { glob.to_owned() } else { format!("{glob}{{,/**}}") };
    Ok(GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build()?.compile_matcher())
}

/// Takes off `:LINE[:COLUMN][-LINE[:COLUMN]]`, whose columns count from 0.
fn split_range(text: &str) -> (&str, Option<RangeInclusive<Position>>) {
    let Some(range) = RANGE.captures(text) else { return (text, None) };
    let number = |index| range.get(index).and_then(|digits| digits.as_str().parse::<u32>().ok());
    let start = Position { line: number(1).unwrap_or(0), column: number(2).map_or(0, |column| column + 1) };
    let end = Position {
        line: number(3).unwrap_or(start.line),
        column: number(4).map_or(u32::MAX, |column| column + 1),
    };
    (&text[..text.len() - range[0].len()], Some(start..=end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent(patterns: &[&str], path: &str) -> Option<Extent> {
        SourcePattern::extent(&patterns.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>(), path)
    }

    #[test]
    fn reads_the_globs_of_stryker() {
        let usual =
            ["{src,lib}/**/!(*.+(s|S)pec|*.test).+(js|ts)?(x)", "!src/**/old/**", "./src/old/kept.js"];
        let table = [
            ("src/a.ts", true),
            ("lib/deep/a.jsx", true),
            ("src/a.Spec.ts", false),
            ("src/old/a.js", false),
            ("src/old/kept.js", true),
            ("bin/a.js", false),
        ];
        for (path, chosen) in table {
            assert_eq!(extent(&usual, path).is_some(), chosen, "{path}");
        }
        assert!(extent(&["!a.js"], "b.js").is_some());
        assert!("a[".parse::<SourcePattern>().is_err());
    }

    #[test]
    fn ranges_add_up() {
        let extent = extent(&["a.js:2-3", "a.js:7:4-7:9"], "a.js").unwrap();
        let holds =
            |line, from, to| extent.holds(Position { line, column: from }, Position { line, column: to });
        assert!(holds(3, 1, 200) && holds(7, 5, 10));
        assert!(!holds(4, 1, 2) && !holds(7, 4, 10));
    }

    #[test]
    fn a_path_has_no_wildcards() {
        let named =
            |text, path| SourcePattern::extent(&[SourcePattern::path(text)], path).map(|extent| extent.named);
        assert_eq!(named("app/[id]/{a,b}.ts", "app/[id]/{a,b}.ts"), Some(true));
        assert_eq!(named("app/[id]", "app/[id]/a.ts"), Some(false));
        assert_eq!(named("", "a.ts"), Some(false));
        assert_eq!(named("app/[id]", "app/i/a.ts"), None);
    }
}
