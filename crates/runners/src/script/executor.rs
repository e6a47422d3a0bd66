//! Scripts that another program runs, judged by its exit code.

use super::launch;
use muster_model::protocol::End;
use muster_model::script::Options;
use muster_model::{Batch, Kind, Outcome, Seat, Status};
use muster_settings::Program;
use muster_supervise::{Flow, Halt, Monitor, Wiring, Worker, describe};

/// Holds `config` as JSON.
const CONFIG_VARIABLE: &str = "MUSTER_CONFIG";

pub(super) struct Executor {
    pub program: Program,
    pub options: Options,
    pub seat: Seat,
}

impl Executor {
    fn judge(&self, script: &str, monitor: &mut Monitor) -> Result<Outcome, Halt> {
        let name = &self.program.0[0];
        let mut command = launch::command(&self.options, name);
        // A name such as `-rf.sh` must not pass for an option.
        let path = if script.starts_with('-') { format!("./{script}") } else { script.to_owned() };
        command.args(&self.program.0[1..]).arg(path).args(&self.options.args);
        command.envs(self.seat.env()).env(CONFIG_VARIABLE, self.options.config.to_string());
        let mut process = match monitor.supervisor().spawn(&command, Wiring::Separate) {
            Ok(process) => process,
            Err(error) => return Ok(Outcome::failed(Kind::Setup, format!("cannot start `{name}`: {error}"))),
        };
        let status = loop {
            let mut stdout = Vec::new();
            let read = monitor.read(&mut process, &mut stdout);
            monitor.print(Some(script), &stdout);
            match read {
                Ok(()) => {}
                Err(Halt::Exited(status)) => break status,
                Err(halt) => return Err(halt),
            }
        };
        let failed = |kind| Outcome::failed(kind, format!("`{name}` {}", describe(status)));
        let outcome = match status.code() {
            Some(0) => Outcome::of(Status::Passed),
            Some(_) => failed(Kind::Error),
            None => failed(Kind::Crash),
        };
        Ok(Outcome { exit_code: status.code(), ..outcome })
    }
}

impl Worker for Executor {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        for item in batch.items.iter().filter(|item| !batch.skip.contains(&item.id)) {
            monitor.start(item.id.clone());
            let outcome = self.judge(&item.id, monitor)?;
            monitor.end(End::new(item.id.clone(), outcome));
            if monitor.is_decided() {
                break;
            }
        }
        Ok(Flow::Ready)
    }
}
