//! From what the compiler and vet say of instrumented code to the mutants that caused it.

use crate::compiled::Roster;
use crate::mutation::Unswitched;
use camino::Utf8Path;
use muster_files::relative;
use muster_model::mutation::{Lines, Mutant};
use muster_syntax::go::{ARM, Form};
use std::collections::HashSet;

/// Errors that a copy of a function's body can have only because its scope is not the parameters' own.
const DOUBTFUL: [&str; 2] = ["not in scope at return", "declared and not used"];

/// Takes the mutants that are to blame out of the build, and says whether there were any. Go's paths are
/// relative to `dir`.
pub fn mend(roster: &mut Roster, said: &str, root: &Utf8Path, dir: &Utf8Path) -> bool {
    let (mut culprits, mut suspects, mut named) = (Vec::new(), Vec::new(), HashSet::new());
    let mutants = || roster.files.iter().flat_map(|file| &file.mutants);
    let bodies: HashSet<_> =
        mutants().filter(|mutant| Form::of(mutant) == Form::Function).map(|mutant| mutant.number).collect();
    // Indented lines add to the error above them.
    for line in said.lines().filter(|line| !line.starts_with([' ', '\t'])) {
        let Some((stem, rest)) = line.trim_start_matches("vet: ").split_once(".go:") else { continue };
        let Some((position, message)) = rest.split_once(": ") else { continue };
        if let Some(number) = stem.rsplit_once(ARM).and_then(|(_, number)| number.parse().ok()) {
            let is_doubtful =
                bodies.contains(&number) && DOUBTFUL.iter().any(|words| message.contains(words));
            culprits.push((
                number,
                if is_doubtful { Unswitched::OwnBuild } else { Unswitched::CompileError(message.into()) },
            ));
            continue;
        }
        let path = relative(root, &dir.join(format!("{stem}.go")));
        let Some(file) = roster.files.iter().find(|file| Some(&file.path) == path.as_ref()) else { continue };
        let (lines, line) =
            (Lines::new(&file.source), position.split(':').next().and_then(|line| line.parse().ok()));
        let holds = |mutant: &&Mutant| {
            line.is_some_and(|line| {
                (lines.line(mutant.host.start)..=lines.line(mutant.host.end)).contains(&line)
            })
        };
        let remaining = roster.remaining(file);
        // The innermost switch goes first. Where that is a whole function's, so does all that is in it.
        if let Some(host) = remaining
            .iter()
            .copied()
            .filter(holds)
            .min_by_key(|mutant| mutant.host.len())
            .map(|mutant| &mutant.host)
        {
            let inner = remaining
                .iter()
                .filter(|mutant| host.start <= mutant.host.start && mutant.host.end <= host.end);
            suspects.extend(inner.map(|mutant| (mutant.number, Unswitched::OwnBuild)));
        }
        named.insert(file.path.clone());
    }
    roster.remove(culprits) || roster.remove(suspects) || roster.retreat(|file| named.contains(&file.path))
}
