//! oxc's parser and all walks of its tree recurse, and generated code can be thousands of levels deep.

use crate::DEEPEST;
use oxc::ast::AstKind;
use oxc::ast::ast::Program;
use oxc::ast_visit::Visit;
use oxc::span::GetSpan;

/// Node's own parser gives up well before this.
const MOST_BRACKETS: usize = 10_000;
pub const TOO_MANY_BRACKETS: &str = "brackets are nested more than 10,000 deep";

/// Each level takes at least a byte of source. Only the pages that are used cost memory.
const STACK_PER_BYTE: usize = 4 << 10;
const MOST_STACK: usize = 512 << 20;

/// Does `work` on a stack that suits the source. The error is the offset of one bracket too many.
pub fn with_room<T>(source: &str, work: impl FnOnce() -> T) -> Result<T, usize> {
    let mut open = 0_usize;
    let excess = source.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        open > MOST_BRACKETS
    });
    let room = (source.len() + 64).saturating_mul(STACK_PER_BYTE).min(MOST_STACK);
    excess.map_or_else(|| Ok(stacker::maybe_grow(room, room, work)), Err)
}

/// Where the first node lies that is more than [`DEEPEST`] levels down.
pub fn too_deep(program: &Program) -> Option<usize> {
    let mut gauge = Gauge::default();
    gauge.visit_program(program);
    gauge.excess
}

#[derive(Default)]
struct Gauge {
    depth: usize,
    excess: Option<usize>,
}

impl<'a> Visit<'a> for Gauge {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.depth += 1;
        if self.depth > DEEPEST {
            self.excess.get_or_insert(kind.span().start as usize);
        }
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.depth -= 1;
    }
}

#[cfg(test)]
mod tests {
    use crate::javascript::{Options, jsonc, outline, probed, transpile};

    #[test]
    fn a_long_chain_is_read() {
        let source = format!("export const x = y{};", " + 'some more text'".repeat(8000));
        assert!(outline("a.ts".into(), &source).unwrap().module_syntax);
        assert!(probed("a.ts", &source).unwrap() == source);
        let code = transpile("a.ts".into(), &source, &Options::default()).unwrap().code;
        assert_eq!(code.matches("more").count(), 8000);
    }

    #[test]
    fn endless_brackets_are_refused() {
        let source = "[".repeat(1 << 20);
        let error = outline("a.ts".into(), &source).unwrap_err();
        assert_eq!((error.column, &*error.message), (10_001, super::TOO_MANY_BRACKETS));
        assert_eq!(jsonc(&source), None);
    }
}
