//! A run as a file, in the format that the file's name asks for.

mod docx;
mod file;
mod outline;
mod pdf;
mod split;
mod text;

pub(crate) mod markdown;

pub use file::replace;
pub use split::{Split, part_path, split};

use muster_model::{Refusal, Run};
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

/// What every document is made from.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// What was tested: the workspace, or a part of it.
    pub subject: &'a str,
    pub run: &'a Run,
}

impl Report<'_> {
    pub fn title(&self) -> String {
        let subject = crate::clean::name(self.subject);
        match self.run.facts.run {
            Some(number) => format!("{subject} · run {number}"),
            None => subject.into_owned(),
        }
    }

    /// Project names are noise where there is only one.
    pub(crate) fn has_several_projects(&self) -> bool {
        self.run.tests.windows(2).any(|pair| pair[0].key.suite.project != pair[1].key.suite.project)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Html,
    Pdf,
    Docx,
    Markdown,
    Junit,
    Tap,
    Json,
    Subunit,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("txt", Format::Text),
    ("html", Format::Html),
    ("pdf", Format::Pdf),
    ("docx", Format::Docx),
    ("md", Format::Markdown),
    ("xml", Format::Junit),
    ("tap", Format::Tap),
    ("json", Format::Json),
    ("subunit", Format::Subunit),
];

impl FromStr for Format {
    type Err = String;

    fn from_str(extension: &str) -> Result<Self, String> {
        let found = EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
        found.map(|&(_, format)| format).ok_or_else(|| {
            format!("the formats are {}", EXTENSIONS.map(|(known, _)| format!(".{known}")).join(", "))
        })
    }
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Refusal> {
        let parsed = path.extension().unwrap_or_default().to_string_lossy().parse();
        parsed
            .map_err(|known| Refusal::usage(format!("cannot tell the format of {}: {known}", path.display())))
    }

    pub fn write(self, mut out: &mut dyn Write, report: Report) -> io::Result<()> {
        let Run { facts, tests, .. } = report.run;
        match self {
            Self::Text => text::write(out, report),
            Self::Html => crate::html::run::write_file(out, report),
            Self::Pdf => pdf::write(out, report),
            Self::Docx => docx::write(out, report),
            Self::Markdown => markdown::write(out, outline::blocks(report)),
            Self::Junit => muster_formats::junit::write(&mut out, facts, tests),
            Self::Tap => muster_formats::tap::write(&mut out, facts, tests),
            Self::Json => crate::json::write_run(out, report.run, true),
            Self::Subunit => muster_formats::subunit::write(&mut out, facts, tests),
        }
    }
}

pub(crate) use outline::{Block, failure_blocks, opening};
