//! What differs from an earlier commit, by git's word alone.

use anyhow::Result;
use camino::Utf8Path;
use muster_files::git;
use muster_model::Refusal;
use muster_model::graph::{Changes, TagPattern};
use regex::Regex;

/// What to compare with.
#[derive(Clone, Debug)]
pub enum Since {
    /// Where the work left the repository's main branch; on that branch, the last commit.
    MainBranch,
    Revision(String),
    /// The latest tag of a kind, or with `previous` the one before it.
    Tag {
        kind: String,
        pattern: TagPattern,
        previous: bool,
    },
}

/// What tools leave behind in projects that do not have git ignore it.
const LITTER: [&str; 7] =
    [".muster", ".cpcache", "node_modules", "__pycache__", ".pytest_cache", ".venv", ".DS_Store"];

/// Committed, uncommitted and untracked changes; a moved file counts in both places.
pub fn changes(root: &Utf8Path, since: &Since) -> Result<Changes> {
    let everything =
        |why: &str| Ok(Changes { baseline: format!("nothing, since {why}"), ..Changes::default() });
    let Some(top) = git::root(root) else {
        return match since {
            Since::Revision(name) => Err(Refusal::usage(format!(
                "cannot compare with `{name}`: {root} is not in a git repository"
            ))
            .into()),
            _ => everything("this is not a git repository"),
        };
    };
    std::thread::scope(|scope| {
        let untracked = scope.spawn(|| {
            let litter = LITTER.map(|name| format!("--exclude={name}"));
            let args = ["ls-files", "-z", "--others", "--exclude-standard"];
            git::output(top, &args.into_iter().chain(litter.iter().map(String::as_str)).collect::<Vec<_>>())
        });
        let (commit, name) = match Repository(top).baseline(since)? {
            Ok(found) => found,
            Err(why) => return everything(&why),
        };
        let tracked =
            git::output(top, &["diff", "-z", "--name-only", "--no-renames", "--no-ext-diff", &commit, "--"])?;
        let untracked = untracked.join().expect("asking git does not panic")?;
        let inside = root.strip_prefix(top)?;
        let paths = tracked.split_terminator('\0').chain(untracked.split_terminator('\0'));
        let mut files: Vec<_> =
            paths.map(|path| seen_from(inside, path.trim_end_matches('/').into())).collect();
        files.sort_unstable();
        files.dedup();
        Ok(Changes { baseline: format!("{name} ({commit:.9})"), commit: Some(commit), files })
    })
}

fn seen_from(dir: &Utf8Path, path: &Utf8Path) -> String {
    let mut bases = dir.ancestors().enumerate();
    let found = bases.find_map(|(up, base)| Some("../".repeat(up) + path.strip_prefix(base).ok()?.as_str()));
    found.unwrap_or_else(|| path.to_string())
}

struct Repository<'a>(&'a Utf8Path);

/// A commit with its description, or why there is none.
type Baseline = Result<(String, String), String>;

impl Repository<'_> {
    fn ask(&self, args: &[&str]) -> Option<String> {
        git::output(self.0, args).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn commit(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    fn is_shallow(&self) -> bool {
        self.ask(&["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true")
    }

    fn baseline(&self, since: &Since) -> Result<Baseline> {
        Ok(match since {
            Since::Revision(name) => {
                // A clone made for CI often has only the remote's copy of a branch.
                let found = [name.clone(), format!("origin/{name}")]
                    .into_iter()
                    .find_map(|name| self.revision(&name));
                found.ok_or_else(|| {
                    let advice =
                        if self.is_shallow() { "; this clone is shallow, so fetch it first" } else { "" };
                    Refusal::usage(format!("git knows no commit `{name}`{advice}"))
                })?
            }
            Since::MainBranch => {
                let names = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
                match names.into_iter().find_map(|name| self.revision(name)) {
                    Some(baseline) => baseline,
                    None if self.is_shallow() => Err("this shallow clone has no main branch".into()),
                    None => self.revision("HEAD").unwrap_or_else(|| Err("there are no commits".into())),
                }
            }
            Since::Tag { kind, pattern, previous } => {
                match self.tags(pattern).into_iter().nth((*previous).into()) {
                    Some((commit, tag)) => Ok((commit, format!("tag {tag}"))),
                    None if self.is_shallow() => Err(format!("this shallow clone has no {kind} tag")),
                    None => match self
                        .ask(&["rev-list", "--max-parents=0", "HEAD"])
                        .as_deref()
                        .and_then(|roots| roots.lines().last())
                    {
                        Some(first) => {
                            Ok((first.into(), format!("the first commit, since there is no {kind} tag")))
                        }
                        None => Err("there are no commits".into()),
                    },
                }
            }
        })
    }

    /// A branch stands for the commit at which it and the work parted; anything else, for itself.
    fn revision(&self, name: &str) -> Option<Baseline> {
        let commit = self.commit(name)?;
        let full = self
            .ask(&["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name])
            .unwrap_or_default();
        if name == "HEAD" || !(full.starts_with("refs/heads/") || full.starts_with("refs/remotes/")) {
            return Some(Ok((commit, name.into())));
        }
        let base = self
            .ask(&["merge-base", &commit, "HEAD"])
            .map(|base| (base, format!("the merge base with {name}")));
        Some(base.ok_or_else(|| format!("this clone has no commit that {name} and HEAD share")))
    }

    /// The commits that have a matching tag, each with that tag, latest first.
    fn tags(&self, pattern: &TagPattern) -> Vec<(String, String)> {
        match pattern {
            TagPattern::Regex(pattern) => {
                let Ok(regex) = Regex::new(pattern) else { return Vec::new() };
                let args = [
                    "log",
                    "--simplify-by-decoration",
                    "--decorate-refs=refs/tags/",
                    "--decorate=short",
                    "--no-show-signature",
                    "--format=%H %D",
                ];
                let log = self.ask(&args).unwrap_or_default();
                let tagged = log.lines().filter_map(|line| {
                    let (commit, names) = line.split_once(' ')?;
                    let tag = names
                        .split(", ")
                        .filter_map(|name| name.strip_prefix("tag: "))
                        .find(|tag| regex.is_match(tag))?;
                    Some((commit.to_owned(), tag.to_owned()))
                });
                tagged.take(2).collect()
            }
            TagPattern::Glob { glob, sorting } => {
                let tags = self
                    .ask(&["tag", "--list", &format!("--sort={sorting}"), "--", glob])
                    .unwrap_or_default();
                tags.lines().filter_map(|tag| Some((self.commit(tag)?, tag.to_owned()))).take(2).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_seen_from_a_workspace_below_the_repository() {
        let seen = ["a/b/c", "a/x", "y", "a/bb"].map(|path| seen_from("a/b".into(), path.into()));
        assert_eq!(seen, ["c", "../x", "../../y", "../bb"]);
        assert_eq!(seen_from("".into(), "a/b".into()), "a/b");
    }
}
