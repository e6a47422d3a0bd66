//! Which of muster's tests an id of another runner means.
//!
//! Runners differ in their separators and in how much of the path they give, but not in the names:
//! `tests.test_shop.TestCart.test_add` is `src/tests/test_shop.py::TestCart::test_add`.

use muster_model::TestKey;
use std::collections::HashMap;

pub struct Ties {
    /// By their last name.
    tests: HashMap<String, Vec<(Vec<String>, TestKey)>>,
}

type Rule<'a> = &'a dyn Fn(&[String]) -> bool;

fn names(id: &str) -> Vec<String> {
    let id = id.replace("/__init__.py::", "::").replace(".py::", "::");
    id.split(['.', '/', ':']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Ties {
    pub fn new(keys: impl Iterator<Item = TestKey>) -> Self {
        let mut tests = HashMap::<_, Vec<_>>::new();
        for key in keys {
            let names = names(&key.id);
            tests.entry(names.last().cloned().unwrap_or_default()).or_default().push((names, key));
        }
        Self { tests }
    }

    /// None unless exactly one test fits, since history on the wrong test would mislead.
    pub fn find(&self, id: &str) -> Option<&TestKey> {
        let old = names(id);
        let candidates = self.tests.get(old.last()?)?;
        let holds_in_order = |names: &[String]| {
            let mut rest = names.iter();
            old.iter().all(|wanted| rest.any(|name| name == wanted))
        };
        let ever_looser: [Rule; 3] = [&|names| names == old, &|names| names.ends_with(&old), &holds_in_order];
        let fitting =
            ever_looser.map(|fits| candidates.iter().filter(|(names, _)| fits(names)).collect::<Vec<_>>());
        match fitting.iter().find(|fitting| !fitting.is_empty())?[..] {
            [(_, key)] => Some(key),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_model::SuiteKey;

    #[test]
    fn an_old_id_is_tied_only_where_one_test_fits() {
        let ids = [
            "src/tests/test_shop.py::TestCart::test_add",
            "queue::lib::worker::tests::stops",
            "example.com/queue::TestStop",
            "a/t.py::test_same",
            "b/t.py::test_same",
        ];
        let ties = Ties::new(ids.iter().map(|&id| SuiteKey::new("p", "r").test(id)));
        let find = |old| ties.find(old).map(|key| &*key.id);
        assert_eq!(find("tests.test_shop.TestCart.test_add"), Some(ids[0]));
        assert_eq!([find("worker::tests::stops"), find("queue::worker::tests::stops")], [Some(ids[1]); 2]);
        assert_eq!(find("example.com/queue.TestStop"), Some(ids[2]));
        assert_eq!([find("a.t.test_same"), find("t.test_same")], [Some(ids[3]), None]);
        assert_eq!(find("tests.test_other.TestCart.test_add"), None);
    }
}
