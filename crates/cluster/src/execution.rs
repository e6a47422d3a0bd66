//! One action, from its upload to its reply, through lost workers and dropped connections.

use crate::patience::{Patience, show};
use crate::tree::{Blobs, Tree};
use crate::{Client, Options, storage, unless_stopped};
use anyhow::{Result, anyhow, bail};
use bazel_remote_apis::build::bazel::remote::execution::v2::execution_client::ExecutionClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::execution_stage::Value as Stage;
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    Action, ActionResult, Command, Digest, ExecuteOperationMetadata, ExecuteRequest, ExecuteResponse,
    FileNode, Platform, WaitExecutionRequest, command, platform,
};
use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{CancelOperationRequest, Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use muster_model::cluster::{ARGUMENT, BINARY, ORDER, REPLY, Stopped};
use prost::Message;
use std::cell::{Cell, RefCell};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tonic::{Code, Status};

/// How often an action is tried when it gives no reply, as when its worker is killed.
const TRIES: u32 = 3;

const CANCELLING: Duration = Duration::from_secs(3);
const HEARTBEAT: Duration = Duration::from_millis(100);

/// What an action gets beyond its own limit for the cluster to notice that limit.
const LEEWAY: Duration = Duration::from_secs(60);

/// When any action was last seen running. Waiting behind our own actions is no sign of a dead cluster.
#[derive(Default)]
pub struct Activity(Mutex<Option<Instant>>);

impl Activity {
    /// Notes whether the caller's action is running, and gives the last time at which any was.
    fn beat(&self, running: bool) -> Option<Instant> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *last = running.then(Instant::now).or(*last);
        *last
    }

    fn is_recent(&self) -> bool {
        self.beat(false).is_some_and(|last| last.elapsed() < 10 * HEARTBEAT)
    }
}

pub async fn act(
    client: &Client,
    tree: &Tree,
    order: Vec<u8>,
    stopped: Stopped<'_>,
) -> Result<Option<Vec<u8>>> {
    let mut reason = String::new();
    for attempt in 0..TRIES {
        let cached = client.options.cache && attempt == 0;
        let (blobs, action) = describe(&client.options, tree, order.clone(), cached);
        let execution = Execution {
            client,
            action,
            cached,
            name: RefCell::default(),
            asked: Cell::default(),
            running: Cell::default(),
        };
        let work = async {
            if attempt > 0 {
                // The store may have dropped some of the inputs.
                storage::upload(&client.connection, &tree.blobs).await?;
            }
            storage::upload(&client.connection, &blobs).await?;
            let response = tokio::select! { response = execution.follow() => response?, error = execution.guard() => bail!(error) };
            execution.name.take();
            execution.reply(response).await
        };
        // An operation can be cancelled only by its name, so one that has been asked for gets time to give it.
        let is_nameless = || execution.asked.get().is_some_and(|asked| asked.elapsed() < CANCELLING);
        let outcome = unless_stopped(|| stopped() && !is_nameless(), work).await;
        execution.cancel().await;
        match outcome.transpose()? {
            None => return Ok(None),
            Some(Ok(reply)) => return Ok(Some(reply)),
            Some(Err(why)) => reason = why,
        }
    }
    bail!("an action gave no result in {TRIES} tries: {reason}")
}

