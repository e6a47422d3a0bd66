//! A shipment as the API sees it: blobs named by their SHA-256, and folders that list them.

use anyhow::{Context, Result};
use bazel_remote_apis::build::bazel::remote::execution::v2::{Digest, Directory, DirectoryNode, FileNode};
use camino::Utf8Path;
use muster_files::{Cache, Stamps};
use muster_model::cluster::{Input, Shipment};
use prost::Message;
use ring::digest::{self, SHA256};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;

#[derive(Clone, Default)]
pub struct Blobs(pub HashMap<Digest, Input>);

impl Blobs {
    pub fn add(&mut self, bytes: Vec<u8>) -> Digest {
        let digest = digest_of(&bytes);
        self.0.insert(digest.clone(), Input::Bytes(bytes));
        digest
    }
}

#[derive(Default)]
pub struct Tree {
    /// The top folder. Each action adds its order, so it is not among the blobs.
    pub top: Directory,
    pub blobs: Blobs,
    pub env: BTreeMap<String, String>,
}

#[derive(Default)]
struct Folder {
    files: BTreeMap<String, FileNode>,
    folders: BTreeMap<String, Folder>,
}

impl Tree {
    pub fn of(shipment: Shipment, cache: &Cache) -> Result<Self> {
        let (mut top, mut blobs) = (Folder::default(), Blobs::default());
        let mut stamps = Stamps::open(cache, "cluster");
        for (path, input) in shipment.inputs {
            let (digest, is_executable) = match &input {
                Input::Bytes(bytes) => (digest_of(bytes), false),
                Input::File(file) => {
                    let (hash, size_bytes) =
                        stamps.recall(file, hash_file).with_context(|| format!("cannot read {file}"))?;
                    (Digest { hash, size_bytes }, file.metadata()?.permissions().mode() & 0o100 != 0)
                }
            };
            blobs.0.insert(digest.clone(), input);
            let mut parts = path.split('/').map(str::to_owned);
            let name = parts.next_back().unwrap_or_default();
            let folder = parts.fold(&mut top, |folder, part| folder.folders.entry(part).or_default());
            folder.files.insert(
                name.clone(),
                FileNode { name, digest: Some(digest), is_executable, node_properties: None },
            );
        }
        stamps.save(cache);
        Ok(Self { top: top.seal(&mut blobs), blobs, env: shipment.env })
    }
}

impl Folder {
    /// The API wants each list sorted by name, as the maps have them.
    fn seal(self, blobs: &mut Blobs) -> Directory {
        let node = |(name, folder): (String, Self)| {
            let bytes = folder.seal(blobs).encode_to_vec();
            DirectoryNode { name, digest: Some(blobs.add(bytes)) }
        };
        let directories = self.folders.into_iter().map(node).collect();
        Directory { files: self.files.into_values().collect(), directories, ..Directory::default() }
    }
}

fn hex(hash: digest::Digest) -> String {
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn digest_of(bytes: &[u8]) -> Digest {
    Digest { hash: hex(digest::digest(&SHA256, bytes)), size_bytes: bytes.len() as i64 }
}

fn hash_file(path: &Utf8Path) -> io::Result<(String, i64)> {
    let (mut file, mut hasher, mut size) = (File::open(path)?, digest::Context::new(&SHA256), 0);
    let mut buffer = [0; 32 << 10];
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        size += count as i64;
    }
    Ok((hex(hasher.finish()), size))
}
