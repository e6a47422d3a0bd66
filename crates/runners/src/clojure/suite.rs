//! One project's tests.

use super::deps::{Deps, Needs};
use super::jvm::{Launch, Pool};
use super::{Namespace, classpath, delegate, is_named_test, namespaces};
use crate::polylith::to_toml;
use crate::{Context, Listing, Query, Suite, lock};
use anyhow::Result;
use muster_files::upwards;
use muster_model::protocol::{Message, Request};
use muster_model::{Batch, Cohesion, Outcome, Seat, Test, Traits, id};
use muster_settings::{JvmMode, Value};
use muster_supervise::{Flow, Halt, Monitor, Peer, Worker};
use muster_syntax::clojure::Form;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Held while a project with a `:setup-fn` runs, since two set-ups may want the same port or database.
static SET_UP: Mutex<()> = Mutex::new(());

pub(super) struct ClojureSuite {
    context: Context,
    needs: Needs,
    test_dirs: Vec<String>,
    /// Where the JVM runs.
    dir: String,
    /// Polylith's merged `:test`; nil for a plain project.
    settings: Form,
    pool: Arc<Pool>,
    ready: Option<Arc<Ready>>,
}

/// What workers need, once the tests are listed.
struct Ready {
    /// None where only others' runners are used.
    launch: Option<Launch>,
    delegates: Option<delegate::Delegates>,
    files: HashMap<String, String>,
    /// The fields that every request has.
    fields: Vec<(&'static str, Form)>,
    sets_up: bool,
    shares_jvm: bool,
}

impl ClojureSuite {
    pub fn new(context: Context) -> Result<Self> {
        let (workspace, root) = (&context.workspace, &context.project.root);
        let (needs, test_dirs, dir, settings) = match workspace.polylith(root) {
            Some(polylith) => {
                let project = polylith.project(&workspace.tree, root, &context.settings().profiles)?;
                let test_dirs = project.test_dirs(polylith.bricks(&workspace.tree)?);
                (project.needs, test_dirs, polylith.root.clone(), project.settings)
            }
            None => {
                let deps = Deps::read(workspace.root(), root)?;
                let (mut needs, test) = (deps.base(), deps.plain_test(&workspace.tree));
                needs.add(&test);
                (needs, test.paths, root.clone(), Form::Nil)
            }
        };
        Ok(Self { context, needs, test_dirs, dir, settings, pool: Pool::shared(), ready: None })
    }

    /// `focus` as muster.toml and Polylith's `:test` have it together.
    fn focus(&self) -> Form {
        let theirs = to_toml(self.settings.get("focus"));
        Form::record(["include", "exclude", "var"].map(|key| {
            let lists = [self.context.settings().focus.get(key), theirs.get(key)].into_iter().flatten();
            let values =
                lists.flat_map(|list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice));
            (key, Form::strings(values.filter_map(Value::as_str).map(|name| name.trim_start_matches(':'))))
        }))
    }

    fn prepare(&self, found: &[Namespace], own: bool, others: &[&str]) -> Result<Result<Ready, Outcome>> {
        let context = &self.context;
        let classpath = match classpath::compute(context, &self.needs, self.settings.is_nil())? {
            Ok(classpath) => classpath,
            Err(failure) => return Ok(Err(failure)),
        };
        let launch =
            own.then(|| Launch::new(context, &self.dir, &self.needs.jvm_options, &classpath)).transpose()?;
        let delegates =
            (!others.is_empty()).then(|| delegate::Delegates::new(context, found, &classpath)).transpose()?;
        let hooks = ["setup-fn", "teardown-fn"]
            .map(|key| (key, self.settings.get(key).name().map_or(Form::Nil, |name| Form::Str(name.into()))));
        let fields = [("project", Form::Str(context.project.name.clone())), ("focus", self.focus())];
        Ok(launch.transpose().and_then(|launch| {
            Ok(Ready {
                launch,
                delegates: delegates.transpose()?,
                files: found
                    .iter()
                    .map(|namespace| (namespace.name.clone(), namespace.file.clone()))
                    .collect(),
                sets_up: !self.settings.get("setup-fn").is_nil(),
                fields: fields.into_iter().chain(hooks).collect(),
                shares_jvm: context.settings().jvm == JvmMode::InProcess,
            })
        }))
    }
}

