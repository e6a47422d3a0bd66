//! What a script can wait for, and the agenda of what it is waiting for now.

use crate::alarm::Alarm;
use crate::host::Host;
use crate::{bridge, http, program, sql};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable, LocalBoxFuture};
use futures_util::stream::FuturesUnordered;
use muster_model::duration;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::task::LocalSet;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// It has a native function of its own, since scripts make so many.
    #[serde(skip)]
    Request(Box<http::Request>),
    Query(sql::Query),
    Exec(program::Call),
    Bridge(bridge::Turn),
}

impl Operation {
    /// Names the operation in an error, as in "GET /users: connection refused".
    pub fn title(&self) -> String {
        match self {
            Self::Request(request) => [&request.method, " ", request.url.as_str()].concat(),
            Self::Query(_) => "the query".to_owned(),
            Self::Exec(call) => format!("`{}`", call.program),
            Self::Bridge(turn) => format!("the bridge `{}`", turn.name),
        }
    }

    pub async fn perform(
        self,
        host: Rc<Host>,
        title: Rc<str>,
        input: Option<Bytes>,
        limit: Duration,
    ) -> Settlement {
        // Boxed, or each would be as large as the largest, and be copied at that size.
        let work: LocalBoxFuture<_> = match self {
            Self::Request(request) => Box::pin(http::send(&host, *request, input)),
            Self::Query(query) => Box::pin(sql::run(&host, query)),
            Self::Exec(call) => Box::pin(program::run(&host.shared.options, call, input)),
            Self::Bridge(turn) => Box::pin(bridge::exchange(&host.shared, turn)),
        };
        match tokio::time::timeout(limit, work).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => {
                let code = error.downcast_ref::<sql::Rejection>().map(|rejection| rejection.code.clone());
                Err(Fault { name: "Error", message: format!("{title} failed: {error:#}"), code })
            }
            Err(_) => {
                let limit = duration::show(limit.as_secs_f64());
                let message = format!("{title} timed out: no complete answer within {limit}");
                Err(Fault { name: "TimeoutError", message, code: None })
            }
        }
    }
}

#[derive(Default)]
pub struct Answer {
    pub value: Json,
    pub bytes: Option<Bytes>,
}

impl From<Json> for Answer {
    fn from(value: Json) -> Self {
        Self { value, bytes: None }
    }
}

/// The fields of the error that the script gets.
#[derive(Serialize)]
pub struct Fault {
    name: &'static str,
    message: String,
    code: Option<String>,
}

pub type Settlement = Result<Answer, Fault>;

enum Entry {
    Timer(Instant),
    Task { title: Rc<str>, handle: AbortHandle },
}

/// Dropping it abandons all that is on it.
#[derive(Default)]
pub struct Agenda {
    last_id: u32,
    entries: BTreeMap<u32, Entry>,
    timers: BTreeSet<(Instant, u32)>,
    /// Timers that do not keep the script alive.
    background: BTreeSet<u32>,
    tasks: FuturesUnordered<Abortable<LocalBoxFuture<'static, (u32, Settlement)>>>,
    /// What tasks start beside themselves, such as a database's connection.
    local: LocalSet,
}

impl Agenda {
    pub fn add_timer(&mut self, delay: Duration, background: bool) -> u32 {
        self.last_id += 1;
        let (id, due) = (self.last_id, Instant::now() + delay);
        self.entries.insert(id, Entry::Timer(due));
        self.timers.insert((due, id));
        if background {
            self.background.insert(id);
        }
        id
    }

    pub fn add_task(&mut self, title: Rc<str>, task: impl Future<Output = Settlement> + 'static) -> u32 {
        self.last_id += 1;
        let id = self.last_id;
        let (handle, registration) = AbortHandle::new_pair();
        self.tasks.push(Abortable::new(Box::pin(async move { (id, task.await) }), registration));
        self.entries.insert(id, Entry::Task { title, handle });
        id
    }

    pub fn remove(&mut self, id: u32) {
        match self.entries.remove(&id) {
            Some(Entry::Timer(due)) => {
                self.timers.remove(&(due, id));
                self.background.remove(&id);
            }
            Some(Entry::Task { handle, .. }) => handle.abort(),
            None => {}
        }
    }

    /// Whether only background timers are left.
    pub fn is_idle(&self) -> bool {
        self.entries.len() == self.background.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// What the script has been waiting for longest.
    pub fn oldest(&self) -> &str {
        let title = self.entries.values().find_map(|entry| match entry {
            Entry::Task { title, .. } => Some(&**title),
            Entry::Timer(_) => None,
        });
        title.unwrap_or("a timer")
    }

    /// Waits for the next entry to settle. `None` means that the alarm or the deadline came first.
    pub fn next(&mut self, runtime: &Runtime, alarm: &Alarm, deadline: Instant) -> Option<(u32, Settlement)> {
        loop {
            let timer = self.timers.first().copied().filter(|&(due, _)| due < deadline);
            let wake = timer.map_or(deadline, |(due, _)| due);
            let tasks = &mut self.tasks;
            // Tasks are looked at even when a timer is due, so that a busy timer cannot starve them.
            let finished = self.local.block_on(runtime, async {
                let task = poll_fn(|context| match tasks.poll_next_unpin(context) {
                    Poll::Ready(Some(joined)) => Poll::Ready(Some(joined)),
                    _ => alarm.poll(context).map(|()| None),
                });
                tokio::time::timeout_at(wake.into(), task).await
            });
            let (id, settlement) = match finished {
                Ok(Some(Ok(settled))) => settled,
                Ok(Some(Err(_aborted))) => continue,
                Ok(None) => return None,
                Err(_elapsed) => (timer?.1, Ok(Answer::default())),
            };
            if self.entries.contains_key(&id) {
                self.remove(id);
                return Some((id, settlement));
            }
        }
    }
}
