//! `muster web`.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::Refusal;
use muster_web::Dashboard;
use std::io::{ErrorKind, Write};

const USUAL_PORT: u16 = 6878;

#[derive(Args)]
pub struct Web {
    /// The port on 127.0.0.1; 0 picks a free one [default: 6878, or a free one if that is taken]
    #[arg(short, long, value_name = "N")]
    port: Option<u16>,
}

impl Web {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        let bind = |port| Dashboard::bind(shell.root.clone(), port);
        let port = self.port.unwrap_or(USUAL_PORT);
        let dashboard = match bind(port) {
            Err(error) if error.kind() == ErrorKind::AddrInUse && self.port.is_none() => bind(0),
            bound => bound,
        };
        let dashboard = dashboard.map_err(|error| {
            Refusal::unable(format!("cannot listen on port {port}: {error}; `--port 0` picks a free one"))
        })?;
        if shell.global.json {
            output::json(&serde_json::json!({ "schema": 1, "url": dashboard.url() }))?;
        } else {
            output::stdout(|out| writeln!(out, "{}", dashboard.url()))?;
        }
        Err(anyhow::Error::from(dashboard.serve()).context("the dashboard stopped listening"))
    }
}
