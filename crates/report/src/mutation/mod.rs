//! A mutation run on the terminal, and in the public mutation-testing report schema.

mod json;
mod progress;
mod summary;

pub use json::write_json;
pub use progress::Progress;
pub use summary::{listing, summary};

use crate::paint::{DIM, GREEN, RED, YELLOW};
use anstyle::Style;
use muster_model::mutation::Thresholds;

/// A score, rounded down so that it never seems to meet a threshold that it misses.
pub fn percent(score: Option<f64>) -> String {
    score.map_or("n/a".into(), |score| format!("{:.1}%", (score * 10.0 + 1e-9).floor() / 10.0))
}

fn score_style(score: Option<f64>, thresholds: Thresholds) -> Style {
    match score {
        None => DIM,
        Some(score) if score >= thresholds.high.into() => GREEN,
        Some(score) if score >= thresholds.low.into() => YELLOW,
        Some(_) => RED,
    }
}
