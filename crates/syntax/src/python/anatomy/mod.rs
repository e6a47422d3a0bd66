//! The functions of a module with their digests, and the modules that it imports.
//!
//! A function inside another is part of the outer one. Signatures, decorators and docstrings can be read
//! without a call, so they belong to the top level.

mod links;

use crate::anatomy::{Anatomist, Anatomy, Layout, Linker, Part, Role, digest, tidy};
use crate::{SyntaxError, tree};
use blake3::Hasher;
use std::collections::HashMap;
use tree_sitter::Node;

/// What a comment holds when Python or some tool obeys it.
const DIRECTIVES: [&str; 7] = ["#!", "coding:", "coding=", "type:", "pragma:", "doctest:", "cython:"];

/// Decorators that are known to cache nothing.
const PLAIN_DECORATORS: [&str; 12] = [
    "staticmethod",
    "classmethod",
    "property",
    "setter",
    "abstractmethod",
    "overload",
    "override",
    "fixture",
    "mark",
    "patch",
    "skip",
    "contextmanager",
];

const STORING: [&str; 8] = ["setdefault", "append", "add", "update", "insert", "put", "set", "setattr"];
const IMPORTING: [&str; 5] =
    ["import_module", "__import__", "import_string", "walk_packages", "iter_modules"];

/// Calls that import the module which their first argument names.
const NAMING: [&str; 4] = ["importorskip", "DocTestSuite", "loadTestsFromName", "resolve_name"];

/// Modules and functions through which code reaches files that it does not import.
const FAR_MODULES: [&str; 8] =
    ["subprocess", "runpy", "ctypes", "cffi", "django", "pexpect", "pkg_resources", "glob"];
const FAR_NAMES: [&str; 12] = [
    "system",
    "popen",
    "create_subprocess_exec",
    "create_subprocess_shell",
    "listdir",
    "scandir",
    "iterdir",
    "glob",
    "rglob",
    "spec_from_file_location",
    "entry_points",
    "pytester",
];

pub struct Python;

impl Anatomist for Python {
    fn extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn import_pattern(&self) -> Option<&'static str> {
        Some(r"(?m)^[ \t]*(?:from +([A-Za-z_][\w.]*) +import[\s(]*(\w+)?|import +([\w.]+))")
    }

    fn dissect(&self, _path: &str, source: &str) -> Result<Anatomy, SyntaxError> {
        let source = &source.replace("\r\n", "\n");
        let tree = super::grammar::parse(source)?;
        let anatomy = Anatomy { parts: vec![Part::default()], ..Anatomy::default() };
        let mut reader = Reader { source, anatomy, top: Hasher::new(), repeats: HashMap::new() };
        reader.read(tree.root_node());
        let mut anatomy = reader.anatomy;
        anatomy.parts[0].digest = digest(&reader.top);
        tidy(&mut anatomy.imports);
        anatomy.parts.iter_mut().for_each(|part| tidy(&mut part.mentions));
        Ok(anatomy)
    }

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a> {
        Box::new(links::Modules::new(layout))
    }
}

/// Where a node stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The function whose body holds it.
    function: Option<usize>,
    class: Option<usize>,
    /// The name whose value it is part of.
    binding: Option<usize>,
}

enum Step<'t> {
    Enter(Node<'t>, Place),
    Leave(Place),
    Close(usize),
}

struct Reader<'s> {
    source: &'s str,
    anatomy: Anatomy,
    top: Hasher,
    repeats: HashMap<String, u32>,
}

