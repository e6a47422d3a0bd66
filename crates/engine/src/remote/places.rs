//! Where the folders from home lie on a worker, and the rewriting of what names them.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex::bytes::Regex;
use serde_json::Value;

pub(super) struct Places {
    /// Each folder at home and here, the longest first, so that one inside another wins.
    pairs: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    homes: Regex,
}

impl Places {
    pub fn new(mut pairs: Vec<(Utf8PathBuf, Utf8PathBuf)>) -> Result<Self> {
        pairs.sort_by_key(|(home, _)| std::cmp::Reverse(home.as_str().len()));
        let names: Vec<_> = pairs.iter().map(|(home, _)| regex::escape(home.as_str())).collect();
        Ok(Self { homes: Regex::new(&names.join("|"))?, pairs })
    }

    fn here(&self, home: &[u8]) -> &str {
        let pair = self.pairs.iter().find(|(known, _)| known.as_str().as_bytes() == home);
        pair.expect("the pattern is made of the pairs").1.as_str()
    }

    pub fn path(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.text(path.as_str()).into()
    }

    /// Rewrites the paths in a text that begin with one of the folders.
    pub fn text(&self, text: &str) -> String {
        let is_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
        let (mut moved, mut done) = (String::new(), 0);
        for found in self.homes.find_iter(text.as_bytes()) {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            if !before.ends_with(|c| is_name(c) || c == '/') && !after.starts_with(is_name) {
                moved.extend([&text[done..found.start()], self.here(found.as_bytes())]);
                done = found.end();
            }
        }
        moved + &text[done..]
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }

    /// Rewrites a program in place. Its strings touch one another, so no border can be looked for. A shorter
    /// path gets slashes in front, and a longer one has no room.
    pub fn program(&self, bytes: &mut [u8]) {
        let found: Vec<_> = self.homes.find_iter(bytes).map(|found| found.range()).collect();
        for range in found {
            let here = self.here(&bytes[range.clone()]);
            if let Some(spare) = range.len().checked_sub(here.len()) {
                bytes[range].copy_from_slice(&["/".repeat(spare).as_bytes(), here.as_bytes()].concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places() -> Places {
        let pairs =
            [("/home/shop", "/tmp/.mAbc"), ("/copy/home/shop", "/tmp/.mAbc"), ("/lib", "/action/lib")];
        Places::new(pairs.map(|(home, here)| (home.into(), here.into())).into()).unwrap()
    }

    #[test]
    fn only_whole_paths_in_a_text_are_rewritten() {
        assert_eq!(
            places().text("/home/shop:/home/shop '/lib/a' /home/shop2 /usr/lib /copy/home/shop/é"),
            "/tmp/.mAbc:/tmp/.mAbc '/action/lib/a' /home/shop2 /usr/lib /tmp/.mAbc/é"
        );
    }

    #[test]
    fn a_program_keeps_its_length() {
        let mut bytes = *b"\xffa/home/shopb/copy/home/shop/c\0/lib";
        places().program(&mut bytes);
        assert_eq!(&bytes, b"\xffa/tmp/.mAbcb//////tmp/.mAbc/c\0/lib");
    }
}
