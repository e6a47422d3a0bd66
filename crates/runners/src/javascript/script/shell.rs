//! As much of the shell's grammar as test scripts use: commands joined by `&&`.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// As it was written.
    pub raw: String,
    /// Without quotes and escapes, and with nothing expanded.
    pub text: String,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { raw: format!("'{}'", text.replace('\'', r"'\''")), text: text.into() }
    }

    /// Whether only a shell can tell its value.
    pub fn substitutes(&self) -> bool {
        self.raw.contains(['$', '`'])
    }

    /// Whether the shell would take it for a pattern of file names.
    pub fn globs(&self) -> bool {
        self.raw == self.text && self.raw.contains(['*', '?', '['])
    }

    pub fn assignment(&self) -> Option<(&str, &str)> {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.text.split_once('=').filter(|(name, _)| !name.is_empty() && is_name(name))
    }
}

pub fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
}

/// The words of each command. One with pipes, redirections or other operators is a single word that is
/// all `raw`. None where the line is no plain chain, so that its parts cannot run apart.
pub fn commands(line: &str) -> Option<Vec<Vec<Word>>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), Word::default());
    let (mut quote, mut depth, mut compound) = (None, 0_u32, false);
    let mut letters = line.trim().trim_end_matches(';').chars().chain(" &&".chars()).peekable();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', None | Some('"')) => {
                let next = letters.next()?;
                word.raw.extend([letter, next]);
                word.text.extend((quote.is_some() && !"\"\\$`".contains(next)).then_some(letter));
                word.text.push(next);
                continue;
            }
            ('\'' | '"' | '`', None) => quote = Some(letter),
            (_, Some(open)) if letter == open => quote = None,
            (_, Some(_)) => word.text.push(letter),
            ('(', None) => {
                compound |= depth == 0 && !word.raw.ends_with('$');
                depth += 1;
            }
            (')', None) => depth = depth.checked_sub(1)?,
            _ if depth > 0 => word.text.push(letter),
            (' ' | '\t', None) => {
                words.extend((!word.raw.is_empty()).then(|| std::mem::take(&mut word)));
                continue;
            }
            ('&', None) if letters.next_if_eq(&'&').is_some() => {
                words.extend((!word.raw.is_empty()).then(|| std::mem::take(&mut word)));
                let command = std::mem::take(&mut words);
                let whole = Word { raw: join(&command), text: String::new() };
                commands.push(if std::mem::take(&mut compound) { vec![whole] } else { command });
                continue;
            }
            ('&', None) if word.raw.ends_with('>') => {}
            ('|', None) if letters.peek() == Some(&'|') => return None,
            (';' | '&' | '\n' | '#', None) if letter != '#' || word.raw.is_empty() => return None,
            ('|' | '<' | '>', None) => compound = true,
            _ => word.text.push(letter),
        }
        word.raw.push(letter);
    }
    commands.retain(|command| !command.is_empty());
    (quote.is_none() && depth == 0).then_some(commands)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn raw(line: &str) -> Option<Vec<String>> {
        Some(commands(line)?.iter().map(|words| join(words)).collect())
    }

    #[test]
    fn a_chain_splits_outside_quotes_and_brackets() {
        let parts = raw("a 'x && y'&&b $(c && d) && (e; f) && g 2>&1 | h").unwrap();
        assert_eq!(parts, ["a 'x && y'", "b $(c && d)", "(e; f)", "g 2>&1 | h"]);
    }

    #[test]
    fn other_lines_are_not_taken_apart() {
        for line in ["a; b", "a || b", "a & b", "a 'b", "a # && b", "a )"] {
            assert_eq!(raw(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn quoted_words_come_back(texts in prop::collection::vec("[a é'\"\\\\&|;$()]{0,6}", 1..4)) {
            let words: Vec<_> = texts.iter().map(|text| Word::literal(text)).collect();
            prop_assert_eq!(commands(&join(&words)), Some(vec![words]));
        }
    }
}
