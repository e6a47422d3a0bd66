//! Writing a file so that readers see the old one or the whole new one.

use muster_model::Refusal;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Puts what `fill` writes at `path`, making folders as needed.
pub fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Refusal> {
    attempt(path, fill).map_err(|cause| Refusal::unable(format!("cannot write {}: {cause}", path.display())))
}

fn attempt(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffered = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let earlier = path.metadata().ok();
    // Renaming over a pipe, a device or a link would remove it.
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return buffered(&File::options().write(true).open(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let permissions = earlier.map_or(Permissions::from_mode(0o666), |earlier| earlier.permissions());
    let draft = tempfile::Builder::new().prefix(".muster-").permissions(permissions).tempfile_in(folder)?;
    buffered(draft.as_file())?;
    draft.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/report.txt");
        replace(&path, |out| out.write_all(b"old")).unwrap();
        let cut_short = |out: &mut dyn Write| out.write_all(&[0; 1 << 17]).and(Err(io::Error::other("full")));
        assert!(replace(&path, cut_short).unwrap_err().message.ends_with("report.txt: full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        fs::write(&target, "old").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        replace(&link, |out| out.write_all(b"new")).unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"new");
    }
}
