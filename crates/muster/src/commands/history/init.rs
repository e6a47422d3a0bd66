//! `muster init`, `repo-check` and `quickstart`, for those who are used to them.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use muster_model::exit;
use muster_store::{FOLDER, Store};
use serde_json::json;

const QUICKSTART: &str = include_str!("quickstart.txt");

pub fn create(shell: &Shell) -> Result<u8> {
    stored::create(shell)?;
    let folder = shell.root.join(FOLDER);
    stored::answer(shell, || json!({"store": folder}), |out, _| writeln!(out, "The store is in {folder}."))?;
    Ok(exit::PASSED)
}

pub fn check(shell: &Shell) -> Result<u8> {
    let mut problems = Vec::new();
    if let Some(store) = Store::open_existing(&shell.root)? {
        problems = [store.take_warnings(), store.check()?].concat();
    }
    stored::answer(
        shell,
        || json!({"problems": problems}),
        |out, _| match &problems[..] {
            [] => writeln!(out, "The store is sound."),
            _ => problems.iter().try_for_each(|problem| writeln!(out, "{problem}")),
        },
    )?;
    Ok(stored::failed_if(!problems.is_empty()))
}

pub fn quickstart(shell: &Shell) -> Result<u8> {
    stored::answer(shell, || json!({"text": QUICKSTART}), |out, _| out.write_all(QUICKSTART.as_bytes()))?;
    Ok(exit::PASSED)
}
