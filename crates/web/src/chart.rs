//! Charts over runs, as SVG. Widths are percentages, so that a chart fits any screen and its text keeps
//! its size. Every point is a link with a title, and the same figures are in a table nearby.

use muster_model::{Status, duration};
use muster_report::html;
use muster_report::html::Html;

const TOP: f64 = 16.0;
const HEIGHT: f64 = 110.0;
/// The least height of a part that is not nothing.
const VISIBLE: f64 = 3.0;
/// A few points keep to the left rather than swell.
const FEWEST_PLACES: usize = 12;

pub struct Point {
    /// The number of its run.
    pub number: u64,
    pub address: String,
    pub title: String,
    /// From the bottom up. A part of no status has the neutral colour.
    pub parts: Vec<(Option<Status>, f64)>,
    /// Marks it with a cross.
    pub failed: bool,
}

impl Point {
    fn value(&self) -> f64 {
        self.parts.iter().map(|part| part.1).sum()
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    Seconds,
    Percent,
}

impl Unit {
    /// A round number that no value exceeds, whose half is round too.
    fn ceiling(self, points: &[Point]) -> f64 {
        let least = match self {
            Self::Count => 2.0,
            Self::Seconds => 0.002,
            Self::Percent => return 100.0,
        };
        let most = points.iter().map(Point::value).fold(least, f64::max);
        let power = 10f64.powf(most.log10().floor());
        let steps = [1.0, 2.0, 4.0, 6.0, 8.0].map(|factor| factor * power);
        steps.into_iter().find(|&step| step >= most).unwrap_or(10.0 * power)
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value > 0.0 => duration::show(value),
            Self::Percent => format!("{value}%"),
            _ => value.to_string(),
        }
    }
}

struct Plot<'a> {
    points: &'a [Point],
    unit: Unit,
    ceiling: f64,
    /// The width of each point's place.
    step: f64,
}

/// Points are given oldest first.
pub fn bars(label: &str, unit: Unit, points: &[Point]) -> Html {
    let plot = Plot::new(unit, points);
    plot.draw(label, Html::default(), |index, point| {
        let (x, width) = (plot.x(index) - plot.step * 0.36, plot.step * 0.72);
        let mut y = TOP + HEIGHT;
        let part = |&(status, value): &(Option<Status>, f64)| {
            let height = (value / plot.ceiling * HEIGHT).max(VISIBLE);
            y -= height;
            let class = status.map(Status::name);
            html!(
                r#"<rect class="{}" x="{:.2}%" width="{:.2}%" y="{:.1}" height="{:.1}" rx="1"/>"#,
                class,
                x,
                width,
                y,
                height
            )
        };
        (point.parts.iter().map(part).collect(), y)
    })
}

pub fn line(label: &str, unit: Unit, points: &[Point]) -> Html {
    let plot = Plot::new(unit, points);
    let segment = |index: usize| {
        let [(x1, y1), (x2, y2)] = [index - 1, index].map(|at| (plot.x(at), plot.y(points[at].value())));
        html!(r#"<line class="trend" x1="{:.2}%" y1="{:.1}" x2="{:.2}%" y2="{:.1}"/>"#, x1, y1, x2, y2)
    };
    plot.draw(label, (1..points.len()).map(segment).collect(), |index, point| {
        let y = plot.y(point.value());
        (html!(r#"<circle cx="{:.2}%" cy="{:.1}" r="2.6"/>"#, plot.x(index), y), y - 3.0)
    })
}

impl<'a> Plot<'a> {
    fn new(unit: Unit, points: &'a [Point]) -> Self {
        Self {
            points,
            unit,
            ceiling: unit.ceiling(points),
            step: 100.0 / points.len().max(FEWEST_PLACES) as f64,
        }
    }

    fn x(&self, index: usize) -> f64 {
        (index as f64 + 0.5) * self.step
    }

    fn y(&self, value: f64) -> f64 {
        TOP + HEIGHT * (1.0 - value / self.ceiling)
    }

    /// `shape` gives a point's marks, and their top.
    fn draw(&self, label: &str, behind: Html, shape: impl Fn(usize, &Point) -> (Html, f64)) -> Html {
        let rule = |share: f64| {
            let value = self.ceiling * share;
            let text = html!(
                r#"<text x="-8" y="{:.1}" text-anchor="end">{}</text>"#,
                self.y(value) + 4.0,
                self.unit.show(value)
            );
            html!(r#"<line x1="0" x2="100%" y1="{0:.1}" y2="{0:.1}"/>{1}"#, self.y(value), text)
        };
        let centred = |index, y: f64, text: &str| {
            html!(r#"<text x="{:.2}%" y="{:.1}" text-anchor="middle">{}</text>"#, self.x(index), y, text)
        };
        let every = self.points.len().div_ceil(7);
        let point = |(index, point): (usize, &Point)| {
            let (marks, top) = shape(index, point);
            let cross =
                point.failed.then(|| html!(r#"<g class="failed">{}</g>"#, centred(index, top - 4.0, "✕")));
            let number =
                (self.points.len() - 1 - index).is_multiple_of(every).then(|| point.number.to_string());
            let (x, height) = (index as f64 * self.step, TOP + HEIGHT);
            let reach =
                html!(r#"<rect class="reach" x="{:.2}%" width="{:.2}%" height="{}"/>"#, x, self.step, height);
            html!(
                r#"<a href="{}" tabindex="-1"><title>{}</title>{}{}{}</a>{}"#,
                point.address,
                point.title,
                reach,
                marks,
                cross,
                number.map(|number| centred(index, height + 16.0, &number))
            )
        };
        html!(
            r#"<div class="chart"><svg height="{}" role="group" aria-label="{}">{}{}{}</svg></div>"#,
            TOP + HEIGHT + 20.0,
            label,
            Html::from_iter([0.0, 0.5, 1.0].map(rule)),
            behind,
            self.points.iter().enumerate().map(point).collect::<Html>()
        )
    }
}
