//! Test ids: parts joined by `::`. An id stands for its own entry and for all the entries below it.

use std::collections::HashMap;

pub const SEPARATOR: &str = "::";

/// The id above all others. A runner that cannot name its tests beforehand lists this one group.
pub const ROOT: &str = "";

/// Whether `id` is `ancestor` or lies below it.
pub fn covers(ancestor: &str, id: &str) -> bool {
    ancestor == ROOT
        || id.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATOR))
}

/// Whether one of the two ids covers the other.
pub fn related(a: &str, b: &str) -> bool {
    covers(a, b) || covers(b, a)
}

/// Every id that covers `id`, from `id` itself up to [`ROOT`].
pub fn lineage(id: &str) -> impl Iterator<Item = &str> {
    let bytes = id.as_bytes();
    let cuts = (1..bytes.len()).rev().filter(move |&at| bytes[at..].starts_with(SEPARATOR.as_bytes()));
    std::iter::once(id).chain(cuts.map(move |at| &id[..at])).chain((id != ROOT).then_some(ROOT))
}

/// The id without a trailing `[parameters]`.
pub fn function(id: &str) -> &str {
    if !id.ends_with(']') {
        return id;
    }
    // The first part is a path, which may hold brackets of its own.
    let names = id.find(SEPARATOR).unwrap_or(0);
    id[names..].find('[').map_or(id, |at| &id[..names + at])
}

/// The parts of an id. A separator inside trailing `[parameters]` splits nothing.
pub fn parts(id: &str) -> impl Iterator<Item = &str> {
    id.splitn(function(id).matches(SEPARATOR).count() + 1, SEPARATOR)
}

/// The id without its last part.
pub fn parent(id: &str) -> Option<&str> {
    function(id).rfind(SEPARATOR).map(|at| &id[..at])
}

/// Gives repeated ids their `#2`, `#3`.
#[derive(Debug, Default)]
pub struct Repeats(HashMap<String, u32>);

impl Repeats {
    /// Returns an id that no earlier call returned.
    pub fn unique(&mut self, id: &str) -> String {
        let mut seen = self.0.get(id).copied().unwrap_or(0);
        let unique = loop {
            seen += 1;
            let candidate = if seen == 1 { id.to_owned() } else { format!("{id}#{seen}") };
            if !self.0.contains_key(&candidate) {
                break candidate;
            }
        };
        self.0.insert(unique.clone(), 1);
        self.0.insert(id.to_owned(), seen);
        unique
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::HashSet;

    #[test]
    fn an_id_covers_whole_parts_only() {
        assert!(covers("a.py", "a.py::T::x"));
        assert!(covers("a.py::T", "a.py::T"));
        assert!(!covers("a.py::T", "a.py::Two"));
        assert!(!covers("a.py::T", "a.py"));
        assert!(related("a.py::T", "a.py"));
        assert!(!related("a.py", "b.py"));
    }

    #[test]
    fn parameters_stay_in_one_part() {
        let id = "app/[id]/t.py::T::x[a::b[0]]";
        assert_eq!(function(id), "app/[id]/t.py::T::x");
        assert_eq!(parts(id).collect::<Vec<_>>(), ["app/[id]/t.py", "T", "x[a::b[0]]"]);
        assert_eq!(parent(id), Some("app/[id]/t.py::T"));
        assert_eq!(parent("t.py"), None);
    }

    #[test]
    fn repeats_count_from_two() {
        let mut repeats = Repeats::default();
        let ids = ["a", "a", "a#3", "a"].map(|id| repeats.unique(id));
        assert_eq!(ids, ["a", "a#2", "a#3", "a#4"]);
    }

    #[test]
    fn only_trailing_brackets_hold_parameters() {
        assert_eq!(function("a.js::[x] is read"), "a.js::[x] is read");
        assert_eq!(parts("a.js::[x]::y").count(), 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_lineage_is_all_that_covers(id in "[aé:]{0,8}") {
            let prefixes = (0..=id.len()).rev().filter_map(|end| id.get(..end));
            let expected: Vec<_> = prefixes.filter(|prefix| covers(prefix, &id)).collect();
            prop_assert_eq!(lineage(&id).collect::<Vec<_>>(), expected);
        }

        #[test]
        fn repeats_never_collide(ids in prop::collection::vec("a(#[23]){0,2}", 0..12)) {
            let mut repeats = Repeats::default();
            let unique: HashSet<_> = ids.iter().map(|id| repeats.unique(id)).collect();
            prop_assert_eq!(unique.len(), ids.len());
        }
    }
}