impl Ready {
    /// A request about the namespaces of some ids, in the order in which they first appear.
    fn request<'a>(
        &self,
        kind: &str,
        ids: impl Iterator<Item = &'a str>,
        more: Vec<(&'static str, Form)>,
    ) -> String {
        let (mut wanted, mut places) = (Vec::<(&str, Vec<&str>)>::new(), HashMap::new());
        for id in ids {
            let name = id.split(id::SEPARATOR).next().unwrap_or(id);
            let at = *places.entry(name).or_insert(wanted.len());
            wanted.extend((at == wanted.len()).then_some((name, Vec::new())));
            wanted[at].1.push(id);
        }
        let namespaces = wanted.into_iter().filter_map(|(name, ids)| {
            let file = Form::Str(self.files.get(name)?.clone());
            Some(Form::record([
                ("namespace", Form::Str(name.into())),
                ("file", file),
                ("wanted", Form::strings(ids)),
            ]))
        });
        let own = [("type", Form::Keyword(kind.into())), ("namespaces", Form::Vector(namespaces.collect()))];
        Form::record(own.into_iter().chain(more).chain(self.fields.clone())).to_string()
    }
}

impl Suite for ClojureSuite {
    fn traits(&self) -> Traits {
        Traits { cohesion: Cohesion::Together, batch_cost: Duration::from_millis(500), ..Traits::default() }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let context = &self.context;
        let paths: HashSet<_> = query.within.iter().map(String::as_str).collect();
        let within = |file: &str| paths.is_empty() || upwards(file).any(|path| paths.contains(path));
        let mut found = namespaces(&context.workspace.tree, &self.test_dirs, within);
        if self.settings.is_nil() {
            // Unlike Polylith, a plain project may keep tests beside its source, and other code among its tests.
            let beside: Vec<_> =
                self.needs.paths.iter().filter(|path| !self.test_dirs.contains(path)).cloned().collect();
            found.extend(namespaces(&context.workspace.tree, &beside, |file| {
                is_named_test(file) && within(file)
            }));
            found.retain(|namespace| {
                is_named_test(&namespace.file)
                    || !namespace.tests.is_empty()
                    || namespace.name.contains("test")
            });
            let mut seen = HashSet::new();
            found.retain(|namespace| seen.insert(namespace.name.clone()));
        }
        let named: Vec<_> = self.settings.get("create-test-runner").names().collect();
        let others: Vec<_> =
            named.iter().copied().filter(|name| !delegate::BUILT_IN.contains(name)).collect();
        let own = named.is_empty() || others.len() < named.len();
        let Some(first) = found.first() else { return Ok(Listing::default()) };

        // Where macros may define tests, or their metadata matters, only loading a namespace tells.
        let by_metadata = !context.settings().tag.is_empty()
            || self.focus().entries().iter().any(|(_, names)| !names.items().is_empty());
        let (unsure, sure): (Vec<_>, Vec<_>) = found
            .iter()
            .filter(|_| own)
            .partition(|namespace| query.exact && (by_metadata || !namespace.plain));
        let mut listing = Listing::default();
        for Namespace { name, file, tests, .. } in sure {
            let in_file = Test { file: Some(file.as_str().into()), ..Test::new(name.as_str()) };
            if query.exact {
                listing.tests.extend(
                    tests.iter().map(|test| Test { id: format!("{name}::{test}").into(), ..in_file.clone() }),
                );
            } else {
                listing.tests.push(Test { group: Some(tests.len() as u32), ..in_file });
            }
        }
        if !unsure.is_empty() || !query.only_listing {
            let ready = match self.prepare(&found, own, &others)? {
                Ok(ready) => ready,
                Err(failure) => return Ok(Listing::failed(&context.key, failure)),
            };
            if let Some(launch) = ready.launch.as_ref().filter(|_| !unsure.is_empty()) {
                let mut peer = launch.start(None)?;
                peer.send(&ready.request(
                    "list",
                    unsure.iter().map(|namespace| &*namespace.name),
                    Vec::new(),
                ));
                let limit = context.settings().test_timeout.0.fixed();
                let answer =
                    peer.ask(&context.supervisor, &context.key, &Request::List { files: Vec::new() }, limit);
                listing.tests.extend(answer.tests);
                listing.events = answer.events;
                let places: HashMap<_, _> =
                    found.iter().enumerate().map(|(at, namespace)| (&*namespace.file, at)).collect();
                listing
                    .tests
                    .sort_by_key(|test| places.get(test.file.as_deref().unwrap_or_default()).copied());
            }
            self.ready = Some(Arc::new(ready));
        }
        let delegated =
            others.iter().map(|&name| Test { file: Some(first.file.as_str().into()), ..Test::new(name) });
        listing.tests.extend(delegated);
        // A project is set up once, and clojure.test expects to have its JVM to itself.
        let unit = context.key.label();
        listing.tests.iter_mut().for_each(|test| test.unit = Some(unit.clone()));
        Ok(listing)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let ready =
            self.ready.clone().ok_or_else(|| anyhow::anyhow!("the project's tests have not been listed"))?;
        Ok(Box::new(ClojureWorker { ready, pool: self.pool.clone(), seat, peer: None, shares: true }))
    }
}