impl<'s> Reader<'s> {
    fn text(&self, node: Node) -> &'s str {
        &self.source[node.byte_range()]
    }

    fn field(&self, node: Node, name: &str) -> &'s str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn add(&mut self, part: Part) -> usize {
        self.anatomy.parts.push(part);
        self.anatomy.parts.len() - 1
    }

    /// Walks with a stack of its own, since generated code nests deeply.
    fn read(&mut self, root: Node) {
        let (mut steps, mut body) = (vec![Step::Enter(root, Place::default())], Hasher::new());
        while let Some(step) = steps.pop() {
            let (node, place) = match step {
                Step::Enter(node, place) => (node, place),
                Step::Leave(place) => {
                    if place.function.is_some() { &mut body } else { &mut self.top }.update(b")");
                    continue;
                }
                Step::Close(function) => {
                    self.anatomy.parts[function].digest = digest(&std::mem::take(&mut body));
                    continue;
                }
            };
            let inner = self.notice(node, place);
            let hasher = if place.function.is_some() { &mut body } else { &mut self.top };
            if !hash(node, self.source, hasher) {
                continue;
            }
            let opens = inner.function.filter(|_| place.function.is_none());
            steps.extend((node.kind() != "parenthesized_expression").then_some(Step::Leave(place)));
            steps.extend(opens.map(Step::Close));
            let first = steps.len();
            for child in node.children(&mut node.walk()) {
                match opens {
                    Some(_) if child.kind() == "block" => {
                        let docstring = child
                            .named_children(&mut child.walk())
                            .find(|first| !first.is_extra())
                            .filter(|first| is_text(*first));
                        let place_of = |statement| if Some(statement) == docstring { place } else { inner };
                        steps.extend(
                            child
                                .named_children(&mut child.walk())
                                .map(|statement| Step::Enter(statement, place_of(statement))),
                        );
                    }
                    Some(_) => steps.push(Step::Enter(child, place)),
                    None if !is_punctuation(child, node) => steps.push(Step::Enter(child, inner)),
                    None => {}
                }
            }
            if opens.is_some() {
                steps[first..]
                    .sort_by_key(|step| !matches!(step, Step::Enter(_, place) if place.function.is_none()));
            }
            steps[first..].reverse();
        }
    }

    /// Notes what a node says, and gives the place of its children.
    fn notice(&mut self, node: Node, place: Place) -> Place {
        let outside = place.function.is_none();
        match node.kind() {
            "function_definition" if outside => return self.function(node, place),
            "class_definition" if outside => {
                let bases = node.child_by_field_name("superclasses").into_iter().flat_map(tree::descendants);
                let mentions = bases
                    .filter(|base| base.kind() == "identifier")
                    .map(|base| self.text(base).into())
                    .collect();
                let name = self.field(node, "name");
                let key = place
                    .class
                    .map_or(name.into(), |outer| format!("{}.{name}", self.anatomy.parts[outer].key));
                let class =
                    self.add(Part { role: Role::Name, key, name: name.into(), mentions, ..Part::default() });
                return Place { class: Some(class), ..place };
            }
            "assignment" if outside => {
                let name = self.field(node, "left").rsplit('.').next().unwrap_or_default().into();
                return Place {
                    binding: Some(self.add(Part { role: Role::Name, name, ..Part::default() })),
                    ..place
                };
            }
            "assignment" | "augmented_assignment" => {
                let stores = node
                    .child_by_field_name("left")
                    .is_some_and(|left| left.kind() != "identifier" && left.kind() != "pattern_list");
                self.part(place).keeps |= stores;
            }
            "global_statement" | "nonlocal_statement" => self.part(place).keeps = true,
            // Whether a function is a generator shows when it is called, before any of it runs.
            "yield" if node.is_named() => {
                self.top.update(format!("yield {:?}", place.function).as_bytes());
            }
            "call" => self.call(node, place),
            "lambda" => {
                place.binding.into_iter().for_each(|binding| self.anatomy.parts[binding].anonymous = true)
            }
            "identifier" => self.mention(self.text(node), place),
            "import_statement" | "import_from_statement" => self.import(node),
            "aliased_import" => {
                let of = self.field(node, "name").rsplit('.').next().unwrap_or_default().into();
                self.add(Part {
                    role: Role::Name,
                    name: self.field(node, "alias").into(),
                    mentions: vec![of],
                    ..Part::default()
                });
            }
            "string" => self.string(node, place),
            "comment" if DIRECTIVES.iter().any(|directive| self.text(node).contains(directive)) => {
                self.top.update(self.text(node).replace(' ', "").as_bytes());
            }
            _ => {}
        }
        place
    }

    fn part(&mut self, place: Place) -> &mut Part {
        &mut self.anatomy.parts[place.function.unwrap_or(0)]
    }

    fn function(&mut self, node: Node, place: Place) -> Place {
        let siblings = node.parent().filter(|parent| parent.kind() == "decorated_definition");
        let decorators: Vec<_> = siblings
            .iter()
            .flat_map(|parent| parent.named_children(&mut parent.walk()).collect::<Vec<_>>())
            .filter(|child| child.kind() == "decorator")
            .map(|decorator| self.text(decorator).split('(').next().unwrap_or_default())
            .collect();
        // A compiler takes these over, so they get no probe, and count as the top level.
        if decorators.iter().any(|decorator| is_compiling(decorator)) {
            return place;
        }
        let name = self.field(node, "name");
        let key =
            place.class.map_or(name.into(), |class| format!("{}.{name}", self.anatomy.parts[class].key));
        let repeat = self.repeats.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        let key = if *repeat > 1 { format!("{key}#{repeat}") } else { key };
        let at = self.add(Part {
            role: Role::Function,
            key,
            name: name.into(),
            probe: node.start_position().row as u32 + 1,
            wrapped: decorators.iter().any(|decorator| {
                !decorator.split(['@', '.']).any(|word| PLAIN_DECORATORS.contains(&word.trim()))
            }),
            ..Part::default()
        });
        if let Some(class) = place.class.filter(|_| is_special(name)) {
            self.anatomy.parts[class].members.push(at as u32);
        }
        Place { function: Some(at), binding: None, ..place }
    }

    fn call(&mut self, node: Node, place: Place) {
        let callee = self.field(node, "function").rsplit('.').next().unwrap_or_default();
        let first = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
        let named = first.filter(|first| first.kind() == "string" && NAMING.contains(&callee));
        self.anatomy.imports.extend(named.map(|name| content(name, self.source).to_owned()));
        let part = self.part(place);
        part.keeps |= place.function.is_some() && STORING.contains(&callee);
        // The shim sees where the other ways to import lead.
        part.dynamic |= callee == "__import__";
        if place.function.is_none() && callee.len() < 100 {
            part.mentions.push(callee.into());
        }
        place.binding.into_iter().for_each(|binding| self.anatomy.parts[binding].wrapped = true);
    }

    fn mention(&mut self, name: &str, place: Place) {
        if FAR_NAMES.contains(&name) || IMPORTING.contains(&name) {
            self.anatomy.doubt.get_or_insert_with(|| format!("uses {name}"));
        }
        if let Some(at) = place.function.or(place.binding).filter(|_| !is_special(name)) {
            self.anatomy.parts[at].mentions.push(name.into());
        }
    }

    fn import(&mut self, node: Node) {
        let from = self.field(node, "module_name");
        let dot = if from.is_empty() || from.ends_with('.') { "" } else { "." };
        let mut names: Vec<_> = node
            .children_by_field_name("name", &mut node.walk())
            .map(|name| format!("{from}{dot}{}", self.text(name.child_by_field_name("name").unwrap_or(name))))
            .collect();
        if names.is_empty() {
            names.push(format!("{from}{dot}*"));
        }
        if let Some(far) =
            names.iter().filter_map(|name| name.split('.').next()).find(|name| FAR_MODULES.contains(name))
        {
            self.anatomy.doubt.get_or_insert_with(|| format!("uses {far}"));
        }
        self.anatomy.imports.append(&mut names);
    }

    /// A string may name a module, as in `mock.patch`, or hold the imports of a doctest.
    fn string(&mut self, node: Node, place: Place) {
        let text = content(node, self.source);
        let is_name =
            |word: &&str| word.len() < 200 && word.chars().all(|c| c.is_alphanumeric() || "._:/".contains(c));
        if is_name(&text) && text.contains('.') && !text.starts_with('.') {
            self.anatomy.imports.push(text.trim_end_matches(".py").replace([':', '/'], "."));
        }
        for line in text.lines().filter_map(|line| line.trim_start().strip_prefix(">>> ")) {
            let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
            match words[..] {
                ["import", ref names @ ..] => {
                    self.anatomy.imports.extend(names.iter().map(|&name| name.into()))
                }
                ["from", from, "import", ref names @ ..] => {
                    self.anatomy.imports.extend(names.iter().map(|name| format!("{from}.{name}")))
                }
                _ => {}
            }
        }
        for name in tree::descendants(node).filter(|inner| inner.kind() == "identifier") {
            self.mention(self.text(name), place);
        }
    }
}

