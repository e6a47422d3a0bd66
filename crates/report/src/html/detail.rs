//! All that is known of one result.

use super::Html;
use crate::{clean, diff, html, words};
use anstyle::{Color, Effects};
use muster_model::TestResult;

/// Whether there is more to say than its name, status and time.
pub fn is_worth_showing(result: &TestResult) -> bool {
    let outcome = &result.outcome;
    outcome.is_failure()
        || [&outcome.message, &outcome.stdout, &outcome.stderr].iter().any(|text| !text.is_empty())
}

pub fn detail(result: &TestResult) -> Html {
    let outcome = &result.outcome;
    let notes =
        words::notes(result).into_iter().chain(result.tags.iter().map(|tag| clean::name(tag).into_owned()));
    let notes: Html = notes.map(|note| html!("<li>{}</li>", note)).collect();
    let stream = |label: &str, text: &str| {
        let label = (!label.is_empty()).then(|| html!("<h4>{}</h4>", label));
        (!text.trim().is_empty())
            .then(|| html!(r#"{}<pre class="log" tabindex="0">{}</pre>"#, label, log(text)))
    };
    let prefix = ["muster", "run"].map(str::to_owned);
    let rerun = words::rerun(result, &prefix, &[]).filter(|_| outcome.is_failure());
    html!(
        r#"<h3>{}</h3><ul class="tags">{}</ul>{}{}{}{}{}"#,
        words::title(&result.key),
        notes,
        stream("", &words::emphasized(&outcome.message)),
        diff_block(&diff::lines(outcome)),
        stream("stdout", &outcome.stdout),
        stream("stderr", &outcome.stderr),
        rerun.map(|command| html!(r#"<h4>Rerun</h4><code class="command">{}</code>"#, command))
    )
}

fn diff_block(lines: &[String]) -> Option<Html> {
    let line = |line: &String| match line.chars().next() {
        Some('-') => html!("<span class=\"c2\">{}</span>\n", line),
        Some('+') => html!("<span class=\"c1\">{}</span>\n", line),
        _ => html!("{}\n", line),
    };
    let body: Html = lines.iter().map(line).collect();
    (!body.is_empty()).then(|| html!(r#"<h4>Diff</h4><pre class="log" tabindex="0">{}</pre>"#, body))
}

/// A log in its own colours.
fn log(text: &str) -> Html {
    let span = |(style, text): (anstyle::Style, std::borrow::Cow<str>)| {
        let mut classes = Vec::new();
        if let Some(Color::Ansi(color)) = style.get_fg_color() {
            classes.push(format!("c{}", color as u8 % 8));
        }
        for (effect, class) in [(Effects::BOLD, "bold"), (Effects::DIMMED, "dim")] {
            classes.extend(style.get_effects().contains(effect).then(|| class.to_owned()));
        }
        if classes.is_empty() {
            html!("{}", text)
        } else {
            html!(r#"<span class="{}">{}</span>"#, classes.join(" "), text)
        }
    };
    clean::spans(text.trim_end()).map(span).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn colours_become_classes_and_tags_become_text() {
        let shown = super::log("\x1b[1;91m<b>\x1b[0m ok\x1b[3").to_string();
        assert_eq!(shown, r#"<span class="c1 bold">&lt;b&gt;</span> ok"#);
    }
}
