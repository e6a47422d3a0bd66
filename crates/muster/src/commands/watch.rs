//! `muster watch`.

use super::run::{Display, Run};
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use muster_engine::run::Request;
use muster_engine::watch::{Host, Remote, Watch, Wish};
use muster_engine::{Observer, Workspace};
use muster_model::{Counts, Event, Refusal};
use muster_report::paint::{BOLD, DIM};
use muster_report::{clean, words};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub fn execute(run: Run, shell: &Shell) -> Result<u8> {
    if shell.global.json || run.options.debug || run.selection.since.is_some() {
        return Err(
            Refusal::usage("watch takes neither --json, --debug nor --since; --events streams JSON").into()
        );
    }
    let invocation = shell.invocation(run.selection.runner_args.clone());
    let watch = Watch::new(Request {
        invocation,
        choice: run.selection.choice_without_changes()?,
        ..Request::default()
    });
    let keyboard = Keyboard::new();
    let (remote, modes) = (watch.remote(), keyboard.0.clone());
    std::thread::spawn(move || read_keys(&remote, modes.as_ref()));
    watch.run(&Screen { run: &run, shell, prompted: AtomicBool::new(false) })
}

/// While it lives, a terminal passes on each key at once and shows none.
struct Keyboard(Option<Termios>);

impl Keyboard {
    fn new() -> Self {
        let modes = termios::tcgetattr(io::stdin()).ok();
        set_modes(modes.as_ref(), true);
        Self(modes)
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        set_modes(self.0.as_ref(), false);
    }
}

fn set_modes(usual: Option<&Termios>, by_key: bool) {
    let Some(mut modes) = usual.cloned() else { return };
    if by_key {
        modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        modes.special_codes[SpecialCodeIndex::VMIN] = 1;
    }
    let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes);
}

fn read_keys(remote: &Remote, modes: Option<&Termios>) {
    let (mut keys, mut key) = (io::stdin().lock(), [0]);
    while keys.read_exact(&mut key).is_ok() {
        remote.send(match key[0].to_ascii_lowercase() {
            b'a' => Wish::All,
            b'f' => Wish::Failing,
            b'q' => Wish::Quit,
            b'\n' if modes.is_some() => Wish::Affected,
            b'p' | b'/' => {
                let _ = write!(io::stderr(), "An id, a path or a regex; nothing for all: ");
                let mut line = String::new();
                set_modes(modes, false);
                let _ = keys.read_line(&mut line);
                set_modes(modes, true);
                Wish::Filter(
                    line.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect(),
                )
            }
            _ => continue,
        });
    }
}

struct Screen<'a> {
    run: &'a Run,
    shell: &'a Shell,
    /// The keys have been shown since the last run.
    prompted: AtomicBool,
}

impl Host for Screen<'_> {
    fn workspace(&self) -> Result<Workspace> {
        Ok(Arc::into_inner(self.run.workspace(self.shell)?).expect("it was just opened"))
    }

    fn observer(
        &self,
        workspace: &Workspace,
        request: &Request,
        changed: &[String],
    ) -> Box<dyn Observer + '_> {
        let changed = match changed {
            [] => String::new(),
            [file] => format!("{} changed\n", clean::name(file)),
            [file, more @ ..] => format!("{} and {} more changed\n", clean::name(file), more.len()),
        };
        if self.prompted.swap(false, Ordering::Relaxed) || !changed.is_empty() {
            let _ = write!(anstream::stderr(), "\n{BOLD}{changed}{BOLD:#}");
        }
        Box::new(Early {
            display: self.run.options.display(self.shell, workspace, request),
            counts: Counts::default(),
        })
    }

    fn waiting(&self, error: Option<&anyhow::Error>, filters: &[String]) {
        error.iter().for_each(|error| output::complain(&format!("{error:#}")));
        if !self.prompted.swap(true, Ordering::Relaxed) {
            let only = if filters.is_empty() {
                String::new()
            } else {
                format!(" {}", clean::name(&filters.join(" ")))
            };
            let _ = writeln!(
                anstream::stderr(),
                "{DIM}Watching{only} · a all · f failing · p filter · q quit{DIM:#}"
            );
        }
    }
}

/// Gives the tests' verdict as soon as it is known, while a type check is still at work.
struct Early {
    display: Display,
    counts: Counts,
}

impl Observer for Early {
    fn event(&mut self, event: &Event) {
        match event {
            Event::TestEnd(result) => *self.counts.entry(result.status()) += 1,
            Event::Activity { text } if self.counts.total() > 0 => {
                let tally: Vec<_> = words::tally(self.counts)
                    .map(|(status, count)| format!("{count} {}", words::status(status)))
                    .collect();
                self.display.event(&Event::info(format!("{} · {text}", tally.join(" · "))));
            }
            _ => {}
        }
        self.display.event(event);
    }

    fn tick(&mut self) {
        self.display.tick();
    }
}
