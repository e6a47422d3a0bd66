//! `muster doctor`: what muster found, and whether it can run it.

use crate::scope::Scope;
use crate::session::Setting;
use crate::{Choice, Invocation, parallel};
use anyhow::Result;
use muster_runners::Workspace;
use muster_store::Store;
use muster_supervise::{Policy, Supervisor};
use serde::Serialize;
use std::sync::Arc;

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub root: String,
    pub suites: Vec<SuiteCheck>,
    /// The projects that the settings leave out.
    pub skipped: Vec<String>,
    /// What would keep a run from being whole, each with its way out.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct SuiteCheck {
    pub project: String,
    pub root: String,
    pub runner: String,
    /// None where it is missing; `problems` says why.
    pub toolchain: Option<String>,
}

pub fn examine(workspace: &Arc<Workspace>, invocation: &Invocation) -> Result<Checkup> {
    let supervisor = Supervisor::new(Policy::default())?;
    let setting =
        Setting { workspace, invocation, supervisor: &supervisor, run: 0, slots: parallel::cores() };
    let Scope { targets, unclaimed: mut problems, .. } =
        Scope::new(workspace, invocation, &Choice::default(), &[])?;
    let checked = parallel::map(targets, setting.slots, |target| {
        let toolchain = target.runner.toolchain(&setting.context(&target.project, &target.key));
        (target, toolchain)
    });
    let suites = checked.into_iter().map(|(target, toolchain)| SuiteCheck {
        project: target.project.name.clone(),
        root: target.project.root.clone(),
        runner: target.key.runner.to_string(),
        toolchain: toolchain.map_err(|error| problems.push(format!("{error:#}"))).ok(),
    });
    // A companion with nothing to do names no toolchain.
    let suites = suites.filter(|suite| suite.toolchain.as_deref() != Some("")).collect();
    problems.extend(Store::open_existing(workspace.root()).err().map(|error| error.to_string()));
    let skipped = workspace.projects.iter().filter(|project| project.settings.skip);
    Ok(Checkup {
        root: workspace.root().to_string(),
        suites,
        skipped: skipped.map(|project| project.name.clone()).collect(),
        problems,
    })
}
