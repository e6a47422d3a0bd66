//! `muster bisect`: the commit at which a test began to fail.

use super::checkout::Checkout;
use super::{Finding, check_signals, probe};
use crate::Invocation;
use crate::session::Setting;
use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::git;
use muster_model::{Refusal, Status, TestKey};
use muster_runners::{Relocation, Workspace};
use muster_settings::Table;
use muster_store::Store;
use muster_supervise::{Policy, Supervisor};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many runs are searched for the ends that the user did not give.
const RECALLED: usize = 2000;

pub struct Request<'a> {
    pub invocation: &'a Invocation,
    pub snippets: &'a [String],
    /// Keys of `[test]`, as [`settings`](super::settings) gives them.
    pub settings: Table,
    pub test: &'a TestKey,
    pub good: Option<&'a str>,
    pub bad: Option<&'a str>,
}

pub struct Bisected {
    pub good: String,
    pub bad: String,
    /// The first bad commit, or if some could not be tested, each that it may be, latest first.
    pub suspects: Vec<Commit>,
    pub skipped: Vec<String>,
}

pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// `progress` hears what was found at each commit.
pub fn bisect(
    workspace: &Arc<Workspace>,
    request: &Request,
    progress: &mut dyn FnMut(&Commit, &Finding),
) -> Result<Bisected> {
    let top = git::root(workspace.root()).ok_or_else(|| Refusal::usage("bisect needs a git repository"))?;
    let (good, bad) = ends(workspace, request)?;
    let mut bench = Bench::new(workspace, top, request, progress)?;
    match bench.judge(&bad)? {
        Finding::Fails => {}
        Finding::Unknown(reason) => bail!("the test does not run at the bad commit {bad:.10}: {reason}"),
        _ => {
            return Err(Refusal::usage(format!(
                "the test does not fail at {bad:.10}; give --bad a commit at which it does"
            ))
            .into());
        }
    }
    // If the test is newer than the good commit, then the commits without it are good.
    let absence_is_good = match bench.judge(&good)? {
        Finding::Fails => {
            return Err(Refusal::usage(format!(
                "the test fails at {good:.10} too; give --good an earlier commit"
            ))
            .into());
        }
        finding => finding == Finding::Absent,
    };
    let (mut first_bad, mut goods, mut skipped) = (bad.clone(), vec![format!("^{good}")], Vec::new());
    loop {
        // The commits in doubt, those that split them most evenly first.
        let range = goods.iter().map(String::as_str).chain([first_bad.as_str()]);
        let open =
            bench.checkout.git(&["rev-list", "--bisect-all"].into_iter().chain(range).collect::<Vec<_>>())?;
        let open: Vec<_> =
            open.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
        let Some(next) =
            open.iter().find(|&commit| *commit != first_bad && !skipped.contains(commit)).cloned()
        else {
            let doubtful = open.iter().filter(|&commit| *commit != first_bad);
            let suspects =
                [&first_bad].into_iter().chain(doubtful).map(|id| bench.commit(id)).collect::<Result<_>>()?;
            return Ok(Bisected { good, bad, suspects, skipped });
        };
        match bench.judge(&next)? {
            Finding::Fails => first_bad = next,
            Finding::Passes => goods.push(format!("^{next}")),
            Finding::Absent if absence_is_good => goods.push(format!("^{next}")),
            Finding::Absent | Finding::Unknown(_) => skipped.push(next),
        }
    }
}

/// The good and the bad commit. By default the bad one is that of the latest failure, else HEAD, and the
/// good one that of the latest pass at a commit before it.
fn ends(workspace: &Workspace, request: &Request) -> Result<(String, String)> {
    let ask = |args: &[&str]| git::output(workspace.root(), args).map(|text| text.trim().to_owned());
    let resolve = |name: &str| {
        let commit =
            ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
        commit.map_err(|_| Refusal::usage(format!("`{name}` is not a commit of this repository")))
    };
    let store = Store::open_existing(workspace.root())?;
    let sightings =
        store.map(|store| store.sightings(request.test, RECALLED)).transpose()?.unwrap_or_default();
    let commits = |status| {
        let matching = sightings.iter().filter(move |sighting| sighting.result.status() == status);
        let mut commits: Vec<_> =
            matching.map(|sighting| (sighting.facts.dirty, sighting.facts.commit.as_deref())).collect();
        // A run with uncommitted changes says less about its commit.
        commits.sort_by_key(|&(dirty, _)| dirty);
        commits.dedup();
        commits.into_iter().filter_map(|(_, commit)| resolve(commit?).ok())
    };
    let bad = match request.bad {
        Some(name) => resolve(name)?,
        None => commits(Status::Failed).next().map_or_else(|| resolve("HEAD"), Ok)?,
    };
    let is_ancestor = |older: &str, newer: &str| ask(&["merge-base", "--is-ancestor", older, newer]).is_ok();
    let good = match request.good {
        Some(name) => resolve(name)?,
        None => {
            commits(Status::Passed).find(|good| *good != bad && is_ancestor(good, &bad)).ok_or_else(|| {
                Refusal::usage(format!(
                    "history has no pass of this test before {bad:.10}; name a commit with --good"
                ))
            })?
        }
    };
    if is_ancestor(&bad, &good) {
        return Err(Refusal::usage(format!(
            "the good commit {good:.10} must be older than the bad one, {bad:.10}"
        ))
        .into());
    }
    Ok((good, bad))
}

/// Where commits are tested.
struct Bench<'a> {
    checkout: Checkout,
    /// The workspace root in the checkout.
    root: Utf8PathBuf,
    settings: Table,
    request: &'a Request<'a>,
    progress: &'a mut dyn FnMut(&Commit, &Finding),
}

impl<'a> Bench<'a> {
    fn new(
        workspace: &Arc<Workspace>,
        top: &Utf8Path,
        request: &'a Request,
        progress: &'a mut dyn FnMut(&Commit, &Finding),
    ) -> Result<Self> {
        let supervisor = Supervisor::new(Policy::default())?;
        let checkout = Checkout::new(top)?;
        let setting =
            Setting { workspace, invocation: request.invocation, supervisor: &supervisor, slots: 1, run: 0 };
        let relocation = Relocation { from: top, to: checkout.top(), aside: &checkout.aside("links") };
        let mut env = BTreeMap::new();
        if let Some(project) = workspace.project(&request.test.suite.project) {
            env = relocation.env(&setting.context(project, &request.test.suite))?;
        }
        let mut settings = request.settings.clone();
        settings.insert("env".into(), env.into());
        let root = checkout.top().join(workspace.root().strip_prefix(top)?).components().collect();
        Ok(Self { checkout, root, settings, request, progress })
    }

    fn commit(&self, id: &str) -> Result<Commit> {
        Ok(Commit {
            id: id.into(),
            subject: self.checkout.git(&["show", "--no-patch", "--no-show-signature", "--format=%s", id])?,
        })
    }

    fn judge(&mut self, commit: &str) -> Result<Finding> {
        self.checkout.switch(commit)?;
        let Request { invocation, snippets, test, .. } = *self.request;
        let workspace = Workspace::open(&self.root, snippets, self.settings.clone());
        let finding = workspace.and_then(|workspace| probe(&Arc::new(workspace), invocation, &[], test));
        check_signals()?;
        let finding = finding.unwrap_or_else(|error| Finding::Unknown(format!("{error:#}")));
        let commit = self.commit(commit)?;
        (self.progress)(&commit, &finding);
        Ok(finding)
    }
}
