//! A project's classpath. Local libraries are followed here; the others are fetched by the Clojure CLI, or
//! else by Maven, once for each set of them.

use super::deps::{Deps, Needs, local_root};
use crate::{Context, lock};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Cache, Key};
use muster_model::{Kind, Outcome, Refusal};
use muster_syntax::clojure::Form;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::Mutex;

const CLOJURE: &str = "org.clojure/clojure";

/// What Maven takes where a project names no version; the Clojure CLI has a default of its own.
const CLOJURE_VERSION: &str = "1.12.5";

const MAVEN_GOAL: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";

/// It only finds and runs tests, which is muster's job here, and it would take git and a network.
const REPLACED: [&str; 2] = ["io.github.cognitect-labs/test-runner", "com.cognitect/test-runner"];

/// In the cache's folder for a set of libraries: the paths that Maven gave, and those that the Clojure CLI did.
const CLASSPATHS: [&str; 2] = ["classpath.json", "cli-classpath.json"];

/// There too, on a cluster's worker: the paths of the libraries that came from home.
const SENT: &str = "sent.json";

/// Neither fetcher takes kindly to a second one filling the same local repository.
static FETCHING: Mutex<()> = Mutex::new(());

pub(super) struct Classpath {
    /// The project's own folders, and those of local libraries, as the workspace names them.
    pub paths: Vec<String>,
    pub libraries: Vec<String>,
}

type Coordinates = BTreeMap<String, Form>;

/// With `first_wins`, a version in `needs` itself beats those of its local libraries; otherwise the newest wins.
pub(super) fn compute(
    context: &Context,
    needs: &Needs,
    first_wins: bool,
) -> Result<Result<Classpath, Outcome>> {
    let mut all = needs.clone();
    let overrides: Coordinates = needs.overrides.iter().cloned().collect();
    let (mut chosen, mut followed, mut at) = (Coordinates::new(), HashSet::new(), 0);
    while let Some((name, coordinate)) = all.libraries.get(at).cloned() {
        let coordinate = overrides.get(&name).cloned().unwrap_or(coordinate);
        let pinned =
            first_wins && at >= needs.libraries.len() && needs.libraries.iter().any(|(own, _)| *own == name);
        at += 1;
        match local_root(&coordinate) {
            _ if pinned || REPLACED.contains(&name.as_str()) => {}
            Some(path) if !followed.insert(path.to_owned()) => {}
            Some(path) if !context.root().join(path).exists() => {
                return Ok(Err(Outcome::failed(
                    Kind::Setup,
                    format!("the :local/root of {name}, {path}, does not exist"),
                )));
            }
            Some(path) if path.ends_with(".jar") => all.paths.push(path.to_owned()),
            Some(path) => all.add(&Deps::read(context.root(), path)?.base()),
            None if chosen.get(&name).is_some_and(|old| !first_wins && rank(old) >= rank(&coordinate)) => {}
            None => drop(chosen.insert(name, coordinate)),
        }
    }
    let mut seen = HashSet::new();
    all.paths.retain(|path| seen.insert(path.clone()));
    let remote = overrides.into_iter().filter(|(_, coordinate)| local_root(coordinate).is_none()).collect();
    let request = Request {
        libraries: chosen,
        overrides: remote,
        repositories: all.repositories.into_iter().collect(),
    };
    Ok(request.fetch(context)?.map(|libraries| Classpath { paths: all.paths, libraries }))
}

/// Each set of libraries that is at hand, with the name in the cache under which a worker looks for it.
pub(crate) fn fetched(cache: &Cache) -> Vec<(String, Vec<Utf8PathBuf>)> {
    let own = CLASSPATHS[usize::from(clojure_cli().is_some())];
    let folders = cache.dir("clojure").and_then(|dir| dir.read_dir_utf8()).into_iter().flatten().flatten();
    let set =
        |name: &str| Some((format!("clojure/{name}/{SENT}"), cache.load(&format!("clojure/{name}/{own}"))?));
    let mut sets: Vec<_> = folders.filter_map(|folder| set(folder.file_name())).collect();
    sets.sort();
    sets
}

/// Orders Maven versions: by their numbers, and a release after the previews that lead up to it.
fn rank(coordinate: &Form) -> (Vec<u64>, bool, String) {
    let version = coordinate.get("mvn/version").name().unwrap_or_default();
    let (numbers, qualifier) = version.split_once('-').unwrap_or((version, ""));
    let numbers = numbers.split('.').map(|number| number.parse().unwrap_or(0)).collect();
    (numbers, qualifier.is_empty(), qualifier.to_lowercase())
}

struct Request {
    libraries: Coordinates,
    overrides: Coordinates,
    repositories: Coordinates,
}

