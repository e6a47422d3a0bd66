//! From what the compiler says of instrumented code to the mutants that caused it.

use crate::cargo::messages::{Diagnostic, Span};
use crate::mutation::Unswitched;
use muster_syntax::rust::{Part, Region};
use std::ops::Range;

/// Errors that can come from the switch itself: its arms are scopes of their own, and hide types from the code
/// around them.
const DOUBTFUL: [&str; 7] = ["E0282", "E0283", "E0515", "E0597", "E0689", "E0716", "E0428"];

/// Lints that reject code unless a project allows them, and that the instrumented build has turned down.
const REJECTING: [&str; 3] = ["arithmetic_overflow", "unconditional_panic", "overflowing_literals"];

/// The regions of the instrumented file that the compiler calls by this name.
pub type Lookup<'a> = dyn Fn(&str) -> Option<&'a [Region]> + 'a;

/// Each place that a diagnostic points at in an instrumented file, the main ones first.
fn places<'a>(diagnostic: &Diagnostic, lookup: &Lookup<'a>) -> Vec<(bool, &'a [Region], Range<usize>)> {
    let place = |span: &Span| {
        let mut callers = std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span));
        callers.find_map(|own| Some((span.is_primary, lookup(&own.file_name)?, own.byte_start..own.byte_end)))
    };
    let mut places: Vec<_> = diagnostic.spans.iter().filter_map(place).collect();
    places.sort_by_key(|(is_primary, ..)| !is_primary);
    places
}

/// The innermost region of this kind around a span, which may take in an arm's parentheses.
fn around<'a>(regions: &'a [Region], part: Part, span: &Range<usize>) -> Option<&'a Region> {
    let slack = usize::from(part == Part::Arm);
    let holds =
        |region: &&Region| region.span.start <= span.start + slack && span.end <= region.span.end + slack;
    regions.iter().filter(|region| region.part == part).filter(holds).min_by_key(|region| region.span.len())
}

/// The mutant that a lint would have rejected.
pub fn rejected(diagnostic: &Diagnostic, lookup: &Lookup) -> Option<(u32, Unswitched)> {
    let (_, regions, span) =
        places(diagnostic, lookup).into_iter().next().filter(|_| REJECTING.contains(&diagnostic.code()))?;
    Some((
        around(regions, Part::Arm, &span)?.mutants[0],
        Unswitched::CompileError(diagnostic.message.clone()),
    ))
}

/// The mutant in whose own code an error lies.
pub fn culprit(
    error: &Diagnostic,
    lookup: &Lookup,
    is_body: &dyn Fn(u32) -> bool,
) -> Option<(u32, Unswitched)> {
    places(error, lookup).into_iter().find_map(|(is_primary, regions, span)| {
        let arm = around(regions, Part::Arm, &span)?;
        // As a plain edit, an expression is free to have another type than the original.
        let is_retyped = error.code() == "E0308" && span.len() >= arm.span.len();
        let is_sure =
            is_primary && (is_body(arm.mutants[0]) || !(is_retyped || DOUBTFUL.contains(&error.code())));
        Some((
            arm.mutants[0],
            if is_sure { Unswitched::CompileError(error.message.clone()) } else { Unswitched::OwnBuild },
        ))
    })
}

/// For an error in no mutant's code: the mutants of the nearest switches.
pub fn suspects(error: &Diagnostic, lookup: &Lookup, is_body: &dyn Fn(u32) -> bool) -> Vec<u32> {
    let places = places(error, lookup);
    let within = |regions: &[Region], span: &Range<usize>| -> Vec<u32> {
        let inner =
            regions.iter().filter(|region| span.start <= region.span.start && region.span.end <= span.end);
        inner.flat_map(|region| region.mutants.iter().copied()).collect()
    };
    let near = places.iter().map(|(_, regions, span)| {
        let host = around(regions, Part::Host, span).filter(|host| !is_body(host.mutants[0]));
        Some(within(regions, span))
            .filter(|inner| !inner.is_empty())
            .or(host.map(|host| host.mutants.clone()))
            .unwrap_or_default()
    });
    let far = places
        .iter()
        .filter_map(|(_, regions, span)| Some(within(regions, &around(regions, Part::Function, span)?.span)));
    near.chain(far).find(|mutants| !mutants.is_empty()).unwrap_or_default()
}
