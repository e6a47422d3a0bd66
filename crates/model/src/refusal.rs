//! Exit codes, and the errors that choose one.

/// The exit codes of every command.
pub mod exit {
    pub const PASSED: u8 = 0;
    pub const FAILED: u8 = 1;
    pub const USAGE: u8 = 2;
    pub const UNABLE: u8 = 3;
    pub const NO_TESTS: u8 = 5;

    pub fn signal(number: i32) -> u8 {
        128 + number as u8
    }
}

/// An error that carries its exit code. Any other error that reaches `main` is [`exit::UNABLE`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: u8,
    /// What failed, on which file or setting, and what to do next.
    pub message: String,
}

impl Refusal {
    /// The command line, a config file or an input file is wrong.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { code: exit::USAGE, message: message.into() }
    }

    /// muster cannot do the job, as when a toolchain is missing.
    pub fn unable(message: impl Into<String>) -> Self {
        Self { code: exit::UNABLE, message: message.into() }
    }

    pub fn no_tests(message: impl Into<String>) -> Self {
        Self { code: exit::NO_TESTS, message: message.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exit_codes_are_the_documented_ones() {
        let refusals = [Refusal::usage("why"), Refusal::unable("why"), Refusal::no_tests("why")];
        assert_eq!(refusals.map(|refusal| refusal.code), [2, 3, 5]);
        assert_eq!([2, 15].map(exit::signal), [130, 143]);
    }
}
