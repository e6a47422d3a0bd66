//! Takes the values that are declared secret out of all that leaves the engine.

mod pattern;

use camino::{Utf8Path, Utf8PathBuf};
use muster_model::{Event, History, Location, Outcome, Refusal, RunFacts, TestKey, exit, id};
use muster_settings::{Settings, Value};
use pattern::Pattern;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const MASKED: &str = "***";

/// More than any report shows on either side of a location.
const QUOTED_LINES: u32 = 5;

/// The two ends of what the output cap puts in the place of the middle.
const CUT: (&str, &str) = ("\n[… ", " bytes cut …]");

#[derive(Debug, Default)]
pub struct Mask {
    root: Utf8PathBuf,
    /// The names of the secrets, and the values that are known so far.
    names: Vec<String>,
    values: BTreeSet<String>,
    patterns: Vec<Pattern>,
    /// By slot and stream, the live output that may be the beginning of a secret.
    held: BTreeMap<(u32, bool), String>,
}

impl Mask {
    /// Each name in `secrets` stands for every value that it has: in the environment, the `env-file`, an
    /// `env` setting or `config`. The cluster's token is always a secret.
    pub fn of(root: &Utf8Path, settings: &Settings) -> Self {
        let (document, scripts) = (&settings.document, &settings.document.scripts);
        let mut mask = Self { root: root.to_owned(), names: scripts.secrets.clone(), ..Self::default() };
        std::env::var(document.cluster.token_variable()).iter().for_each(|token| mask.add(token.trim()));
        if scripts.secrets.is_empty() {
            return mask;
        }
        // No test gets the values of a file that cannot be read; the script runner reports that.
        mask.learn(&scripts.read_env_file(root).unwrap_or_default());
        mask.learn(&document.test.env);
        document.projects.values().for_each(|project| mask.learn(&project.test.env));
        let config = Value::Table(scripts.config.clone());
        for name in &scripts.secrets {
            let key = name.strip_prefix("config.").unwrap_or(name);
            let configured = key.split('.').try_fold(&config, |value, part| value.get(part));
            let inherited = std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
            configured.into_iter().flat_map(leaves).chain(inherited).for_each(|value| mask.add(&value));
        }
        mask
    }

    /// Takes the values of the secrets from these variables too.
    pub fn learn(&mut self, env: &BTreeMap<String, String>) {
        let values: Vec<_> = self.names.iter().filter_map(|name| env.get(name)).collect();
        values.into_iter().for_each(|value| self.add(value));
    }

    fn add(&mut self, secret: &str) {
        if !secret.trim().is_empty() && self.values.insert(secret.to_owned()) {
            self.patterns.extend(Pattern::all_of(secret));
        }
    }

    /// Hands `event` on to `sink`, masked. Live output may be held back until more of it has come.
    pub fn pass(&mut self, mut event: Event, sink: &mut dyn FnMut(Event)) {
        if self.patterns.is_empty() {
            return sink(event);
        }
        match &mut event {
            Event::Output { slot, stderr, text } => *text = self.live(*slot, *stderr, text),
            Event::TestEnd(result) | Event::Retry(result) => {
                self.release(Some(result.slot), sink);
                self.key(&mut result.key);
                self.outcome(&mut result.outcome);
            }
            Event::TestStart { key, path, .. } => {
                self.key(key);
                let is_spared = |part: &String| id::parts(&key.id).next() == Some(part);
                path.iter_mut().filter(|part| !is_spared(part)).for_each(|part| self.text(part));
            }
            Event::Activity { text } | Event::Note { text, .. } => self.text(text),
            Event::RunStart(facts) => self.facts(facts),
            Event::RunEnd(_) => self.release(None, sink),
            Event::Found { .. }
            | Event::SlotIdle { .. }
            | Event::Reached(_)
            | Event::Touched { .. }
            | Event::Runaway => {}
        }
        sink(event);
    }

    /// Whether it has no secret, and can learn of none.
    pub(crate) fn is_idle(&self) -> bool {
        self.names.is_empty() && self.patterns.is_empty()
    }

    /// What can be shown of a stream that is no slot's, now that more has come, or nothing will for a while.
    pub(crate) fn screen(&mut self, stderr: bool, more: Option<&str>) -> String {
        match more {
            Some(chunk) => self.live(u32::MAX, stderr, chunk),
            None => self.held.remove(&(u32::MAX, stderr)).map(|text| self.masked(&text)).unwrap_or_default(),
        }
    }

    /// The same error, with its exit code, in masked words.
    pub(crate) fn error(&self, error: anyhow::Error) -> anyhow::Error {
        let said = format!("{error:#}");
        if self.scan(&said).0.is_empty() {
            return error;
        }
        let code = error.downcast_ref::<Refusal>().map_or(exit::UNABLE, |refusal| refusal.code);
        Refusal { code, message: self.masked(&said) }.into()
    }

