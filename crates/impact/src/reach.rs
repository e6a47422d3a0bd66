//! How far a change travels from where it was made.

use crate::ownership::Touched;
use muster_model::graph::{Assembly, Graph};
use std::collections::{HashMap, HashSet, VecDeque};

/// The nodes that depend on a changed one, each with a shortest way to it.
pub(crate) struct Reach<'a> {
    /// The changed file, and the next node on the way there.
    reached: HashMap<usize, (&'a str, Option<usize>)>,
}

impl<'a> Reach<'a> {
    /// Each edge is a user, and what it uses.
    fn spread(
        changed: impl Iterator<Item = (usize, &'a str)>,
        edges: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let mut queue: VecDeque<_> = changed.collect();
        let mut reached: HashMap<_, _> = queue.iter().map(|&(node, file)| (node, (file, None))).collect();
        let mut users = HashMap::<usize, Vec<usize>>::new();
        if !queue.is_empty() {
            edges.for_each(|(user, used)| users.entry(used).or_default().push(user));
        }
        while let Some((used, file)) = queue.pop_front() {
            for user in users.remove(&used).unwrap_or_default() {
                reached.entry(user).or_insert_with(|| {
                    queue.push_back((user, file));
                    (file, Some(used))
                });
            }
        }
        Self { reached }
    }

    /// Nodes are projects.
    pub fn of_projects(graph: &Graph, touched: &Touched<'a>) -> Self {
        let changed = touched.projects.iter().enumerate().filter_map(|(at, touch)| Some((at, touch.source?)));
        let edges = graph
            .projects
            .iter()
            .enumerate()
            .flat_map(|(at, node)| node.depends_on.iter().map(move |&used| (at, used)));
        Self::spread(changed, edges)
    }

    /// Nodes are the two sides of each brick in one project; see [`side`].
    pub fn of_bricks(graph: &Graph, assembly: &Assembly, touched: &Touched<'a>) -> Self {
        let held: HashSet<_> = assembly.bricks.iter().copied().collect();
        let sides = || assembly.bricks.iter().flat_map(|&at| [(at, false), (at, true)]);
        let changed = sides().filter_map(|(at, tests)| {
            Some((side(at, tests), if tests { touched.bricks[at].tests } else { touched.bricks[at].source }?))
        });
        let edges = sides().flat_map(|(at, tests)| {
            let uses = if tests { &graph.bricks[at].test_uses } else { &graph.bricks[at].source_uses };
            let others = uses
                .iter()
                .filter(|used| held.contains(&used.brick))
                .map(|used| side(used.brick, used.tests));
            others.chain(tests.then_some(side(at, false))).map(move |used| (side(at, tests), used))
        });
        Self::spread(changed, edges)
    }

    /// Why a node is reached, if it is.
    pub fn reason<'n>(&self, node: usize, name: impl Fn(usize) -> &'n str) -> Option<String> {
        const LONGEST: usize = 6;
        let file = self.reached.get(&node)?.0;
        let mut way: Vec<_> =
            std::iter::successors(Some(node), |at| self.reached[at].1).take(4 * LONGEST).map(name).collect();
        way.dedup();
        if way.len() > LONGEST {
            way.splice(LONGEST.., ["…"]);
        }
        Some(if way.len() == 1 {
            format!("{file} changed")
        } else {
            format!("{file} changed, reached through {}", way.join(" → "))
        })
    }
}

/// The node for a brick's source or its tests.
pub(crate) fn side(brick: usize, tests: bool) -> usize {
    2 * brick + usize::from(tests)
}
