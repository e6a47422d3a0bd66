//! How a script's bad end is put into words, with a stack in terms of the user's own files.

use crate::host::Host;
use crate::interpreter::Ending;
use crate::modules;
use crate::values::Data;
use muster_model::{Kind, Location, Outcome, Status, duration};
use rquickjs::{Ctx, Function, Value};
use serde::Deserialize;
use std::time::Duration;

/// What cut the script off.
pub enum Halt {
    Time(Duration),
    Signal,
    Memory,
}

/// What `js/failure.js` makes of a thrown value.
#[derive(Deserialize)]
struct Description {
    /// None for a skip.
    kind: Option<Kind>,
    text: String,
}

pub fn halted(host: &Host, halt: Halt, ending: Option<Ending>) -> Outcome {
    let (kind, mut text) = match halt {
        Halt::Time(limit) => {
            (Kind::Timeout, format!("timed out after {}", duration::show(limit.as_secs_f64())))
        }
        Halt::Signal => (Kind::Timeout, "the script was stopped".to_owned()),
        Halt::Memory => {
            let limit = host.shared.options.memory >> 20;
            (Kind::Error, format!("out of memory: the script passed its limit of {limit} MiB"))
        }
    };
    match ending {
        Some(Ending::Waiting(title)) if kind == Kind::Timeout => text += &format!(", waiting for {title}"),
        Some(Ending::Thrown(value) | Ending::Unhandled(value)) => return located(host, kind, text, &value),
        _ => {}
    }
    Outcome::failed(kind, text)
}

pub fn ended<'js>(ctx: &Ctx<'js>, host: &Host, ending: Ending<'js>) -> Outcome {
    let (value, lead) = match ending {
        Ending::Thrown(value) => (value, ""),
        Ending::Unhandled(value) => (value, "Unhandled promise rejection: "),
        Ending::Stuck | Ending::Waiting(_) => {
            return Outcome::failed(
                Kind::Error,
                "the script awaits a promise that nothing can settle any more",
            );
        }
    };
    let description = modules::builtin_exports(ctx, "failure").and_then(|exports| {
        exports.get::<_, Function>("describe")?.call::<_, Data<Description>>((value.clone(),))
    });
    match description {
        Ok(Data(Description { kind: None, text })) => {
            Outcome { message: text, ..Outcome::of(Status::Skipped) }
        }
        Ok(Data(Description { kind: Some(kind), text })) => {
            located(host, kind, format!("{lead}{text}"), &value)
        }
        Err(_) => {
            ctx.catch();
            located(host, Kind::Error, format!("{lead}a value was thrown that cannot be shown"), &value)
        }
    }
}

/// A failure with the stack of `thrown`, less the frames of built-ins and the repeats of a recursion.
fn located(host: &Host, kind: Kind, mut text: String, thrown: &Value) -> Outcome {
    let stack = thrown.as_object().and_then(|error| error.get::<_, Option<String>>("stack").ok()?);
    let mut frames: Vec<_> = stack.iter().flat_map(|stack| stack.lines()).filter_map(frame).collect();
    frames.retain_mut(|(_, place)| host.sources.borrow().locate(place));
    frames.dedup();
    for (function, Location { file, line, column }) in &frames {
        let place = format!("{file}:{line}:{}", column.unwrap_or(1));
        text += &match *function {
            "" | "<anonymous>" | "<eval>" => format!("\n    at {place}"),
            function => format!("\n    at {function} ({place})"),
        };
    }
    let location = frames.into_iter().next().map(|(_, place)| Box::new(place));
    Outcome { location, ..Outcome::failed(kind, text) }
}

/// Reads `at name (file:line:column)` or `at file:line:column`.
fn frame(line: &str) -> Option<(&str, Location)> {
    let line = line.trim_start().strip_prefix("at ")?;
    let (function, place) =
        line.strip_suffix(')').and_then(|line| line.split_once(" (")).unwrap_or(("", line));
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((function, Location { file: parts.next()?.to_owned(), line, column: Some(column) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_keep_brackets_and_colons_in_paths() {
        let read =
            |line| frame(line).map(|(function, place)| (function, place.file, place.line, place.column));
        assert_eq!(read("    at f (a (1)/b:c.js:3:7)"), Some(("f", "a (1)/b:c.js".into(), 3, Some(7))));
        assert_eq!(read("    at a (1)/b.js:3:7"), Some(("", "a (1)/b.js".into(), 3, Some(7))));
        assert_eq!(read("    at map (native)"), None);
    }
}
