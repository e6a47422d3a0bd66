//! Runners that `:create-test-runner` names. Each is one entry of the run, since Polylith's protocol gives
//! no more than a verdict.

use super::classpath::{self, Classpath};
use super::deps::Deps;
use super::jvm::Launch;
use super::{Namespace, namespaces};
use crate::Context;
use anyhow::{Context as _, Result};
use muster_files::{Tree, is_within, join};
use muster_model::protocol::Message;
use muster_model::{Kind, Outcome, Seat};
use muster_supervise::{Halt, Monitor, Worker};
use muster_syntax::clojure::Form;

/// The names of Polylith's own runner, whose place muster takes.
pub(super) const BUILT_IN: [&str; 2] =
    ["default", "polylith.clj.core.clojure-test-test-runner.interface/create"];

pub(super) struct Delegates {
    launch: Launch,
    /// What a constructor is given.
    options: Form,
    all_paths: Form,
}

impl Delegates {
    /// `selected` tells which bricks are to be tested, and whether the project itself is.
    pub fn new(
        context: &Context,
        selected: &[Namespace],
        project: &Classpath,
    ) -> Result<Result<Self, Outcome>> {
        let polylith = context.workspace.polylith(&context.project.root).context("not a Polylith project")?;
        let deps = Deps::read(context.root(), &polylith.root)?;
        if !deps.has_alias("poly") {
            let message = ":create-test-runner names a runner, but deps.edn has no :poly alias through which to find it";
            return Ok(Err(Outcome::failed(Kind::Setup, message)));
        }
        let mut needs = deps.base();
        needs.add(&deps.alias("poly"));
        let launch = match classpath::compute(context, &needs, true)? {
            Ok(classpath) => Launch::new(context, &polylith.root, &needs.jvm_options, &classpath)?,
            Err(failure) => {
                Err(Outcome { message: format!("for the :poly alias, {}", failure.message), ..failure })
            }
        };
        let paths = project.paths.iter().map(|path| context.workspace.path(path).into_string());
        let all_paths = Form::strings(paths.chain(project.libraries.iter().cloned()));
        let options = options(context, selected)?;
        Ok(launch.map(|launch| Self { launch, options, all_paths }))
    }

    pub fn run(&self, constructor: &str, seat: Seat, monitor: &mut Monitor) -> Result<(), Halt> {
        let mut peer = self.launch.start(Some(seat)).map_err(|error| Halt::Broken(error.to_string()))?;
        let request = Form::record([
            ("type", Form::Keyword("delegate".into())),
            ("constructor", Form::Symbol(constructor.into())),
            ("options", self.options.clone()),
            ("all-paths", self.all_paths.clone()),
        ]);
        peer.send(&request.to_string());
        monitor.observe(Message::Wait);
        peer.answer(monitor, drop)?;
        peer.stop(monitor)
    }
}

/// The part of Polylith's model of a workspace that runners go by.
fn options(context: &Context, selected: &[Namespace]) -> Result<Form> {
    let (tree, root) = (&context.workspace.tree, &context.project.root);
    let polylith = context.workspace.polylith(root).context("not a Polylith project")?;
    let (bricks, project) =
        (polylith.bricks(tree)?, polylith.project(tree, root, &context.settings().profiles)?);
    let text = |text: &str| Form::Str(text.into());
    let below = |dir: &str, paths: &[String]| {
        let prefix = join(dir, "");
        Form::strings(
            paths
                .iter()
                .filter(|path| !tree.under(path).is_empty())
                .map(|path| path.strip_prefix(&prefix).unwrap_or(path)),
        )
    };
    let sides = |source: Form, tests: Form| Form::record([("src", source), ("test", tests)]);
    let is_selected = |dirs: &[String]| {
        selected.iter().any(|namespace| dirs.iter().any(|dir| is_within(&namespace.file, dir)))
    };

    let of_kind = |kind: &str| {
        let described = bricks.iter().filter(|brick| brick.kind == kind).map(|brick| {
            Form::record([
                ("name", text(&brick.name)),
                ("type", text(kind)),
                (
                    "paths",
                    sides(below(&brick.dir, &brick.source.paths), below(&brick.dir, &brick.tests.paths)),
                ),
                (
                    "namespaces",
                    sides(describe(tree, &brick.source.paths), describe(tree, &brick.tests.paths)),
                ),
            ])
        });
        Form::Vector(described.collect())
    };
    let tested = Form::strings(
        project
            .tested
            .iter()
            .map(|&at| &bricks[at])
            .filter(|brick| is_selected(&brick.tests.paths))
            .map(|brick| &brick.name),
    );
    let test_dirs = project.test_dirs(bricks);
    let mut source_dirs = project.needs.paths.clone();
    source_dirs.retain(|path| !test_dirs.contains(path));
    let own_dirs: Vec<_> =
        source_dirs.iter().filter(|path| !root.is_empty() && is_within(path, root)).cloned().collect();
    let described = Form::record([
        ("name", text(&project.name)),
        ("alias", text(polylith.alias(&project.name).unwrap_or(&project.name))),
        ("type", text("project")),
        ("is-dev", Form::Bool(*root == polylith.root)),
        ("project-dir", text(context.dir().as_str())),
        ("paths", sides(below(&polylith.root, &source_dirs), below(&polylith.root, &test_dirs))),
        ("namespaces", sides(describe(tree, &own_dirs), describe(tree, &project.own_tests))),
        ("bricks-to-test", tested.clone()),
        ("bricks-to-test-all-sources", tested),
        ("projects-to-test", Form::strings(is_selected(&project.own_tests).then_some(&project.name))),
        ("test", project.settings.clone()),
    ]);
    let color_mode = text(if context.color { "dark" } else { "none" });
    let changes = context.workspace.changes.get().map(|changes| Form::strings(&changes.files));
    let changes = Form::record([("changed-files", changes.unwrap_or_default())]);
    let settings = [
        ("top-namespace", text(&polylith.top_namespace)),
        ("test", polylith.test(None)),
        ("color-mode", color_mode.clone()),
    ];
    let workspace = Form::record([
        ("ws-dir", text(context.workspace.path(&polylith.root).as_str())),
        ("settings", Form::record(settings)),
        ("components", of_kind("component")),
        ("bases", of_kind("base")),
        ("projects", Form::Vector(vec![described.clone()])),
        ("changes", changes.clone()),
        ("user-input", Form::record([("cmd", text("test"))])),
    ]);
    Ok(Form::record([
        ("workspace", workspace),
        ("project", described),
        ("changes", changes),
        ("test-settings", project.settings),
        ("is-verbose", Form::Bool(context.verbosity > 0)),
        ("color-mode", color_mode),
    ]))
}

fn describe(tree: &Tree, dirs: &[String]) -> Form {
    let described = namespaces(tree, dirs, |_| true).into_iter().map(|Namespace { name, file, .. }| {
        Form::record([
            ("name", Form::Str(name.clone())),
            ("namespace", Form::Str(name)),
            ("file-path", Form::Str(file)),
        ])
    });
    Form::Vector(described.collect())
}
