//! Mutation runs. Scores are kept for good, and source with its mutants for the latest few runs.

use crate::{Result, Store, StoreError};
use muster_model::RunFacts;
use muster_model::mutation::{FileDigest, MutationReport, Score, Thresholds};
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

const WITH_SOURCE: i64 = 20;

/// A mutation run without its files. These runs are numbered apart from test runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutation {
    #[serde(skip)]
    pub number: u64,
    pub facts: RunFacts,
    pub duration: f64,
    pub score: Score,
    pub thresholds: Thresholds,
}

impl Store {
    /// Stores a mutation run, and returns its number.
    pub fn save_mutation(&self, facts: &RunFacts, report: &MutationReport) -> Result<u64> {
        let (duration, score, thresholds) = (report.duration, report.score(), report.thresholds);
        let head = serde_json::to_string(&Mutation {
            number: 0,
            facts: facts.clone(),
            duration,
            score,
            thresholds,
        })?;
        self.write(|db, _| {
            let number: i64 =
                db.query_row("SELECT coalesce(max(number) + 1, 0) FROM mutations", [], |row| row.get(0))?;
            db.execute("INSERT INTO mutations VALUES (?, ?)", params![number, head])?;
            for file in &report.files {
                let digest = zstd::bulk::compress(&serde_json::to_vec(&report.digest(file))?, 1)
                    .map_err(|error| StoreError::Database(error.to_string()))?;
                db.prepare_cached("INSERT OR REPLACE INTO mutated_files VALUES (?, ?, ?, ?)")?
                    .execute(params![number, file.path, serde_json::to_string(&file.score())?, digest])?;
            }
            db.execute("DELETE FROM mutated_files WHERE mutation <= ?", [number - WITH_SOURCE])?;
            Ok(number as u64)
        })
    }

    /// Up to `limit` mutation runs, latest first, from number `latest` down.
    pub fn mutations(&self, limit: u32, latest: Option<u64>) -> Result<Vec<Mutation>> {
        let read = |row: &Row| -> Result<Mutation> {
            Ok(Mutation {
                number: row.get::<_, i64>(0)? as u64,
                ..serde_json::from_str(row.get_ref(1)?.as_str()?)?
            })
        };
        let latest = latest.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        self.read(|db, _| {
            let sql = "SELECT number, head FROM mutations WHERE number <= ? ORDER BY number DESC LIMIT ?";
            db.prepare(sql)?.query_and_then(params![latest, limit], read)?.collect()
        })
    }

    /// The paths and scores of a mutation run's files. An old run has none left.
    pub fn mutated_files(&self, mutation: u64) -> Result<Vec<(String, Score)>> {
        let read = |row: &Row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?));
        self.read(|db, _| {
            let sql = "SELECT path, score FROM mutated_files WHERE mutation = ? ORDER BY path";
            db.prepare(sql)?.query_and_then([mutation as i64], read)?.collect()
        })
    }

    pub fn mutated_file(&self, mutation: u64, path: &str) -> Result<Option<FileDigest>> {
        self.read(|db, _| {
            let sql = "SELECT digest FROM mutated_files WHERE mutation = ? AND path = ?";
            let packed = db.query_row(sql, params![mutation as i64, path], |row| row.get::<_, Vec<u8>>(0));
            let Some(packed) = packed.optional()? else { return Ok(None) };
            Ok(serde_json::from_slice(&zstd::decode_all(&packed[..]).map_err(StoreError::damaged)?)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_model::mutation::{Fate, Mutant, MutatedFile, Verdict};

    #[test]
    fn old_runs_keep_their_score_and_lose_their_source() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().try_into().unwrap()).unwrap();
        let mutants = vec![(Mutant::default(), Verdict::of(Fate::Survived, ""))];
        let file = MutatedFile { path: "a.py".into(), source: "x".into(), mutants, ..MutatedFile::default() };
        let report = MutationReport { files: vec![file], ..MutationReport::default() };
        for _ in 0..=WITH_SOURCE {
            store.save_mutation(&RunFacts::default(), &report).unwrap();
        }
        let oldest = store.mutations(5, Some(0)).unwrap();
        assert_eq!(
            oldest.iter().map(|run| (run.number, run.score)).collect::<Vec<_>>(),
            [(0, report.score())]
        );
        assert_eq!(store.mutated_file(0, "a.py").unwrap(), None);
        assert_eq!(store.mutated_file(1, "a.py").unwrap(), Some(report.digest(&report.files[0])));
        assert_eq!(store.mutated_files(1).unwrap(), [("a.py".to_owned(), report.score())]);
    }
}
