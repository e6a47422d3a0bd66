//! pytest, unittest and Django. One process collects the tests, and the workers are its forks.

mod choice;
mod django;
pub(crate) mod interpreter;
mod layout;
mod mutation;
mod package;
mod relocation;
mod shim;
mod suite;

pub(crate) use mutation::PythonStager;
pub use relocation::Relocation;

use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::Tree;
use muster_settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framework {
    Pytest,
    Unittest,
    Django,
}

const NAMES: [&str; 3] = ["pytest", "unittest", "django"];

impl Framework {
    fn named(name: &str) -> Option<Self> {
        [Self::Pytest, Self::Unittest, Self::Django].into_iter().find(|framework| framework.name() == name)
    }
}

impl Runner for Framework {
    fn name(&self) -> &'static str {
        NAMES[*self as usize]
    }

    fn manifests(&self) -> &'static [&'static str] {
        &layout::MANIFESTS
    }

    fn extensions(&self) -> &'static [&'static str] {
        // pytest's plug-ins find tests in files of any kind, as doctest does in text.
        if *self == Self::Pytest { &[] } else { &[".py"] }
    }

    fn detect(&self, tree: &Tree, _: &Settings) -> Result<Vec<Found>> {
        let projects = layout::projects(tree).into_iter();
        // A project without tests needs to be named only once.
        let own = projects.filter(|(framework, _)| framework.unwrap_or(Self::Pytest) == *self);
        Ok(own.map(|(_, found)| found).collect())
    }

    fn interpreter(&self, context: &Context) -> Option<String> {
        Some(interpreter::command(context).ok()?.get_program().to_str()?.to_owned())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        let mut command = interpreter::command(context)?;
        let python = command.get_program().to_string_lossy().into_owned();
        let version = context.version(command.args(["-c", include_str!("shim/version.py"), self.name()]))?;
        Ok(format!("{version} ({python})"))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(suite::PythonSuite::new(shim::Launcher::new(*self, context)?)))
    }
}
