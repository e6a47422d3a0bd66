//! What a worker asks of muster while it loads code.

use super::compile::Compiler;
use crate::Context;
use crate::javascript::detect::is_source;
use crate::javascript::loader::Loader;
use crate::javascript::script::NodeFlags;
use crate::lock;
use camino::{Utf8Path, Utf8PathBuf};
use muster_syntax::javascript::{Format, SourceError, call_at, needs_transpiling};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

#[derive(Deserialize)]
#[serde(tag = "about", rename_all = "lowercase")]
enum Question {
    Compile {
        path: Utf8PathBuf,
    },
    /// These files and their imports will be asked for, one by one.
    Expect {
        paths: Vec<Utf8PathBuf>,
    },
    /// A JavaScript file's text with probes.
    Probe {
        path: Utf8PathBuf,
    },
    /// For an import that Node has not found.
    Resolve {
        importer: Utf8PathBuf,
        specifier: String,
        format: Format,
    },
    /// The `type` of the package that holds a file.
    Type {
        path: Utf8PathBuf,
    },
    /// Where a place in transpiled code is in the source.
    Origin(Place),
    /// The text of the call at a place in the source.
    Call(Place),
    /// The line at a place in the source, with a mark.
    Frame(Place),
    /// Whether a module is a TypeScript loader whose place muster takes.
    Loader {
        name: String,
    },
    /// Flags for Node from a framework's config. The answer is whether they are news.
    Flags {
        flags: Vec<String>,
    },
    /// How many results a whole file has given.
    Count {
        file: String,
        tests: u32,
    },
    /// What later workers need not find out again.
    Learn {
        facts: Value,
    },
}

#[derive(Deserialize)]
struct Place {
    path: Utf8PathBuf,
    line: u32,
    column: u32,
}

impl Place {
    /// The source, and the place's offset in it.
    fn read(&self) -> Option<(String, usize)> {
        let source = std::fs::read_to_string(&self.path).ok()?;
        let start: usize =
            source.split_inclusive('\n').take((self.line as usize).checked_sub(1)?).map(str::len).sum();
        let mut units = 1;
        let letters = source[start..].chars().take_while(|letter| {
            units += letter.len_utf16() as u32;
            units <= self.column
        });
        let offset = start + letters.map(char::len_utf8).sum::<usize>();
        Some((source, offset))
    }
}

pub struct Service {
    context: Context,
    /// Whether the workspace has anything to transpile. If not, Node's loaders are left as they are.
    pub has_typescript: bool,
    /// The tsconfigs whose output is not written, or not to be trusted.
    compiled: Vec<Utf8PathBuf>,
    project: Option<Utf8PathBuf>,
    pub(super) keeps_loader: bool,
    settings: Mutex<NodeFlags>,
    /// Made anew when the settings change: a framework loads code before its config is known.
    compiler: Mutex<Option<Arc<Compiler>>>,
    flags: OnceLock<Vec<String>>,
    learnt: Mutex<Value>,
    counts: Mutex<Vec<(String, u32)>>,
}

impl Service {
    pub fn new(context: &Context, compiled: Vec<Utf8PathBuf>, loader: Loader) -> Self {
        let transpiled = |file: &String| needs_transpiling(Utf8Path::new(file)) && is_source(file);
        Self {
            has_typescript: context.workspace.tree.under("").iter().any(transpiled),
            context: context.clone(),
            compiled,
            project: loader.project,
            keeps_loader: loader.stays,
            settings: Mutex::default(),
            compiler: Mutex::default(),
            flags: OnceLock::new(),
            learnt: Mutex::default(),
            counts: Mutex::default(),
        }
    }

    /// Takes note of the flags that bear on loading.
    pub(super) fn configure(&self, loader: bool, conditions: Option<&[String]>) {
        let (mut compiler, mut settings) = (lock(&self.compiler), lock(&self.settings));
        let before = settings.clone();
        settings.loader |= loader;
        if let Some(conditions) = conditions {
            settings.conditions = conditions.into();
        }
        compiler.take_if(|_| *settings != before);
    }

    pub fn learnt(&self) -> Value {
        lock(&self.learnt).clone()
    }

    pub fn take_counts(&self) -> Vec<(String, u32)> {
        std::mem::take(&mut lock(&self.counts))
    }

    /// The flags for Node that a framework's config has named.
    pub fn flags(&self) -> Option<&[String]> {
        self.flags.get().map(Vec::as_slice)
    }

    fn compiler(&self) -> Arc<Compiler> {
        let make =
            || Compiler::new(&self.context, &lock(&self.settings), &self.compiled, self.project.as_deref());
        lock(&self.compiler).get_or_insert_with(|| Arc::new(make())).clone()
    }

    /// Compiles ahead of a worker that loads every file, on a core that would stand idle meanwhile.
    fn expect(self: &Arc<Self>, mut paths: Vec<Utf8PathBuf>) {
        let (service, mut seen) = (Arc::downgrade(self), HashSet::new());
        paths.reverse();
        std::thread::spawn(move || {
            while let Some((path, service)) = paths.pop().zip(service.upgrade()) {
                if needs_transpiling(&path) && seen.insert(path.clone()) {
                    paths.extend(
                        service.compiler().compile(&path).iter().flat_map(|it| it.links.values().cloned()),
                    );
                }
            }
        });
    }

    pub(super) fn answer(self: &Arc<Self>, question: &[u8]) -> Value {
        let Ok(question) = serde_json::from_slice(question) else { return Value::Null };
        match question {
            Question::Compile { path } => match self.compiler().compile(&path) {
                Ok(module) => json!(*module),
                Err(error) => json!({ "error": error }),
            },
            Question::Expect { .. } if self.keeps_loader => Value::Null,
            Question::Expect { paths } => {
                self.expect(paths);
                Value::Null
            }
            Question::Probe { path } => {
                json!(
                    std::fs::read_to_string(&path)
                        .ok()
                        .and_then(|source| self.compiler().probed(&path, &source))
                )
            }
            Question::Resolve { importer, specifier, format } => {
                json!(self.compiler().fallback(&importer, &specifier, format))
            }
            Question::Type { path } => json!(self.compiler().package_type(&path)),
            Question::Origin(place) => json!(self.compiler().origin(&place.path, place.line, place.column)),
            Question::Call(place) => json!(
                place.read().and_then(|(source, at)| call_at(&place.path, &source, at).map(str::to_owned))
            ),
            Question::Frame(place) => {
                json!(place.read().map(|(source, at)| SourceError::at(&place.path, &source, at, "").frame))
            }
            Question::Loader { name } => {
                let is_loader = NodeFlags::is_typescript_loader(&name);
                self.configure(is_loader, None);
                json!(is_loader && !self.keeps_loader)
            }
            Question::Flags { flags } => json!(self.flags.set(flags).is_ok()),
            Question::Count { file, tests } => {
                lock(&self.counts).push((file, tests));
                Value::Null
            }
            Question::Learn { facts } => {
                *lock(&self.learnt) = facts;
                Value::Null
            }
        }
    }
}
