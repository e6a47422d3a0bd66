//! A module's test programs, as they go to another machine and as it runs them.

use super::building::{Module, Package};
use super::suite::{Built, GoSuite};
use super::worker::GoWorker;
use crate::Context;
use crate::compiled::{Driver, Shelf};
use crate::prebuilt::{self, Programs, Workers};
use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use muster_model::id;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
struct Plan {
    goroot: Utf8PathBuf,
    goflags: String,
    packages: Vec<Package>,
    /// Where the code is instrumented: the number of mutants, and the file that tells go of the overlay.
    mutants: Option<u32>,
    overlay: Option<Utf8PathBuf>,
}

pub fn export(
    Built { shelf, module, .. }: &Built,
    workshop: Option<&super::mutation::Workshop>,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Programs> {
    let (mut files, mut packages) = (Vec::new(), module.packages.clone());
    packages.retain(|package| wanted(&package.path));
    for package in &mut packages {
        package.program = package.program.as_ref().map(|program| shelf.take_out(program));
        files.extend(
            package.program.iter().map(|program| (package.path.as_str().into(), shelf.path(program))),
        );
    }
    let overlay = workshop.and_then(|workshop| workshop.index());
    let named: Vec<_> = overlay.iter().filter_map(|index| Some(index.parent()?.to_owned())).collect();
    files.extend(named.iter().map(|dir| (id::ROOT.into(), dir.clone())));
    let (goroot, goflags) = (module.goroot.clone(), module.goflags.clone());
    let plan = Plan { goroot, goflags, packages, mutants: workshop.map(|workshop| workshop.count), overlay };
    Ok(Programs { files, named, plan: serde_json::to_value(plan)? })
}

pub fn adopt(context: Context, plan: Value) -> Result<Workers> {
    let Plan { goroot, goflags, packages, mutants, overlay } = serde_json::from_value(plan)?;
    let shelf = Shelf::open(context.cache(), "prebuilt", &context.project.name)?;
    let programs = packages.iter().filter_map(|package| Some(shelf.path(package.program.as_ref()?)));
    let programs: Vec<_> = programs.collect();
    prebuilt::check(&context, &mut context.command("ldd"), programs.iter().map(Utf8PathBuf::as_path))?;
    let mut module = Module::default();
    (module.goroot, module.goflags, module.packages) = (goroot, goflags, packages);
    let mut suite = GoSuite::new(context, None)?;
    suite.offer(shelf, module, overlay)?;
    let built = suite.built.context("the module was not built")?;
    Ok(Box::new(move |seat| Ok(Box::new(GoWorker::new(built.clone(), Driver::new(seat, mutants)?)))))
}
