//! The application under test, for as long as scripts run.

use super::launch;
use muster_model::duration;
use muster_model::script::Options;
use muster_settings::ScriptSettings;
use muster_supervise::{Background, Supervisor, clock, describe};
use std::time::Duration;

const START_TIME: Duration = Duration::from_secs(60);

/// The pause between looks grows from the first of these to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(250));

/// Dropping it stops the application.
pub struct Service(Background);

impl Service {
    /// Starts the service, if there is one to start, and waits until it answers. The error is a sentence.
    pub fn start(
        settings: &ScriptSettings,
        options: &Options,
        supervisor: &Supervisor,
    ) -> Result<Option<Self>, String> {
        let Some(service) = &settings.service else { return Ok(None) };
        let base = options.config["base-url"].as_str();
        let url = match (service.url.as_deref(), base) {
            (Some(path), Some(base)) if path.starts_with('/') => {
                format!("{}{path}", base.trim_end_matches('/'))
            }
            (url, base) => url.or(base).ok_or("the service needs a `url`, or `config.base-url`")?.to_owned(),
        };
        let probe = || -> Result<Result<(), String>, String> {
            let finished =
                launch::interpreter(options).and_then(|mut command| supervisor.output(command.arg(&url)));
            let finished = finished.map_err(|error| format!("cannot look at {url}: {error}"))?;
            Ok(if finished.status.success() { Ok(()) } else { Err(finished.stderr.trim_end().to_owned()) })
        };
        let mut started = None;
        if !service.command.is_empty() {
            match probe()? {
                Ok(()) if service.reuse => return Ok(None),
                // It may be yesterday's build, and a pass against that would mean nothing.
                Ok(()) => {
                    return Err(format!(
                        "something already answers at {url}; stop it, or test it with `reuse = true` under [scripts.service]"
                    ));
                }
                Err(_) => {}
            }
            let background = Background::start(launch::command(options, "sh").args(["-c", &service.command]));
            started = Some(Self(background.map_err(|error| format!("cannot start the service: {error}"))?));
        }
        let limit = launch::limit(service.timeout, START_TIME);
        let (deadline, mut pause) = (clock::now() + limit, PAUSES.0);
        loop {
            let Err(reason) = probe()? else { return Ok(started) };
            let died = started.as_ref().is_some_and(|service| service.death().is_some());
            if died || clock::now() >= deadline {
                let log = started.map(Self::stop).transpose()?.unwrap_or_default();
                let limit = duration::show(limit.as_secs_f64());
                return Err(format!("the service did not answer at {url} within {limit}: {reason}\n{log}")
                    .trim_end()
                    .into());
            }
            std::thread::sleep(pause);
            pause = (pause * 5 / 4).min(PAUSES.1);
        }
    }

    /// A command that exits with 0 may have left the application running in the background.
    fn death(&self) -> Option<String> {
        self.0.exit().filter(|status| !status.success()).map(describe)
    }

    /// Gives the service's output; as an error, in a sentence, if it had died by itself.
    pub fn stop(mut self) -> Result<String, String> {
        let (death, log) = (self.death(), self.0.stop());
        match death {
            Some(death) => Err(format!("the service {death}\n{log}").trim_end().into()),
            None => Ok(log),
        }
    }
}