struct ClojureWorker {
    ready: Arc<Ready>,
    pool: Arc<Pool>,
    seat: Seat,
    peer: Option<Peer>,
    /// Whether its JVM may come from another project, and go on to one.
    shares: bool,
}

impl Worker for ClojureWorker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let ready = &*self.ready;
        let _turn = ready.sets_up.then(|| lock(&SET_UP));
        self.shares &= ready.shares_jvm && !batch.fresh;
        let ids = || batch.items.iter().map(|item| &*item.id);
        // A constructor is a qualified symbol, and no namespace has a slash in its name.
        let is_constructor = |id: &&str| !id.contains(id::SEPARATOR) && id.contains('/');
        if let Some(launch) = ready.launch.as_ref().filter(|_| !ids().all(|id| is_constructor(&id))) {
            let warm =
                self.peer.take().or_else(|| self.shares.then(|| self.pool.take(launch, self.seat)).flatten());
            let peer = warm
                .map_or_else(|| launch.start(Some(self.seat)), Ok)
                .map_err(|error| Halt::Broken(error.to_string()))?;
            let peer = self.peer.insert(peer);
            let skip = Form::Set(batch.skip.iter().map(|id| Form::Str(id.to_string())).collect());
            let more = vec![("skip", skip), ("fail-fast", Form::Bool(batch.fail_fast))];
            peer.send(&ready.request("run", ids(), more));
            monitor.observe(Message::Wait);
            peer.answer(monitor, drop)?;
        }
        for constructor in ids().filter(is_constructor) {
            if let Some(delegates) = ready.delegates.as_ref().filter(|_| !monitor.is_decided()) {
                delegates.run(constructor, self.seat, monitor)?;
            }
        }
        Ok(Flow::Ready)
    }

    fn stop(&mut self, monitor: &mut Monitor) -> Result<(), Halt> {
        match (self.peer.take(), &self.ready.launch) {
            (Some(peer), Some(launch)) if self.shares => self.pool.put(launch, self.seat, peer),
            (Some(mut peer), _) => peer.stop(monitor)?,
            (None, _) => {}
        }
        Ok(())
    }
}