impl Request {
    fn fetch(&self, context: &Context) -> Result<Result<Vec<String>, Outcome>> {
        let map = |entries: &Coordinates, key: fn(String) -> Form| {
            Form::Map(entries.iter().map(|(name, value)| (key(name.clone()), value.clone())).collect())
        };
        let alias = Form::record([("override-deps", map(&self.overrides, Form::Symbol))]);
        let deps = Form::record([
            ("paths", Form::Vector(Vec::new())),
            ("deps", map(&self.libraries, Form::Symbol)),
            ("mvn/repos", map(&self.repositories, Form::Str)),
            ("aliases", Form::record([("muster", alias)])),
        ])
        .to_string();
        let cli = clojure_cli();
        let name = format!("clojure/{:.24}", Key::default().add(&deps).finish().to_string());
        let entry = format!("{name}/{}", CLASSPATHS[usize::from(cli.is_some())]);
        // What such a version stands for changes with time.
        let moving = ["-SNAPSHOT\"", "\"RELEASE\"", "\"LATEST\""].iter().any(|word| deps.contains(word));

        let _turn = lock(&FETCHING);
        let load = |entry: &str| context.cache().load::<Vec<String>>(entry);
        let known = load(&format!("{name}/{SENT}")).or_else(|| load(&entry).filter(|_| !moving));
        if let Some(known) = known.filter(|paths| paths.iter().all(|path| Utf8Path::new(path).exists())) {
            return Ok(Ok(known));
        }
        let scratch = context.cache().scratch()?;
        let dir = Utf8PathBuf::try_from(scratch.path().to_owned())?;
        let fetched = if let Some(cli) = cli {
            fs::write(dir.join("deps.edn"), deps)?;
            let mut command = context.command(cli);
            command.args(["-Srepro", "-Spath", "-A:muster"]).current_dir(&dir);
            context.step(&command, "clojure -Spath", Kind::Setup)?.map(|finished| finished.stdout)
        } else {
            fs::write(dir.join("pom.xml"), self.pom(&context.project.name)?)?;
            let mut command = context.command("mvn");
            command
                .args([
                    "-q",
                    "-B",
                    "-Dstyle.color=never",
                    "-Dmdep.outputFile=classpath",
                    "-DincludeScope=runtime",
                    MAVEN_GOAL,
                ])
                .current_dir(&dir);
            match context.step(&command, "mvn dependency:build-classpath", Kind::Setup)? {
                Ok(_) => Ok(fs::read(dir.join("classpath"))?),
                Err(failure) => Err(failure),
            }
        };
        Ok(fetched.map(|text| {
            let paths: Vec<_> = String::from_utf8_lossy(&text).trim().split(':').map(str::to_owned).collect();
            context.cache().save(&entry, &paths);
            paths
        }))
    }

    fn pom(&self, project: &str) -> Result<String, Refusal> {
        let mut libraries = self.libraries.clone();
        let default = Form::record([("mvn/version", Form::Str(CLOJURE_VERSION.into()))]);
        libraries.entry(CLOJURE.into()).or_insert(self.overrides.get(CLOJURE).cloned().unwrap_or(default));
        let dependencies = |coordinates: &Coordinates| -> Result<String, Refusal> {
            let each = coordinates.iter().map(|(name, coordinate)| {
                let version = coordinate.get("mvn/version").name().ok_or_else(|| {
                    Refusal::unable(format!("project {project} takes {name} from git, which needs the Clojure CLI; put `clojure` on PATH"))
                })?;
                let excluded = coordinate.get("exclusions").names().map(|name| format!("<exclusion>{}</exclusion>", artifact(name)));
                let (version, excluded) = (element("version", version), excluded.collect::<String>());
                Ok(format!("<dependency>{}{version}<exclusions>{excluded}</exclusions></dependency>", artifact(name)))
            });
            each.collect()
        };
        let own = self
            .repositories
            .iter()
            .filter_map(|(name, repository)| Some((&**name, repository.get("url").name()?)));
        // The Clojure CLI knows Clojars without being told. Maven brings its central repository itself.
        let standard = [("clojars", "https://repo.clojars.org/")];
        let standard = standard.into_iter().filter(|(name, _)| !self.repositories.contains_key(*name));
        let repositories = standard.chain(own).map(|(name, url)| {
            format!("<repository>{}{}</repository>", element("id", name), element("url", url))
        });
        Ok(format!(
            include_str!("shim/pom.xml"),
            repositories = repositories.collect::<String>(),
            overrides = dependencies(&self.overrides)?,
            libraries = dependencies(&libraries)?,
        ))
    }
}

/// A library is called `group/artifact$classifier`; the group defaults to the artifact.
fn artifact(name: &str) -> String {
    let (name, classifier) = name
        .split_once('$')
        .map_or((name, String::new()), |(name, kind)| (name, element("classifier", kind)));
    let (group, artifact) = name.split_once('/').unwrap_or((name, name));
    element("groupId", group) + &element("artifactId", artifact) + &classifier
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", text.replace('&', "&amp;").replace('<', "&lt;"))
}

/// Debian's `clojure` is a different program, which knows nothing of libraries.
fn clojure_cli() -> Option<String> {
    let path = std::env::var_os("PATH")?;
    let candidates = std::env::split_paths(&path).map(|dir| dir.join("clojure"));
    let is_debians = |script: &str| script.contains("/usr/share/java") && !script.contains("-Spath");
    candidates
        .filter(|path| fs::read(path).is_ok_and(|script| !is_debians(&String::from_utf8_lossy(&script))))
        .find_map(|path| path.into_os_string().into_string().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_by_their_numbers() {
        let versions = ["1.9.0", "1.10.0-alpha1", "1.10.0-RC1", "1.10.0", "1.10.0.1"];
        assert!(
            versions
                .map(|version| rank(&Form::record([("mvn/version", Form::Str(version.into()))])))
                .is_sorted()
        );
    }
}
