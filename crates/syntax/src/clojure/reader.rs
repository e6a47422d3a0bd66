//! Text to forms. Quoting, metadata and the like are read and dropped; of a reader conditional, the JVM's
//! branch stays.

use super::Form;
use crate::SyntaxError;

/// Deeper forms are refused, since each level takes stack.
const DEEPEST: usize = 200;

/// The one form of an EDN file; nil for an empty one.
pub fn read_edn(text: &str) -> Result<Form, SyntaxError> {
    let mut reader = Reader::new(text);
    let mut forms = Vec::new();
    while reader.skip_blanks() {
        let start = reader.at;
        reader.read(&mut forms)?;
        if forms.len() > 1 {
            return Err(
                reader.fail(start, "more follows the end of the first form; is a bracket closed too early?")
            );
        }
    }
    Ok(forms.pop().unwrap_or_default())
}

/// The forms of a source file, up to the first that is broken, and whether none is.
pub(super) fn read_source(text: &str) -> (Vec<Form>, bool) {
    let (mut reader, mut forms) = (Reader::new(text), Vec::new());
    let mut whole = true;
    while whole && reader.skip_blanks() {
        whole = reader.read(&mut forms).is_ok();
    }
    (forms, whole)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self { text: text.trim_start_matches('\u{feff}'), at: 0, depth: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest().starts_with(c) && self.next().is_some()
    }

    fn until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(stop).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn token(&mut self) -> &'a str {
        self.until(|c| {
            c.is_whitespace()
                || matches!(
                    c,
                    ',' | ';' | '"' | '(' | ')' | '[' | ']' | '{' | '}' | '\\' | '@' | '^' | '`' | '~'
                )
        })
    }

    fn fail(&self, at: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.text, at, message)
    }

    /// Says whether anything is left.
    fn skip_blanks(&mut self) -> bool {
        loop {
            self.until(|c| !c.is_whitespace() && c != ',');
            if !self.rest().starts_with(';') && !self.rest().starts_with("#!") {
                return !self.rest().is_empty();
            }
            self.until(|c| c == '\n' || c == '\r');
        }
    }

    /// Adds what comes next to `into`: one form, none after `#_`, or several after `#?@`.
    fn read(&mut self, into: &mut Vec<Form>) -> Result<(), SyntaxError> {
        let start = self.at;
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(self.fail(start, format!("forms are nested more than {DEEPEST} deep")));
        }
        let form = match self.next() {
            Some('(') => Some(Form::List(self.items(start, ')')?)),
            Some('[') => Some(Form::Vector(self.items(start, ']')?)),
            Some('{') => Some(self.map(start, "")?),
            Some(c @ (')' | ']' | '}')) => return Err(self.fail(start, format!("unexpected `{c}`"))),
            Some('"') => Some(Form::Str(self.string(start, true)?)),
            Some('\'' | '`' | '~' | '@') => Some(self.one()?),
            Some('^') => Some(self.one().and_then(|_metadata| self.one())?),
            Some('\\') => {
                self.next();
                self.token();
                Some(Form::Literal(self.text[start..self.at].into()))
            }
            Some('#') => self.dispatch(start, into)?,
            _ => {
                self.token();
                Some(atom(&self.text[start..self.at]))
            }
        };
        into.extend(form);
        self.depth -= 1;
        Ok(())
    }

    fn one(&mut self) -> Result<Form, SyntaxError> {
        let (start, mut forms) = (self.at, Vec::new());
        while forms.is_empty() && self.skip_blanks() {
            self.read(&mut forms)?;
        }
        forms.pop().ok_or_else(|| self.fail(start, "a form is missing at the end"))
    }

    /// What follows a `#`.
    fn dispatch(&mut self, start: usize, into: &mut Vec<Form>) -> Result<Option<Form>, SyntaxError> {
        Ok(Some(if self.eat('_') {
            return self.one().map(|_| None);
        } else if self.eat('{') {
            Form::Set(self.items(start, '}')?)
        } else if self.eat('"') {
            Form::Str(self.string(start, false)?)
        } else if self.eat('?') {
            let splices = self.eat('@');
            let branches = self.one()?;
            let mut branches = branches.items().chunks_exact(2);
            let ours = branches.find(|branch| matches!(branch[0].name(), Some("clj" | "default")));
            match ours.map(|branch| &branch[1]) {
                Some(form) if splices => into.extend_from_slice(form.items()),
                form => into.push(form.cloned().unwrap_or_default()),
            }
            return Ok(None);
        } else if self.eat(':') {
            let namespace = self.token();
            if !(self.skip_blanks() && self.eat('{')) {
                return Err(self.fail(start, format!("a map must follow `#:{namespace}`")));
            }
            self.map(start, namespace)?
        } else if self.eat('#') {
            Form::Literal(format!("##{}", self.token()))
        } else if self.rest().starts_with(['(', '\'', '^']) {
            self.one()?
        } else {
            Form::Tagged(self.token().into(), Box::new(self.one()?))
        }))
    }

    fn items(&mut self, start: usize, close: char) -> Result<Vec<Form>, SyntaxError> {
        let mut items = Vec::new();
        while self.skip_blanks() {
            if self.eat(close) {
                return Ok(items);
            }
            self.read(&mut items)?;
        }
        Err(self.fail(start, format!("this bracket is never closed by `{close}`")))
    }

    fn map(&mut self, start: usize, namespace: &str) -> Result<Form, SyntaxError> {
        let (mut items, mut entries) = (self.items(start, '}')?.into_iter(), Vec::new());
        while let Some(key) = items.next() {
            let value =
                items.next().ok_or_else(|| self.fail(start, format!("in this map, `{key}` has no value")))?;
            let key = match key {
                Form::Keyword(name) if !namespace.is_empty() && !name.contains('/') => {
                    Form::Keyword(format!("{namespace}/{name}"))
                }
                key => key,
            };
            entries.push((key, value));
        }
        Ok(Form::Map(entries))
    }

    fn string(&mut self, start: usize, unescape: bool) -> Result<String, SyntaxError> {
        let mut text = String::new();
        loop {
            text.push_str(self.until(|c| c == '"' || c == '\\'));
            let escape = self.at;
            if self.eat('"') {
                return Ok(text);
            }
            let escaped = self.next().and_then(|_| self.next());
            match escaped.ok_or_else(|| self.fail(start, "this string is never closed"))? {
                c if !unescape => text.extend(['\\', c]),
                c @ ('"' | '\\') => text.push(c),
                'n' => text.push('\n'),
                't' => text.push('\t'),
                'r' => text.push('\r'),
                'b' => text.push('\x08'),
                'f' => text.push('\x0c'),
                c @ ('u' | '0'..='7') => {
                    let (from, radix, most) = if c == 'u' { (self.at, 16, 4) } else { (self.at - 1, 8, 3) };
                    self.at =
                        from + self.text[from..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
                    let code = u32::from_str_radix(&self.text[from..self.at], radix).ok();
                    text.push(code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER));
                }
                c => {
                    return Err(
                        self.fail(escape, format!("`\\{c}` is no escape; for a backslash, write two"))
                    );
                }
            }
        }
    }
}

