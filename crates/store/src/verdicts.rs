//! Verdicts on mutants, kept so that a later run can reuse them and an interrupted one can resume.

use crate::{Result, Store, StoreError};
use muster_model::TestKey;
use muster_model::mutation::{Fate, MutationReport};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precedent {
    /// A digest of all that the verdict rests on.
    pub grounds: String,
    pub fate: Fate,
    pub reason: String,
    pub killer: Option<TestKey>,
}

/// A report with each list of covering tests written once.
#[derive(Serialize, Deserialize)]
struct Packed {
    report: MutationReport,
    lists: Vec<Arc<[u32]>>,
    /// For each mutant in turn, its place in `lists`.
    places: Vec<usize>,
}

impl Store {
    /// By the mutants' ids.
    pub fn precedents(&self) -> Result<HashMap<String, Precedent>> {
        self.read(|db, _| {
            let mut query = db.prepare("SELECT mutant, precedent FROM verdicts")?;
            let rows = query.query_and_then([], |row| {
                Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
            })?;
            rows.collect()
        })
    }

    pub fn keep_precedents(&self, precedents: &[(String, Precedent)]) -> Result<()> {
        self.write(|db, _| {
            let mut insert = db.prepare("INSERT OR REPLACE INTO verdicts VALUES (?, ?)")?;
            for (mutant, precedent) in precedents {
                insert.execute((mutant, serde_json::to_string(precedent)?))?;
            }
            Ok(())
        })
    }

    /// Forgets the verdicts on mutants that no longer exist.
    pub fn keep_only_precedents(&self, mutants: &HashSet<&str>) -> Result<()> {
        let sql = "DELETE FROM verdicts WHERE mutant NOT IN (SELECT value FROM json_each(?))";
        self.write(|db, _| Ok(db.execute(sql, [serde_json::to_string(mutants)?]).map(drop)?))
    }

    /// The last finished report, if it was made from the very inputs of this digest.
    pub fn mutation_report(&self, inputs: &str) -> Result<Option<MutationReport>> {
        self.read(|db, _| {
            let sql = "SELECT report FROM last_mutation WHERE inputs = ?";
            let Some(blob) = db.query_row(sql, [inputs], |row| row.get::<_, Vec<u8>>(0)).optional()? else {
                return Ok(None);
            };
            let json = zstd::decode_all(&blob[..]).map_err(StoreError::damaged)?;
            let Packed { mut report, lists, places } = serde_json::from_slice(&json)?;
            for ((_, verdict), place) in
                report.files.iter_mut().flat_map(|file| &mut file.mutants).zip(places)
            {
                verdict.covered_by = lists
                    .get(place)
                    .ok_or_else(|| StoreError::damaged("a list of tests is missing"))?
                    .clone();
            }
            Ok(Some(report))
        })
    }

    pub fn keep_mutation_report(&self, inputs: &str, report: &MutationReport) -> Result<()> {
        let (mut report, mut lists, mut known) = (report.clone(), Vec::new(), HashMap::new());
        let verdicts = report
            .files
            .iter_mut()
            .flat_map(|file| &mut file.mutants)
            .map(|(_, verdict)| std::mem::take(&mut verdict.covered_by));
        let place = |list: Arc<[u32]>| {
            *known.entry(list.clone()).or_insert_with(|| {
                lists.push(list);
                lists.len() - 1
            })
        };
        let places = verdicts.map(place).collect();
        let json = serde_json::to_vec(&Packed { report, lists, places })?;
        let blob = zstd::bulk::compress(&json, 1).map_err(|error| StoreError::Database(error.to_string()))?;
        self.write(|db, _| {
            Ok(db
                .execute("INSERT OR REPLACE INTO last_mutation VALUES (0, ?, ?)", (inputs, &blob))
                .map(drop)?)
        })
    }
}
