// The 64-bit words of the switch's file. This text is also compiled into the crate that instrumented Rust
// calls; `go/mutation/switch.go` has to repeat it.

/// 0 for off, or one of the two below.
pub const MODE: usize = 0;
pub const RECORD: u64 = 1;
pub const ON: u64 = 2;

pub const MUTANT: usize = 1;
pub const HIT_LIMIT: usize = 2;
pub const STEP_LIMIT: usize = 3;
pub const RUNAWAY: usize = 4;
/// While recording, this leaves out the hits.
pub const STEPS: usize = 5;
/// Of the mutant that is on.
pub const HITS: usize = 6;

/// Says from where on each mutant has a second word while recording. Its first byte is set when the mutant
/// would have changed nothing, and its second when it would have; so no thread can undo what another saw.
pub const EFFECTS: usize = HITS + 1;

/// From here on, each mutant has a count.
pub const FIELDS: usize = EFFECTS + 1;
