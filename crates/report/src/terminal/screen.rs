//! Lasting text above, and a few lines below it that are redrawn in place.

use crate::ci::Ci;
use std::io::{self, IsTerminal, Write};

pub struct Screen {
    out: Box<dyn Write + Send>,
    to_stderr: bool,
    live: bool,
    ci: Option<Ci>,
    folds: u64,
    /// What is drawn below the text. The cursor rests at the start of the line after it.
    drawn: Vec<String>,
}

impl Screen {
    /// `live` allows redrawing, which also needs a terminal that can move its cursor.
    pub fn new(to_stderr: bool, live: bool) -> Self {
        let terminal = if to_stderr { io::stderr().is_terminal() } else { io::stdout().is_terminal() };
        let live = live && terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let out: Box<dyn Write + Send> =
            if to_stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        Self { out, to_stderr, live, ci: Ci::detect(), folds: 0, drawn: Vec::new() }
    }

    #[cfg(test)]
    pub(super) fn on(out: impl Write + Send + 'static) -> Self {
        Self { out: Box::new(out), to_stderr: false, live: false, ci: None, folds: 0, drawn: Vec::new() }
    }

    /// How wide a drawn line may be, or none where nothing is drawn.
    pub fn columns(&self) -> Option<usize> {
        use rustix::termios::tcgetwinsize;
        self.live.then(|| {
            let size = if self.to_stderr { tcgetwinsize(io::stderr()) } else { tcgetwinsize(io::stdout()) };
            size.ok().and_then(|size| usize::from(size.ws_col).checked_sub(1)).unwrap_or(79)
        })
    }

    /// Replaces the drawn lines. Each must fit in [`Self::columns`].
    pub fn draw(&mut self, lines: Vec<String>) {
        if !self.live || lines == self.drawn {
            return;
        }
        let up = if self.drawn.is_empty() { String::new() } else { format!("\x1b[{}A", self.drawn.len()) };
        let body: String = lines.iter().map(|line| format!("{line}\x1b[K\n")).collect();
        self.drawn = lines;
        self.send(&format!("\r{up}{body}\x1b[J"));
    }

    /// Writes lasting text, in place of the drawn lines until they are next drawn.
    pub fn print(&mut self, text: &str) {
        self.command(&self.defuse(text));
    }

    /// Writes a title and its text. A CI log folds the text away under the title, which must be plain.
    pub fn fold(&mut self, title: &str, plain_title: &str, text: &str) {
        self.folds += 1;
        match &self.ci {
            Some(ci) => self.command(&ci.fold(self.folds, plain_title, text)),
            None => self.command(&format!("\n{title}\n{text}")),
        }
    }

    pub fn ci(&self) -> Option<&Ci> {
        self.ci.as_ref()
    }

    fn defuse<'a>(&self, text: &'a str) -> std::borrow::Cow<'a, str> {
        self.ci.as_ref().map_or(text.into(), |ci| ci.defuse(text))
    }

    /// Writes lasting text that a CI service is meant to obey.
    pub fn command(&mut self, text: &str) {
        if !text.is_empty() {
            self.draw(Vec::new());
            self.send(text);
        }
    }

    /// Writes lasting text to stderr.
    pub fn warn(&mut self, text: &str) {
        self.draw(Vec::new());
        let _ = io::stderr().write_all(self.defuse(text).as_bytes());
    }

    /// A reader that has gone away, as `head` does, must not stop the run or change its exit code.
    fn send(&mut self, text: &str) {
        let _ = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.draw(Vec::new());
    }
}