    /// Passes on the live output that was held back for one slot, or for all.
    pub fn release(&mut self, only: Option<u32>, sink: &mut dyn FnMut(Event)) {
        let due = self.held.extract_if(.., |(slot, _), _| only.is_none_or(|only| only == *slot));
        for ((slot, stderr), mut text) in due.collect::<Vec<_>>() {
            self.text(&mut text);
            sink(Event::Output { slot, stderr, text });
        }
    }

    pub fn facts(&self, facts: &mut RunFacts) {
        facts.command.iter_mut().chain(&mut facts.runner_args).for_each(|word| self.text(word));
    }

    pub fn outcome(&self, outcome: &mut Outcome) {
        for text in [&mut outcome.message, &mut outcome.stdout, &mut outcome.stderr] {
            self.text(text);
        }
        for side in [&mut outcome.expected, &mut outcome.actual].into_iter().flatten() {
            *side = self.masked(side).into();
        }
        outcome.location.take_if(|place| !self.patterns.is_empty() && self.is_spelled_out_near(place));
    }

    /// Reports quote the source around a failure's location.
    fn is_spelled_out_near(&self, place: &Location) -> bool {
        let path = self.root.join(&place.file);
        let source = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        let mut near =
            (1..).zip(source.lines()).filter(|(line, _)| place.line.abs_diff(*line) <= QUOTED_LINES);
        near.any(|(_, line)| !self.scan(line).0.is_empty())
    }

    /// The path of a test's file is spared: the repository shows it anyway, and filters go by it.
    pub fn key(&self, key: &mut TestKey) {
        if self.scan(&key.id).0.is_empty() {
            return;
        }
        let file =
            id::parts(&key.id).next().filter(|file| self.root.join(file).is_file()).unwrap_or_default();
        key.id = [file, &self.masked(&key.id[file.len()..])].concat().into();
    }

    pub(crate) fn text(&self, text: &mut String) {
        if !self.patterns.is_empty() {
            *text = self.masked(text);
        }
    }

    /// Where the cap has cut the text, what may be a secret's beginning or end is masked too.
    fn masked(&self, text: &str) -> String {
        let mut spans = self.scan(text).0;
        for (at, _) in text.match_indices(CUT.0) {
            let Some(after) =
                text[at + CUT.0.len()..].trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(CUT.1)
            else {
                continue;
            };
            let before = text[..at].trim_end_matches('\u{fffd}');
            spans.extend(self.scan(before).1.map(|start| start..before.len()));
            let after = after.strip_prefix('\n').unwrap_or(after).trim_start_matches('\u{fffd}');
            let start = text.len() - after.len();
            spans.extend(self.leading_remnant(after).map(|length| start..start + length));
        }
        cover(text, spans)
    }

    /// The whole secrets in a text, and where the first one begins that the text's end cuts off.
    fn scan(&self, text: &str) -> (Vec<Range<usize>>, Option<usize>) {
        let (mut spans, mut open) = (Vec::new(), None);
        for (start, _) in text.char_indices() {
            for reach in self.patterns.iter().map(|pattern| pattern.reach(&text.as_bytes()[start..])) {
                // Wrapped base64 ends with a line break that is no part of it.
                let found =
                    reach.length.map(|length| text[start..start + length].trim_end_matches(['\r', '\n']));
                spans.extend(found.map(|found| start..start + found.len()));
                open = open.or(reach.ran_out.then_some(start));
            }
        }
        (spans, open)
    }

    /// The length of the longest start of `text` that is the end of a secret.
    fn leading_remnant(&self, text: &str) -> Option<usize> {
        let backwards: Vec<u8> = text.bytes().rev().collect();
        let patterns: Vec<_> = self.patterns.iter().map(Pattern::reversed).collect();
        let is_remnant =
            |skipped: &usize| patterns.iter().any(|pattern| pattern.reach(&backwards[*skipped..]).ran_out);
        (0..text.len()).find(is_remnant).map(|skipped| text.ceil_char_boundary(text.len() - skipped))
    }

    /// What can be shown of a stream, now that `chunk` has come.
    fn live(&mut self, slot: u32, stderr: bool, chunk: &str) -> String {
        let mut text = self.held.remove(&(slot, stderr)).unwrap_or_default() + chunk;
        let (mut spans, open) = self.scan(&text);
        if let Some(mut border) = open {
            for span in spans.iter().rev() {
                if span.start < border && border < span.end {
                    border = span.start;
                }
            }
            spans.retain(|span| span.start < border);
            self.held.insert((slot, stderr), text.split_off(border));
        }
        cover(&text, spans)
    }
}

