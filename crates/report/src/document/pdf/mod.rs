//! A PDF. Pages are laid out twice, to count them and then to draw them, so that each can say how many there are.

mod font;
mod layout;

use super::{Block, Report, outline};
use font::Font;
use krilla::Document;
use krilla::color::rgb;
use krilla::destination::XyzDestination;
use krilla::geom::{PathBuilder, Point};
use krilla::metadata::Metadata;
use krilla::outline::{Outline, OutlineNode};
use krilla::page::PageSettings;
use krilla::paint::Fill;
use krilla::surface::Surface;
use layout::{Fonts, Ink, Layout, Mark, PAGE};
use std::io::{self, Write};

/// Some 4,000 pages. The library holds every finished page until the end, and no one reads more.
const LOG_LINES: usize = 250_000;

pub fn write(out: &mut dyn Write, report: Report) -> io::Result<()> {
    avoid_fragments();
    let fonts = Fonts {
        sans: Font::new(dejavu::sans::regular())?,
        bold: Font::new(dejavu::sans::bold())?,
        mono: Font::new(dejavu::sans_mono::regular())?,
    };
    let pages = Layout::run(&fonts, bounded(outline::blocks(report)), 0, drop);
    let settings = PageSettings::from_wh(PAGE.0, PAGE.1).unwrap_or_default();
    let (mut document, mut bookmarks, mut index) = (Document::new(), Outline::new(), 0);
    Layout::run(&fonts, bounded(outline::blocks(report)), pages, |marks| {
        let mut page = document.start_page_with(settings.clone());
        let mut surface = page.surface();
        for mark in marks {
            if let Mark::Bookmark { y, text } = mark {
                let place = XyzDestination::new(index, Point::from_xy(0.0, y));
                bookmarks.push_child(OutlineNode::new(text.to_owned(), place));
            }
            draw(&mut surface, mark);
        }
        index += 1;
    });
    document.set_outline(bookmarks);
    document.set_metadata(Metadata::new().title(report.title()).creator("muster".to_owned()));
    out.write_all(&document.finish().map_err(|error| io::Error::other(format!("{error:?}")))?)
}

/// Each page gets a large compressor of its own. Left to adapt, glibc carves those from its heap, and the
/// holes cost eight times what the pages do.
fn avoid_fragments() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets the size from which the allocator maps memory, under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// The blocks, with a note in place of the failures that come after [`LOG_LINES`].
fn bounded(blocks: impl Iterator<Item = Block>) -> impl Iterator<Item = Block> {
    let (mut lines, mut cut) = (0, false);
    blocks.filter_map(move |block| {
        match &block {
            Block::Failure { .. } | Block::Log { .. } if cut => return None,
            Block::Failure { .. } if lines > LOG_LINES => {
                cut = true;
                let note =
                    "The logs of further tests are left out. A report in any other format has them all.";
                return Some(Block::Log { label: "", text: note.to_owned() });
            }
            Block::Failure { .. } => lines += 4,
            Block::Log { text, .. } => {
                lines += 2 + text.lines().map(|line| 1 + line.len() / 110).sum::<usize>()
            }
            _ => {}
        }
        Some(block)
    })
}

fn draw(surface: &mut Surface, mark: Mark) {
    let fill = |[red, green, blue]: Ink| {
        Some(Fill { paint: rgb::Color::new(red, green, blue).into(), ..Fill::default() })
    };
    match mark {
        Mark::Text { at: (x, y), style, text } if !text.is_empty() => {
            surface.set_fill(fill(style.ink));
            let (glyphs, font) = (style.font.glyphs(&text), style.font.embedded.clone());
            surface.draw_glyphs(Point::from_xy(x, y), &glyphs, font, &text, style.size, false);
        }
        Mark::Polygon { corners, ink } => {
            let mut path = PathBuilder::new();
            for (index, (x, y)) in corners.into_iter().enumerate() {
                if index == 0 { path.move_to(x, y) } else { path.line_to(x, y) }
            }
            path.close();
            if let Some(path) = path.finish() {
                surface.set_fill(fill(ink));
                surface.draw_path(&path);
            }
        }
        Mark::Text { .. } | Mark::Bookmark { .. } => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failure, run};

    #[test]
    fn endless_logs_end_with_a_note_and_every_test_is_still_listed() {
        let run = run(["a", "b", "c"].map(|id| failure(id, &"x\n".repeat(LOG_LINES))).into());
        let (mut logs, mut tests) = (Vec::new(), 0);
        for block in bounded(outline::blocks(Report { subject: "shop", run: &run })) {
            match block {
                Block::Log { text, .. } => logs.push(text.contains("left out")),
                Block::Row { cells, .. } => tests += usize::from(cells[0] == "failed"),
                _ => {}
            }
        }
        assert_eq!((logs, tests), (vec![false, true], 3));
    }
}
