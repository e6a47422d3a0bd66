//! A PDF. Pages are laid out twice, to count them and then to draw them, so that only one is held at a time.

mod font;
mod layout;

use super::{Report, outline};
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

pub fn write(out: &mut dyn Write, report: Report) -> io::Result<()> {
    let fonts = Fonts {
        sans: Font::new(dejavu::sans::regular())?,
        bold: Font::new(dejavu::sans::bold())?,
        mono: Font::new(dejavu::sans_mono::regular())?,
    };
    let pages = Layout::run(&fonts, outline::blocks(report), 0, drop);
    let settings = PageSettings::from_wh(PAGE.0, PAGE.1).unwrap_or_default();
    let (mut document, mut bookmarks, mut index) = (Document::new(), Outline::new(), 0);
    Layout::run(&fonts, outline::blocks(report), pages, |marks| {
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