/// The blobs that make up an action, and its digest.
#[expect(deprecated, reason = "servers of API 2.0 and 2.1 read only the older fields")]
fn describe(options: &Options, tree: &Tree, order: Vec<u8>, cached: bool) -> (Blobs, Digest) {
    let (mut blobs, mut top) = (Blobs::default(), tree.top.clone());
    let mut add = |name: &str, bytes| {
        top.files.push(FileNode { name: name.into(), digest: Some(blobs.add(bytes)), ..Default::default() })
    };
    add(ORDER, order);
    if !cached {
        // Some servers answer from their cache whatever they are told, unless an input differs.
        add("nonce", fastrand::u128(..).to_string().into());
    }
    top.files.sort_by(|a, b| a.name.cmp(&b.name));
    let properties =
        options.platform.clone().into_iter().map(|(name, value)| platform::Property { name, value });
    let platform = Some(Platform { properties: properties.collect() });
    let variables =
        tree.env.clone().into_iter().map(|(name, value)| command::EnvironmentVariable { name, value });
    let command = Command {
        arguments: vec![format!("./{BINARY}"), ARGUMENT.into()],
        environment_variables: variables.collect(),
        output_files: vec![REPLY.into()],
        output_paths: vec![REPLY.into()],
        platform: platform.clone(),
        ..Default::default()
    };
    let (seconds, nanos) =
        (options.action_timeout.as_secs() as i64, options.action_timeout.subsec_nanos() as i32);
    let action = Action {
        command_digest: Some(blobs.add(command.encode_to_vec())),
        input_root_digest: Some(blobs.add(top.encode_to_vec())),
        timeout: Some(protobuf::Duration { seconds, nanos }),
        do_not_cache: !cached,
        platform,
        ..Default::default()
    };
    let digest = blobs.add(action.encode_to_vec());
    (blobs, digest)
}

struct Execution<'a> {
    client: &'a Client,
    action: Digest,
    cached: bool,
    /// The operation's name, from when the server gives it until the operation has ended.
    name: RefCell<Option<String>>,
    /// When the action was asked for, until the server has answered.
    asked: Cell<Option<Instant>>,
    running: Cell<bool>,
}

