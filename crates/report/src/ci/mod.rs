//! What a CI service can show beyond a plain log.

mod github;
mod gitlab;

pub use github::GitHub;

use crate::clean;
use std::borrow::Cow;
use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub enum Ci {
    GitHub(GitHub),
    GitLab,
}

static ASSUMED: OnceLock<Option<Ci>> = OnceLock::new();

impl Ci {
    /// Overrules detection for the rest of the process.
    pub fn assume(service: Option<Self>) {
        ASSUMED.get_or_init(|| service);
    }

    pub fn detect() -> Option<Self> {
        if let Some(assumed) = ASSUMED.get() {
            return assumed.clone();
        }
        let is_set = |name| std::env::var_os(name).is_some_and(|value| value == "true");
        if is_set("GITHUB_ACTIONS") {
            Some(Self::GitHub(GitHub::from_environment()))
        } else {
            is_set("GITLAB_CI").then_some(Self::GitLab)
        }
    }

    /// The text, unable to pass for one of the service's commands. GitLab's need control characters, which
    /// are gone already.
    pub fn defuse<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self {
            Self::GitHub(_) => github::defuse(text),
            Self::GitLab => text.into(),
        }
    }

    /// Text that folds away under a title. `number` tells it from the others in the log.
    pub fn fold(&self, number: u64, title: &str, text: &str) -> String {
        let title = clean::name(title);
        match self {
            Self::GitHub(_) => github::group(&title, text),
            Self::GitLab => gitlab::section(number, &title, text),
        }
    }
}
