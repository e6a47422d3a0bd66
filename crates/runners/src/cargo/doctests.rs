//! Doctests as programs. rustdoc compiles them, the stand-in keeps them, and a worker then runs each like any
//! other test. They stay on a shelf until one of their inputs changes.

use super::arguments::Libtest;
use super::building::Build;
use super::doctest_inputs::Inputs;
use super::doctest_report::{Entry, Name, Report, Said};
use super::libtest;
use super::mutation::{Workshop, wrapper};
use super::stand_in::{self, KEEP_VARIABLE, Launch};
use crate::Context;
use crate::compiled::{Kept, Shelf};
use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, relative};
use muster_model::id::Repeats;
use muster_model::{Kind, Outcome, Status, Test};
use muster_supervise::Finished;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The file name of each kept program.
pub const PROGRAM: &str = "rust_out";

/// The most bytes of one package's programs that are kept after a run.
const SHELF_LIMIT: u64 = 512 << 20;

/// When more doctests than this are asked for by name, all are compiled, so that they can be kept.
const FEW: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Doctest {
    pub test: Test,
    pub job: Job,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    /// `number` picks it from a program of merged doctests.
    Run { program: Kept, number: Option<u32>, should_panic: bool },
    /// Compiling it, or ignoring it, was all there was to do.
    Settled(Outcome),
}

#[derive(Serialize, Deserialize)]
struct Index {
    inputs: Inputs,
    key: Digest,
    doctests: Vec<Doctest>,
}

/// All of a package's doctests, ready to run on another machine.
#[derive(Serialize, Deserialize)]
pub struct Compiled {
    id: Arc<str>,
    pub launch: Launch,
    dir: String,
    all: Vec<Doctest>,
    /// The path of each one's program.
    #[serde(skip)]
    pub programs: Vec<(Arc<str>, Utf8PathBuf)>,
}

/// One package's doctests.
pub struct Doctests {
    /// The id above them all.
    pub id: Arc<str>,
    context: Context,
    /// Without the arguments for libtest and the runner.
    launch: Launch,
    libtest: Libtest,
    /// Where they run.
    dir: String,
    shelf: Shelf,
    /// How many there were last time.
    expected: u32,
    all: OnceLock<Arc<[Doctest]>>,
    compiling: Mutex<()>,
}

impl Doctests {
    pub fn open(
        context: &Context,
        build: &Build,
        package: &str,
        launch: &Launch,
        workshop: Option<&Workshop>,
    ) -> Result<Self> {
        let rustdoc =
            stand_in::rustdoc(build.rustdoc.clone().map(Into::into), launch.env.get("CARGO").map(Into::into));
        let (mut words, mut for_libtest) = (vec![rustdoc.to_string_lossy().into_owned()], Vec::new());
        let mut given = launch.words.iter().cloned();
        while let Some(word) = given.next() {
            match word.as_str() {
                "--test-args" => for_libtest.extend(given.next()),
                "--test-runtool" | "--test-runtool-arg" | "--error-format" | "--color" => drop(given.next()),
                _ => words.push(word),
            }
        }
        if let Some(workshop) = workshop {
            // rustdoc does without the switch, but would search for it at each mention.
            let rustc = Path::new(&rustdoc).with_file_name("rustc");
            let switch =
                rustc.is_absolute().then(|| wrapper::linking(workshop.dir.as_ref(), rustc.as_ref(), &words));
            words.extend(switch.and_then(|switch| switch.ok()?.into_string().ok()));
            words.extend([format!("-Ldependency={}", workshop.dir), "--cap-lints=warn".into()]);
        }
        let dir =
            super::arguments::values(&words, "--test-run-directory").next().unwrap_or(&launch.dir).into();
        let kind = if workshop.is_some() { "doctests-mutated" } else { "doctests" };
        let mut doctests = Self {
            id: format!("{package}::doc").into(),
            context: context.clone(),
            launch: Launch { words, ..launch.clone() },
            libtest: Libtest::parse(&for_libtest),
            dir,
            shelf: Shelf::open(context.cache(), kind, &context.project.name)?,
            expected: 1,
            all: OnceLock::new(),
            compiling: Mutex::default(),
        };
        // What the workspace's own macros reach in doctests shows only while those are compiled.
        let mut own = build.messages.artifacts.iter().filter(|it| it.manifest_path.starts_with(&build.root));
        let must_compile = workshop.is_some() && own.any(|artifact| artifact.target.is_macro());
        if let Some(index) = doctests.shelf.index::<Index>().filter(|_| !must_compile) {
            doctests.expected = index.doctests.len() as u32;
            if programs(&index.doctests).all(|kept| doctests.shelf.has(kept))
                && doctests.key(&index.inputs) == index.key
            {
                doctests.all = OnceLock::from(Arc::from(index.doctests));
            }
        }
        Ok(doctests)
    }

