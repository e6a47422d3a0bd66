//! Which files go to a cluster.

use super::{Bundle, Freight, Layout, OUTSIDE, PROGRAMS, WORKSPACE, bundle_file};
use anyhow::{Context as _, Result};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{git, join, relative};
use muster_model::Refusal;
use muster_model::cluster::{BINARY, Input, Shipment};
use muster_runners::{Workspace, portable, prebuilt};
use muster_settings::Globs;
use std::collections::BTreeSet;
use std::fs;

/// No installer writes a path into a larger file.
const LARGEST_BAKED: u64 = 256 << 10;

pub(super) fn pack(Freight { contexts, files, bundles, .. }: &Freight) -> Result<(Shipment, Layout)> {
    let workspace = &contexts[0].workspace;
    let (root, settings) = (workspace.root(), &workspace.settings.document.cluster);
    let layout = Layout { folders: vec![root.to_owned()], ..Layout::default() };
    let mut packer = Packer { root, shipment: Shipment::default(), layout, installers: Vec::new() };
    for file in sources(workspace, files)? {
        packer.add(&root.join(file), false)?;
    }
    for folder in contexts.iter().flat_map(portable::installed).collect::<BTreeSet<_>>() {
        packer.add_packages(&folder)?;
    }
    for (name, libraries) in contexts.iter().flat_map(portable::fetched).collect::<BTreeSet<_>>() {
        packer.add_libraries(&name, &libraries)?;
    }
    packer.find_baked()?;
    bundles.iter().try_for_each(|bundle| packer.add_bundle(bundle))?;

    let interpreters: BTreeSet<_> = contexts.iter().filter_map(portable::interpreter).collect();
    match (interpreters.first(), interpreters.iter().find(|python| !python.starts_with(root))) {
        (Some(only), _) if interpreters.len() == 1 => {
            _ = packer.layout.command_line.insert("python".into(), only.as_str().into())
        }
        (_, Some(outside)) => {
            let message = format!(
                "{outside} lies outside the workspace and is one of several environments; pick its project with --project"
            );
            return Err(Refusal::usage(message).into());
        }
        _ => {}
    }

    let Packer { mut shipment, layout, .. } = packer;
    let binary = match &settings.binary {
        Some(binary) => root.join(binary),
        None => std::env::current_exe()?.try_into()?,
    };
    shipment.inputs.insert(BINARY.into(), Input::File(binary));
    for entry in &settings.env {
        let given = entry.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        shipment.env.extend(given.or_else(|| Some((entry.clone(), std::env::var(entry).ok()?))));
    }
    Ok((shipment, layout))
}

/// What git tracks, the code that it does not track yet, and what the settings name. Without git, all that
/// no `.gitignore` hides. A `.env` file goes only when the settings name it.
fn sources(workspace: &Workspace, needed: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let (root, document) = (workspace.root(), &workspace.settings.document);
    let listed = workspace.tree.under("").iter().cloned();
    let tracked = git::root(root)
        .map(|_| git::output(root, &["ls-files", "-z", "--recurse-submodules"]))
        .transpose()?;
    let mut files: BTreeSet<_> = match tracked.filter(|tracked| !tracked.is_empty()) {
        Some(tracked) => tracked
            .split_terminator('\0')
            .map(str::to_owned)
            .chain(listed.filter(|file| portable::is_code(file)))
            .collect(),
        None => listed.collect(),
    };
    files.extend(needed.iter().cloned().chain([muster_settings::FILE.into()]));
    files.retain(|file| !file.split('/').any(is_private));

    let mut patterns = document.cluster.inputs.patterns.clone();
    for project in &workspace.projects {
        let inputs = project.entry.iter().flat_map(|entry| &document.projects[entry].inputs);
        patterns.extend(
            inputs.filter_map(|pattern| relative(root, &workspace.path(&project.root).join(pattern))),
        );
    }
    files.extend(document.scripts.env_file.iter().filter_map(|file| relative(root, &root.join(file))));
    let named = Globs::new(patterns)?;
    for pattern in &named.patterns {
        let fixed = pattern
            .trim_start_matches("./")
            .split('/')
            .take_while(|part| !part.contains(['*', '?', '[', '{']));
        let start =
            fixed.fold(String::new(), |path, part| if part.is_empty() { path } else { join(&path, part) });
        let is_own = |name: &str| ![".git", ".muster"].contains(&name);
        let found = walk(&workspace.path(&start), &is_own)?;
        files.extend(found.iter().filter_map(|path| relative(root, path)).filter(|path| named.matches(path)));
    }
    Ok(files)
}

fn is_private(name: &str) -> bool {
    name.starts_with(".env")
}

