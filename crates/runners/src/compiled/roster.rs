//! The mutants of an instrumented build, and those that the compiler has taken out of it.

use crate::mutation::Unswitched;
use muster_model::mutation::{Mutant, SourceFile};
use std::collections::HashMap;

pub struct Roster {
    pub files: Vec<SourceFile>,
    pub unswitched: HashMap<u32, Unswitched>,
}

impl Roster {
    pub fn new(files: &[SourceFile]) -> Self {
        Self { files: files.to_vec(), unswitched: HashMap::new() }
    }

    /// One more than the highest number.
    pub fn count(&self) -> u32 {
        self.files.iter().flat_map(|file| &file.mutants).map(|mutant| mutant.number + 1).max().unwrap_or(0)
    }

    /// Those of a file's mutants that are still in the build.
    pub fn remaining<'a>(&self, file: &'a SourceFile) -> Vec<&'a Mutant> {
        file.mutants.iter().filter(|mutant| !self.unswitched.contains_key(&mutant.number)).collect()
    }

    /// Takes mutants out of the build, and says whether any was still in. A compile error is the last word.
    pub fn remove(&mut self, removals: impl IntoIterator<Item = (u32, Unswitched)>) -> bool {
        let before = self.unswitched.len();
        for (number, why) in removals {
            let known = self.unswitched.entry(number).or_insert(Unswitched::OwnBuild);
            if *known == Unswitched::OwnBuild {
                *known = why;
            }
        }
        self.unswitched.len() > before
    }

    /// For errors that no switch can be tied to: takes out all mutants of the files that have them, or else of
    /// all files. If the build still fails, it does so as the user wrote it.
    pub fn retreat(&mut self, is_suspect: impl Fn(&SourceFile) -> bool) -> bool {
        [false, true].into_iter().any(|all| {
            let files = self.files.iter().filter(|file| all || is_suspect(file));
            let numbers: Vec<_> = files.flat_map(|file| &file.mutants).map(|mutant| mutant.number).collect();
            self.remove(numbers.into_iter().map(|number| (number, Unswitched::OwnBuild)))
        })
    }
}
