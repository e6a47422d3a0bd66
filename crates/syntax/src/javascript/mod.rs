//! JavaScript and TypeScript, on oxc.

pub mod mutate;

pub(crate) mod anatomy;

mod call;
mod commonjs;
mod depth;
mod error;
mod jsonc;
mod outline;
mod resolve;
mod transpile;

pub use anatomy::probed;
pub use call::call_at;
pub use error::SourceError;
pub use jsonc::jsonc;
pub use outline::{Outline, Reexport, outline};
pub use resolve::{Resolver, SOURCE_EXTENSIONS, TsConfig, needs_transpiling};
pub use transpile::{Format, Jsx, Options, Transpiled, transpile};

use camino::Utf8Path;
use oxc::allocator::Allocator;
use oxc::parser::{ParseOptions, Parser, ParserReturn};
use oxc::span::SourceType;

/// Parses a file in the dialect that its extension names, and has `read` work on it with the stack that its
/// tree may need.
pub(crate) fn parse<'a, T>(
    allocator: &'a Allocator,
    path: &Utf8Path,
    source: &'a str,
    read: impl FnOnce(ParserReturn<'a>) -> T,
) -> Result<T, SourceError> {
    let mut dialect = SourceType::from_path(path).unwrap_or(SourceType::unambiguous());
    if dialect.is_javascript() {
        dialect = dialect.with_jsx(true);
    }
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let attempt = |dialect| {
        let parsed = Parser::new(allocator, source, dialect).with_options(options).parse();
        SourceError::check(path, source, parsed.diagnostics.errors()).map(|()| parsed)
    };
    // Top-level `await` in a file with no import or export parses only as a module.
    let parse = || attempt(dialect).or_else(|error| attempt(dialect.with_module(true)).map_err(|_| error));
    depth::with_room(source, || parse().map(read))
        .unwrap_or_else(|offset| Err(SourceError::at(path, source, offset, depth::TOO_MANY_BRACKETS)))
}
