//! Makes text from tests safe to show. What comes out holds no control character but a log's tabs and
//! line ends, and nothing that XML forbids.

use anstyle::{Ansi256Color, Color, Effects, Style};
use std::borrow::Cow;

const ESC: char = '\x1b';

/// Controls, the two non-characters that XML refuses, and the marks that reorder or break a line.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn escape(text: &str, keep: fn(char) -> bool) -> Cow<'_, str> {
    let offends = |c| is_unsafe(c) && !keep(c);
    if !text.contains(offends) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !offends(c) => safe.push(c),
            '\t' | '\n' | '\r' => safe.extend(c.escape_default()),
            ..='\x7f' => safe.push_str(&format!("\\x{:02x}", c as u32)),
            _ => safe.extend(c.escape_unicode()),
        }
    }
    safe.into()
}

/// A name on one line, with each unsafe character spelled out, so that two names stay distinct.
pub fn name(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// A log without its colours and other terminal sequences.
pub fn log(text: &str) -> Cow<'_, str> {
    if !text.contains([ESC, '\r']) {
        return escape(text, is_layout);
    }
    spans(text).map(|(_, span)| span).collect::<String>().into()
}

/// The first line of a log that says anything.
pub fn first_line(text: &str) -> String {
    let mut lines = text.lines().map(log);
    let found = lines.find(|line| !line.trim().is_empty()).unwrap_or_default();
    name(found.trim()).into_owned()
}

fn is_layout(c: char) -> bool {
    matches!(c, '\n' | '\t')
}

/// A log in pieces of one style each. Only text colours, bold and dim are kept: anything more could hide
/// text or move the cursor.
pub fn spans(text: &str) -> impl Iterator<Item = (Style, Cow<'_, str>)> {
    let (mut rest, mut style) = (text, Style::new());
    std::iter::from_fn(move || {
        loop {
            if let Some(sequence) = rest.strip_prefix(ESC) {
                rest = skip_sequence(sequence, &mut style);
            } else if let Some(after) = rest.strip_prefix('\r') {
                rest = after;
                if !after.starts_with(['\n', '\r']) {
                    return Some((style, "\n".into()));
                }
            } else {
                let (span, after) = rest.split_at(rest.find([ESC, '\r']).unwrap_or(rest.len()));
                rest = after;
                return (!span.is_empty()).then(|| (style, escape(span, is_layout)));
            }
        }
    })
}

/// Takes what follows an ESC, and returns what follows its sequence. One that was cut short never reaches
/// past its line.
fn skip_sequence<'a>(text: &'a str, style: &mut Style) -> &'a str {
    if let Some(body) = text.strip_prefix('[') {
        let rest = body.trim_start_matches(|c| matches!(c, '!'..='?'));
        if rest.starts_with('m') {
            *style = restyle(*style, &body[..body.len() - rest.len()]);
        }
        return rest.strip_prefix(|c| matches!(c, '@'..='~')).unwrap_or(rest);
    }
    if let Some(body) = text.strip_prefix(']') {
        return match body.find(['\x07', ESC, '\n']).map(|end| &body[end..]) {
            Some(rest) if rest.starts_with(ESC) => rest,
            Some(rest) => rest.strip_prefix('\x07').unwrap_or(body),
            None => body,
        };
    }
    let rest = text.trim_start_matches(|c| matches!(c, '!'..='/'));
    rest.strip_prefix(|c| matches!(c, '0'..='~')).unwrap_or(rest)
}

fn restyle(mut style: Style, parameters: &str) -> Style {
    let basic = |index| Ansi256Color(index).into_ansi().map(Color::from);
    let mut codes =
        parameters.split(';').map(|code| if code.is_empty() { Ok(0) } else { code.parse::<u8>() });
    while let Some(code) = codes.next() {
        style = match code {
            Ok(0) => Style::new(),
            Ok(1) => style.bold(),
            Ok(2) => style.dimmed(),
            Ok(22) => style.effects(Effects::new()),
            Ok(code @ 30..=37) => style.fg_color(basic(code - 30)),
            Ok(code @ 90..=97) => style.fg_color(basic(code - 82)),
            Ok(39) => style.fg_color(None),
            Ok(code @ (38 | 48 | 58)) => {
                let index = match codes.next() {
                    Some(Ok(5)) => codes.next().and_then(Result::ok),
                    _ => codes.nth(2).and(None),
                };
                if code == 38 { style.fg_color(index.and_then(basic)) } else { style }
            }
            _ => style,
        };
    }
    style
}

#[cfg(test)]
mod tests {
    use super::*;
    use anstyle::AnsiColor;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn names_spell_out_what_a_terminal_would_obey() {
        assert_eq!(name("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\x1b[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn logs_lose_their_sequences_and_keep_their_words() {
        let table = [
            ("\x1b[1;31mred\x1b[0m\tok\r\n", "red\tok\n"),
            ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("\x1b]0;title\x07after\x1b(B", "after"),
            ("cut \x1b[3\n[4 bytes cut]", "cut \n[4 bytes cut]"),
            ("\x1b]never ends\nnext", "never ends\nnext"),
            ("10%\r20%\0\u{ffff}", "10%\n20%\\x00\\u{ffff}"),
        ];
        for (raw, shown) in table {
            assert_eq!(log(raw), shown);
        }
    }

    #[test]
    fn spans_follow_colours_and_weights() {
        let styles: Vec<_> =
            spans("\x1b[1;31ma\x1b[22mb\x1b[48;2;1;1;1;8mc\x1b[md").map(|span| span.0).collect();
        let red = AnsiColor::Red.on_default();
        assert_eq!(styles, [red.bold(), red, red, Style::new()]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_unsafe_gets_through(text in "[\x00\x07\x1b\r\n\u{9b}\u{ffff}\\[\\]\\\\;0-9mé]{0,24}") {
            prop_assert!(!name(&text).contains(is_unsafe));
            prop_assert!(!log(&text).contains(|c| is_unsafe(c) && !is_layout(c)));
            prop_assert!(log(&text).matches('\n').count() >= text.matches('\n').count());
        }
    }
}
