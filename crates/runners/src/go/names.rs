//! Go's test names, muster's ids, and the patterns of `-test.run` and `-test.skip`.

use muster_model::Refusal;
use regex::Regex;

/// Past so many parts, an id's `::` are no longer tried as part of a name.
const AMBIGUITY: usize = 4;

/// The id of a test or subtest. Go numbers the second of one name `#01`, which an id writes as `#2`;
/// `exists` says whether an id is known, to tell that from a name that merely looks so.
pub fn id(package: &str, name: &str, exists: impl Fn(&str) -> bool) -> String {
    name.split('/').fold(package.to_owned(), |above, part| {
        let repeat = part.rsplit_once('#').and_then(|(first, number)| {
            let count =
                number.parse::<u32>().ok().filter(|&count| count > 0 && format!("{count:02}") == number)?;
            let repeat = format!("{above}::{first}#{}", count.checked_add(1)?);
            (exists(&format!("{above}::{first}")) || exists(&repeat)).then_some(repeat)
        });
        repeat.unwrap_or_else(|| format!("{above}::{part}"))
    })
}

/// The alternatives that match an id, given without its package, and all below it.
pub fn patterns(id: &str) -> Vec<String> {
    let mut parts = id.split("::");
    let mut ways = vec![vec![parts.next().unwrap_or_default().to_owned()]];
    for (at, part) in parts.enumerate() {
        // A subtest's name may hold `::` itself.
        let mut joined = if (1..AMBIGUITY).contains(&at) { ways.clone() } else { Vec::new() };
        joined.iter_mut().filter_map(|way| way.last_mut()).for_each(|last| *last += &format!("::{part}"));
        ways.iter_mut().for_each(|way| way.push(part.into()));
        ways.extend(joined);
    }
    ways.iter().map(|way| way.iter().map(|part| exactly(part)).collect::<Vec<_>>().join("/")).collect()
}

fn exactly(part: &str) -> String {
    let repeat = part
        .rsplit_once('#')
        .and_then(|(first, number)| Some((first, number.parse::<u32>().ok()?.checked_sub(1)?)));
    match repeat {
        Some((first, count)) => format!("^({}|{}#{count:02})$", regex::escape(part), regex::escape(first)),
        None => format!("^{}$", regex::escape(part)),
    }
}

/// A user's `-run` or `-skip`: alternatives, each a pattern for top-level names and the rest for subtests.
#[derive(Debug)]
pub struct Pattern(Vec<(Regex, String)>);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let alternatives = split(text, '|').into_iter().map(|alternative| {
            let top = split(alternative, '/')[0];
            let regex =
                Regex::new(top).map_err(|error| Refusal::usage(format!("go test: bad pattern: {error}")))?;
            Ok((regex, alternative[top.len()..].to_owned()))
        });
        alternatives.collect::<Result<_, _>>().map(Self)
    }

    /// What each alternative that matches a top-level name asks of its subtests: nothing, or `/…`.
    pub fn below<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(top, _)| top.is_match(name)).map(|(_, rest)| rest.as_str())
    }
}

/// Splits where the testing package does: outside brackets and parentheses, and not after a backslash.
fn split(pattern: &str, separator: char) -> Vec<&str> {
    let (mut brackets, mut parentheses, mut escaped) = (0, 0, false);
    let is_border = |c| {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '[' => brackets += 1,
            ']' => brackets = 0.max(brackets - 1),
            '(' if brackets == 0 => parentheses += 1,
            ')' if brackets == 0 => parentheses -= 1,
            _ => return c == separator && brackets == 0 && parentheses == 0,
        }
        false
    };
    pattern.split(is_border).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn only_true_repeats_are_counted_from_two() {
        let exists = |id: &str| id == "p::T::a";
        assert_eq!(id("p", "T/a#01/b", exists), "p::T::a#2::b");
        assert_eq!(id("p", "T/issue#12", exists), "p::T::issue#12");
        assert_eq!(id("p", "T/#00", exists), "p::T::#00");
    }

    #[test]
    fn a_users_pattern_is_cut_at_its_first_level() {
        let pattern = Pattern::parse("A(x|[/|])/b|^B$").unwrap();
        assert_eq!(pattern.below("TestAx").collect::<Vec<_>>(), ["/b"]);
        assert_eq!(pattern.below("B").collect::<Vec<_>>(), [""]);
        assert_eq!(pattern.below("C").count(), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn an_id_selects_the_name_that_it_came_from(
            parts in prop::collection::vec("[a(\\[|\\\\.é]{1,3}(::b)?(#01)?", 1..3),
        ) {
            let name = format!("Test/{}", parts.join("/"));
            let id = id("p", &name, |_| true);
            let all = patterns(&id["p::".len()..]).join("|");
            let matches = |alternative: &str| {
                let levels = split(alternative, '/');
                levels.len() == parts.len() + 1
                    && levels.iter().zip(name.split('/')).all(|(level, part)| Regex::new(level).unwrap().is_match(part))
            };
            prop_assert!(split(&all, '|').into_iter().any(matches), "{all} misses {name}");
        }
    }
}