fn atom(token: &str) -> Form {
    match token {
        "nil" => Form::Nil,
        "true" | "false" => Form::Bool(token == "true"),
        _ if token.starts_with(':') => Form::Keyword(token[1..].into()),
        _ if token.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit()) => {
            Form::Literal(token.into())
        }
        _ => Form::Symbol(token.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn data_is_read_as_clojure_reads_it() {
        let text = "\u{feff}; note\r\n{:a [1.5 \\( nil], #_ #_ :x 1 b/c #:mvn{:version \"1\\u00e9\"} :d ^:m #{true}}";
        assert_eq!(
            read_edn(text).unwrap().to_string(),
            r#"{:a [1.5 \( nil] b/c {:mvn/version "1é"} :d #{true}}"#
        );
    }

    #[test]
    fn a_fault_is_given_its_line() {
        let faults = [
            ("{:a\n [1 2}", 2),
            ("\n{:a 1\n :b}", 2),
            ("{}\n\n:x", 3),
            ("[\n\"a\\d\"]", 2),
            ("\n\n{:a \"x}", 3),
        ];
        for (text, line) in faults {
            assert_eq!(read_edn(text).unwrap_err().line, line, "{text}");
        }
        assert!(read_edn(&"[".repeat(100_000)).unwrap_err().message.contains("nested"));
    }

    fn forms() -> impl Strategy<Value = Form> {
        let leaf =
            prop_oneof![any::<String>().prop_map(Form::Str), "[a-c][a-c./-]{0,4}".prop_map(Form::Keyword)];
        leaf.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Form::Vector),
                prop::collection::vec((inner.clone(), inner), 0..3).prop_map(Form::Map),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_reads_back(form in forms()) {
            prop_assert_eq!(read_edn(&form.to_string()).unwrap(), form);
        }

        #[test]
        fn any_text_is_read_or_refused_at_one_of_its_lines(text in r##"[(){}\[\]#_?@:^'\\"u7é; \n]{0,24}"##) {
            if let Err(error) = read_edn(&text) {
                prop_assert!(error.line as usize <= text.matches('\n').count() + 1);
            }
        }
    }
}
