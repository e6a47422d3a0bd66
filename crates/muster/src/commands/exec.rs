//! `muster exec`: one script, in this very process.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::Mask;
use muster_model::duration::Limit;
use muster_model::{Event, Outcome, Refusal, Status, exit};
use muster_report::paint::Painter;
use muster_report::{clean, frame};
use muster_runners::script::{self, Service};
use muster_script::{Interpreter, Stream};
use muster_settings::{Settings, Table};
use muster_supervise::{Capture, Policy, Supervisor};
use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

#[derive(Args)]
pub struct Exec {
    /// A JavaScript or TypeScript file
    #[arg(required_unless_present = "types")]
    file: Option<Utf8PathBuf>,
    /// Fail the script if it takes longer [default: 60s]
    #[arg(long, value_name = "DURATION", alias = "timeout")]
    test_timeout: Option<Limit>,
    /// Print muster.d.ts, the types of the built-in functions
    #[arg(long, conflicts_with_all = ["file", "json"])]
    types: bool,
    /// What the script sees as `args`
    #[arg(last = true)]
    args: Vec<String>,
}

impl Exec {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let Some(file) = &self.file else {
            output::stdout(|out| out.write_all(muster_script::DECLARATIONS.as_bytes()))?;
            return Ok(exit::PASSED);
        };
        let path = file.canonicalize_utf8().map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
        if path.is_dir() {
            return Err(Refusal::usage(format!(
                "{file} is a folder; try `muster run --runner script {file}`"
            ))
            .into());
        }
        let settings = Settings::load(&shell.root, &shell.global.with, Table::new())?;
        let (test, scripts) = (&settings.document.test, &settings.document.scripts);
        let options = script::options(&shell.root, &settings, &test.env, &self.args)?;
        let configured = || test.test_timeout.0.fixed().or(script::time_limit(scripts));
        let limit = self.test_timeout.map_or_else(configured, Limit::fixed);

        let log =
            Log { mask: Mask::of(&shell.root, &settings), kept: shell.global.json.then(Capture::default) };
        let log = Rc::new(RefCell::new(log));
        let service = Service::start(scripts, &options, &Supervisor::unstoppable(Policy::default())?);
        let (mut outcome, mut signal) = (Outcome::default(), None);
        let ended = match service {
            Ok(service) => {
                let writer = log.clone();
                let mut interpreter =
                    Interpreter::new(options, move |stream, bytes| writer.borrow_mut().write(stream, bytes))?;
                (outcome, signal) = (interpreter.run(&path, limit), interpreter.signal());
                drop(interpreter);
                service.map(Service::stop).transpose().map(drop)
            }
            Err(reason) => Err(reason),
        };
        if let Err(reason) = ended {
            outcome.status = Status::Failed;
            outcome.message = format!("{}\n\n{reason}", outcome.message).trim().into();
        }

        let code =
            signal.map_or(if outcome.is_failure() { exit::FAILED } else { exit::PASSED }, exit::signal);
        log.take().conclude(shell, outcome, code)?;
        Ok(code)
    }
}

/// The script's output: masked, and then shown at once or kept for `--json`.
#[derive(Default)]
struct Log {
    mask: Mask,
    kept: Option<Capture>,
}

impl Log {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let event = Event::Output { slot: 0, stderr: stream == Stream::Stderr, text };
        self.mask.pass(event, &mut |event| show(&mut self.kept, event));
    }

    fn conclude(mut self, shell: &Shell, mut outcome: Outcome, code: u8) -> Result<()> {
        self.mask.release(None, &mut |event| show(&mut self.kept, event));
        self.mask.outcome(&mut outcome);
        let Outcome { status, kind, message, location, .. } = outcome;
        if let Some(kept) = self.kept {
            return output::json(&serde_json::json!({
                "schema": 1, "exit_code": code, "status": status, "kind": kind, "message": message,
                "location": location, "output": kept.into_text(),
            }));
        }
        let painter = Painter { color: shell.color(true) };
        let source = location.map(|place| frame::lines(shell.root.as_std_path(), &place, painter));
        let text = match (status, source.filter(|lines| !lines.is_empty())) {
            (Status::Skipped, _) => format!("skipped: {}", clean::log(&message)),
            (Status::Failed, Some(lines)) => format!("{}\n\n{}", lines.join("\n"), clean::log(&message)),
            (Status::Failed, None) => clean::log(&message).into_owned(),
            _ => return Ok(()),
        };
        let _ = writeln!(std::io::stderr(), "{text}");
        Ok(())
    }
}

/// A reader that has left changes nothing about the script.
fn show(kept: &mut Option<Capture>, event: Event) {
    match (event, kept) {
        (Event::Output { text, .. }, Some(kept)) => kept.push(text.as_bytes()),
        (Event::Output { text, stderr: true, .. }, None) => _ = std::io::stderr().write_all(text.as_bytes()),
        (Event::Output { text, .. }, None) => _ = std::io::stdout().write_all(text.as_bytes()),
        _ => {}
    }
}
