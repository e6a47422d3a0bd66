//! The variables and words with which npm would start a script's commands.

use super::Steps;
use crate::Context;
use crate::javascript::package::MANIFEST;
use crate::javascript::script::{NodeFlags, Word, join};
use crate::javascript::{Framework, coverage};
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_files::read_text;
use std::collections::BTreeMap;
use std::process::Command;

/// How to start a framework, with all words expanded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    /// The script's variables, and those that npm sets.
    pub env: BTreeMap<String, String>,
    pub node_flags: Vec<String>,
    /// The script's arguments, then the user's.
    pub args: Vec<String>,
}

impl Steps {
    /// The variables that npm gives a script.
    fn npm_env(&self, context: &Context) -> BTreeMap<String, String> {
        let inherited = context.env.get("PATH").cloned().or_else(|| std::env::var("PATH").ok());
        let bins = self.dir.ancestors().map(|dir| dir.join("node_modules/.bin")).filter(|dir| dir.is_dir());
        let path: Vec<_> = bins.map(Utf8PathBuf::into_string).chain(inherited).collect();
        let mut env = BTreeMap::from([("PATH".to_owned(), path.join(":"))]);
        if self.package.script.is_some() {
            env.insert("npm_lifecycle_event".into(), "test".into());
            env.insert("npm_package_json".into(), self.dir.join(MANIFEST).into());
            env.insert("INIT_CWD".into(), self.dir.to_string());
            env.extend(self.node_options().map(|options| ("NODE_OPTIONS".into(), options)));
            let manifest = &self.package.manifest;
            let own = ["name", "version"].map(|key| (key.to_owned(), &manifest[key]));
            let config = manifest["config"].as_object().into_iter().flatten();
            for (key, value) in config.map(|(key, value)| (format!("config_{key}"), value)).chain(own) {
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                env.extend((!value.is_null()).then(|| (format!("npm_package_{key}"), text)));
            }
        }
        env
    }

    /// `node-options` in the nearest `.npmrc` that has it.
    fn node_options(&self) -> Option<String> {
        let mut texts = self.dir.ancestors().filter_map(|dir| read_text(dir.join(".npmrc"), 1).ok());
        texts.find_map(|text| {
            let mut pairs = text.lines().filter_map(|line| line.split_once('='));
            let value = pairs.rfind(|(key, _)| key.trim() == "node-options")?.1.trim();
            let inner = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
            Some(inner('"').or(inner('\'')).unwrap_or(value).into())
        })
    }

    pub fn shell(&self, context: &Context, line: &str) -> Command {
        let mut command = context.shell(line);
        command.current_dir(&self.dir).envs(self.npm_env(context));
        command
    }

    /// What the script gives a framework. Call it after [`Prepared::run_before`], which may make its files.
    pub fn launch(&self, context: &Context, framework: Framework) -> Result<Launch> {
        let mut launch = Launch { env: self.npm_env(context), ..Launch::default() };
        if let Some(invocation) = self.invocation(framework) {
            let exports: String =
                invocation.env.iter().map(|word| format!("export {}; ", word.raw)).collect();
            for word in &invocation.env {
                let Some((name, value)) = word.assignment() else { continue };
                let read = Word { raw: format!("\"${name}\""), text: String::new() };
                let value = if word.substitutes() {
                    self.expand(context, &exports, &[read])?.concat()
                } else {
                    value.into()
                };
                launch.env.insert(name.into(), value);
            }
            launch.node_flags = self.expand(context, "", &invocation.node_flags)?;
            let preloads = coverage::preloads(&self.dir, &self.package, invocation);
            launch.node_flags.splice(..0, preloads.iter().map(|name| format!("--require={name}")));
            let (flags, _) = NodeFlags::split(&invocation.args);
            launch.args = self.expand(
                context,
                "",
                if framework == Framework::Node { flags } else { &invocation.args },
            )?;
        }
        launch.args.extend(context.args.iter().cloned());
        Ok(launch)
    }

    /// The words as the shell expands them.
    pub fn expand(&self, context: &Context, prelude: &str, words: &[Word]) -> Result<Vec<String>> {
        if !words.iter().any(|word| word.substitutes() || word.globs()) {
            return Ok(words.iter().map(|word| word.text.clone()).collect());
        }
        let line = format!("{prelude}for word in {}; do printf '%s\\0' \"$word\"; done", join(words));
        let printed = context.output(&self.shell(context, &line))?.stdout;
        Ok(String::from_utf8_lossy(&printed).split_terminator('\0').map(Into::into).collect())
    }
}
