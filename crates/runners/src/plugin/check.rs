//! Puts a plug-in through each part of the protocol, for its author. Tests that fail are no fault of it.

use super::{GREETING, LISTING, Plugin};
use crate::Context;
use anyhow::Result;
use muster_model::protocol::{Message, Request};
use muster_model::{Batch, Event, Item, Seat, Status, Test, id};
use muster_supervise::{Peer, Worker};
use serde::Serialize;
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: String,
    /// Empty when the check holds.
    pub problems: Vec<String>,
}

/// What muster said of a plug-in's faults, with what that printed.
pub(super) fn complaints(events: &[Event]) -> Vec<String> {
    let results = events
        .iter()
        .filter_map(|event| if let Event::TestEnd(result) = event { Some(&result.outcome) } else { None });
    results.map(|outcome| format!("{}\n{}", outcome.message, outcome.output()).trim().to_owned()).collect()
}

/// Checks the program of `words`, or without any the one that the context's runner names.
pub fn check(context: Context, words: Vec<String>) -> Result<Vec<Finding>> {
    let plugin = if words.is_empty() { Plugin::named(context)? } else { Plugin { context, words } };
    let mut checker = Checker { plugin: &plugin, findings: Vec::new() };
    let greeted = plugin.greet(Some(Seat { slots: 1, attempt: 1, ..Seat::default() }))?;
    if let Some((mut peer, hello)) = checker.survive("answers `hello`", greeted) {
        checker.note(&format!("answers `hello` as {}", hello.name), Vec::new());
        checker.converse(&mut peer, hello.sources && hello.tests);
    }
    Ok(checker.findings)
}

struct Checker<'a> {
    plugin: &'a Plugin,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    fn note(&mut self, check: &str, problems: Vec<String>) {
        self.findings.push(Finding { check: check.into(), problems });
    }

    fn survive<T>(&mut self, check: &str, outcome: Result<T, Vec<Event>>) -> Option<T> {
        outcome.map_err(|events| self.note(check, complaints(&events))).ok()
    }

    /// The messages before `done`, unless the plug-in does not get that far.
    fn ask(&mut self, check: &str, peer: &mut Peer, request: &Request) -> Option<Vec<Message>> {
        peer.send(request);
        let answer = self.plugin.watch(self.plugin.limit(LISTING), |monitor| {
            let mut messages = Vec::new();
            loop {
                match peer.receive(monitor)? {
                    Message::Done { .. } => return Ok(messages),
                    message => messages.push(message),
                }
            }
        });
        self.survive(check, answer)
    }

    fn converse(&mut self, peer: &mut Peer, has_tests: bool) -> Option<()> {
        let check = "lists its tests";
        let messages = self.ask(check, peer, &Request::List { files: Vec::new() })?;
        let tests: Vec<_> = messages
            .into_iter()
            .filter_map(|message| if let Message::Test(test) = message { Some(test) } else { None })
            .collect();
        let (mut problems, mut seen) = (Vec::new(), HashSet::new());
        problems.extend(
            (tests.is_empty() || !has_tests).then(|| "there are no tests here to check it with".to_owned()),
        );
        for test in &tests {
            problems.extend((!seen.insert(&test.id)).then(|| format!("`{}` is listed twice", test.id)));
            let lost = test
                .file
                .as_ref()
                .filter(|file| file.starts_with('/') || !self.plugin.context.workspace.path(file).exists());
            problems.extend(lost.map(|file| format!("{file} is not a path from the workspace's root")));
        }
        self.note(check, problems);

        if let [first, .., last] | [first @ last] = &tests[..] {
            self.run("gives each test a start and a result", peer, &tests, Vec::new())?;
            self.run(
                "runs only the test that is asked for, once more",
                peer,
                std::slice::from_ref(last),
                Vec::new(),
            )?;
            self.run("leaves out what is in `skip`", peer, &tests, vec![first.id.clone()])?;
        }
        let stopped = self.plugin.watch(self.plugin.limit(GREETING), |monitor| peer.stop(monitor));
        self.survive("answers `stop`, and exits with 0", stopped)?;
        self.note("answers `stop`, and exits with 0", Vec::new());
        Some(())
    }

    fn run(&mut self, check: &str, peer: &mut Peer, tests: &[Test], skip: Vec<Arc<str>>) -> Option<()> {
        let batch = Batch {
            skip,
            ..Batch::new(self.plugin.context.key.clone(), tests.iter().map(Item::from).collect())
        };
        let skipped = |id: &str| batch.skip.iter().any(|above| id::covers(above, id));
        let (mut problems, mut started, mut ended, mut left) =
            (Vec::new(), HashSet::new(), HashSet::new(), Vec::new());
        for message in self.ask(check, peer, &Request::Run((&batch).into()))? {
            match message {
                Message::Start { id, .. } => drop(started.insert(id)),
                Message::Leave { id } => left.push(id),
                Message::End(end) => {
                    let (id, status) = (end.id, end.outcome.status);
                    let faults = [
                        (!started.remove(&id) && status == Status::Passed, "passed without a `start`"),
                        (!ended.insert(id.clone()), "has two results"),
                        (skipped(&id) || !tests.iter().any(|test| id::related(&test.id, &id)), "ran unasked"),
                    ];
                    problems.extend(
                        faults.iter().filter(|(found, _)| *found).map(|(_, fault)| format!("`{id}` {fault}")),
                    );
                }
                _ => {}
            }
        }
        problems.extend(started.iter().map(|id| format!("`{id}` has a `start` but no `end`")));
        for test in tests.iter().filter(|test| !skipped(&test.id) && !ended.contains(&test.id)) {
            match test.group {
                Some(_) if left.iter().any(|above| id::covers(above, &test.id)) => {}
                Some(_) => problems.push(format!("the group `{}` has no `leave`", test.id)),
                None => problems.push(format!("`{}` has no result", test.id)),
            }
        }
        self.note(check, problems);
        Some(())
    }
}
