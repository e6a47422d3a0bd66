//! The mutants of one run, and the verdicts so far.

use crate::Mask;
use crate::parallel::lock;
use muster_model::Level;
use muster_model::mutation::{Fate, Mutant, MutatedFile, MutationEvent, SourceFile, Verdict};
use muster_store::Precedent;
use muster_syntax::mutation::Language;
use std::sync::{Mutex, MutexGuard};

pub struct Source {
    pub file: SourceFile,
    pub language: &'static dyn Language,
}

pub struct Docket<'a> {
    pub sources: Vec<Source>,
    /// A verdict's reason quotes what a test said.
    pub mask: &'a Mutex<Mask>,
    /// By the mutants' numbers.
    verdicts: Mutex<Vec<Verdict>>,
    sink: &'a (dyn Fn(MutationEvent) + Sync),
}

impl<'a> Docket<'a> {
    pub fn new(mask: &'a Mutex<Mask>, sink: &'a (dyn Fn(MutationEvent) + Sync)) -> Self {
        Self { sources: Vec::new(), mask, verdicts: Mutex::default(), sink }
    }

    /// Numbers a file's mutants, and takes them in. Each comes with the reason to ignore it, if there is one.
    pub fn add(&mut self, mut source: Source, ignored: Vec<Option<String>>) {
        let mut verdicts = lock(&self.verdicts);
        for (mutant, reason) in source.file.mutants.iter_mut().zip(ignored) {
            mutant.number = verdicts.len() as u32;
            verdicts.push(reason.map(|reason| Verdict::of(Fate::Ignored, reason)).unwrap_or_default());
        }
        self.sources.extend((!source.file.mutants.is_empty()).then_some(source));
    }

    pub fn tell(&self, mut event: MutationEvent) {
        if let MutationEvent::Note(_, text) = &mut event {
            lock(self.mask).text(text);
        }
        (self.sink)(event);
    }

    pub fn activity(&self, text: &str) {
        self.tell(MutationEvent::Activity(text.into()));
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.tell(MutationEvent::Note(Level::Warning, text.into()));
    }

    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.sources.iter().flat_map(|source| &source.file.mutants)
    }

    pub fn is_pending(&self, number: u32) -> bool {
        lock(&self.verdicts)[number as usize].fate == Fate::Pending
    }

    pub fn verdicts(&self) -> MutexGuard<'_, Vec<Verdict>> {
        lock(&self.verdicts)
    }

    /// The precedent as it may be stored. One whose killer's name is masked will not be reused.
    pub fn masked(&self, mut precedent: Precedent) -> Precedent {
        let mask = lock(self.mask);
        mask.text(&mut precedent.reason);
        precedent.killer.iter_mut().for_each(|killer| mask.key(killer));
        precedent
    }

    pub fn settle(&self, number: u32, mut verdict: Verdict) {
        lock(self.mask).text(&mut verdict.reason);
        self.tell(MutationEvent::Judged(verdict.fate));
        lock(&self.verdicts)[number as usize] = verdict;
    }

    /// One language's files, with the mutants that have no verdict yet.
    pub fn pending(&self, family: &str) -> Vec<SourceFile> {
        let files = self.sources.iter().filter(|source| source.language.family() == family);
        let mut files: Vec<_> = files.map(|source| source.file.clone()).collect();
        files.iter_mut().for_each(|file| file.mutants.retain(|mutant| self.is_pending(mutant.number)));
        files.retain(|file| !file.mutants.is_empty());
        files
    }

    pub fn into_files(self) -> Vec<MutatedFile> {
        let mut verdicts = std::mem::take(&mut *lock(&self.verdicts)).into_iter();
        let file = |Source { file: SourceFile { path, source, mutants }, language }| MutatedFile {
            language: language.name(&path).into(),
            mutants: mutants.into_iter().zip(&mut verdicts).collect(),
            path,
            source,
        };
        self.sources.into_iter().map(file).collect()
    }
}
