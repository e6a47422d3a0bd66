//! The text of a call, for messages that quote it.

use camino::Utf8Path;
use oxc::allocator::Allocator;
use oxc::ast::ast::CallExpression;
use oxc::ast_visit::{Visit, walk};
use oxc::span::{GetSpan, Span};

/// The innermost call whose callee holds this byte offset, as a stack frame gives it.
pub fn call_at<'s>(path: &Utf8Path, source: &'s str, offset: usize) -> Option<&'s str> {
    let allocator = Allocator::default();
    let mut finder = Finder { offset: offset as u32, found: None };
    super::parse(&allocator, path, source, |parsed| finder.visit_program(&parsed.program)).ok()?;
    Some(finder.found?.source_text(source))
}

struct Finder {
    offset: u32,
    found: Option<Span>,
}

impl<'a> Visit<'a> for Finder {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if (call.span.start..=call.callee.span().end).contains(&self.offset) {
            self.found = Some(call.span);
        }
        walk::walk_call_expression(self, call);
    }
}
