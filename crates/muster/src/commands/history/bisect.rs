//! `muster bisect`.

use super::isolate::Quarry;
use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::hunt::Finding;
use muster_engine::hunt::bisect::{Bisected, Commit, Request, bisect};
use muster_model::exit;
use muster_report::clean;
use muster_report::paint::BOLD;
use muster_report::terminal::Screen;
use serde_json::json;

#[derive(Args)]
pub struct Bisect {
    #[command(flatten)]
    quarry: Quarry,
    /// A commit at which it passes [default: that of its latest pass]
    #[arg(long, value_name = "REV")]
    good: Option<String>,
    /// A commit at which it fails [default: that of its latest failure, else HEAD]
    #[arg(long, value_name = "REV")]
    bad: Option<String>,
}

impl Bisect {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let (workspace, invocation, test) = self.quarry.find(shell)?;
        let request = Request {
            invocation: &invocation,
            snippets: &shell.global.with,
            settings: self.quarry.settings(),
            test: &test,
            good: self.good.as_deref(),
            bad: self.bad.as_deref(),
        };
        let mut screen = Screen::new(true, false);
        let mut progress = |Commit { id, subject }: &Commit, finding: &Finding| {
            let (word, reason) = match finding {
                Finding::Passes => ("passes", String::new()),
                Finding::Fails => ("fails", String::new()),
                Finding::Absent => ("no test", String::new()),
                Finding::Unknown(reason) => ("skipped", format!(" · {}", clean::first_line(reason))),
            };
            if shell.verbosity() >= 0 {
                screen.print(&format!("{word:8} {id:.10} {}{reason}\n", clean::name(subject)));
            }
        };
        let Bisected { good, bad, suspects, skipped } = bisect(&workspace, &request, &mut progress)?;
        let first_bad = if let [only] = &suspects[..] { Some(&only.id) } else { None };
        let candidates = Vec::from_iter(suspects.iter().map(|commit| &commit.id));
        let document = || json!({"first_bad": first_bad, "candidates": candidates, "good": good, "bad": bad, "skipped": skipped});
        stored::answer(shell, document, |out, painter| {
            let heading = if first_bad.is_some() {
                "The first bad commit is:"
            } else {
                "Not all commits could be tested. The first bad one is among:"
            };
            writeln!(out, "{heading}")?;
            suspects.iter().try_for_each(|Commit { id, subject }| {
                writeln!(out, "  {} {}", painter.paint(BOLD, id), clean::name(subject))
            })
        })?;
        Ok(if first_bad.is_some() { exit::PASSED } else { exit::UNABLE })
    }
}
