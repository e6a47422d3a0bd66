//! Applies a choice to what was listed.

use crate::session::Session;
use crate::{Choice, Invocation};
use muster_files::is_within;
use muster_model::{Event, Refusal, Test};
use muster_plan::{Filter, IdSet, Listed, Matcher, Selection, Want};
use muster_settings::TestSettings;

pub(crate) struct Chosen {
    /// One for each suite of the session.
    pub selections: Vec<Selection>,
    /// The notes of the listings, and those of their failed entries that bear on the choice.
    pub events: Vec<Event>,
    /// The filters that name an id below a listed one. Only running tells whether it exists.
    pub unproven: Vec<String>,
    /// Whether the choice had tests before the criteria that may rightly leave none: the shard, the failing
    /// set and what is affected.
    pub matched: bool,
}

impl Chosen {
    pub fn new(
        session: &mut Session,
        invocation: &Invocation,
        choice: &Choice,
        filters: &[Filter],
    ) -> Result<Self, Refusal> {
        let suites = &session.listed;
        let matchers = filters.iter().map(|filter| filter.resolve(suites)).collect::<Result<Vec<_>, _>>()?;
        let folder = Matcher::Path(invocation.dir.clone());
        let ids = choice.ids.as_ref().map(|ids| IdSet::from_iter(ids.iter().map(String::as_str)));
        // The most that each filter took of any test.
        let mut hits = vec![Want::No; matchers.len()];
        let mut chosen =
            Self { selections: Vec::new(), events: Vec::new(), unproven: Vec::new(), matched: false };

        for (suite, target) in suites.iter().zip(&session.targets) {
            let mut selection = Selection::all(suite);
            if !suite.traits.check {
                if filters.iter().all(|filter| filter.path.is_none()) {
                    selection.keep(suite, folder.criterion(suite));
                }
                let criteria: Vec<_> = matchers.iter().map(|matcher| matcher.criterion(suite)).collect();
                selection.keep(suite, |test| {
                    let wants = criteria.iter().zip(&mut hits).map(|(criterion, hit)| {
                        let want = criterion(test);
                        if *hit != Want::Whole && want != Want::No {
                            hit.clone_from(&want);
                        }
                        want
                    });
                    wants.reduce(Want::or).unwrap_or(Want::Whole)
                });
                selection.keep(suite, |test| passes(&target.project.settings, test));
                ids.iter().for_each(|ids| selection.keep(suite, |test| ids.want(&test.id)));
                if let Some(sequence) = &choice.sequence {
                    let own = sequence.iter().filter(|key| key.suite == suite.key);
                    let own = IdSet::from_iter(own.map(|key| suite.reach(&key.id)));
                    selection.keep(suite, |test| own.want(&test.id));
                }
                chosen.matched |= !selection.is_empty();
                thin(suite, &mut selection, choice);
            }
            chosen.selections.push(selection);
        }
        chosen.accompany(suites, choice, &matchers, &folder);

        // A filter that names one listed test cannot be waiting behind another suite's broken file.
        let settled = |at: usize| matches!(matchers[at], Matcher::Id(..)) && hits[at] != Want::No;
        for (suite, events) in suites.iter().zip(&mut session.events) {
            let bears = |id: &str| {
                let hides = |(at, matcher): (usize, &Matcher)| matcher.may_miss(suite, id, settled(at));
                if matchers.is_empty() {
                    folder.may_miss(suite, id, false)
                } else {
                    matchers.iter().enumerate().any(hides)
                }
            };
            let relevant = |event: &Event| !matches!(event, Event::TestEnd(result) if !bears(&result.key.id));
            chosen.events.extend(std::mem::take(events).into_iter().filter(relevant));
        }
        let sure = session.troubles.is_empty()
            && chosen.failures() == 0
            && !choice.failing
            && choice.affected.is_none();
        for (filter, hit) in filters.iter().zip(hits) {
            match hit {
                Want::No if sure && !is_check(suites, &filter.text) => return Err(no_match(&filter.text)),
                Want::Inner(_) if !matches!(filter.resolve(suites)?, Matcher::Pattern(_)) => {
                    chosen.unproven.push(filter.text.clone());
                }
                _ => {}
            }
        }
        Ok(chosen)
    }

    /// A check runs when a test of its project does, or when it is asked for itself. A broad one is left
    /// out where the user has picked some of the project's tests.
    fn accompany(&mut self, suites: &[Listed], choice: &Choice, matchers: &[Matcher], folder: &Matcher) {
        for (at, check) in suites.iter().enumerate().filter(|(_, suite)| suite.traits.check) {
            let is_tested = |(suite, selection): (&Listed, &Selection)| {
                !suite.traits.check && suite.key.project == check.key.project && !selection.is_empty()
            };
            let named = |matcher: &Matcher| matches!(matcher, Matcher::Id(id, _) if check.history.tests.contains_key(&**id));
            let takes_all =
                |matcher: &Matcher| matches!(matcher, Matcher::Path(path) if is_within(&check.root, path));
            let picked = choice.failing
                || choice.ids.is_some()
                || !(matchers.iter().any(takes_all) || (matchers.is_empty() && takes_all(folder)));
            let (tested, spared) =
                (suites.iter().zip(&self.selections).any(is_tested), check.traits.broad && picked);
            let needed = (tested && !spared)
                || (choice.failing && !check.history.failing.is_empty())
                || matchers.iter().any(named)
                || choice.affected.iter().filter(|_| !choice.failing && !spared).any(|affected| {
                    check.tests.iter().any(|test| affected.want(&check.key, test) != Want::No)
                });
            if tested && !needed && !check.tests.is_empty() {
                let ids: Vec<_> = check.tests.iter().map(|test| &*test.id).collect();
                self.events.push(Event::info(format!("Left for a run of all tests: {}", ids.join(", "))));
            }
            self.selections[at].keep(check, |_| needed);
        }
    }

    /// How many entries failed while listing.
    pub fn failures(&self) -> usize {
        self.events
            .iter()
            .filter(|event| matches!(event, Event::TestEnd(result) if result.outcome.is_failure()))
            .count()
    }
}

fn is_check(suites: &[Listed], id: &str) -> bool {
    suites.iter().any(|suite| suite.traits.check && suite.history.tests.contains_key(id))
}

pub(crate) fn no_match(filter: &str) -> Refusal {
    Refusal::no_tests(format!("no test matches `{filter}`; `muster list` shows their ids"))
}

/// Applies the criteria that may rightly leave nothing.
fn thin(suite: &Listed, selection: &mut Selection, choice: &Choice) {
    if choice.failing {
        selection.keep_failing(suite);
    }
    if let Some(affected) = &choice.affected {
        selection.keep(suite, |test| affected.want(&suite.key, test));
    }
    if choice.failing || choice.affected.is_some() {
        selection.complete_chains(suite);
    }
    if let Some(shard) = choice.shard {
        shard.apply(suite, selection);
    }
}

/// Whether a test gets past `exclude` and `tag`. It needs one of the plain tags, and none of those with `!`.
pub(crate) fn passes(settings: &TestSettings, test: &Test) -> bool {
    let has = |tag: &str| test.tags.iter().any(|own| **own == *tag);
    let mut wanted = settings.tag.iter().filter(|tag| !tag.starts_with('!')).peekable();
    !settings.exclude.iter().any(|pattern| pattern.is_match(&test.id))
        && !settings.tag.iter().filter_map(|tag| tag.strip_prefix('!')).any(has)
        && (wanted.peek().is_none() || wanted.any(|tag| has(tag)))
}
