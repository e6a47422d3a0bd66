//! The options that every command takes.

use crate::commands::Command;
use camino::Utf8PathBuf;
use clap::{ArgAction, Args, ColorChoice, CommandFactory, FromArgMatches, Parser};
use std::ffi::OsString;

/// Runs a repository's tests, remembers the results, and shows what the tests would miss.
/// `muster` alone is `muster run`, and takes its options.
#[derive(Parser)]
#[command(name = "muster", version)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', long, alias = "here", global = true, value_name = "DIR")]
    pub directory: Option<Utf8PathBuf>,
    /// Make stdout one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Lay these snippets of muster.toml over its settings
    #[arg(long, global = true, alias = "profile", value_name = "A,B", value_delimiter = ',')]
    pub with: Vec<String>,
    /// When to use colours
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Show each test; twice, also what it printed
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Show only failures and the last line
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

/// Reads the command line. One that names no command is `run`'s.
pub fn parse() -> Cli {
    let mut words: Vec<_> = std::env::args_os().collect();
    if !names_command(&words[1..]) {
        words.insert(1, "run".into());
    }
    let asks_for_help = words.iter().any(|word| word == "help" || word == "--help" || word == "-h");
    let command = if asks_for_help { crate::help::grouped(Cli::command()) } else { Cli::command() };
    Cli::from_arg_matches(&command.get_matches_from(words)).unwrap_or_else(|error| error.exit())
}

/// Whether the first word after the global options is a command, or asks for help on them all.
fn names_command(words: &[OsString]) -> bool {
    let global = Global::augment_args(clap::Command::new("muster"));
    let mut words = words.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            // A bare word that is no command is a filter only if it looks like an id or a path; otherwise
            // it is more likely a mistyped command, for which clap has the better answer.
            return !(word.contains(['/', '.', ':']) || std::path::Path::new(&*word).exists())
                || Cli::command().find_subcommand(&*word).is_some();
        }
        if matches!(&*word, "-h" | "--help" | "-V" | "--version") {
            return true;
        }
        let (name, attached) = match word.strip_prefix("--") {
            Some(long) => long.split_once('=').map_or((long, false), |(name, _)| (name, true)),
            None => (word.get(1..2).unwrap_or_default(), word.len() > 2),
        };
        let is_it = |option: &&clap::Arg| {
            option.get_long() == Some(name)
                || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
                || option.get_short().is_some_and(|short| name.chars().eq([short]))
        };
        match global.get_arguments().find(is_it) {
            Some(option) if option.get_action().takes_values() && !attached => drop(words.next()),
            Some(_) => {}
            None => return false,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_are_well_formed() {
        Cli::command().debug_assert();
    }

    #[test]
    fn run_is_the_default_command() {
        let names = |line: &str| names_command(&line.split_whitespace().map(Into::into).collect::<Vec<_>>());
        assert!(["list", "-C list list", "--color=never -vv list", "--help", "lsit"].into_iter().all(names));
        assert!(
            !["", "-C list", "--json -j 2", "--failing", "tests/a.py", "--with list"].into_iter().any(names)
        );
    }
}
