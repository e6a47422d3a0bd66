//! One secret in all the ways that programs write it.

use base64::prelude::*;

/// A shorter piece of base64 would match by chance.
const SHORTEST_PIECE: usize = 6;

/// A shorter line of a secret, such as a lone brace, is no secret by itself.
const SHORTEST_LINE: usize = 12;

/// A text as a row of letters, each with all its spellings. Encoders differ in which letters they escape,
/// so any mixture matches.
#[derive(Debug)]
pub struct Pattern(Vec<Vec<Vec<u8>>>);

/// How far a pattern gets in a text.
#[derive(Debug, Default)]
pub struct Reach {
    /// The length of the longest whole match.
    pub length: Option<usize>,
    /// The text ended in the middle of a match.
    pub ran_out: bool,
}

impl Pattern {
    /// `secret` must not be blank.
    pub fn all_of(secret: &str) -> Vec<Self> {
        let lines =
            secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE && *line != secret);
        let plain = lines.chain([secret.trim()]);
        let mut patterns: Vec<_> = plain.map(|text| Self::new(text, spellings)).collect();
        let whole = BASE64_STANDARD_NO_PAD.encode(secret);
        // Inside a longer text, as in `user:secret`, it may begin at any of three offsets, and the digits
        // at its edges also depend on its neighbours.
        let pieces = (0..3).map(|offset| {
            let digits = BASE64_STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
            digits[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
        });
        let pieces = pieces.chain([whole]).filter(|piece| piece.len() >= SHORTEST_PIECE);
        let padded = [BASE64_STANDARD.encode(secret)];
        patterns.extend(pieces.chain(padded).map(|digits| Self::new(&digits, base64_spellings)));
        patterns
    }

    fn new(text: &str, spell: fn(char) -> Vec<String>) -> Self {
        let letter = |letter| {
            let mut all: Vec<_> = spell(letter).into_iter().map(String::into_bytes).collect();
            all.sort();
            all.dedup();
            all
        };
        Self(text.chars().map(letter).collect())
    }

    /// The pattern for reading a text from its end.
    pub fn reversed(&self) -> Self {
        let flip = |spelling: &Vec<u8>| spelling.iter().rev().copied().collect();
        Self(self.0.iter().rev().map(|letter| letter.iter().map(flip).collect()).collect())
    }

    /// Matches at the very start of `text`.
    pub fn reach(&self, text: &[u8]) -> Reach {
        let mut reach = Reach::default();
        if !self.0[0].iter().any(|spelling| text.first() == spelling.first()) {
            return reach;
        }
        let (mut ends, mut next) = (vec![0], Vec::new());
        for letter in &self.0 {
            for (end, spelling) in ends.iter().flat_map(|end| letter.iter().map(move |one| (*end, one))) {
                let rest = &text[end..];
                if rest.starts_with(spelling) {
                    next.push(end + spelling.len());
                } else {
                    reach.ran_out |= spelling.starts_with(rest);
                }
            }
            next.sort_unstable();
            next.dedup();
            std::mem::swap(&mut ends, &mut next);
            next.clear();
            if ends.is_empty() {
                break;
            }
        }
        reach.length = ends.last().copied();
        reach
    }
}

fn spellings(letter: char) -> Vec<String> {
    let mut all = vec![letter.to_string()];
    if letter.is_ascii_alphanumeric() {
        return all;
    }
    let percent: String = all[0].bytes().map(|byte| format!("%{byte:02X}")).collect();
    let units: String =
        letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect();
    let mut escapes = vec![units.to_lowercase(), units];
    let short = [('\n', 'n'), ('\r', 'r'), ('\t', 't'), ('"', '"'), ('\'', '\''), ('\\', '\\'), ('/', '/')];
    escapes.extend(short.iter().filter(|(plain, _)| *plain == letter).map(|(_, code)| format!("\\{code}")));
    // JSON in a JSON string, and a URL in a URL, are escaped twice.
    all.extend(escapes.iter().map(|escape| escape.replace('\\', "\\\\").replace('"', "\\\"")));
    all.extend(escapes);
    all.extend([percent.replace('%', "%25"), percent.to_lowercase(), percent]);
    let others = [(' ', "+"), ('\n', "\r\n"), ('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    all.extend(others.iter().filter(|(plain, _)| *plain == letter).map(|(_, other)| (*other).to_owned()));
    // What is left of a letter when its bytes were decoded in two halves.
    all.extend((2..=letter.len_utf8()).map(|count| "\u{fffd}".repeat(count)));
    all
}

fn base64_spellings(digit: char) -> Vec<String> {
    let mut all = spellings(digit);
    all.extend(
        [('+', "-"), ('/', "_")]
            .iter()
            .filter(|(plain, _)| *plain == digit)
            .map(|(_, safe)| (*safe).to_owned()),
    );
    // Tools wrap long base64.
    all.extend(["\n", "\r\n"].map(|line_break| format!("{digit}{line_break}")));
    all
}
