//! The orders that `--order` names.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestOrder {
    Discovery,
    Alphabetical,
    FailingFirst,
    FrequentFailingFirst,
    SlowestFirst,
    FastestFirst,
    /// One test of each unit in turn.
    Spread,
    /// Without a seed, the run picks one and prints it.
    Shuffle(Option<u64>),
    /// `FrequentFailingFirst` once any test has failed twice, else `Spread`.
    Auto,
}

/// Each order's name, then its aliases.
const NAMES: [(TestOrder, &[&str]); 9] = [
    (TestOrder::Discovery, &["discovery", "default", ""]),
    (TestOrder::Alphabetical, &["alphabetical", "alpha", "sorted"]),
    (TestOrder::FailingFirst, &["failing-first", "failing"]),
    (
        TestOrder::FrequentFailingFirst,
        &["frequent-failing-first", "frequent-failing", "flaky-first", "flaky"],
    ),
    (TestOrder::SlowestFirst, &["slowest-first", "slowest"]),
    (TestOrder::FastestFirst, &["fastest-first", "fastest"]),
    (TestOrder::Spread, &["spread", "interleave", "interleaved"]),
    (TestOrder::Shuffle(None), &["shuffle"]),
    (TestOrder::Auto, &["auto"]),
];

impl FromStr for TestOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        if let Some(("shuffle", seed)) = name.split_once([':', '=']) {
            let seed = seed.parse().map_err(|_| format!("the seed `{seed}` is not a whole number"))?;
            return Ok(Self::Shuffle(Some(seed)));
        }
        NAMES.iter().find(|(_, names)| names.contains(&&*name)).map(|&(order, _)| order).ok_or_else(|| {
            format!("`{text}` is not an order; choose from {}", NAMES.map(|(_, names)| names[0]).join(", "))
        })
    }
}

impl fmt::Display for TestOrder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shuffle(Some(seed)) => write!(f, "shuffle:{seed}"),
            _ => NAMES
                .iter()
                .filter(|(order, _)| order == self)
                .try_for_each(|(_, names)| f.write_str(names[0])),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_aliases_are_read() {
        assert_eq!("Slowest_First".parse(), Ok(TestOrder::SlowestFirst));
        assert_eq!("shuffle=7".parse(), Ok(TestOrder::Shuffle(Some(7))));
        assert!("shuffle:x".parse::<TestOrder>().unwrap_err().contains("seed"));
        assert!("random".parse::<TestOrder>().unwrap_err().contains("slowest-first"));
    }

    #[test]
    fn an_order_reads_back_as_it_is_written() {
        for order in NAMES.map(|(order, _)| order).into_iter().chain([TestOrder::Shuffle(Some(3))]) {
            assert_eq!(order.to_string().parse(), Ok(order));
        }
    }
}
