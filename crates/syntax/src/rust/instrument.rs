//! Weaves the switches in. The text keeps its line numbers, and says where each switch and mutant went, so
//! that the compiler's errors can be traced back.

use super::{Form, conditions, constants, parse};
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

/// The form of a host that is the brace that opens a loop or a function, whose turns are counted.
const TURN: u8 = FUNCTION - 1;

/// The form of a host that is the `const` of a constant with a switch in it.
const VARIABLE: u8 = TURN - 1;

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
    let mut starts: Vec<_> = mutants
        .iter()
        .filter(|mutant| Form::of(mutant) != Form::Fixed)
        .map(|mutant| mutant.span.start)
        .collect();
    starts.sort_unstable();
    let switched = |node: Node| {
        let before = |offset| starts.partition_point(|&start| start < offset) as u32;
        before(node.end_byte()) - before(node.start_byte())
    };
    let mut others = Vec::new();
    for node in tree::descendants(tree.root_node()) {
        let mut add = |host: Node, form| {
            others.push(Mutant {
                host: host.byte_range(),
                form,
                number: switched(node),
                ..Mutant::default()
            });
        };
        let is_counted = match node.kind() {
            "loop_expression" | "while_expression" => true,
            "for_expression" => switched(node) > 0,
            "function_item" => {
                add(node, FUNCTION);
                switched(node) > 0
            }
            "const_item" if switched(node) > 0 && constants::can_be_variable(node, source) => {
                node.child(0).inspect(|&keyword| add(keyword, VARIABLE));
                false
            }
            _ => false,
        };
        let body = node.child_by_field_name("body").filter(|&body| is_counted && can_count(body, source));
        body.and_then(|body| body.child(0)).inspect(|&brace| add(brace, TURN));
    }
    let mut weaver =
        Weaver { source, root: tree.root_node(), flat: flatten(source, &tree), regions: Vec::new() };
    let marked =
        weave(source, mutants.iter().copied().chain(&others), |host, inner| weaver.switch(host, &inner));
    unmark(&marked, weaver.regions)
}

/// Whether a block runs at run time only, and can have a statement at its start.
fn can_count(body: Node, source: &str) -> bool {
    constants::is_at_run_time(body, source)
        && !body.named_children(&mut body.walk()).any(|child| child.kind() == "inner_attribute_item")
}

struct Weaver<'a> {
    source: &'a str,
    root: Node<'a>,
    flat: String,
    regions: Vec<Region>,
}

impl Weaver<'_> {
    fn mark(&mut self, part: Part, mutants: Vec<u32>, text: &str) -> String {
        self.regions.push(Region { part, span: 0..0, mutants });
        format!("{OPEN}{} {text}{CLOSE}", self.regions.len() - 1)
    }

    fn switch(&mut self, host: &Host, inner: &str) -> String {
        match host.form {
            FUNCTION => return self.mark(Part::Function, Vec::new(), inner),
            // A turn counts for the mutants in it, which is about what it costs. Their number is in `number`.
            TURN => return format!("{inner} muster_switch::step({});", host.mutants[0].number + 1),
            VARIABLE => return "let".into(),
            _ => {}
        }
        let numbers: Vec<_> = host.mutants.iter().map(|mutant| mutant.number).collect();
        let (least, most) =
            numbers.iter().fold((u32::MAX, 0), |(least, most), &n| (least.min(n), most.max(n)));
        let pick = format!("muster_switch::pick({least}, {most}, &{numbers:?})");
        let seen = format!("let _ = option_env!(\"{SEEN}{}\");", numbers[0]);
        let is_plain = |node: Node| conditions::is_plain(node, self.source);
        let inner = host.compared(inner, "muster_switch::compare", self.root, is_plain);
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