impl Execution<'_> {
    /// Waits for the action's end. After a break it waits for the same operation, where that still exists.
    async fn follow(&self) -> Result<ExecuteResponse> {
        let mut patience = Patience::default();
        loop {
            let status = match self.listen(&mut patience).await {
                Ok(response) => return Ok(response),
                Err(status) => status,
            };
            self.asked.set(None);
            match status.code() {
                Code::NotFound | Code::Unimplemented if self.name.take().is_some() => {}
                Code::FailedPrecondition => return Ok(failed(status.code() as i32, status.message())),
                Code::InvalidArgument => bail!(
                    "it rejects the action: {}. See `platform` and `timeout` under [cluster]",
                    status.message()
                ),
                // A server without a queue says so while its workers are busy, and they may be with ours.
                Code::Unavailable | Code::ResourceExhausted
                    if self.name.borrow().is_none() && self.client.activity.is_recent() =>
                {
                    patience = Patience::default();
                    patience.endure(&status).await?;
                }
                _ => patience.endure(&status).await?,
            }
        }
    }

    async fn listen(&self, patience: &mut Patience) -> Result<ExecuteResponse, Status> {
        let connection = &self.client.connection;
        let mut service = ExecutionClient::new(connection.waiting.clone());
        let known = self.name.borrow().clone();
        let stream = match known {
            Some(name) => service.wait_execution(WaitExecutionRequest { name }).await?,
            None => {
                let request = ExecuteRequest {
                    instance_name: connection.instance.clone(),
                    skip_cache_lookup: !self.cached,
                    action_digest: Some(self.action.clone()),
                    ..Default::default()
                };
                self.running.set(false);
                self.asked.set(Some(Instant::now()));
                service.execute(request).await?
            }
        };
        let mut stream = stream.into_inner();
        while let Some(Operation { name, metadata, result, .. }) = stream.message().await? {
            *patience = Patience::default();
            self.name.replace(Some(name));
            self.asked.set(None);
            self.running.set(!metadata.is_some_and(|metadata| is_queued(&metadata)));
            match result {
                Some(operation::Result::Error(status)) => return Ok(failed(status.code, &status.message)),
                Some(operation::Result::Response(packed)) => {
                    self.client.activity.beat(true);
                    return ExecuteResponse::decode(&*packed.value)
                        .map_err(|error| Status::data_loss(error.to_string()));
                }
                None => {}
            }
        }
        Err(Status::unavailable("the stream ended before the action did"))
    }

    /// Ends, with the reason, when waiting longer makes no sense.
    async fn guard(&self) -> anyhow::Error {
        let Options { queue_timeout, action_timeout, .. } = self.client.options;
        let (began, mut queued) = (Instant::now(), Instant::now());
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let active = self.client.activity.beat(self.running.get());
            if !self.running.get() {
                queued = Instant::now();
            }
            if active.map_or(began, |active| active.max(began)).elapsed() > queue_timeout {
                return anyhow!(
                    "no worker took an action within {}. See that it has workers for this `platform`, or raise `queue-timeout` under [cluster]",
                    show(queue_timeout)
                );
            }
            if queued.elapsed() > action_timeout + LEEWAY {
                return self.overdue();
            }
        }
    }

    fn overdue(&self) -> anyhow::Error {
        anyhow!(
            "an action passed its limit of {}; raise `timeout` under [cluster]",
            show(self.client.options.action_timeout)
        )
    }

    /// The inner error is worth another try.
    async fn reply(&self, response: ExecuteResponse) -> Result<Result<Vec<u8>, String>> {
        let status = response.status.unwrap_or_default();
        let result = match (Code::from(status.code), response.result) {
            (Code::DeadlineExceeded, _) => return Err(self.overdue()),
            (Code::Ok, Some(result)) if response.cached_result && result.exit_code != 0 => {
                return Ok(Err("its cache holds a failure".into()));
            }
            (Code::Ok, Some(result)) => result,
            // Some servers count a program that cannot be started as their own error.
            (_, _)
                if status.message.contains("xec format")
                    || status.message.contains(&format!("./{BINARY}")) =>
            {
                return Ok(Err(format!("{}. {}", status.message, other_binary())));
            }
            (code, _) => return Ok(Err(format!("{} {} ({code:?})", status.message, response.message))),
        };
        let ActionResult {
            output_files,
            exit_code,
            stdout_raw,
            stdout_digest,
            stderr_raw,
            stderr_digest,
            ..
        } = result;
        let fetch = |digest| async move { storage::download(&self.client.connection, &digest).await };
        if let Some(digest) =
            output_files.into_iter().find(|file| file.path == REPLY).and_then(|file| file.digest)
        {
            return Ok(Ok(fetch(digest).await?));
        }
        let stderr = match stderr_digest.filter(|_| stderr_raw.is_empty()) {
            Some(digest) => fetch(digest).await?,
            None => stderr_raw,
        };
        let said = muster_model::cap(String::from_utf8_lossy(&stderr).into_owned());
        let has_started = !stdout_raw.is_empty() || stdout_digest.is_some_and(|digest| digest.size_bytes > 0);
        let why = if has_started {
            format!("muster exited with {exit_code} on the worker")
        } else {
            format!("the muster binary does not start on the worker (exit {exit_code}). {}", other_binary())
        };
        Ok(Err(format!("{why}\n{said}").trim_end().into()))
    }

    /// Actions go on after their client has gone, unless they are cancelled.
    async fn cancel(&self) {
        if let Some(name) = self.name.take() {
            let mut service = OperationsClient::new(self.client.connection.service.clone());
            _ = tokio::time::timeout(CANCELLING, service.cancel_operation(CancelOperationRequest { name }))
                .await;
        }
    }
}

/// Not every server puts the standard's type here; one that does not is taken to be at work.
fn is_queued(metadata: &protobuf::Any) -> bool {
    metadata.type_url.ends_with(".ExecuteOperationMetadata")
        && ExecuteOperationMetadata::decode(&*metadata.value)
            .is_ok_and(|metadata| matches!(metadata.stage(), Stage::CacheCheck | Stage::Queued))
}

fn other_binary() -> String {
    use std::env::consts::{ARCH, OS};
    format!(
        "The one at home is for {OS} on {ARCH}; name a static build for the workers' system with `binary` under [cluster]"
    )
}

fn failed(code: i32, message: &str) -> ExecuteResponse {
    ExecuteResponse {
        status: Some(rpc::Status { code, message: message.into(), details: Vec::new() }),
        ..Default::default()
    }
}