/// No listing has an id that was stored masked, so the nearest id above it stands for it among the failing.
pub(crate) fn widen(history: &mut History) {
    for (masked, kind) in history.failing.extract_if(.., |id, _| id.contains(MASKED)).collect::<Vec<_>>() {
        let above = id::lineage(&masked).find(|id| !id.contains(MASKED)).unwrap_or(id::ROOT);
        history.failing.insert(above.into(), kind);
    }
}

fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Table(table) => table.values().flat_map(leaves).collect(),
        scalar => vec![scalar.to_string()],
    }
}

/// Replaces the spans; those that overlap become one.
fn cover(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut covered, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= done {
            covered += &text[done..span.start];
            covered += MASKED;
        }
        done = done.max(span.end);
    }
    covered + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const SECRET: &str = "s3cr/t \"é\"+k\\y?>>~";

    fn mask_of(secret: &str) -> Mask {
        let mut mask = Mask::default();
        mask.add(secret);
        mask
    }

    fn masked(secret: &str, text: &str) -> String {
        mask_of(secret).masked(text)
    }

    #[test]
    fn a_secret_is_found_however_it_is_escaped() {
        let json = serde_json::to_string(SECRET).unwrap();
        let forms = [
            SECRET,
            "s3cr%2Ft%20%22%C3%A9%22%2Bk%5Cy%3F%3E%3E~",
            "s3cr%2ft+%22%c3%a9%22%2bk%5cy%3f%3e%3e%7e",
            "s3cr/t%20%22%C3%A9%22+k\\y?%3E%3E~",
            "s3cr\\/t \\\"\\u00e9\\\"+k\\\\y?\\u003E\\u003e~",
            &json[1..json.len() - 1],
            &BASE64_STANDARD.encode(SECRET),
            &BASE64_URL_SAFE_NO_PAD.encode(SECRET),
        ];
        for form in forms {
            assert_eq!(masked(SECRET, &format!("a={form};\n")), "a=***;\n", "{form}");
        }
        assert_eq!(masked(SECRET, &serde_json::to_string(&json).unwrap()), r#""\"***\"""#);
    }

    #[test]
    fn other_text_is_left_alone() {
        let text = "s3cr s3cr/t\n[… no cut …]\n";
        assert_eq!(masked(SECRET, text), text);
        assert_eq!(masked("", text), text);
    }

    #[test]
    fn a_key_is_masked_when_its_lines_are_indented() {
        let key = "{\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n}";
        assert_eq!(masked(key, &key.replace('\n', "\n  ")), "{\n  ***\n  ***\n  }");
    }

    #[test]
    fn the_cap_leaves_no_half_of_a_secret() {
        for shift in 0..SECRET.len() + 1 {
            let text = "-".repeat(shift) + &format!("{SECRET}|").repeat(8000) + &"-".repeat(shift);
            let mut text = muster_model::cap(text);
            // The rest is whole secrets, which would only make this test slow.
            let cut = text.find(CUT.0).unwrap();
            let end = text.ceil_char_boundary(cut + 100);
            text.truncate(end + text[end..].find('|').unwrap());
            let text = &text[text[..text.floor_char_boundary(cut - 50)].rfind('|').unwrap()..];
            let masked = masked(SECRET, text);
            let (head, tail) = (masked.split_once(CUT.0).unwrap().0, masked.split_once(CUT.1).unwrap().1);
            assert!([head, tail].concat().chars().all(|c| "*|\n\u{fffd}".contains(c)), "{masked}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn base64_is_masked_at_any_offset(secret in "[!-~]{8,40}", user in "[a-z]{0,5}", after in "[a-z]{0,3}") {
            let digits = BASE64_STANDARD.encode(format!("{user}:{secret}{after}"));
            let masked = masked(&secret, &digits);
            let around = (user.len() + 1 + after.len()) * 4 / 3;
            prop_assert!(masked.contains(MASKED) && masked.len() <= around + MASKED.len() + 5, "{}", masked);
        }

        #[test]
        fn live_output_is_masked_wherever_its_chunks_end(
            parts in prop::collection::vec(prop::sample::select(vec![SECRET, "s3", "x", "\n"]), 0..6),
            size in 1..12usize,
        ) {
            let text: Vec<char> = parts.concat().chars().collect();
            let (mut mask, mut shown) = (mask_of(SECRET), [String::new(), String::new()]);
            let mut sink = |event| if let Event::Output { slot, text, .. } = event { shown[slot as usize] += &text };
            for (chunk, slot) in text.chunks(size).flat_map(|chunk| [(chunk, 0), (chunk, 1)]) {
                mask.pass(Event::Output { slot, stderr: false, text: chunk.iter().collect() }, &mut sink);
            }
            mask.release(None, &mut sink);
            let expected = parts.concat().replace(SECRET, MASKED);
            prop_assert_eq!(shown, [expected.clone(), expected]);
        }
    }
}
