//! Which `tsc` steps of a script muster's transpiler and type check can stand in for.

use super::Steps;
use crate::javascript::files::normalize;
use crate::javascript::node::Patterns;
use crate::javascript::script::Step;
use crate::javascript::tsconfig::Tsconfig;
use crate::javascript::{Framework, configs};
use camino::Utf8PathBuf;

impl Steps {
    /// Whether muster's transpiler and type check do all that a step is there for.
    pub(super) fn takes_over(&mut self, step: &Step) -> bool {
        let Some((config, emits)) = Tsconfig::of_step(&self.dir, step) else { return false };
        if emits && (config.targets_es5() || config.emits_from_types()) {
            return false;
        }
        let node = self.script.invocation(Framework::Node).map(|node| Patterns::of(&self.dir, &node.args));
        let patterns = node.or_else(|| self.mocha_patterns(&config));
        let tests =
            patterns.filter(|_| emits).map(|patterns| patterns.emitted_by(&config)).unwrap_or_default();
        let alone = config.merged.references.is_empty() && !self.script.invocations.is_empty();
        let replaced = alone && (!emits || (!tests.is_empty() && !self.needs_output(&config, &tests)));
        self.checked.extend(replaced.then(|| config.path.clone()));
        self.compiled.extend((!tests.is_empty()).then_some(config));
        replaced
    }

    /// What mocha's command line names in the output of a tsconfig. A config of its own could name more.
    pub fn mocha_patterns(&self, config: &Tsconfig) -> Option<Patterns> {
        let mocha = self.script.invocation(Framework::Mocha)?;
        if !configs::MOCHA.texts(&self.dir, &self.package, &mocha.args).is_empty() {
            return None;
        }
        Patterns::of_mocha(&self.dir, &mocha.args, &config.out_dir()?)
    }

    /// Whether the package has mocha settings of its own, which a parent's are not.
    pub fn configures_mocha(&self) -> bool {
        let mut entries = self.dir.read_dir_utf8().into_iter().flatten().flatten();
        !self.package.manifest["mocha"].is_null()
            || entries.any(|entry| entry.file_name().starts_with(".mocharc"))
    }

    /// Whether anything but an import could want the files that `tsc` writes.
    fn needs_output(&self, config: &Tsconfig, tests: &[Utf8PathBuf]) -> bool {
        let out_dir = config.out_dir().unwrap_or_else(|| config.dir().into());
        let is_output = |file: &&str| normalize(&self.dir.join(file)).starts_with(&out_dir);
        let starts_programs = |test: &Utf8PathBuf| {
            let text = std::fs::read_to_string(test).unwrap_or_default();
            ["child_process", "worker_threads", "execa"].iter().any(|module| text.contains(module))
        };
        let name = out_dir.file_name().unwrap_or_default();
        let mut steps = self.script.before.iter().chain(&self.script.after);
        self.package.entry_points().iter().any(is_output)
            || self.script.invocations.len() > 1
            || tests.iter().any(starts_programs)
            || steps.any(|step| {
                step.line.contains(name) && !step.line.starts_with("rm ") && !step.line.starts_with("rimraf ")
            })
    }
}
