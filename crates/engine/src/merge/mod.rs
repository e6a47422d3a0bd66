//! `muster merge`: the JSON of shards, joined into one run with one verdict.

mod mutants;
mod runs;

use camino::{Utf8Path, Utf8PathBuf};
use muster_model::mutation::MutationReport;
use muster_model::{Refusal, Run};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

pub enum Merged {
    Run(Run),
    Mutation(MutationReport),
}

/// A file and what it holds.
type Shard<'a, T> = (&'a Utf8Path, T);

/// Refuses files that are not, between them, exactly one whole run.
pub fn merge(files: &[Utf8PathBuf]) -> Result<Merged, Refusal> {
    /// Only a mutation report has `files`.
    #[derive(Deserialize)]
    struct Probe {
        files: Option<IgnoredAny>,
    }
    let first = files.first().ok_or_else(|| Refusal::usage("name the files to merge"))?;
    if read::<Probe>(first)?.1.files.is_some() {
        mutants::merge(files.iter().map(|file| read(file)).collect::<Result<_, _>>()?).map(Merged::Mutation)
    } else {
        runs::merge(files.iter().map(|file| read(file)).collect::<Result<_, _>>()?).map(Merged::Run)
    }
}

fn read<T: DeserializeOwned>(file: &Utf8Path) -> Result<Shard<'_, T>, Refusal> {
    let text =
        muster_files::read_text(file, 1024).map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
    let document = serde_json::from_str(&text).map_err(|error| {
        let advice = "give the JSON of `muster run`, or that of `muster mutate`, for each shard";
        Refusal::usage(format!("{file}:{}: {error}; {advice}", error.line()))
    })?;
    Ok((file, document))
}

/// Either no file is a shard, or each shard is there once.
fn check_complete(shards: &[Shard<Option<(u32, u32)>>]) -> Result<(), Refusal> {
    let Some((first, (_, count))) = shards.iter().find_map(|&(file, shard)| Some((file, shard?))) else {
        return Ok(());
    };
    let mut seen = std::collections::HashMap::new();
    for &(file, shard) in shards {
        let Some((index, _)) = shard.filter(|&(index, of)| of == count && (1..=count).contains(&index))
        else {
            return Err(Refusal::usage(format!("{first} is one of {count} shards, and {file} is not")));
        };
        if let Some(twin) = seen.insert(index, file) {
            return Err(Refusal::usage(format!("{twin} and {file} are both shard {index}/{count}")));
        }
    }
    let missing = (1..=count).filter(|index| !seen.contains_key(index));
    let named: Vec<_> = missing.take(10).map(|index| format!("{index}/{count}")).collect();
    match count as usize - seen.len() {
        0 => Ok(()),
        1 => Err(Refusal::usage(format!("shard {} is missing", named[0]))),
        absent => Err(Refusal::usage(format!("{absent} shards are missing: {}", named.join(", ")))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_must_make_one_whole() {
        let check = |shards: [Option<(u32, u32)>; 2]| {
            let complaint = check_complete(&[("a".into(), shards[0]), ("b".into(), shards[1])]).err();
            complaint.map(|refusal| refusal.message).unwrap_or_default()
        };
        assert_eq!(check([Some((2, 2)), Some((1, 2))]), "");
        assert_eq!(check([None, None]), "");
        assert_eq!(check([Some((1, 3)), Some((3, 3))]), "shard 2/3 is missing");
        assert_eq!(check([Some((1, 2)), Some((1, 2))]), "a and b are both shard 1/2");
        for other in [None, Some((2, 3)), Some((3, 2))] {
            assert_eq!(check([Some((1, 2)), other]), "a is one of 2 shards, and b is not");
        }
    }
}
