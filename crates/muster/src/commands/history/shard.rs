//! `muster shard`: inq's spelling of `muster list --shard`.

use super::stored;
use crate::commands::list::List;
use crate::commands::selection::Selection;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::Choice;
use muster_engine::list::list;
use muster_model::{Event, Refusal};
use muster_report::{Terminal, TerminalOptions, clean};
use muster_settings::group_key;
use regex::Regex;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Args)]
pub struct Shard {
    #[arg(value_name = "I/N")]
    shard: String,
    /// Count shards from 0
    #[arg(long)]
    zero_indexed: bool,
    /// Keep ids with one key in one shard
    #[arg(long, value_name = "REGEX")]
    group_regex: Option<Regex>,
}

impl Shard {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let from_one = self.shard.split_once('/').filter(|_| self.zero_indexed).and_then(|(index, count)| {
            Some(format!("{}/{count}", index.parse::<u32>().ok()?.checked_add(1)?))
        });
        let shard = from_one.as_ref().unwrap_or(&self.shard).parse().map_err(Refusal::usage)?;
        let Some(pattern) = &self.group_regex else {
            return List { selection: Selection { shard: Some(shard), ..Selection::default() } }
                .execute(shell);
        };
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let (workspace, invocation) = (shell.workspace(Default::default())?, shell.invocation(Vec::new()));
        let catalogue =
            list(&workspace, &invocation, &Choice::default(), &mut |event: &Event| terminal.event(event))?;
        let ids: BTreeSet<_> =
            catalogue.suites.iter().flat_map(|(_, tests)| tests).map(|test| &*test.id).collect();
        let own = deal(ids, pattern, shard);
        let document = || json!({"tests": Vec::from_iter(own.iter().map(|id| json!({"id": id})))});
        stored::answer(shell, document, |out, _| {
            own.iter().try_for_each(|id| writeln!(out, "{}", clean::name(id)))
        })?;
        Ok(catalogue.exit_code)
    }
}

/// One shard's ids, when each group in turn, largest first, goes to the shard that has the fewest.
fn deal<'a>(ids: BTreeSet<&'a str>, pattern: &Regex, shard: muster_engine::Shard) -> Vec<&'a str> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for id in ids {
        groups.entry(group_key(pattern, id).unwrap_or(id)).or_default().push(id);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut shards = vec![Vec::new(); groups.len().min(shard.count as usize)];
    for group in groups {
        shards.iter_mut().min_by_key(|ids| ids.len()).into_iter().for_each(|ids| ids.extend(&group));
    }
    shards.into_iter().nth(shard.index as usize - 1).unwrap_or_default()
}
