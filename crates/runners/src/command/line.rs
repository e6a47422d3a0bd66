//! Filling in the variables of a shell line. Ids stay text wherever in the line they land.

/// What stands for a variable.
pub enum Filling<'a> {
    /// More of the line.
    Code(&'a str),
    Words(&'a [String]),
}

#[derive(Clone, Copy, PartialEq)]
enum Quote {
    None,
    Single,
    Double,
}

/// Replaces `$NAME` and `${NAME}` where `lookup` knows the name, and leaves all others to the shell.
pub fn fill<'a>(line: &str, lookup: impl Fn(&str) -> Option<Filling<'a>>) -> String {
    let mut filled = String::new();
    let (mut rest, mut quote) = (line, Quote::None);
    while let Some(c) = rest.chars().next() {
        if let Some((name, after)) = variable(rest)
            && let Some(filling) = lookup(name)
        {
            match filling {
                Filling::Code(code) => filled.push_str(code),
                Filling::Words(words) => filled.push_str(&quoted(words, quote)),
            }
            rest = after;
            continue;
        }
        let escaped = rest[c.len_utf8()..].chars().next().filter(|_| c == '\\' && quote != Quote::Single);
        quote = match (quote, c) {
            (Quote::None, '\'') => Quote::Single,
            (Quote::None, '"') => Quote::Double,
            (Quote::Single, '\'') | (Quote::Double, '"') => Quote::None,
            _ => quote,
        };
        let (taken, after) = rest.split_at(c.len_utf8() + escaped.map_or(0, char::len_utf8));
        filled.push_str(taken);
        rest = after;
    }
    filled
}

pub fn uses(line: &str, name: &str) -> bool {
    line.match_indices('$').any(|(at, _)| variable(&line[at..]).is_some_and(|(found, _)| found == name))
}

/// The name of the variable that `text` begins with, and what follows it.
fn variable(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('$')?;
    match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}'),
        None => Some(
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
        ),
    }
}

fn quoted(words: &[String], around: Quote) -> String {
    let in_single = |text: &str| text.replace('\'', r"'\''");
    match around {
        Quote::None => {
            words.iter().map(|word| format!("'{}'", in_single(word))).collect::<Vec<_>>().join(" ")
        }
        Quote::Single => in_single(&words.join(" ")),
        Quote::Double => format!("\"'{}'\"", in_single(&words.join(" "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn other_variables_are_left_to_the_shell() {
        let lookup = |name: &str| (name == "A").then_some(Filling::Code("x y"));
        assert_eq!(fill(r"$A ${A}b $AB ${B:-$A} \$A $", lookup), r"x y x yb $AB ${B:-x y} \$A $");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn the_shell_gets_words_back_as_they_were(words in prop::collection::vec("[a é'\"$`\\\\*;\n]{1,6}", 1..3)) {
            let line = fill(r#"printf '<%s>' $W "$W" '$W'"#, |_| Some(Filling::Words(&words)));
            let printed = std::process::Command::new("sh").args(["-c", &line]).output().unwrap().stdout;
            let expected = format!("<{}><{1}><{1}>", words.join("><"), words.join(" "));
            prop_assert_eq!(String::from_utf8(printed).unwrap(), expected);
        }
    }
}
