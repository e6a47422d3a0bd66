//! `muster watch`: the failing and the affected tests, after each save.

mod saves;

use crate::Observer;
use crate::affected::Affected;
use crate::parallel::lock;
use crate::run::{self, Request};
use anyhow::Result;
use muster_model::{Event, Status, exit};
use muster_runners::{Spares, Workspace};
use muster_supervise::{Stop, Supervisor, signals};
use saves::{Difference, Saves};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// One save is several events, and a branch switch is many. They count as one until there is a pause this
/// long, which grows while they keep coming.
const PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// What the user asks for between saves.
#[derive(Clone, Debug, PartialEq)]
pub enum Wish {
    Affected,
    All,
    Failing,
    /// Only tests that match, from now on.
    Filter(Vec<String>),
    Quit,
}

enum Wake {
    /// With `moved`, folders may have come or gone.
    Change {
        paths: Vec<PathBuf>,
        moved: bool,
    },
    Wish(Wish),
    Ran,
}

/// Passes on the user's wishes from another thread.
#[derive(Clone)]
pub struct Remote(Sender<Wake>);

impl Remote {
    pub fn send(&self, wish: Wish) {
        let _ = self.0.send(Wake::Wish(wish));
    }
}

/// The command's side of a watch.
pub trait Host: Sync {
    /// Reads the settings and finds the projects anew.
    fn workspace(&self) -> Result<Workspace>;

    /// A run begins, after these files changed.
    fn observer(
        &self,
        workspace: &Workspace,
        request: &Request,
        changed: &[String],
    ) -> Box<dyn Observer + '_>;

    /// The watch goes on after an error, such as a config that was saved half done.
    fn waiting(&self, error: Option<&anyhow::Error>, filters: &[String]);
}

pub struct Watch {
    request: Request,
    sender: Sender<Wake>,
    wakes: Receiver<Wake>,
    spares: Arc<Spares>,
}

impl Watch {
    pub fn new(request: Request) -> Self {
        let (sender, wakes) = mpsc::channel();
        Self { request, sender, wakes, spares: Arc::default() }
    }

    pub fn remote(&self) -> Remote {
        Remote(self.sender.clone())
    }

    /// Goes on until the user quits or muster is signalled, and gives the exit code.
    pub fn run(mut self, host: &dyn Host) -> Result<u8> {
        let mut workspace = self.open(host)?;
        let mut saves = Saves::new(&workspace, self.sender.clone())?;
        saves.follow(&workspace)?;
        workspace = self.open(host)?;
        saves.look(&workspace);
        let (mut wish, mut changed) = (Wish::Affected, Difference::default());
        loop {
            if let Wish::Filter(filters) = &wish {
                self.request.choice.filters.clone_from(filters);
            }
            if !changed.only_code {
                self.spares.clear();
            }
            let (mut error, mut asked) = self.round(host, &workspace, &mut saves, &wish, &changed.files)?;
            // What was saved during the run is looked at first, and then each new save.
            let mut during_run = true;
            (wish, changed) = loop {
                if let Some(signal) = signals::received() {
                    return Ok(exit::signal(signal));
                }
                if asked == Some(Wish::Quit) {
                    return Ok(exit::PASSED);
                }
                let mut hidden = Vec::new();
                if !during_run {
                    host.waiting(error.take().as_ref(), &self.request.choice.filters);
                    (asked, hidden) = self.wait(&workspace, &mut saves)?;
                }
                let was_during_run = std::mem::take(&mut during_run);
                match self.open(host) {
                    Ok(opened) => workspace = opened,
                    Err(failed) => {
                        error = Some(failed);
                        continue;
                    }
                }
                if saves.follow(&workspace)? {
                    // A file may have come before its folder was watched.
                    workspace = self.open(host).unwrap_or(workspace);
                }
                let mut changed = saves.look(&workspace);
                changed.only_code &= hidden.is_empty();
                let is_news =
                    if was_during_run { saves.during_run(&changed.files) } else { !changed.files.is_empty() };
                changed.files.append(&mut hidden);
                match asked.take() {
                    Some(Wish::Quit) => asked = Some(Wish::Quit),
                    Some(wish) => break (wish, changed),
                    None if is_news || (!was_during_run && !changed.files.is_empty()) => {
                        break (Wish::Affected, changed);
                    }
                    None if !changed.only_code => self.spares.clear(),
                    None => {}
                }
            };
        }
    }

