//! Weaves the switches in. The text keeps its line numbers, and says where each switch and mutant went, so
//! that the compiler's errors can be traced back.

use super::{Form, parse};
use crate::mutation::{Host, weave};
use crate::tree;
use muster_model::mutation::Mutant;
use std::fmt::Write;
use std::ops::Range;
use tree_sitter::Node;

/// Each host mentions a variable of this name and its first mutant's number. The compiler lists the variables
/// that it read, and so tells which hosts `cfg` left in.
pub const SEEN: &str = "MUSTER_SEEN_";

/// These bracket a region while the text is woven. They are noncharacters, which no source holds.
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';

/// The form of a host that stands for a whole function, and gets no switch.
const FUNCTION: u8 = u8::MAX;

/// The form of a host that is the brace that opens a loop's body. A loop may have no switch to count its turns.
const LOOP: u8 = FUNCTION - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// One mutant's own code.
    Arm,
    /// A switch, with its arms and the original code.
    Host,
    Function,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub part: Part,
    /// In the instrumented text.
    pub span: Range<usize>,
    /// By number. A function has none of its own.
    pub mutants: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Instrumented {
    pub text: String,
    pub regions: Vec<Region>,
}

pub fn instrument(source: &str, mutants: &[&Mutant]) -> Instrumented {
    let tree = parse(source).ok().filter(|_| !mutants.is_empty() && !source.contains([OPEN, CLOSE]));
    let Some(tree) = tree else { return Instrumented { text: source.into(), regions: Vec::new() } };
    let others = tree::descendants(tree.root_node()).filter_map(|node| match node.kind() {
        "function_item" => Some((node.byte_range(), FUNCTION)),
        "loop_expression" | "while_expression" if can_count(node, source) => {
            Some((node.child_by_field_name("body")?.child(0)?.byte_range(), LOOP))
        }
        _ => None,
    });
    let others: Vec<_> = others.map(|(host, form)| Mutant { host, form, ..Mutant::default() }).collect();
    let mut weaver = Weaver { flat: flatten(source, &tree), regions: Vec::new() };
    let marked =
        weave(source, mutants.iter().copied().chain(&others), |host, inner| weaver.switch(host, &inner));
    unmark(&marked, weaver.regions)
}

/// Whether a loop runs at run time only, and can have a statement at its start.
fn can_count(looping: Node, source: &str) -> bool {
    let body = looping.child_by_field_name("body").map_or("", |body| &source[body.start_byte() + 1..]);
    let mut outer = std::iter::successors(looping.parent(), Node::parent);
    let item = outer.find(|node| node.kind().ends_with("_item") || node.kind() == "const_block");
    let is_runtime =
        |item: Node| item.kind() == "function_item" && !super::finder::has_modifier(item, "const", source);
    item.is_some_and(is_runtime) && !body.trim_start().starts_with("#!")
}

struct Weaver {
    flat: String,
    regions: Vec<Region>,
}

impl Weaver {
    fn mark(&mut self, part: Part, mutants: Vec<u32>, text: &str) -> String {
        self.regions.push(Region { part, span: 0..0, mutants });
        format!("{OPEN}{} {text}{CLOSE}", self.regions.len() - 1)
    }

    fn switch(&mut self, host: &Host, inner: &str) -> String {
        match host.form {
            FUNCTION => return self.mark(Part::Function, Vec::new(), inner),
            LOOP => return format!("{inner} muster_switch::step();"),
            _ => {}
        }
        let numbers: Vec<_> = host.mutants.iter().map(|mutant| mutant.number).collect();
        let pick = format!("muster_switch::pick(&{numbers:?})");
        let seen = format!("let _ = option_env!(\"{SEEN}{}\");", numbers[0]);
        let mut arms = |before: &str, after: &str| {
            let mut arms = String::new();
            for (at, mutant) in host.mutants.iter().enumerate() {
                let text = mutant.apply_within(&self.flat, host.span.clone());
                let text = if mutant.replacement.contains('\n') { reflatten(&text) } else { text };
                let arm = self.mark(Part::Arm, vec![mutant.number], &text);
                let _ = match at + 1 {
                    last if last == numbers.len() => write!(arms, "_ => {{ {seen} {before}{arm}{after} }}"),
                    choice => write!(arms, "{choice} => {{ {before}{arm}{after} }} "),
                };
            }
            arms
        };
        let text = match Form::of(host.mutants[0]) {
            Form::Body => format!("{{ match {pick} {{ 0 => {{}} {} }}; {inner} }}", arms("return ", ";")),
            Form::Iterator => {
                let arms = arms("return muster_switch::Either::of(", ");");
                format!("{{ match {pick} {{ 0 => {{}} {arms} }}; muster_switch::Either::Own({inner}) }}")
            }
            Form::Pattern => format!("{inner} if {pick} == 0 || {{ {seen} false }}"),
            Form::Expression => format!("(match {pick} {{ 0 => {inner}, {} }})", arms("(", ")")),
            Form::Fixed
                if host.mutants[0].replacement.starts_with('{')
                    && self.flat[host.span.clone()].ends_with('}') =>
            {
                format!("{{ {seen} {inner} }}")
            }
            Form::Fixed => format!("({{ {seen} {inner} }})"),
        };
        self.mark(Part::Host, numbers, &text)
    }
}

/// The source at the same length, with blanks for its comments and for the line breaks outside its strings.
fn flatten(source: &str, tree: &tree_sitter::Tree) -> String {
    let mut flat = source.replace(['\n', '\r'], " ").into_bytes();
    for node in tree::descendants(tree.root_node()) {
        match node.kind() {
            "line_comment" | "block_comment" => flat[node.byte_range()].fill(b' '),
            "string_literal" | "raw_string_literal" => {
                flat[node.byte_range()].copy_from_slice(source[node.byte_range()].as_bytes())
            }
            _ => {}
        }
    }
    String::from_utf8(flat).expect("whole characters were replaced")
}

/// An expression on one line. A replacement that was cut from several may hold comments.
fn reflatten(text: &str) -> String {
    let (before, after) = ("fn f() { (", "); }");
    let wrapped = [before, text, after].concat();
    let flat = parse(&wrapped).map(|tree| flatten(&wrapped, &tree));
    flat.map_or(text.into(), |flat| flat[before.len()..flat.len() - after.len()].into())
}

fn unmark(marked: &str, mut regions: Vec<Region>) -> Instrumented {
    let (mut text, mut rest, mut open) = (String::with_capacity(marked.len()), marked, Vec::new());
    while let Some(at) = rest.find([OPEN, CLOSE]) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some((index, after)) = rest.strip_prefix(OPEN).and_then(|rest| rest.split_once(' ')) {
            open.push((index.parse::<usize>().expect("the weaver wrote a number"), text.len()));
            rest = after;
        } else {
            let (index, start) = open.pop().expect("the weaver's marks are paired");
            regions[index].span = start..text.len();
            rest = &rest[CLOSE.len_utf8()..];
        }
    }
    Instrumented { text: text + rest, regions }
}