/// `probes.py` in the shim makes the same choice.
fn is_compiling(decorator: &str) -> bool {
    ["jit", "vectorize", "cython", "torch.", "tf.function", "kernel"]
        .iter()
        .any(|word| decorator.contains(word))
}

fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

fn is_text(statement: Node) -> bool {
    let is_string = |node: Node| matches!(node.kind(), "string" | "concatenated_string");
    is_string(statement)
        || (statement.kind() == "expression_statement" && statement.named_child(0).is_some_and(is_string))
}

fn content<'s>(string: Node, source: &'s str) -> &'s str {
    let ends = string.child(0).zip(string.children(&mut string.walk()).last());
    ends.and_then(|(start, end)| source.get(start.end_byte()..end.start_byte())).unwrap_or_default()
}

/// Whether a token is one that formatters add and drop. A comma counts where it makes a tuple of one.
fn is_punctuation(token: Node, parent: Node) -> bool {
    let lists = ["argument_list", "parameters", "list", "set", "dictionary", "import_from_statement"];
    let items = || parent.named_children(&mut parent.walk()).filter(|item| !item.is_extra()).count();
    match token.kind() {
        "(" | ")" | ";" => true,
        "," if parent.kind() == "subscript" => false,
        "," => parent.named_child_count() > 8 || lists.contains(&parent.kind()) || items() > 1,
        _ => false,
    }
}

/// Adds what a node itself means to a digest, and says whether its children are still to come.
fn hash(node: Node, source: &str, hasher: &mut Hasher) -> bool {
    let mut add = |kind: &str, text: &str| {
        hasher.update(kind.as_bytes()).update(&text.len().to_le_bytes()).update(text.as_bytes());
    };
    match node.kind() {
        "comment" | "line_continuation" => {}
        "parenthesized_expression" => return true,
        "string" => {
            let prefix = source[node.byte_range()].split(['"', '\'']).next().unwrap_or_default();
            add(&prefix.to_ascii_lowercase(), content(node, source));
        }
        kind if node.child_count() == 0 => add(kind, &source[node.byte_range()]),
        kind => {
            add(kind, "(");
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests;
