//! Each test's number. All else in the store names tests by it.
//!
//! Numbers are dense and never change, so a connection keeps what it has read and fetches only what
//! other processes have added since.

use crate::Result;
use crate::wire::{Reader, Writer, malformed};
use muster_model::{SuiteKey, TestKey};
use rusqlite::{Connection, params};
use std::collections::HashMap;
use std::sync::Arc;

/// Keeps a row, which SQLite holds in memory whole, to a modest size.
const IDS_PER_ROW: usize = 8192;

#[derive(Debug, Default)]
pub struct Catalog {
    suites: Vec<Suite>,
    /// By number: the suite's place in `suites`, and the id.
    tests: Vec<(usize, Arc<str>)>,
    /// How many of `tests` the suites' maps cover. Most queries never need the maps.
    indexed: usize,
    /// How many of `tests` the database has.
    saved: usize,
}

#[derive(Debug)]
struct Suite {
    key: SuiteKey,
    numbers: HashMap<Arc<str>, u32>,
}

impl Catalog {
    /// Reads what is new. Each transaction that uses the catalog calls this first.
    pub fn catch_up(&mut self, db: &Connection) -> Result<()> {
        let mut query = db.prepare_cached(
            "SELECT first, project, runner, ids FROM catalog WHERE first >= ? ORDER BY first",
        )?;
        let mut rows = query.query([self.saved as i64])?;
        while let Some(row) = rows.next()? {
            if row.get::<_, i64>(0)? != self.tests.len() as i64 {
                return Err(malformed());
            }
            let suite = self.place(&SuiteKey::new(row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?));
            let mut ids = Reader(row.get_ref(3)?.as_blob()?);
            while !ids.is_done() {
                self.tests.push((suite, ids.text()?.into()));
            }
        }
        self.saved = self.tests.len();
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.tests.len()
    }

    pub fn get(&self, test: u32) -> Result<(&SuiteKey, &Arc<str>)> {
        let (suite, id) = self.tests.get(test as usize).ok_or_else(malformed)?;
        Ok((&self.suites[*suite].key, id))
    }

    pub fn key(&self, test: u32) -> Result<TestKey> {
        self.get(test).map(|(suite, id)| suite.test(id.clone()))
    }

    pub fn of_suite(&self, key: &SuiteKey) -> impl Iterator<Item = (u32, &Arc<str>)> {
        let place = self.suites.iter().position(|suite| suite.key == *key);
        (0..)
            .zip(&self.tests)
            .filter(move |(_, (suite, _))| Some(*suite) == place)
            .map(|(test, (_, id))| (test, id))
    }

    pub fn find(&mut self, key: &TestKey) -> Option<u32> {
        for (number, (suite, id)) in self.tests.iter().enumerate().skip(self.indexed) {
            self.suites[*suite].numbers.insert(id.clone(), number as u32);
        }
        self.indexed = self.tests.len();
        self.suites.iter().find(|suite| suite.key == key.suite)?.numbers.get(&key.id).copied()
    }

    /// The numbers of these tests, giving out and saving new ones where needed.
    pub fn intern<'k>(
        &mut self,
        db: &Connection,
        keys: impl Iterator<Item = &'k TestKey>,
    ) -> Result<Vec<u32>> {
        self.catch_up(db)?;
        let mut numbers = Vec::new();
        let mut unknown = Vec::new();
        for (at, key) in keys.enumerate() {
            numbers.push(self.find(key).unwrap_or_else(|| {
                unknown.push((at, key));
                0
            }));
        }
        // A row holds one suite, and suites that run side by side report in turns.
        unknown.sort_by_key(|(_, key)| &key.suite);
        for (at, key) in unknown {
            let suite = self.place(&key.suite);
            numbers[at] = *self.suites[suite].numbers.entry(key.id.clone()).or_insert_with(|| {
                self.tests.push((suite, key.id.clone()));
                self.tests.len() as u32 - 1
            });
        }
        self.indexed += self.tests.len() - self.saved;
        self.save(db)?;
        Ok(numbers)
    }

    fn save(&mut self, db: &Connection) -> Result<()> {
        let suites = self.tests[self.saved..].chunk_by(|a, b| a.0 == b.0);
        for tests in suites.flat_map(|tests| tests.chunks(IDS_PER_ROW)) {
            let SuiteKey { project, runner } = &self.suites[tests[0].0].key;
            let mut ids = Writer::default();
            tests.iter().for_each(|(_, id)| ids.text(id));
            db.prepare_cached("INSERT INTO catalog VALUES (?, ?, ?, ?)")?.execute(params![
                self.saved as i64,
                &**project,
                &**runner,
                ids.0
            ])?;
            self.saved += tests.len();
        }
        Ok(())
    }

    fn place(&mut self, key: &SuiteKey) -> usize {
        self.suites.iter().position(|suite| suite.key == *key).unwrap_or_else(|| {
            self.suites.push(Suite { key: key.clone(), numbers: HashMap::new() });
            self.suites.len() - 1
        })
    }
}
