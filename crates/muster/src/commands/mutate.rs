//! `muster mutate`.

use super::mutation_report::MutationFiles;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::Shard;
use muster_engine::mutate::{MutateOptions, MutationObserver, mutate};
use muster_model::Refusal;
use muster_model::mutation::MutationEvent;
use muster_report::mutation::{Progress, listing, summary};
use muster_settings::{Coverage, Percent, SourcePattern, Table};

#[derive(Args)]
pub struct Mutate {
    /// Mutate only these files and folders; FILE:10-20 takes only those lines
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Which tests a mutant faces: off, all or per-test [default: per-test]
    #[arg(long, value_name = "MODE")]
    coverage: Option<Coverage>,
    /// Mutate only the lines that changed since this commit or branch
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Show the mutants, and run nothing
    #[arg(long)]
    list: bool,
    /// Reuse no earlier verdict
    #[arg(long)]
    fresh: bool,
    /// Exit with 1 if the score is lower
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// Set aside the TypeScript mutants that do not type-check
    #[arg(long)]
    typecheck: bool,
    /// How many workers [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=4096))]
    jobs: Option<u32>,
    /// Only the I-th of N parts of the mutants
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also write the report to a .json or .html file
    #[arg(long, value_name = "FILE")]
    report: Vec<Utf8PathBuf>,
    /// Send the work to a Remote Execution API cluster: grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
    /// Leave out doctests
    #[arg(long)]
    no_doctests: bool,
    /// Added to the runner's own command, as in `pytest …` or `cargo test …`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    runner_args: Vec<String>,
}

struct Display(Progress);

impl MutationObserver for Display {
    fn event(&mut self, event: &MutationEvent) {
        self.0.event(event);
    }

    fn tick(&mut self) {
        self.0.tick();
    }
}

impl Mutate {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let files = MutationFiles::new(&self.report)?;
        let mut command_line = Table::new();
        command_line.extend(self.jobs.map(|jobs| ("jobs".into(), jobs.into())));
        command_line.extend(self.no_doctests.then(|| ("no-doctests".into(), true.into())));
        let (workspace, terminal) = (shell.workspace(command_line)?, shell.terminal(false));
        let cluster = crate::cluster::connect(self.cluster.as_deref().filter(|_| !self.list), &workspace)?;
        let report = mutate(
            &workspace,
            &MutateOptions { cluster, ..self.options(shell)? },
            &mut Display(Progress::new(&terminal)),
        )?;

        let text = if self.list { listing(&report, &terminal) } else { summary(&report, &terminal) };
        files.present(shell, &report, &text)
    }

    fn options(&self, shell: &Shell) -> Result<MutateOptions> {
        let inside =
            |path: &str| muster_files::relative(&shell.root, &shell.root.join(&shell.dir).join(path));
        let source = |text: &String| {
            let (file, range) = text.split_at(SourcePattern::without_range(text).len());
            let found = [inside(file), muster_files::relative(&shell.root, &shell.root.join(file))]
                .into_iter()
                .flatten();
            let path = found.into_iter().find(|path| shell.root.join(path).exists());
            path.map(|path| path + range)
                .ok_or_else(|| Refusal::usage(format!("`{text}` is not a file or folder of this workspace")))
        };
        let mut paths = self.paths.iter().map(source).collect::<Result<Vec<_>, _>>()?;
        paths.extend((paths.is_empty() && !shell.dir.is_empty()).then(|| shell.dir.clone()));
        Ok(MutateOptions {
            invocation: shell.invocation(self.runner_args.clone()),
            paths,
            since: self.since.clone(),
            shard: self.shard,
            coverage: self.coverage,
            threshold: self.threshold,
            typecheck: self.typecheck,
            list: self.list,
            fresh: self.fresh,
            outputs: self.report.iter().filter_map(|file| inside(file.as_str())).collect(),
            ..MutateOptions::default()
        })
    }
}
