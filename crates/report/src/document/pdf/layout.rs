//! Places the outline's blocks on A4 pages. Lengths are points, from the top left corner.

use super::font::Font;
use crate::document::outline::{Block, ink};
use crate::words;
use muster_model::{Counts, Status};

pub const PAGE: (f32, f32) = (595.0, 842.0);
const LEFT: f32 = 44.0;
const RIGHT: f32 = PAGE.0 - LEFT;
const TOP: f32 = 48.0;
const BOTTOM: f32 = PAGE.1 - 54.0;
/// Where a row's name and a fact's value begin.
const INDENT: f32 = LEFT + 54.0;

pub type Ink = [u8; 3];
const TEXT: Ink = [0x1b, 0x22, 0x30];
const MUTED: Ink = [0x5b, 0x64, 0x72];
const RULE: Ink = [0xd5, 0xd9, 0xe0];
const SHADE: Ink = [0xf4, 0xf5, 0xf8];

pub struct Fonts {
    pub sans: Font,
    pub bold: Font,
    pub mono: Font,
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub font: &'a Font,
    pub size: f32,
    pub ink: Ink,
}

impl Type<'_> {
    fn width(&self, text: &str) -> f32 {
        self.font.width(text) * self.size
    }

    fn wrap(&self, text: &str, width: f32) -> Vec<String> {
        self.font.wrap(text, width / self.size)
    }

    fn leading(&self) -> f32 {
        self.size * 1.4
    }
}

pub enum Mark<'a> {
    /// At the start of its baseline.
    Text {
        at: (f32, f32),
        style: Type<'a>,
        text: String,
    },
    Polygon {
        corners: Vec<(f32, f32)>,
        ink: Ink,
    },
    Bookmark {
        y: f32,
        text: &'static str,
    },
}

pub struct Layout<'a, Emit> {
    fonts: &'a Fonts,
    emit: Emit,
    marks: Vec<Mark<'a>>,
    y: f32,
    page: usize,
    pages: usize,
    title: String,
    /// The head of the open table, which each page repeats.
    columns: Option<[&'static str; 3]>,
    striped: bool,
}