    /// Compiles them, unless that is done.
    pub fn take_out(&self) -> Result<Compiled> {
        let failed = |failure| vec![Doctest { test: Test::new(self.id.clone()), job: Job::Settled(failure) }];
        let (mut all, mut programs) =
            (self.compiled(&[])?.map_or_else(failed, |all| all.to_vec()), Vec::new());
        for Doctest { test, job } in &mut all {
            if let Job::Run { program, .. } = job {
                programs.push((test.id.clone(), self.shelf.path(program)));
                *program = self.shelf.take_out(program);
            }
        }
        let launch = Launch { words: Vec::new(), ..self.launch.clone() };
        Ok(Compiled { id: self.id.clone(), launch, dir: self.dir.clone(), all, programs })
    }

    pub fn given(context: &Context, Compiled { id, launch, dir, all, .. }: Compiled) -> Result<Self> {
        Ok(Self {
            id,
            context: context.clone(),
            launch,
            libtest: Libtest::default(),
            dir,
            shelf: Shelf::open(context.cache(), "prebuilt", &context.project.name)?,
            expected: all.len() as u32,
            all: OnceLock::from(Arc::from(all)),
            compiling: Mutex::default(),
        })
    }

    fn key(&self, inputs: &Inputs) -> Digest {
        inputs.key(&self.context, &self.launch, &self.libtest)
    }

    /// The doctests by name where that is cheap or asked for, else one group.
    pub fn list(&self, exact: bool) -> Result<Result<Vec<Test>, Outcome>> {
        if let Some(all) = self.all.get() {
            return Ok(Ok(all.iter().map(|doctest| doctest.test.clone()).collect()));
        }
        if !exact {
            let source = super::arguments::values(&self.launch.words, "--test")
                .next()
                .and_then(|file| self.place(file));
            let group = Some(self.expected);
            return Ok(Ok(vec![Test {
                file: source.map(Into::into),
                unit: Some(self.id.clone()),
                group,
                ..Test::new(self.id.clone())
            }]));
        }
        let command = self.rustdoc(&[&self.libtest.selection[..], &["--list".into()]].concat());
        Ok(self.context.step(&command, "rustdoc --test", Kind::Build)?.map(|finished| {
            let stdout = String::from_utf8_lossy(&finished.stdout);
            let names = libtest::listed(&stdout).map(|name| (Name::parse(name), ()));
            // Until they are compiled, one worker is enough to wait for rustdoc.
            self.identify(names.collect())
                .map(|(test, ())| Test { unit: Some(self.id.clone()), ..test })
                .collect()
        }))
    }

    /// Whether they can run without being compiled first.
    pub fn are_ready(&self) -> bool {
        self.all.get().is_some()
    }

