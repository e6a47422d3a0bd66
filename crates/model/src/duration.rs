//! Durations as people type and read them.

use std::time::Duration;

const UNITS: [(&str, f64); 6] =
    [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("w", 604_800.0)];

/// Far beyond any real limit, and small enough that sums of durations cannot overflow.
const LONGEST: f64 = 1e10;

/// Reads `500ms`, `30s`, `1h30m`, `2d` or bare seconds.
pub fn parse(text: &str) -> Result<Duration, String> {
    seconds(&text.trim().to_ascii_lowercase())
        .filter(|seconds| (0.0..=LONGEST).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or_else(|| format!("`{text}` is not a duration; write one like 500ms, 30s, 5m or 1h"))
}

fn seconds(mut text: &str) -> Option<f64> {
    if let Ok(bare) = text.parse() {
        return Some(bare);
    }
    let mut total = None;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let rest = rest.trim_start();
        let (unit, scale) = UNITS.iter().find(|(unit, _)| rest.starts_with(unit))?;
        *total.get_or_insert(0.0) += number.parse::<f64>().ok()? * scale;
        text = rest[unit.len()..].trim_start();
    }
    total
}

/// A time limit as a setting gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    #[default]
    Off,
    /// Worked out from history.
    Auto,
    After(Duration),
}

impl Limit {
    /// The limit where one is always needed. One that is switched off is a year.
    pub fn or(self, usual: Duration) -> Duration {
        match self {
            Self::Off => Duration::from_secs(365 * 86_400),
            Self::Auto => usual,
            Self::After(limit) => limit,
        }
    }

    /// The limit where history has no say.
    pub fn fixed(self) -> Option<Duration> {
        if let Self::After(limit) = self { Some(limit) } else { None }
    }
}

impl std::str::FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Self::Auto,
            "disabled" | "off" | "none" => Self::Off,
            _ => Some(parse(text)?).filter(|limit| !limit.is_zero()).map_or(Self::Off, Self::After),
        })
    }
}

/// The seconds that a run still needs. History's estimate knows best until the run outlasts it; then the
/// pace so far is all there is.
pub fn remaining(estimate: Option<f64>, elapsed: f64, done: u64, total: u64) -> Option<f64> {
    let left = total.checked_sub(done).filter(|&left| left > 0)?;
    let by_pace = (done > 0 && elapsed >= 1.0).then(|| elapsed * left as f64 / done as f64);
    estimate.map(|estimate| estimate - elapsed).filter(|&left| left > 0.0).or(by_pace)
}

/// Writes seconds in the unit that suits them: `4ms`, `1.82s`, `2m05s`, `1h03m`.
pub fn show(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match seconds {
        ..0.9995 => format!("{:.0}ms", seconds * 1000.0),
        ..9.995 => format!("{seconds:.2}s"),
        ..59.95 => format!("{seconds:.1}s"),
        ..3599.5 => format!("{}m{:02}s", whole / 60, whole % 60),
        _ => format!("{}h{:02}m", whole / 3600, whole % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        let table = [("500ms", 500), ("30s", 30_000), ("1h30m", 5_400_000), ("1.5", 1500), (" 2 S ", 2000)];
        for (text, millis) in table {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(parse("1w 1d"), Ok(Duration::from_secs(8 * 86_400)));
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "s", "-1", "5x", "1m30", "nan", "inf", "1e300", "1..2s"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_limit_can_be_off_or_automatic() {
        let limits = ["Auto", "disabled", "0", "2s"].map(|text| text.parse::<Limit>().unwrap());
        assert_eq!(limits, [Limit::Auto, Limit::Off, Limit::Off, Limit::After(Duration::from_secs(2))]);
        assert_eq!(limits.map(Limit::fixed), [None, None, None, Some(Duration::from_secs(2))]);
    }

    #[test]
    fn shows_a_fitting_unit() {
        let shown = [0.004, 0.9999, 1.82, 12.34, 125.0, 3780.0].map(show);
        assert_eq!(shown, ["4ms", "1.00s", "1.82s", "12.3s", "2m05s", "1h03m"]);
    }

    #[test]
    fn a_unit_changes_where_rounding_would_fill_it() {
        let shown = [0.9994, 9.994, 9.996, 59.94, 59.96, 3599.4, 3599.6, 7384.0].map(show);
        assert_eq!(shown, ["999ms", "9.99s", "10.0s", "59.9s", "1m00s", "59m59s", "1h00m", "2h03m"]);
    }

    #[test]
    fn a_needed_limit_is_never_missing() {
        let (usual, own) = (Duration::from_secs(30), Duration::from_secs(2));
        assert_eq!([Limit::Auto, Limit::After(own)].map(|limit| limit.or(usual)), [usual, own]);
        assert_eq!(Ok(Limit::Off.or(usual)), parse("365d"));
    }

    #[test]
    fn time_left_follows_history_until_the_run_outlasts_it() {
        assert_eq!(remaining(Some(10.0), 4.0, 2, 8), Some(6.0));
        assert_eq!(remaining(Some(4.0), 4.0, 2, 8), Some(12.0));
        assert_eq!(remaining(None, 1.0, 2, 8), Some(3.0));
    }

    #[test]
    fn time_left_is_not_guessed_from_nothing() {
        assert_eq!(remaining(None, 0.5, 2, 8), None);
        assert_eq!(remaining(None, 9.0, 0, 8), None);
        assert_eq!([8, 9].map(|done| remaining(Some(10.0), 4.0, done, 8)), [None, None]);
    }
}
