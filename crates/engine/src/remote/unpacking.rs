//! From the files that were sent to a workspace like the one at home.

use super::berth::Berth;
use super::bundle::Bundle;
use super::packing::walk;
use super::places::Places;
use super::{Layout, OUTSIDE, PROGRAMS, WORKSPACE};
use anyhow::{Context as _, Result};
use camino::{Utf8Path, Utf8PathBuf};
use muster_runners::{Workspace, portable};
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::sync::Arc;

pub(super) struct Unpacked {
    pub workspace: Arc<Workspace>,
    _berths: Vec<Berth>,
}

/// Lays out the workspace and the files of these bundles, and points their plans at them.
pub(super) fn unpack(top: &Utf8Path, layout: &Layout, bundles: &mut [Bundle]) -> Result<Unpacked> {
    let (home, sent) = (&layout.folders[0], top.join(WORKSPACE));
    let named: BTreeSet<_> = bundles.iter().flat_map(|bundle| bundle.named.iter().chain([home])).collect();
    let berths = named.iter().map(|folder| Berth::like(folder)).collect::<Result<Vec<_>>>()?;
    let mut pairs: Vec<_> =
        named.iter().zip(&berths).map(|(&folder, berth)| (folder.clone(), berth.path.clone())).collect();
    let root = pairs.iter().find(|(folder, _)| folder == home).map_or(&sent, |(_, berth)| berth).clone();
    pairs.extend(bundles.iter().filter_map(|bundle| Some((bundle.copy.clone()?, root.clone()))));
    let in_programs = (!pairs.is_empty()).then(|| Places::new(pairs.clone())).transpose()?;
    pairs.push((home.clone(), root.clone()));
    let outside = |folder: &Utf8PathBuf| (folder.clone(), format!("{top}/{OUTSIDE}{folder}").into());
    pairs.extend(layout.folders[1..].iter().map(outside));
    let places = Places::new(pairs)?;

    fs::create_dir_all(&sent)?;
    for (link, target) in &layout.links {
        let link = top.join(link);
        link.parent().map(fs::create_dir_all).transpose()?;
        symlink(places.text(target), &link).with_context(|| format!("cannot make the link {link}"))?;
    }
    for file in layout.baked.iter().map(|file| top.join(file)) {
        copy(&file, &file, |bytes| *bytes = places.text(&String::from_utf8_lossy(bytes)).into())?;
    }
    if root != sent {
        let packages =
            layout.installed.iter().filter_map(|folder| Some(sent.join(folder.strip_prefix(home).ok()?)));
        mirror(&sent, &root, &packages.collect::<Vec<_>>())?;
    }
    layout.installed.iter().try_for_each(|folder| portable::adopt(&places.path(folder)))?;
    let mut command_line = layout.command_line.clone();
    if let Some(python) = command_line.get_mut("python") {
        *python = places.text(python.as_str().unwrap_or_default()).into();
    }
    let workspace = Workspace::open(&root, &layout.snippets, command_line)?;
    // Servers hand out read-only links into their store, and a test may well write to a file of its project.
    let is_shared =
        |facts: fs::Metadata| facts.is_file() && (facts.nlink() > 1 || facts.permissions().readonly());
    for file in workspace.tree.under("").iter().map(|file| workspace.path(file)) {
        if file.symlink_metadata().is_ok_and(is_shared) {
            copy(&file, &file, |_| {})?;
        }
    }

    let built: BTreeSet<_> = bundles.iter().flat_map(|bundle| &bundle.files).map(|(_, file)| file).collect();
    let programs = top.join(PROGRAMS);
    for start in built {
        for file in
            walk(format!("{programs}{start}").as_ref(), &|_| true)?.iter().filter(|file| file.exists())
        {
            let here = places.path(&Utf8Path::new("/").join(file.strip_prefix(&programs)?));
            copy(file, &here, |bytes| in_programs.iter().for_each(|places| places.program(bytes)))?;
        }
    }
    bundles.iter_mut().for_each(|bundle| places.value(&mut bundle.plan));
    Ok(Unpacked { workspace: Arc::new(workspace), _berths: berths })
}

/// Writes a file of our own, with the run bits of one that was sent. The two may be the same.
fn copy(from: &Utf8Path, to: &Utf8Path, change: impl Fn(&mut Vec<u8>)) -> Result<()> {
    let write = || {
        let (mode, mut bytes) = (from.metadata()?.mode() | 0o200, fs::read(from)?);
        change(&mut bytes);
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::remove_file(to)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        fs::write(to, bytes)?;
        fs::set_permissions(to, fs::Permissions::from_mode(mode))
    };
    write().with_context(|| format!("cannot write {to}"))
}

/// Copies a folder into one that exists. Installed packages are only linked.
fn mirror(from: &Utf8Path, to: &Utf8Path, packages: &[Utf8PathBuf]) -> Result<()> {
    for entry in from.read_dir_utf8()? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        if kind.is_symlink() {
            symlink(from.read_link()?, to)?;
        } else if packages.iter().any(|folder| folder == from) {
            symlink(from, to)?;
        } else if kind.is_dir() {
            fs::create_dir(&to)?;
            mirror(from, &to, packages)?;
        } else {
            copy(from, &to, |_| {})?;
        }
    }
    Ok(())
}
