//! Processes that a runner starts ahead of the next run, under `watch`.

use muster_model::SuiteKey;
use std::any::Any;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// One for each suite. A spare must have loaded none of the project's code. All are dropped when anything
/// changes but the text of a source file.
#[derive(Default)]
pub struct Spares(Mutex<HashMap<SuiteKey, Box<dyn Any + Send>>>);

impl Spares {
    fn all(&self) -> MutexGuard<'_, HashMap<SuiteKey, Box<dyn Any + Send>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn put(&self, suite: &SuiteKey, spare: impl Any + Send) {
        self.all().insert(suite.clone(), Box::new(spare));
    }

    pub(crate) fn take<T: Any>(&self, suite: &SuiteKey) -> Option<T> {
        Some(*self.all().remove(suite)?.downcast().ok()?)
    }

    pub fn clear(&self) {
        self.all().clear();
    }
}
