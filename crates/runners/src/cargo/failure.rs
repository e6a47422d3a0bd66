//! The cause of a test's failure, from its output.

use camino::Utf8Path;
use muster_files::relative;
use muster_model::{Kind, Location, Outcome};

/// `remark` is libtest's own word on it, if any. Paths in panics are relative to `cargo_root`.
pub fn explain(output: &str, remark: &str, root: &Utf8Path, cargo_root: &Utf8Path) -> Outcome {
    let panic = output.rsplit_once(" panicked at ").and_then(|(_, rest)| rest.split_once(":\n"));
    let location = panic.and_then(|(place, _)| {
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok(), parts.next()?.parse().ok()?);
        Some(Box::new(Location { file: relative(root, &cargo_root.join(parts.next()?))?, line, column }))
    });
    let returned = output.rfind("Error: ").filter(|&at| at == 0 || output[..at].ends_with('\n'));
    let (kind, message) = match (panic, returned) {
        _ if !remark.is_empty() => (Kind::Assertion, remark),
        (Some((_, rest)), _) => {
            let ends = ["\nnote: run with `RUST_BACKTRACE", "\nstack backtrace:\n"];
            (
                Kind::Assertion,
                &rest[..ends.iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len())],
            )
        }
        (None, Some(at)) => (Kind::Error, &output[at..]),
        (None, None) => (Kind::Error, "the test failed"),
    };
    Outcome { location, ..Outcome::failed(kind, message.trim_end()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_panic_is_the_cause() {
        let output = "thread 'x' panicked at a.rs:1:1:\ncaught\n\nthread 't' (7) panicked at q/src/lib.rs:5:17:\n\
            no\n  left: 1\nnote: run with `RUST_BACKTRACE=1` to see\n";
        let outcome = explain(output, "", "/w".into(), "/w/rust".into());
        assert_eq!(outcome.message, "no\n  left: 1");
        assert_eq!(
            *outcome.location.unwrap(),
            Location { file: "rust/q/src/lib.rs".into(), line: 5, column: Some(17) }
        );
    }

    #[test]
    fn a_returned_error_is_no_assertion() {
        let outcome = explain("hi\nError: \"gone\"\n", "", "/w".into(), "/w".into());
        assert_eq!((outcome.kind, &*outcome.message), (Some(Kind::Error), "Error: \"gone\""));
    }
}
