//! What a verdict rests on, as one digest. The verdict is reused while that stays the same.

use super::baseline::Baseline;
use super::bits::Bits;
use super::inputs::{Inputs, name};
use muster_files::Digest;
use muster_model::mutation::SourceFile;
use muster_runners::mutation::Scope;
use std::collections::{HashMap, HashSet};

/// Files that are loaded by their folder's name, or by no name at all.
const ENTRIES: [&str; 3] = ["index", "__init__", "__main__"];

pub struct Grounds<'a> {
    inputs: &'a Inputs,
    baseline: &'a Baseline,
    places: HashMap<&'a str, u32>,
    /// The files that count for every verdict.
    common: Bits,
    /// For each test file and mutated file, all files that it can reach.
    closures: HashMap<u32, Bits>,
    /// Each case's file, where it has one.
    homes: Vec<Option<u32>>,
}

impl<'a> Grounds<'a> {
    pub fn new(inputs: &'a Inputs, baseline: &'a Baseline, family: &str, files: &[SourceFile]) -> Self {
        let numbered = || (0u32..).zip(&inputs.files);
        let places: HashMap<_, _> = numbered().map(|(at, file)| (&*file.path, at)).collect();
        let homes: Vec<_> =
            baseline.cases.iter().map(|case| places.get(case.item.file.as_deref()?).copied()).collect();
        let test_files: HashSet<u32> = homes.iter().flatten().copied().collect();

        let mut by_name = HashMap::<&str, Vec<u32>>::new();
        numbered().for_each(|(at, file)| by_name.entry(name(&file.path)).or_default().push(at));
        let close = |mut found: Bits, mut open: Vec<u32>| {
            while let Some(at) = open.pop() {
                if found.insert(at) {
                    open.extend(
                        inputs.files[at as usize]
                            .mentions
                            .iter()
                            .filter_map(|word| by_name.get(&**word))
                            .flatten(),
                    );
                }
            }
            found
        };
        // Only source, tests and prose can be told to be out of a test's reach.
        let is_common = |&(at, file): &(u32, &super::inputs::Input)| match file.source_of {
            Some(language) => {
                language.family() != family
                    || language.links_whole_projects()
                    || ENTRIES.contains(&name(&file.path))
            }
            None => !test_files.contains(&at) && !file.path.ends_with(".md"),
        };
        let common = close(Bits::default(), numbered().filter(is_common).map(|(at, _)| at).collect());

        let mut starts: HashMap<u32, Vec<u32>> = test_files.iter().map(|&at| (at, vec![at])).collect();
        for file in files {
            let Some(&at) = places.get(&*file.path) else { continue };
            let mut cases = Bits::default();
            file.mutants
                .iter()
                .filter_map(|mutant| baseline.reached.get(&mutant.number))
                .for_each(|reached| cases.add(&reached.cases));
            let reaching: HashSet<_> =
                cases.iter().filter_map(|case| homes[case as usize]).chain([at]).collect();
            reaching.into_iter().for_each(|home| starts.entry(home).or_default().push(at));
        }
        let closures = starts.into_iter().map(|(at, starts)| (at, close(common.clone(), starts))).collect();
        Self { inputs, baseline, places, common, closures, homes }
    }

    /// For a kill that needed only one test's file.
    pub fn of_kill(&self, path: &str, killer: u32) -> Digest {
        self.digest(path, [killer].into_iter(), 1)
    }

    /// For any verdict: all tests that reach the mutant, and those beside them that could come to lean on it.
    pub fn of_any(&self, path: &str, mutant: u32) -> Digest {
        let baseline = self.baseline;
        let Some(reached) = baseline.reached.get(&mutant) else { return self.inputs.digest() };
        let own = self.places.get(path);
        let shared = baseline
            .groups
            .iter()
            .filter(|group| group.sharing.scope == Scope::Suite)
            .flat_map(|group| group.cases.clone());
        let could_lean = |case: &u32| {
            self.homes[*case as usize].zip(own).is_none_or(|(home, own)| self.closures[&home].contains(*own))
        };
        self.digest(path, reached.cases.iter().chain(shared.filter(could_lean)), 0)
    }

    fn digest(&self, path: &str, cases: impl Iterator<Item = u32>, salt: u128) -> Digest {
        let mut homes: Vec<_> =
            cases.map(|case| self.homes[case as usize]).chain([self.places.get(path).copied()]).collect();
        homes.dedup();
        let mut files = self.common.clone();
        for home in homes {
            let Some(home) = home else { return self.inputs.digest() };
            files.add(&self.closures[&home]);
        }
        let digests = files.iter().map(|at| self.inputs.files[at as usize].digest.0);
        Digest(digests.fold(self.inputs.ambient.0 ^ salt, u128::wrapping_add))
    }
}