    /// At least those at or below these ids, or with none given all. The inner error is the failure of them all.
    pub fn compiled(&self, ids: &[&str]) -> Result<Result<Arc<[Doctest]>, Outcome>> {
        let _alone = self.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(all) = self.all.get() {
            return Ok(Ok(all.clone()));
        }
        // rustdoc splits its filters at blanks, so the last word of each id must do.
        let word = |id: &&str| {
            let below = id.strip_prefix(&*self.id).filter(|rest| !rest.is_empty())?;
            let below = below.split('#').next()?.trim_end_matches("::crate");
            let last = below.rsplit([':', '/', ' ']).next()?;
            last.starts_with(|c: char| c.is_alphanumeric() || c == '_').then(|| last.to_owned())
        };
        let words = ids.iter().map(word).collect::<Option<Vec<_>>>();
        if let Some(words) =
            words.filter(|words| (1..=FEW).contains(&words.len()) && self.libtest.selection.is_empty())
        {
            return Ok(self.compile(&words)?.map(Into::into));
        }
        let inputs = Inputs::find(&self.context);
        let key = self.key(&inputs);
        Ok(self.compile(&self.libtest.selection)?.map(|doctests| {
            let failed =
                |doctest: &Doctest| matches!(&doctest.job, Job::Settled(outcome) if outcome.is_failure());
            let index = Index { inputs, key, doctests };
            let mut sizes: Vec<_> = programs(&index.doctests).collect();
            sizes.dedup();
            let fits = sizes.iter().map(|kept| kept.size).sum::<u64>() <= SHELF_LIMIT;
            if fits && !index.doctests.iter().any(failed) && self.key(&index.inputs) == key {
                self.shelf.save(&index);
            }
            self.all.get_or_init(|| index.doctests.into()).clone()
        }))
    }

    /// The command that runs a kept program.
    pub fn command(&self, runner: &[String], program: &Kept, number: Option<u32>) -> Command {
        let mut command = self.launch.command(&[runner, &[self.shelf.path(program).into()]].concat());
        command.current_dir(&self.dir);
        command.envs(number.map(|number| (stand_in::MERGED_NUMBER_VARIABLE, number.to_string())));
        command
    }

    fn rustdoc(&self, for_libtest: &[String]) -> Command {
        let mut command = self.launch.command(&self.launch.words);
        for arg in self.libtest.modes.iter().chain(for_libtest) {
            command.arg(format!("--test-args={arg}"));
        }
        // The libraries' debug information is nine tenths of each program, and most of the time to link it.
        command.args(["--color=never", "-Cstrip=debuginfo"]);
        command.env_remove("RUST_TEST_NOCAPTURE").env_remove("RUST_TEST_SHUFFLE");
        command
    }

    /// Has rustdoc compile the doctests that libtest's arguments pick, into `bench`.
    fn report(&self, bench: &Utf8Path, for_libtest: &[String]) -> Result<Result<Report, Outcome>> {
        let command = |option: &[&str]| -> Result<Command> {
            let mut command = self.rustdoc(for_libtest);
            command.args(["--test-args=--show-output", "--test-args=--color=never"]).args(option);
            command.arg(std::env::current_exe()?).env(KEEP_VARIABLE, bench);
            Ok(command)
        };
        let mut finished = self.context.output(&command(&["--test-runtool"])?)?;
        let refuses =
            |finished: &Finished, words| finished.stdout.is_empty() && finished.stderr.contains(words);
        // Older toolchains have the option as an unstable one, and still older ones under another name.
        if refuses(&finished, "test-runtool") {
            let name = if refuses(&finished, "Unrecognized option") { "--runtool" } else { "--test-runtool" };
            finished = self.context.output(&command(&["-Zunstable-options", name])?)?;
            if refuses(&finished, "only accepted on the nightly") {
                // The doctests themselves must stay as stable as they were.
                let mut unlocked = command(&["-Zallow-features=", "-Zunstable-options", name])?;
                finished = self.context.output(unlocked.env("RUSTC_BOOTSTRAP", "1"))?;
            }
        }
        let report = Report::parse(&String::from_utf8_lossy(&finished.stdout));
        // The stand-in fails each doctest that it keeps, and with that rustdoc.
        let explained = |report: &Report| finished.status.success() || report.has_failure();
        Ok(report.filter(explained).ok_or_else(|| Outcome::failed(Kind::Build, finished.output().trim_end())))
    }

