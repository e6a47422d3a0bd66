//! The frameworks that muster drives. Each is a runner.

use super::detect::{self, Claim};
use super::package::{MANIFEST, Package, installed};
use super::{hosted, mocha, node, trailing, typecheck};
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::Tree;
use muster_model::Refusal;
use muster_settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Node,
    Mocha,
    Vitest,
    Jest,
}

/// A framework's installed package.
pub struct Installation {
    pub home: Utf8PathBuf,
    pub version: String,
}

impl Framework {
    pub const PACKAGED: [Self; 3] = [Self::Mocha, Self::Jest, Self::Vitest];

    /// The name of its runner, and of its package where it has one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Mocha => "mocha",
            Self::Vitest => "vitest",
            Self::Jest => "jest",
        }
    }

    /// The oldest major version that muster drives.
    pub fn oldest(self) -> u32 {
        match self {
            Self::Node => 20,
            Self::Mocha => 8,
            Self::Vitest => 3,
            Self::Jest => 27,
        }
    }

    fn installation(self, dir: &Utf8Path) -> Option<Installation> {
        let home = installed(dir, self.name()).filter(|_| self != Self::Node)?.canonicalize_utf8().ok()?;
        let version = Package::manifest_in(&home).ok()?["version"].as_str()?.to_owned();
        Some(Installation { home, version })
    }

    /// The version that code in `dir` would get, if muster cannot drive it.
    pub fn outdated(self, dir: &Utf8Path) -> Option<String> {
        let version = self.installation(dir)?.version;
        (version.split('.').next()?.parse::<u32>().ok()? < self.oldest()).then_some(version)
    }

    /// The project's copy, which it must have.
    pub fn require(self, context: &Context) -> Result<Installation, Refusal> {
        let (name, project) = (self.name(), &context.project);
        let problem = match (self.installation(&context.dir()), self.outdated(&context.dir())) {
            (Some(installation), None) => return Ok(installation),
            (_, Some(version)) => format!(
                "has {name} {version}, which muster can run only by way of a `test` script. Add one, or install {name} {} or later",
                self.oldest()
            ),
            (None, None) => format!("needs {name}, which is not in node_modules. Install its packages"),
        };
        Err(Refusal::unable(format!(
            "project {} {problem}, or leave it out with {}",
            project.name,
            project.skip_advice()
        )))
    }
}

impl Runner for Framework {
    fn name(&self) -> &'static str {
        Framework::name(*self)
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST]
    }

    /// The ids of a script's steps begin with the manifest.
    fn extensions(&self) -> &'static [&'static str] {
        &[".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".coffee", MANIFEST]
    }

    fn detect(&self, tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        detect::projects(tree, Claim::Framework(*self))
    }

    fn companions(&self) -> &'static [&'static str] {
        &[typecheck::NAME, trailing::CHECKS, trailing::STEPS]
    }

    fn interpreter(&self, _: &Context) -> Option<String> {
        matches!(self, Self::Node | Self::Mocha).then(|| "node".into())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        let node = super::node_version(context)?;
        Ok(match self {
            Self::Node => node,
            _ => format!("{} {} on {node}", self.name(), self.require(context)?.version),
        })
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        match self {
            Self::Node => node::open(context),
            Self::Mocha => mocha::open(context),
            Self::Vitest | Self::Jest => hosted::open(*self, context),
        }
    }
}
