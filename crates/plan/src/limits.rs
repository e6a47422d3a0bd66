//! Time limits that follow from history.

use muster_model::duration::Limit;
use std::time::Duration;

/// An automatic limit is this many times what history says.
const MARGIN: f64 = 10.0;

/// The limit for a test, or for each test of a group, that last took `seconds`.
pub fn test_timeout(limit: Limit, seconds: Option<f64>) -> Option<Duration> {
    match limit {
        Limit::Auto => Some(Duration::from_secs_f64((seconds.unwrap_or(0.0) * MARGIN).max(30.0))),
        fixed => fixed.fixed(),
    }
}

/// The limit for a run whose tests last took `seconds` in sum. Without history there is no automatic one.
pub fn max_duration(limit: Limit, seconds: Option<f64>) -> Option<Duration> {
    match limit {
        Limit::Auto => seconds.map(|seconds| Duration::from_secs_f64((seconds * MARGIN).max(60.0))),
        fixed => fixed.fixed(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn automatic_limits_leave_a_wide_margin() {
        let seconds = |limit: Option<Duration>| limit.map(|limit| limit.as_secs());
        let pasts = [None, Some(0.1), Some(9.0)];
        assert_eq!(
            pasts.map(|past| seconds(test_timeout(Limit::Auto, past))),
            [Some(30), Some(30), Some(90)]
        );
        assert_eq!(pasts.map(|past| seconds(max_duration(Limit::Auto, past))), [None, Some(60), Some(90)]);
    }
}
