//! Weaves the switches in. Line directives put each arm in a file named after its mutant, and keep all else
//! on its own line, for tests that look and for tracing the compiler's errors back.

use super::hosts::{is_function, is_plain};
use super::{Form, parse};
use crate::mutation::{Host, weave};
use crate::tree;
use muster_model::mutation::{Lines, Mutant};
use std::collections::HashSet;
use std::ops::Range;
use tree_sitter::Node;

/// An arm's file is this, its mutant's number, and `.go`.
pub const ARM: &str = "muster_mutant_";

/// Counts a turn of a loop. The copies in arms have no switches that would.
const STEP: &str = "musterStep();";

/// The form of a host that is the brace that opens a loop's body.
const LOOP: u8 = u8::MAX;

/// `path` is where go knows the file to be.
pub fn instrument(path: &str, source: &str, mutants: &[&Mutant]) -> String {
    let Ok(tree) = parse(source) else { return source.into() };
    let mut weaver = Weaver {
        path,
        source,
        root: tree.root_node(),
        lines: Lines::new(source),
        loops: Vec::new(),
        labels: Vec::new(),
        void: HashSet::new(),
    };
    for node in tree::descendants(tree.root_node()) {
        let body = node.child_by_field_name("body").map(|body| body.start_byte());
        match node.kind() {
            "for_statement" => weaver.loops.extend(body),
            "label_name" => weaver.labels.push(node),
            _ if is_function(&node) && node.child_by_field_name("result").is_none() => {
                weaver.void.extend(body)
            }
            _ => {}
        }
    }
    weaver.loops.sort_unstable();
    let loops: Vec<_> =
        weaver.loops.iter().map(|&at| Mutant { host: at..at + 1, form: LOOP, ..Mutant::default() }).collect();
    let switched = mutants.iter().copied().filter(|mutant| Form::of(mutant) != Form::Fixed);
    weave(source, switched.chain(&loops), |host, inner| weaver.switch(host, &inner))
}

struct Weaver<'a> {
    path: &'a str,
    source: &'a str,
    root: Node<'a>,
    lines: Lines<'a>,
    /// Where the bodies of loops open.
    loops: Vec<usize>,
    labels: Vec<Node<'a>>,
    /// Where the bodies of functions without results open.
    void: HashSet<usize>,
}

impl Weaver<'_> {
    fn switch(&self, host: &Host, inner: &str) -> String {
        if host.form == LOOP {
            return format!("{inner}{STEP}");
        }
        let numbers: Vec<_> = host.mutants.iter().map(|mutant| mutant.number.to_string()).collect();
        let pick = format!("musterPick({})", numbers.join(", "));
        let line = |offset| format!("/*line {}:{}*/", self.path, self.lines.line(offset));
        let (start, end) = (line(host.span.start), line(host.span.end));
        let arms = |between: &str, wrap: &dyn Fn(String, String) -> String| {
            let arms = host.mutants.iter().map(|mutant| {
                let arm =
                    format!("/*line {ARM}{}.go:1*/{}{start}", mutant.number, self.arm(mutant, &host.span));
                wrap(format!("musterOn() == {}", mutant.number), arm)
            });
            arms.collect::<Vec<_>>().join(between)
        };
        match Form::of(host.mutants[0]) {
            Form::Function => {
                let after = if self.void.contains(&host.span.start) { "; return" } else { "" };
                let arms = arms("; ", &|on, arm| format!("if {on} {{ {arm}{after} }}"));
                format!("{{ if {pick} != 0 {{ {arms} }}; {}", &inner[1..])
            }
            // The last branch is never taken. It lets the statement end a function, if the original did.
            Form::Statements => {
                let arms = arms(" else ", &|on, arm| format!("if {on} {{ {arm} }}"));
                format!("if {pick} == 0 {{ {inner} }} else {arms} else {{ for {{}} }}{end}")
            }
            Form::Condition | Form::Fixed => {
                let inner =
                    host.compared(inner, "musterCompare", self.root, |node| is_plain(node, self.source));
                let arms = arms(" || ", &|on, arm| format!("{on} && ({arm})"));
                format!("({pick} == 0 && ({inner}) || {arms}){end}")
            }
        }
    }

    /// A host's text under one mutant, with counters in its loops and its own names for its labels.
    fn arm(&self, mutant: &Mutant, host: &Range<usize>) -> String {
        let first = self.loops.partition_point(|&at| at < host.start);
        let loops = self.loops[first..].iter().take_while(|&&at| at < host.end);
        let labels: Vec<_> = self.labels.iter().filter(|label| host.contains(&label.start_byte())).collect();
        let name = |label: &Node| &self.source[label.byte_range()];
        let is_definition =
            |label: &&&Node| label.parent().is_some_and(|parent| parent.kind() == "labeled_statement");
        let own: Vec<_> = labels.iter().filter(is_definition).map(|label| name(label)).collect();
        let suffix = format!("_{}", mutant.number);
        let renamed = labels
            .iter()
            .filter(|label| own.contains(&name(label)))
            .map(|label| (label.end_byte(), &*suffix));
        let additions = loops.map(|&at| (at + 1, STEP)).chain(renamed);
        let is_outside = |&(at, _): &(usize, &str)| at <= mutant.span.start || at >= mutant.span.end;
        let mut changes: Vec<_> = additions.filter(is_outside).map(|(at, text)| (at..at, text)).collect();
        changes.push((mutant.span.clone(), &mutant.replacement));
        changes.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut arm, mut copied) = (String::new(), host.start);
        for (span, text) in changes {
            arm.extend([&self.source[copied..span.start], text]);
            copied = span.end;
        }
        arm + &self.source[copied..host.end]
    }
}
