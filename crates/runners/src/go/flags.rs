//! What the user adds to `go test`, sorted into what builds, what selects and what the test programs get.

use muster_model::Refusal;

/// Build flags, by whether they take a value.
const BUILD_VALUED: [&str; 18] = [
    "asmflags",
    "buildmode",
    "compiler",
    "covermode",
    "coverpkg",
    "gccgoflags",
    "gcflags",
    "installsuffix",
    "ldflags",
    "mod",
    "modfile",
    "overlay",
    "p",
    "pgo",
    "pkgdir",
    "tags",
    "toolexec",
    "vet",
];
const BUILD_BARE: [&str; 10] =
    ["a", "asan", "buildvcs", "cover", "linkshared", "modcacherw", "msan", "race", "trimpath", "work"];

/// Flags that go hands to the test program as `-test.NAME`.
const TEST_VALUED: [&str; 5] = ["count", "cpu", "parallel", "shuffle", "timeout"];
const TEST_BARE: [&str; 4] = ["artifacts", "failfast", "fullpath", "short"];

const OWN_VALUED: [&str; 5] = ["run", "skip", "exec", "coverprofile", "outputdir"];

/// Flags on how to show results, which is muster's job.
const OVERRULED: [&str; 3] = ["v", "json", "x"];

/// Flags that make `go test` do something other than run tests.
const REFUSED: [&str; 19] = [
    "C",
    "bench",
    "benchmem",
    "benchtime",
    "blockprofile",
    "blockprofilerate",
    "c",
    "cpuprofile",
    "fuzz",
    "fuzzminimizetime",
    "fuzztime",
    "list",
    "memprofile",
    "memprofilerate",
    "mutexprofile",
    "mutexprofilefraction",
    "n",
    "o",
    "trace",
];

/// Build flags that bring in files or programs that muster does not watch.
const UNWATCHED: [&str; 6] = ["a", "modfile", "overlay", "pgo", "pkgdir", "toolexec"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flags {
    /// Each is one word.
    pub build: Vec<String>,
    pub packages: Vec<String>,
    pub test: Vec<String>,
    /// For the test program's own flags and arguments. They go last.
    pub rest: Vec<String>,
    pub run: Option<String>,
    pub skip: Option<String>,
    pub exec: Vec<String>,
    pub cover_profile: Option<String>,
    /// Where tests' artifacts go, relative to the module. Empty for the module's own folder.
    pub output_dir: String,
}

impl Flags {
    pub fn parse(args: &[String]) -> Result<Self, Refusal> {
        let (mut flags, mut args) = (Self::default(), args.iter().peekable());
        while let Some(arg) = args.next() {
            let Some(flag) = arg.strip_prefix("--").or(arg.strip_prefix('-')) else {
                flags.packages.push(arg.clone());
                continue;
            };
            let (name, inline) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let name = name.strip_prefix("test.").unwrap_or(name);
            let is_valued =
                [&BUILD_VALUED[..], &TEST_VALUED, &OWN_VALUED].iter().any(|names| names.contains(&name));
            let value = match inline {
                None if is_valued => Some(
                    args.next()
                        .ok_or_else(|| Refusal::usage(format!("go test: {arg} needs a value")))?
                        .as_str(),
                ),
                inline => inline,
            };
            let word = |prefix: &str| {
                format!("-{prefix}{name}{}", value.map(|value| format!("={value}")).unwrap_or_default())
            };
            match name {
                "args" | "" => flags.rest.extend(args.by_ref().cloned()),
                "run" => flags.run = value.map(Into::into),
                "skip" => flags.skip = value.filter(|pattern| !pattern.is_empty()).map(Into::into),
                "exec" => flags.exec = value.and_then(shlex::split).unwrap_or_default(),
                "outputdir" => flags.output_dir = value.unwrap_or_default().into(),
                "coverprofile" => {
                    flags.cover_profile = value.map(Into::into);
                    flags.build.push("-cover".into());
                }
                _ if BUILD_VALUED.contains(&name) || BUILD_BARE.contains(&name) => flags.build.push(word("")),
                _ if is_valued || TEST_BARE.contains(&name) => flags.test.push(word("test.")),
                _ if OVERRULED.contains(&name) => {}
                _ if REFUSED.contains(&name) => {
                    return Err(Refusal::usage(format!(
                        "muster only runs tests; for -{name}, use `go test` itself"
                    )));
                }
                _ => {
                    let is_value = |next: &&String| inline.is_none() && !next.starts_with(['-', '.']);
                    flags.rest.extend([arg].into_iter().chain(args.next_if(is_value)).cloned());
                }
            }
        }
        if flags.packages.is_empty() {
            flags.packages.push("./...".into());
        }
        Ok(flags)
    }

    /// Takes in the flags of `GOFLAGS` that are for test programs. Go reads the others itself.
    pub fn inherit(&mut self, goflags: &str) {
        for outer in goflags.split_whitespace().rev().filter_map(|word| Self::parse(&[word.into()]).ok()) {
            self.test.splice(..0, outer.test);
            self.run = self.run.take().or(outer.run);
            self.skip = self.skip.take().or(outer.skip);
            if self.exec.is_empty() {
                self.exec = outer.exec;
            }
        }
    }

    /// The build flags that `go list` knows, and that change what it says.
    pub fn for_listing(&self) -> impl Iterator<Item = &String> {
        self.build.iter().filter(|word| !word.starts_with("-vet") && !word.starts_with("-cover"))
    }

    /// `go test` spends no time on linking debug information, but `go test -c` has to be told.
    pub fn stripping(&self, goflags: &str) -> Option<&'static str> {
        let mut words = self.build.iter().map(String::as_str).chain(goflags.split_whitespace());
        (!words.any(|word| word.contains("-ldflags"))).then_some("-ldflags=-s -w")
    }

    /// Whether all that a build reads is among the inputs that muster watches.
    pub fn are_watched(&self, goflags: &str) -> bool {
        let mut words = self.build.iter().map(String::as_str).chain(goflags.split_whitespace());
        let is_unwatched =
            |word: &str| UNWATCHED.contains(&word.trim_start_matches('-').split('=').next().unwrap_or(""));
        let is_local = |pattern: &String| pattern.starts_with('.') && !pattern.contains("../");
        !words.any(is_unwatched) && self.packages.iter().all(is_local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn flags_are_sorted_out() {
        let mut flags =
            Flags::parse(&words("-race --tags a,b -v -count=2 ./x -run A -db url -short -args -race"))
                .unwrap();
        flags.inherit("-mod=mod -count=1 -run=B -skip=C");
        let expected = Flags {
            build: words("-race -tags=a,b"),
            packages: words("./x"),
            test: words("-test.count=1 -test.count=2 -test.short"),
            rest: words("-db url -race"),
            run: Some("A".into()),
            skip: Some("C".into()),
            ..Flags::default()
        };
        assert_eq!(flags, expected);
        assert!(flags.stripping("").is_some() && flags.stripping("'-ldflags=-X a=b'").is_none());
        assert!(flags.are_watched("-mod=mod") && !flags.are_watched("-overlay=o.json"));
    }
}
