//! How many tests to expect of a file before it is loaded. A loop or a helper hides them from a reading
//! of its text, so what the last run found counts where the text is the same.

use crate::Context;
use camino::Utf8Path;
use muster_files::Digest;
use muster_syntax::javascript::outline;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Counts {
    files: BTreeMap<String, (Digest, u32)>,
    changed: bool,
}

fn name(context: &Context) -> String {
    format!("counts/{}.json", Digest::of(&*context.key.label()))
}

impl Counts {
    pub fn open(context: &Context) -> Self {
        Self { files: context.cache().load(&name(context)).unwrap_or_default(), changed: false }
    }

    pub fn expect(&mut self, file: &str, text: &str) -> u32 {
        let digest = Digest::of(text);
        if let Some(&(_, count)) = self.files.get(file).filter(|(known, _)| *known == digest) {
            return count;
        }
        let count = outline(Utf8Path::new(file), text).map_or(1, |outline| outline.tests);
        self.files.insert(file.into(), (digest, count));
        self.changed = true;
        count
    }

    pub fn save(&mut self, context: &Context, found: Vec<(String, u32)>) {
        for (file, tests) in found {
            if let Some((_, count)) = self.files.get_mut(&file) {
                self.changed |= std::mem::replace(count, tests) != tests;
            }
        }
        if self.changed {
            context.cache().save(&name(context), &self.files);
        }
    }
}
