//! `muster shard`: inq's spelling of `muster list --shard`.

use crate::commands::list::List;
use crate::commands::selection::Selection;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::Refusal;

#[derive(Args)]
pub struct Shard {
    #[arg(value_name = "I/N")]
    shard: String,
    /// Count shards from 0
    #[arg(long)]
    zero_indexed: bool,
}

impl Shard {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let from_one = self.shard.split_once('/').filter(|_| self.zero_indexed).and_then(|(index, count)| {
            Some(format!("{}/{count}", index.parse::<u32>().ok()?.checked_add(1)?))
        });
        let shard = from_one.as_ref().unwrap_or(&self.shard).parse().map_err(Refusal::usage)?;
        List { selection: Selection { shard: Some(shard), ..Selection::default() } }.execute(shell)
    }
}
