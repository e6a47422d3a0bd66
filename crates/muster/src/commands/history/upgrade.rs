//! `muster upgrade`.

use super::stored;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::upgrade::{Upgraded, upgrade};
use muster_model::{Event, Refusal, exit};
use muster_report::terminal::Screen;
use muster_report::{Terminal, TerminalOptions, clean, paint, words};
use muster_store::{FOREIGN_FOLDERS, Imported};
use serde_json::json;

const BAR: usize = 28;

#[derive(Args)]
pub struct Upgrade {
    /// The other tool's store [default: .inquest, else .stestr, else .testrepository]
    #[arg(value_name = "FOLDER")]
    folder: Option<Utf8PathBuf>,
}

impl Upgrade {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let folder = self.folder(shell)?;
        let (workspace, store) = (shell.workspace(Default::default())?, stored::create(shell)?);
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let mut screen = Screen::new(true, shell.verbosity() >= 0);
        let mut progress = |done: usize, all: usize| {
            let (full, columns) = (BAR * done / all, screen.columns().unwrap_or(0));
            screen.draw(vec![paint::fit(
                &format!("{}{} {done}/{all} runs", "━".repeat(full), "─".repeat(BAR - full)),
                columns,
            )]);
        };
        let observer = &mut |event: &Event| terminal.event(event);
        let Upgraded { imported, untied } =
            upgrade(&workspace, &shell.invocation(Vec::new()), &store, &folder, observer, &mut progress)?;
        drop(screen);

        let Imported { runs, results, known, moved_by } = imported;
        let (name, failing) = (folder.file_name().unwrap_or_default(), store.failing_keys()?.len() as u64);
        let document = || json!({"source": name, "runs": runs, "results": results, "known": known, "moved_by": moved_by, "failing": failing, "untied": untied});
        stored::answer(shell, document, |out, _| {
            let count = words::plural;
            if runs == 0 {
                return writeln!(out, "Nothing to import: muster has all {} of {name}.", count(known, "run"));
            }
            writeln!(
                out,
                "Imported {} with {} from {name}, which is left as it was.",
                count(runs, "run"),
                count(results, "result")
            )?;
            writeln!(out, "The failing set has {}.", count(failing, "test"))?;
            if moved_by > 0 {
                writeln!(
                    out,
                    "The numbers of muster's own runs have risen by {moved_by}, to come after them."
                )?;
            }
            if !untied.is_empty() {
                writeln!(
                    out,
                    "\nThese old ids match no test of muster's, and keep their history as they are:"
                )?;
            }
            untied.iter().try_for_each(|id| writeln!(out, "  {}", clean::name(id)))
        })?;
        Ok(exit::PASSED)
    }

    fn folder(&self, shell: &Shell) -> Result<Utf8PathBuf> {
        if let Some(folder) = &self.folder {
            return Ok(folder.clone());
        }
        let mut found = FOREIGN_FOLDERS.iter().filter(|name| shell.root.join(name).is_dir());
        let nothing =
            || Refusal::usage(format!("there is no {} in {}", FOREIGN_FOLDERS.join(" or "), shell.root));
        let first = found.next().ok_or_else(nothing)?;
        found.for_each(|other| {
            output::warn(&format!("{other} is passed over; `muster upgrade {other}` adds its runs too"))
        });
        Ok(shell.root.join(first))
    }
}
