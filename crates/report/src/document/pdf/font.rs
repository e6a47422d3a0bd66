//! The embedded fonts: which characters they have, and how wide those are.
//!
//! They are DejaVu's, whose notice is FONT-LICENSE.txt beside this file, and is in each font's own tables.

use krilla::text::{GlyphId, KrillaGlyph};
use std::borrow::Cow;
use std::io;

pub struct Font {
    pub embedded: krilla::text::Font,
    face: ttf_parser::Face<'static>,
    ascii: [Option<Glyph>; 128],
}

#[derive(Clone, Copy, Default)]
struct Glyph {
    id: u16,
    /// In ems.
    advance: f32,
}

impl Font {
    pub fn new(data: &'static [u8]) -> io::Result<Self> {
        let face = ttf_parser::Face::parse(data, 0).map_err(|error| io::Error::other(error.to_string()))?;
        let embedded = krilla::text::Font::new(data.into(), 0).ok_or(io::ErrorKind::InvalidData)?;
        let ascii = std::array::from_fn(|code| look_up(&face, char::from(code as u8)));
        Ok(Self { embedded, face, ascii })
    }

    fn glyph(&self, c: char) -> Option<Glyph> {
        self.ascii.get(c as usize).copied().unwrap_or_else(|| look_up(&self.face, c))
    }

    /// The line with tabs as spaces, and each character that the font lacks as its code point.
    fn spell<'a>(&self, line: &'a str) -> Cow<'a, str> {
        if line.chars().all(|c| self.glyph(c).is_some()) {
            return line.into();
        }
        let spell = |c| match c {
            '\t' => "    ".to_owned(),
            _ if self.glyph(c).is_none() => format!("[U+{:04X}]", c as u32),
            _ => c.to_string(),
        };
        line.chars().map(spell).collect()
    }

    /// In ems.
    pub fn width(&self, text: &str) -> f32 {
        text.chars().map(|c| self.glyph(c).unwrap_or_default().advance).sum()
    }

    /// Breaks a line into pieces that the font can draw, of at most `ems`. It breaks after a space or a
    /// separator where there is one in the second half.
    pub fn wrap(&self, line: &str, ems: f32) -> Vec<String> {
        let line = self.spell(line);
        let (mut rest, mut pieces) = (&*line, Vec::new());
        loop {
            let mut used = 0.0;
            let overflow = rest.char_indices().find(|&(at, c)| {
                used += self.glyph(c).unwrap_or_default().advance;
                used > ems && at > 0
            });
            let Some((end, _)) = overflow else {
                pieces.push(rest.to_owned());
                return pieces;
            };
            let gentle =
                rest[..end].rfind([' ', ':', '/', ',', ']']).map(|at| at + 1).filter(|&at| at > end / 2);
            let (piece, after) = rest.split_at(gentle.unwrap_or(end));
            pieces.push(piece.to_owned());
            rest = after;
        }
    }

    pub fn glyphs(&self, text: &str) -> Vec<KrillaGlyph> {
        let place = |(at, c): (usize, char)| {
            let Glyph { id, advance } = self.glyph(c).unwrap_or_default();
            KrillaGlyph::new(GlyphId::new(id.into()), advance, 0.0, 0.0, 0.0, at..at + c.len_utf8(), None)
        };
        text.char_indices().map(place).collect()
    }
}

fn look_up(face: &ttf_parser::Face, c: char) -> Option<Glyph> {
    let id = face.glyph_index(c).filter(|_| !c.is_control())?;
    Some(Glyph { id: id.0, advance: f32::from(face.glyph_hor_advance(id)?) / f32::from(face.units_per_em()) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn a_missing_character_is_shown_by_its_code_point() {
        let font = Font::new(dejavu::sans_mono::regular()).unwrap();
        assert_eq!(font.wrap("é\t日", 100.0), ["é    [U+65E5]"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn wrapping_loses_nothing_and_overflows_nowhere(line in "[aWé :]{0,60}", ems in 2.0f32..20.0) {
            let font = Font::new(dejavu::sans::regular()).unwrap();
            let pieces = font.wrap(&line, ems);
            prop_assert!(pieces.iter().all(|piece| font.width(piece) <= ems));
            prop_assert_eq!(pieces.concat(), line);
        }
    }
}
