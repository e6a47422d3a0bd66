//! Reads what `switch.cjs` wrote during one batch.
//!
//! All processes of a slot append to one file, so a hit belongs to whatever was running when it was written.
//! The lines are `enter`, `leave`, `start` or `end` with an id; `hit MUTANT COUNT`, with a pid where it comes
//! from a process that no runner drives; `born PID`; `runaway MUTANT`; and `stray PATH` for a module that was
//! loaded from the user's own workspace.

use muster_model::id;
use muster_model::mutation::Reach;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

#[derive(Debug, Default, PartialEq)]
pub struct Log {
    /// What counts for [`id::ROOT`] was reached once for the whole worker, as by a global set-up.
    pub reaches: Vec<Reach>,
    pub runaways: Vec<u32>,
    pub strays: Vec<String>,
}

/// `residents` are the processes that began outside any test file. They outlast batches, and so does the set.
pub fn read(text: &str, residents: &mut HashSet<u32>) -> Log {
    let mut log = Log::default();
    let mut hits = BTreeMap::<(Arc<str>, bool), BTreeMap<u32, u64>>::new();
    let (mut file, mut loading, mut running) = (None::<Arc<str>>, true, Vec::<Arc<str>>::new());
    for (word, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
        let mut numbers = rest.split(' ').map_while(|number| number.parse::<u32>().ok());
        let quoted = || serde_json::from_str::<String>(rest).unwrap_or_default();
        match word {
            "enter" => (file, loading, running) = (Some(quoted().into()), true, Vec::new()),
            "leave" => running.clear(),
            "start" => {
                running.push(quoted().into());
                loading = false;
            }
            "end" => {
                let ended = quoted();
                running.retain(|id| **id != ended);
            }
            "born" if file.is_none() => residents.extend(numbers.next()),
            "runaway" => log.runaways.extend(numbers.next()),
            "stray" => log.strays.push(quoted()),
            "hit" => {
                let Some((mutant, count)) = numbers.next().zip(numbers.next()) else { continue };
                let resident = numbers.next().is_some_and(|pid| residents.contains(&pid));
                let mut credit = |id: &Arc<str>, at_import| {
                    // The count has doubled since its last line, and may double again unseen.
                    *hits.entry((id.clone(), at_import)).or_default().entry(mutant).or_default() +=
                        u64::from(count);
                };
                match file.as_ref().filter(|_| !resident) {
                    None => credit(&id::ROOT.into(), true),
                    Some(file) if running.is_empty() => credit(file, loading),
                    Some(_) => running.iter().for_each(|test| credit(test, false)),
                }
            }
            _ => {}
        }
    }
    let reaches = hits.into_iter().map(|((id, at_import), hits)| Reach {
        idle: Vec::new(),
        id,
        at_import,
        hits: hits.into_iter().collect(),
    });
    Log { reaches: reaches.collect(), ..log }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hit_counts_for_what_was_running() {
        let text = r#"born 7
hit 0 1 7
enter "a.js"
hit 1 1
start "a.js::x"
born 8
hit 2 1 8
hit 2 2 8
hit 3 1 7
end "a.js::x"
hit 4 1
leave "a.js"
hit 5"#;
        let reach = |id: &str, at_import, hits: &[(u32, u64)]| Reach {
            id: id.into(),
            at_import,
            hits: hits.into(),
            idle: Vec::new(),
        };
        let expected = [
            reach("", true, &[(0, 1), (3, 1)]),
            reach("a.js", false, &[(4, 1)]),
            reach("a.js", true, &[(1, 1)]),
            reach("a.js::x", false, &[(2, 3)]),
        ];
        assert_eq!(read(text, &mut HashSet::new()).reaches, expected);
    }
}
