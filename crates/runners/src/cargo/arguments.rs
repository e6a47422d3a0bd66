//! What the user adds to `cargo test`. Cargo reads its own part; muster needs only a little of it.

/// libtest's options that take a value.
const VALUED: [&str; 7] =
    ["--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"];

/// libtest's options that decide what a test does or whether it runs, whichever tests are named.
const MODES: [&str; 5] =
    ["--ignored", "--include-ignored", "-Z", "--exclude-should-panic", "--force-run-in-process"];

/// libtest's options on how to show or schedule tests, which is muster's job.
const OVERRULED: [&str; 15] = [
    "--color",
    "--format",
    "--logfile",
    "--nocapture",
    "--no-capture",
    "--show-output",
    "-q",
    "--quiet",
    "--test",
    "--list",
    "--report-time",
    "--shuffle",
    "--shuffle-seed",
    "--fail-fast",
    "--test-threads",
];

/// Cargo's arguments, and the rest from `--` on.
pub fn split(args: &[String]) -> (&[String], &[String]) {
    args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()))
}

/// Each value that is given for an option, as `--name value` or `--name=value`.
pub fn values<'a>(args: &'a [String], name: &'a str) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(at, arg)| match arg.strip_prefix(name)? {
        "" => args.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

pub fn chooses_packages(cargo_args: &[String]) -> bool {
    let chooses =
        |arg: &String| ["-p", "--package", "--manifest-path"].iter().any(|name| arg.starts_with(name));
    cargo_args.iter().any(chooses)
}

/// The arguments that cargo hands to libtest.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Libtest {
    /// These pick tests, so they go to the listing. So does what muster does not know, for libtest to judge.
    pub selection: Vec<String>,
    pub modes: Vec<String>,
}

impl Libtest {
    pub fn parse(args: &[String]) -> Self {
        let (mut parsed, mut args) = (Self::default(), args.iter());
        while let Some(arg) = args.next() {
            let name = if arg.starts_with("-Z") { "-Z" } else { arg.split('=').next().unwrap_or(arg) };
            let value = VALUED.contains(&arg.as_str()).then(|| args.next()).flatten();
            let words = [arg].into_iter().chain(value).cloned();
            if MODES.contains(&name) {
                parsed.modes.extend(words);
            } else if !OVERRULED.contains(&name) {
                parsed.selection.extend(words);
            }
        }
        parsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn libtests_arguments_are_sorted_out() {
        let parsed =
            Libtest::parse(&words("sum --test-threads 4 --skip slow --ignored --color=always --oops"));
        assert_eq!(parsed, Libtest { selection: words("sum --skip slow --oops"), modes: words("--ignored") });
    }

    #[test]
    fn an_option_is_not_mistaken_for_a_longer_one() {
        let args = words("--target-dir out --target=a --target b");
        assert_eq!(values(&args, "--target").collect::<Vec<_>>(), ["a", "b"]);
    }
}