    fn open(&self, host: &dyn Host) -> Result<Arc<Workspace>> {
        let mut workspace = host.workspace()?;
        workspace.spares = Some(self.spares.clone());
        Ok(Arc::new(workspace))
    }

    /// Waits for a wish, a signal or a save. It gives the saved files that git ignores, such as `.env`.
    fn wait(&self, workspace: &Workspace, saves: &mut Saves) -> Result<(Option<Wish>, Vec<String>)> {
        let (mut first, mut written) = (None::<Instant>, Vec::new());
        while signals::received().is_none() && first.is_none_or(|first| first.elapsed() < LONGEST_WAIT) {
            let pause = first.map_or(LONGEST_PAUSE, |first| first.elapsed().clamp(PAUSE, LONGEST_PAUSE));
            match self.wakes.recv_timeout(pause) {
                Ok(Wake::Wish(wish)) => return Ok((Some(wish), Vec::new())),
                Ok(Wake::Change { paths, moved }) => {
                    first.get_or_insert_with(Instant::now);
                    paths.iter().filter(|_| moved).try_for_each(|path| saves.renew(path.clone()))?;
                    written.extend(paths);
                }
                Err(_) if first.is_some() => break,
                Ok(Wake::Ran) | Err(_) => {}
            }
        }
        let files = written
            .iter()
            .filter(|path| path.is_file())
            .filter_map(|path| path.strip_prefix(workspace.root()).ok()?.to_str());
        let is_settings = |file: &&str| {
            file.rsplit('/').next().is_some_and(|name| name.starts_with(".env")) && !workspace.tree.has(file)
        };
        let mut hidden: Vec<_> = files.filter(is_settings).map(str::to_owned).collect();
        hidden.dedup();
        Ok((None, hidden))
    }

    /// One run, which a save or a wish cuts short. It gives what went wrong, and that wish.
    fn round(
        &self,
        host: &dyn Host,
        workspace: &Arc<Workspace>,
        saves: &mut Saves,
        wish: &Wish,
        changed: &[String],
    ) -> Result<(Option<anyhow::Error>, Option<Wish>)> {
        let supervisor = Supervisor::new(run::policy(workspace))?;
        let mut request = Request { supervisor: Some(supervisor.clone()), ..self.request.clone() };
        request.choice.failing = *wish == Wish::Failing;
        let superseded = Mutex::new(false);
        let carry_out = |mut request: Request| {
            request.choice.affected = Some(Arc::new(Affected::recorded(workspace, *wish != Wish::Affected)?));
            let mut observer =
                Quiet { observer: host.observer(workspace, &request, changed), superseded: &superseded };
            run::run(workspace, &request, &mut observer).map(drop)
        };
        std::thread::scope(|scope| {
            let sender = self.sender.clone();
            let running = scope.spawn(move || {
                let ran = carry_out(request);
                let _ = sender.send(Wake::Ran);
                ran
            });
            let (mut asked, mut renewed) = (None, Ok(()));
            for wake in &self.wakes {
                let is_moot = match wake {
                    Wake::Ran => break,
                    Wake::Wish(wish) => asked.insert(wish) != &Wish::Affected,
                    Wake::Change { paths, moved } => {
                        renewed = renewed.and_then(|()| {
                            paths.iter().filter(|_| moved).try_for_each(|path| saves.renew(path.clone()))
                        });
                        paths.iter().any(|path| saves.outdates(workspace, path))
                    }
                };
                if is_moot {
                    *lock(&superseded) = true;
                    supervisor.stop(Stop::Needless);
                }
            }
            let error = running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).err();
            let superseded = *lock(&superseded);
            // A save that was undone at once leaves no change behind, but the run still has to be made up for.
            renewed.map(|()| (error.filter(|_| !superseded), asked.or(superseded.then_some(Wish::Affected))))
        })
    }
}

/// Keeps from the user how a run ends that a newer one replaces.
struct Quiet<'a> {
    observer: Box<dyn Observer + 'a>,
    superseded: &'a Mutex<bool>,
}

impl Observer for Quiet<'_> {
    fn event(&mut self, event: &Event) {
        let is_ending = match event {
            Event::TestEnd(result) => result.status() == Status::NotRun,
            event => matches!(event, Event::RunEnd(_) | Event::Note { .. }),
        };
        if !(is_ending && *lock(self.superseded)) {
            self.observer.event(event);
        }
    }

    fn tick(&mut self) {
        self.observer.tick();
    }
}
