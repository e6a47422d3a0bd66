//! The settings that hold for one test: its project's, under the `[[overrides]]` that match it.

use muster_model::duration::Limit;
use muster_model::{Item, TestKey};
use muster_plan::Placement;
use muster_runners::{Project, Workspace};
use muster_settings::Override;

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    project: &'a Project,
    overrides: &'a [Override],
}

impl<'a> Rules<'a> {
    pub fn new(workspace: &'a Workspace, project: &'a Project) -> Self {
        Self { project, overrides: &workspace.settings.document.overrides }
    }

    fn applicable(self) -> impl DoubleEndedIterator<Item = &'a Override> {
        self.overrides
            .iter()
            .filter(move |entry| entry.project.as_ref().is_none_or(|name| self.project.answers_to(name)))
    }

    fn find<T>(self, id: &str, value: impl Fn(&'a Override) -> Option<T>) -> Option<T> {
        self.applicable().rev().find_map(|entry| value(entry).filter(|_| entry.filter.0.is_match(id)))
    }

    /// Whether a setting tells the tests of one file apart before they run, so that each must be listed.
    pub fn need_names(self) -> bool {
        let settings = &self.project.settings;
        settings.isolated
            || settings.order.is_some()
            || !settings.exclude.is_empty()
            || !settings.tag.is_empty()
            || self.applicable().any(|entry| {
                entry.test_timeout.is_some() || entry.isolated.is_some() || entry.group.is_some()
            })
    }

    pub fn test_timeout(self, id: &str) -> Limit {
        self.find(id, |entry| entry.test_timeout).unwrap_or(self.project.settings.test_timeout).0
    }

    pub fn retries(self, id: &str) -> u32 {
        self.find(id, |entry| entry.retries).unwrap_or(self.project.settings.retries)
    }

    pub fn is_quarantined(self, id: &str) -> bool {
        self.find(id, |entry| entry.quarantine).unwrap_or(false)
    }

    /// Whether the first failure that a worker sees ends the run.
    pub fn any_failure_ends_it(self) -> bool {
        let settings = &self.project.settings;
        settings.fail_fast
            && settings.retries == 0
            && self.applicable().all(|entry| entry.retries.is_none() && entry.quarantine.is_none())
    }

    pub fn fails_fast(self) -> bool {
        self.project.settings.fail_fast
    }

    pub fn placement(self, item: &Item) -> Placement {
        let settings = &self.project.settings;
        // A pattern may start at the workspace's root or at the project's.
        let is_serial = |file: &str| {
            let own = file.strip_prefix(&self.project.root).and_then(|own| own.strip_prefix('/'));
            settings.serial.matches(file) || own.is_some_and(|own| settings.serial.matches(own))
        };
        Placement {
            isolated: self.find(&item.id, |entry| entry.isolated).unwrap_or(settings.isolated),
            serial: !settings.serial.is_empty() && item.file.as_deref().is_some_and(is_serial),
            group: self.find(&item.id, |entry| entry.group.as_deref()).map(Into::into),
        }
    }

    /// The rules for the project of a result.
    pub fn of(workspace: &'a Workspace, key: &TestKey) -> Option<Self> {
        Some(Self::new(workspace, workspace.project(&key.suite.project)?))
    }
}