    fn compile(&self, selection: &[String]) -> Result<Result<Vec<Doctest>, Outcome>> {
        let (_bench, bench) = self.shelf.bench()?;
        let mut report = match self.report(&bench, selection)? {
            Ok(report) => report,
            Err(failure) => return Ok(Err(failure)),
        };
        // A doctest that should panic passes when the stand-in fails, so rustdoc shows no receipt for it.
        // Where there are several, they are compiled again one by one, and their order tells which is which.
        let silent: Vec<_> = report.silent().map(|entry| entry.name.clone()).collect();
        let mut owners = silent.clone();
        let mut spare = report.unclaimed(&bench)?;
        if silent.len() > 1 {
            let again = bench.join("again");
            std::fs::create_dir(&again)?;
            let lines = silent.iter().map(|name| format!("{})", name.line));
            let args: Vec<_> = lines.chain(["--test-threads=1".into()]).collect();
            let Ok(second) = self.report(&again, &args)? else {
                bail!("rustdoc could not compile its doctests twice")
            };
            owners = second.silent().map(|entry| entry.name.clone()).collect();
            spare = second.unclaimed(&again)?;
        }
        if owners.len() != spare.len() {
            bail!("rustdoc's report does not match the doctests that it compiled; try --no-doctests");
        }
        let spare: HashMap<_, _> = owners.into_iter().zip(spare).collect();

        let mut shelved = HashMap::<Utf8PathBuf, Kept>::new();
        let mut jobs = Vec::new();
        for Entry { name, said, should_panic, receipt, output } in report.entries.drain(..) {
            let kept = receipt.map(|(folder, number)| (bench.join(folder), number));
            let job = match (kept.or_else(|| Some((spare.get(&name)?.clone(), None))), said) {
                (Some((folder, number)), said) => {
                    if !shelved.contains_key(&folder) {
                        shelved.insert(folder.clone(), self.shelf.put(&folder.join(PROGRAM))?);
                    }
                    let should_panic = should_panic || said == Said::Ok;
                    Job::Run { program: shelved[&folder].clone(), number, should_panic }
                }
                (None, Said::Compiled) => Job::Settled(Outcome::of(Status::Passed)),
                (None, Said::Ignored) => Job::Settled(Outcome::of(Status::Skipped)),
                (None, Said::Ok) => {
                    bail!("rustdoc did not hand over the doctest at line {} of {}", name.line, name.file)
                }
                (None, Said::Failed) => Job::Settled(Outcome::failed(Kind::Build, output)),
            };
            jobs.push((name, job));
        }
        Ok(Ok(self.identify(jobs).map(|(test, job)| Doctest { test, job }).collect()))
    }

    /// Gives ids, which hold no line numbers: the doctests of one item are counted from the top.
    fn identify<T>(&self, mut named: Vec<(Name, T)>) -> impl Iterator<Item = (Test, T)> {
        named.sort_by(|a, b| a.0.cmp(&b.0));
        let mut repeats = Repeats::default();
        named.into_iter().map(move |(name, rest)| {
            let file = self.place(&name.file);
            let item = if name.item.is_empty() { "crate" } else { &name.item };
            let parts = [&*self.id, file.as_deref().unwrap_or(&name.file), item];
            let id: Arc<str> = repeats.unique(&parts.join("::")).into();
            (Test { file: file.map(Into::into), unit: Some(id.clone()), ..Test::new(id) }, rest)
        })
    }

    /// A path of rustdoc's, relative to the workspace root.
    fn place(&self, file: &str) -> Option<String> {
        relative(self.context.root(), &Utf8Path::new(&self.launch.dir).join(file))
    }
}

impl Drop for Doctests {
    fn drop(&mut self) {
        let index = self.shelf.index::<Index>();
        self.shelf.clear_but(index.iter().flat_map(|index| programs(&index.doctests)));
    }
}

fn programs(doctests: &[Doctest]) -> impl Iterator<Item = &Kept> {
    doctests.iter().filter_map(|doctest| match &doctest.job {
        Job::Run { program, .. } => Some(program),
        Job::Settled(_) => None,
    })
}