impl<'a, Emit: FnMut(Vec<Mark<'a>>)> Layout<'a, Emit> {
    /// Hands each page to `emit`, and returns how many there were. Footers say that there are `pages`.
    pub fn run(fonts: &'a Fonts, blocks: impl Iterator<Item = Block>, pages: usize, emit: Emit) -> usize {
        let (marks, title) = (Vec::new(), String::new());
        let mut layout =
            Self { fonts, emit, marks, y: TOP, page: 0, pages, title, columns: None, striped: false };
        blocks.for_each(|block| layout.block(block));
        layout.end_page();
        layout.page
    }

    fn block(&mut self, block: Block) {
        match block {
            Block::Title { text, verdict, tone } => self.title(text, verdict, tone),
            Block::Summary(counts) => self.summary(counts),
            Block::Facts(facts) => {
                for (label, value) in facts {
                    self.reserve(14.0);
                    self.text(LEFT, self.y, self.sans(8.5, MUTED), label);
                    self.paragraph(INDENT, RIGHT, self.sans(8.5, TEXT), &value);
                    self.y += 2.0;
                }
            }
            Block::Heading(text) => {
                self.columns = None;
                self.y += 20.0;
                self.reserve(90.0);
                self.marks.push(Mark::Bookmark { y: self.y, text });
                self.paragraph(LEFT, RIGHT, self.bold(12.5, TEXT), text);
            }
            Block::Columns(columns) => {
                self.columns = Some(columns);
                self.table_head();
            }
            Block::Row { tone, cells } => self.row(tone, cells),
            Block::Failure { status, name, notes } => {
                self.y += 10.0;
                self.reserve(60.0);
                self.text(LEFT, self.y, self.bold(8.5, ink(status)), words::status(status));
                self.paragraph(LEFT + 36.0, RIGHT, self.bold(8.5, TEXT), &name);
                self.paragraph(LEFT + 36.0, RIGHT, self.sans(7.5, MUTED), &notes);
            }
            Block::Log { label, text } => self.log(label, &text),
        }
    }

    fn title(&mut self, text: String, verdict: &str, tone: Status) {
        let badge = self.bold(11.0, [0xff; 3]);
        let width = badge.width(verdict) + 24.0;
        self.rectangle((0.0, PAGE.0), 0.0, 6.0, ink(tone));
        self.paragraph(LEFT, RIGHT, self.sans(9.0, MUTED), "Test report");
        self.rectangle((RIGHT - width, RIGHT), self.y + 2.0, 22.0, ink(tone));
        self.text(RIGHT - width + 12.0, self.y + 6.0, badge, verdict);
        self.paragraph(LEFT, RIGHT - width - 12.0, self.bold(19.0, TEXT), &text);
        self.title = text;
        self.y += 16.0;
    }

    /// A ring of the statuses' shares, and beside it each one's count.
    fn summary(&mut self, counts: Counts) {
        let (radius, hole) = (54.0, 39.0);
        let centre = (LEFT + radius, self.y + radius);
        let mut from = 0.0;
        for (status, share) in words::shares(counts) {
            let point = |step: u8, radius: f32| {
                let angle = (from + share as f32 * f32::from(step) / 120.0) * std::f32::consts::TAU;
                (centre.0 + radius * angle.sin(), centre.1 - radius * angle.cos())
            };
            let (outer, inner) = ((0..=120).map(|at| point(at, radius)), (0..=120).map(|at| point(at, hole)));
            self.marks.push(Mark::Polygon { corners: outer.chain(inner.rev()).collect(), ink: ink(status) });
            from += share as f32;
        }
        let total = counts.total().to_string();
        for (style, text, y) in
            [(self.bold(15.0, TEXT), &*total, -15.0), (self.sans(8.0, MUTED), "tests", 4.0)]
        {
            self.text(centre.0 - style.width(text) / 2.0, centre.1 + y, style, text);
        }
        let mut y = centre.1 - 9.0 * words::tally(counts).count() as f32 + 3.0;
        let (legend, bars) = (LEFT + 2.0 * radius + 30.0, LEFT + 2.0 * radius + 150.0);
        for (status, count) in words::tally(counts) {
            let share = count as f32 / counts.total() as f32;
            self.text(legend, y, self.bold(9.5, ink(status)), words::status(status));
            self.right_text(bars - 12.0, y, self.bold(9.5, TEXT), &count.to_string());
            self.rectangle((bars, RIGHT), y + 2.0, 8.0, SHADE);
            self.rectangle((bars, bars + (share * (RIGHT - bars)).max(1.5)), y + 2.0, 8.0, ink(status));
            y += 18.0;
        }
        self.y += 2.0 * radius + 18.0;
    }

    fn table_head(&mut self) {
        let Some([label, name, figure]) = self.columns else { return };
        let style = self.bold(7.5, MUTED);
        self.y += 4.0;
        self.text(LEFT + 3.0, self.y, style, label);
        self.text(INDENT, self.y, style, name);
        self.right_text(RIGHT - 3.0, self.y, style, figure);
        self.rectangle((LEFT, RIGHT), self.y + 12.0, 0.6, RULE);
        self.y += 13.0;
        self.striped = false;
    }

    fn row(&mut self, tone: Status, [label, name, figure]: [String; 3]) {
        let style = self.sans(7.5, TEXT);
        let lines = style.wrap(&name, RIGHT - 40.0 - INDENT);
        let height = style.leading() + 2.0;
        self.reserve(height * lines.len().min(4) as f32);
        for (index, line) in lines.into_iter().enumerate() {
            self.reserve(height);
            if self.striped {
                self.rectangle((LEFT, RIGHT), self.y, height, SHADE);
            }
            if index == 0 {
                self.text(LEFT + 3.0, self.y + 1.5, self.bold(7.5, ink(tone)), &label);
                self.right_text(RIGHT - 3.0, self.y + 1.5, self.sans(7.5, MUTED), &figure);
            }
            self.text(INDENT, self.y + 1.5, style, line);
            self.y += height;
        }
        self.striped = !self.striped;
    }

    fn log(&mut self, label: &str, text: &str) {
        let style = Type { font: &self.fonts.mono, size: 7.0, ink: TEXT };
        self.y += 4.0;
        self.reserve(30.0);
        if !label.is_empty() {
            self.paragraph(LEFT, RIGHT, self.sans(7.5, MUTED), label);
        }
        let pieces = text.lines().flat_map(|line| {
            let ink = match (label, line.chars().next()) {
                ("diff", Some('-')) => ink(Status::Passed),
                ("diff", Some('+')) => ink(Status::Failed),
                _ => TEXT,
            };
            style.wrap(line, RIGHT - LEFT - 14.0).into_iter().map(move |piece| (ink, piece))
        });
        let mut pieces = pieces.peekable();
        while pieces.peek().is_some() {
            self.reserve(style.leading() + 8.0);
            let room = ((BOTTOM - self.y - 8.0) / style.leading()).max(1.0);
            let lines: Vec<_> = pieces.by_ref().take(room as usize).collect();
            self.rectangle((LEFT, RIGHT), self.y, lines.len() as f32 * style.leading() + 8.0, SHADE);
            for (ink, line) in lines {
                self.text(LEFT + 7.0, self.y + 4.0, Type { ink, ..style }, line);
                self.y += style.leading();
            }
            self.y += 8.0;
        }
    }

    fn paragraph(&mut self, left: f32, right: f32, style: Type<'a>, text: &str) {
        for line in style.wrap(text, right - left) {
            self.reserve(style.leading());
            self.text(left, self.y, style, line);
            self.y += style.leading();
        }
    }

    /// Starts a new page unless this one has so much room left.
    fn reserve(&mut self, height: f32) {
        if self.y + height > BOTTOM {
            self.end_page();
            self.y = TOP;
            self.table_head();
        }
    }

    fn end_page(&mut self) {
        self.page += 1;
        let (style, y) = (self.sans(7.5, MUTED), BOTTOM + 18.0);
        self.text(LEFT, y, style, style.wrap(&self.title, 380.0).swap_remove(0));
        self.right_text(RIGHT, y, style, &format!("Page {} of {}", self.page, self.pages));
        (self.emit)(std::mem::take(&mut self.marks));
    }

    fn text(&mut self, x: f32, top: f32, style: Type<'a>, text: impl Into<String>) {
        self.marks.push(Mark::Text { at: (x, top + style.size), style, text: text.into() });
    }

    fn right_text(&mut self, right: f32, top: f32, style: Type<'a>, text: &str) {
        self.text(right - style.width(text), top, style, text);
    }

    fn rectangle(&mut self, (left, right): (f32, f32), top: f32, height: f32, ink: Ink) {
        let corners = vec![(left, top), (right, top), (right, top + height), (left, top + height)];
        self.marks.push(Mark::Polygon { corners, ink });
    }

    fn sans(&self, size: f32, ink: Ink) -> Type<'a> {
        Type { font: &self.fonts.sans, size, ink }
    }

    fn bold(&self, size: f32, ink: Ink) -> Type<'a> {
        Type { font: &self.fonts.bold, size, ink }
    }
}
