//! The words of `poly test`.

use muster_model::Refusal;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    pub all: bool,
    pub all_bricks: bool,
    pub project_tests: bool,
    pub dev: bool,
    pub fail_if_nothing: bool,
    pub verbose: bool,
    pub projects: Vec<String>,
    /// With `brick:-` there are none.
    pub bricks: Option<Vec<String>>,
    pub since: Option<String>,
    /// In place of what git says.
    pub changed_files: Option<Vec<String>>,
    pub snippets: Vec<String>,
    pub profiles: Vec<String>,
}

const FLAGS: &str = ":all, :all-bricks, :project, :dev, :no-changes, :fail-if-nothing-to-test, :verbose";

impl Words {
    /// Takes the words out of a command's arguments, and leaves the filters.
    pub fn take(arguments: &mut Vec<String>) -> Result<Self, Refusal> {
        let mut words = Self::default();
        for argument in std::mem::take(arguments) {
            if !words.read(&argument)? {
                arguments.push(argument);
            }
        }
        Ok(words)
    }

    fn read(&mut self, word: &str) -> Result<bool, Refusal> {
        if let Some(profile) = word.strip_prefix('+') {
            self.profiles.push(profile.into());
            return Ok(true);
        }
        // A test id has its colons in pairs.
        let Some((key, rest)) = word.split_once(':').filter(|_| !word.contains("::")) else {
            return Ok(false);
        };
        let values = rest.split(':').filter(|value| !value.is_empty()).map(str::to_owned);
        match (key, rest) {
            ("", "all") => self.all = true,
            ("", "all-bricks") => self.all_bricks = true,
            ("", "project") => self.project_tests = true,
            ("", "dev") => self.dev = true,
            ("", "fail-if-nothing-to-test") => self.fail_if_nothing = true,
            ("", "verbose") => self.verbose = true,
            ("", "no-changes") => self.changed_files = Some(Vec::new()),
            ("", _) => return Err(Refusal::usage(format!("unknown word `{word}`; choose from {FLAGS}"))),
            ("project" | "brick" | "since" | "with", "") => {
                return Err(Refusal::usage(format!("`{word}` needs a name")));
            }
            ("project", _) => self.projects.extend(values),
            ("brick", _) => self.bricks.get_or_insert_default().extend(values.filter(|name| name != "-")),
            ("since", _) => self.since = Some(rest.into()),
            ("with", _) => self.snippets.extend(values),
            ("changed-files", _) => self.changed_files.get_or_insert_default().extend(values),
            // muster has its own option for colour, and scripts written for poly pass this one.
            ("color-mode", _) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_told_from_filters() {
        let line = ":dev project:a:b brick:- project::test src/a.clj with:x:y +remote since:HEAD~1 (?i:x)";
        let mut arguments: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let words = Words::take(&mut arguments).unwrap();
        assert_eq!(arguments, ["project::test", "src/a.clj", "(?i:x)"]);
        assert_eq!([words.projects, words.snippets, words.profiles].concat(), ["a", "b", "x", "y", "remote"]);
        assert_eq!((words.dev, words.bricks, words.since.unwrap()), (true, Some(vec![]), "HEAD~1".into()));
        assert!(Words::take(&mut vec![":al".into()]).unwrap_err().message.contains(":all-bricks"));
    }
}
