//! What the workspace is made of, as far as a change can travel through it. Paths are relative to the
//! workspace root, which is `""`.

use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub projects: Vec<Node>,
    pub bricks: Vec<Brick>,
}

/// A project.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    pub root: String,
    /// Whether it has tests to run.
    pub runs: bool,
    /// Places in [`Graph::projects`].
    pub depends_on: Vec<usize>,
    /// Patterns for what else it reads. They may begin with `../`.
    pub inputs: Vec<String>,
    /// The files and folders of other projects that its own files name.
    pub reads: Vec<String>,
    /// Patterns for the names of files that count for it in any folder above it, such as a lock file.
    pub shared: Vec<&'static str>,
    /// Patterns for those of its files that no other project can use.
    pub private: Vec<&'static str>,
    pub assembly: Option<Assembly>,
}

/// How a Polylith project is put together.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    /// Places in [`Graph::bricks`].
    pub bricks: Vec<usize>,
    /// Those of them whose tests belong to the project.
    pub tested: Vec<usize>,
    /// Where the project's own tests are.
    pub tests: Vec<String>,
    /// The project that runs the bricks' tests on this one's behalf.
    pub host: Option<usize>,
    /// It holds every brick for the developer's sake, and its tests run only when asked for.
    pub development: bool,
    /// Its own tests run only when asked for.
    pub tests_on_request: bool,
}

/// A component or base.
#[derive(Clone, Debug, Default)]
pub struct Brick {
    pub name: String,
    /// Any file below these belongs to it.
    pub dirs: Vec<String>,
    /// A file below these belongs to its tests.
    pub test_dirs: Vec<String>,
    /// What its source uses, and what its tests do. A use counts in the projects that hold its brick, so
    /// that an interface stands for whichever of its components is there.
    pub source_uses: Vec<Use>,
    pub test_uses: Vec<Use>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    /// A place in [`Graph::bricks`].
    pub brick: usize,
    /// Whether it is the brick's tests that are used.
    pub tests: bool,
}

/// What differs from an earlier state.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    /// None where there is nothing to compare with, so that everything counts as changed.
    pub commit: Option<String>,
    /// What was compared with, in words.
    pub baseline: String,
    /// Changed, added and deleted files, sorted. Those outside the workspace begin with `../`.
    pub files: Vec<String>,
}

/// Which tags are of one kind, such as the stable ones.
#[derive(Clone, Debug)]
pub enum TagPattern {
    /// Found in the name of a tag on an ancestor, as Clojure's Polylith has it.
    Regex(String),
    /// Any tag, in git's `sorting`, as Python's Polylith has it.
    Glob { glob: String, sorting: String },
}

/// A way round from a node to itself, if there is one, with that node at both ends.
pub fn cycle<I: IntoIterator<Item = usize>>(count: usize, edges: impl Fn(usize) -> I) -> Option<Vec<usize>> {
    // None: not met yet. Otherwise whether it is on the way that is being walked.
    let mut open = vec![None; count];
    for start in 0..count {
        let mut way = Vec::new();
        let mut next = Some(start);
        loop {
            match next.map(|node| (node, open[node])) {
                Some((node, None)) => {
                    open[node] = Some(true);
                    way.push((node, edges(node).into_iter()));
                }
                Some((node, Some(true))) => {
                    return Some(
                        way.iter()
                            .map(|step| step.0)
                            .skip_while(|&step| step != node)
                            .chain([node])
                            .collect(),
                    );
                }
                Some(_) => {}
                None => open[way.pop()?.0] = Some(false),
            }
            let Some((_, onward)) = way.last_mut() else { break };
            next = onward.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_but_a_diamond_is_none() {
        let find = |edges: &[&[usize]]| cycle(edges.len(), |node| edges[node].to_vec());
        assert_eq!(find(&[&[1, 2], &[3], &[3], &[]]), None);
        assert_eq!(find(&[&[], &[0, 2], &[3], &[0, 4], &[2]]), Some(vec![2, 3, 4, 2]));
    }
}