/// All that is no folder at or below a path, in a fixed order. Links are not followed.
pub(super) fn walk(start: &Utf8Path, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Utf8PathBuf>> {
    let (mut found, mut open) = (Vec::new(), vec![start.to_owned()]);
    while let Some(path) = open.pop() {
        if path.symlink_metadata().is_ok_and(|facts| facts.is_dir()) {
            let entries = path.read_dir_utf8().and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let entries = entries.with_context(|| format!("cannot read {path}"))?;
            open.extend(
                entries.into_iter().filter(|entry| wanted(entry.file_name())).map(|entry| entry.into_path()),
            );
        } else {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

struct Packer<'a> {
    root: &'a Utf8Path,
    shipment: Shipment,
    layout: Layout,
    /// The files that may name a folder by its absolute path.
    installers: Vec<Utf8PathBuf>,
}

impl Packer<'_> {
    /// Where a file lies in an action's folder.
    fn place(&self, path: &Utf8Path) -> String {
        path.strip_prefix(self.root)
            .map_or_else(|_| format!("{OUTSIDE}{path}"), |inner| format!("{WORKSPACE}/{inner}"))
    }

    fn is_sent(&self, path: &Utf8Path) -> bool {
        self.layout.folders.iter().any(|folder| path.starts_with(folder))
    }

    fn add_packages(&mut self, folder: &Utf8Path) -> Result<()> {
        if self.layout.installed.iter().any(|known| folder.starts_with(known)) {
            return Ok(());
        }
        self.layout.installed.push(folder.to_owned());
        if !self.is_sent(folder) {
            self.layout.folders.push(folder.to_owned());
        }
        let files = walk(folder, &|name| !portable::is_derived(name) && !is_private(name))?;
        files.iter().try_for_each(|file| self.add(file, true))
    }

    fn add_libraries(&mut self, name: &str, libraries: &[Utf8PathBuf]) -> Result<()> {
        for library in libraries.iter().filter(|library| library.is_absolute()) {
            if !self.is_sent(library) {
                self.layout.folders.push(library.clone());
            }
            let files = walk(library, &|name| !portable::is_derived(name) && !is_private(name))?;
            files.iter().try_for_each(|file| self.add(file, false))?;
        }
        let list = format!("{WORKSPACE}/{}/{name}", muster_files::CACHE);
        self.shipment.inputs.insert(list.clone(), Input::Bytes(serde_json::to_vec(libraries)?));
        self.layout.baked.push(list);
        Ok(())
    }

    fn add_bundle(&mut self, bundle: &Bundle) -> Result<()> {
        for start in bundle.files.iter().map(|(_, start)| start).collect::<BTreeSet<_>>() {
            let is_named = bundle.named.iter().chain(&bundle.copy).any(|folder| start.starts_with(folder));
            if !is_named && !self.is_sent(start) {
                let folder = if start.is_dir() { start } else { start.parent().unwrap_or(start) };
                self.layout.folders.push(folder.to_owned());
            }
            let files = walk(start, &|name| !prebuilt::is_intermediate(name) && !is_private(name))?;
            let files = files.into_iter().filter(|file| file.is_file());
            self.shipment.inputs.extend(files.map(|file| (format!("{PROGRAMS}{file}"), Input::File(file))));
        }
        let name = bundle_file(self.layout.bundles.len());
        self.shipment.inputs.insert(name, Input::Bytes(serde_json::to_vec(bundle)?));
        self.layout.bundles.push(bundle.key.clone());
        Ok(())
    }

    /// A link to a folder elsewhere takes that folder along only from among installed packages.
    fn add(&mut self, path: &Utf8Path, is_installed: bool) -> Result<()> {
        let Ok(facts) = path.symlink_metadata() else { return Ok(()) };
        if facts.is_file() {
            self.shipment.inputs.insert(self.place(path), Input::File(path.to_owned()));
            if is_installed && facts.len() <= LARGEST_BAKED && portable::may_hold_paths(path) {
                self.installers.push(path.to_owned());
            }
        } else if facts.is_symlink() {
            let mut target = path.read_link_utf8()?;
            let stays = |folder: &Utf8PathBuf| {
                path.starts_with(folder) && relative(folder, &path.with_file_name(&target)).is_some()
            };
            if let Some(real) =
                path.canonicalize_utf8().ok().filter(|_| !self.layout.folders.iter().any(stays))
            {
                if is_installed && real.is_dir() && !self.is_sent(&real) {
                    self.add_packages(portable::surroundings(&real))?;
                }
                target = if self.is_sent(&real) || target.is_relative() { real } else { target };
            }
            self.layout.links.insert(self.place(path), target.into());
        }
        Ok(())
    }

    fn find_baked(&mut self) -> Result<(), Refusal> {
        for file in std::mem::take(&mut self.installers) {
            let text = fs::read_to_string(&file).unwrap_or_default();
            if let Some(source) =
                portable::editable_sources(&file, &text).into_iter().find(|source| !self.is_sent(source))
            {
                return Err(Refusal::unable(format!(
                    "{file} loads code from {source}, which lies outside the workspace and would not reach the cluster. Install that package without --editable"
                )));
            }
            if self.layout.folders.iter().any(|folder| text.contains(folder.as_str())) {
                self.layout.baked.push(self.place(&file));
            }
        }
        Ok(())
    }
}
