//! Files that go reads in place of the user's, or beside them.

use camino::{Utf8Path, Utf8PathBuf};
use muster_files::Digest;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

#[derive(Debug, Default)]
pub struct Overlay {
    /// The digest of each one's text.
    pub digests: BTreeMap<Utf8PathBuf, Digest>,
    /// The file that tells go of them.
    pub index: Option<Utf8PathBuf>,
    /// The packages that they are in.
    pub packages: BTreeSet<String>,
    /// The toolchain's vet cannot read them.
    pub is_unvetted: bool,
}

impl Overlay {
    /// Makes these the files, with their texts kept in `dir`.
    pub fn set(
        &mut self,
        dir: &Utf8Path,
        texts: impl IntoIterator<Item = (Utf8PathBuf, String)>,
    ) -> io::Result<()> {
        let (mut digests, mut replace) = (BTreeMap::new(), BTreeMap::new());
        for (path, text) in texts {
            let (digest, copy) = (Digest::of(&text), dir.join(format!("{}.go", Digest::of(path.as_str()))));
            if self.digests.get(&path) != Some(&digest) {
                std::fs::write(&copy, text)?;
            }
            digests.insert(path.clone(), digest);
            replace.insert(path, copy);
        }
        let index = dir.join("overlay.json");
        std::fs::write(&index, serde_json::json!({"Replace": replace}).to_string())?;
        (self.digests, self.index) = (digests, Some(index));
        Ok(())
    }

    /// The build flags that put it to use, and have the compiler name all its errors, not just ten.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let index = self.index.iter().map(|index| format!("-overlay={index}"));
        let index = index.chain(self.is_unvetted.then(|| "-vet=off".into()));
        index.chain(self.packages.iter().map(|path| format!("-gcflags={path}=-e")))
    }
}
