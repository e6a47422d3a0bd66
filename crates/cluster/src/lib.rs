//! A client of the Remote Execution API, version 2: it ships files by content, and runs muster on them.
//!
//! This crate knows nothing of tests. It never gives the reply of a try that did not complete, never two
//! replies to one order, and never waits without a limit.

mod connection;
mod execution;
mod patience;
mod storage;
mod tree;

pub use connection::{Options, Tls};

use anyhow::Result;
use connection::Connection;
use execution::Activity;
use muster_files::Cache;
use muster_model::Refusal;
use muster_model::cluster::{Cluster, Shipment, Stopped, Upload};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::runtime::Runtime;
use tree::Tree;

/// How often a wait looks whether the job has been stopped.
const GLANCE: Duration = Duration::from_millis(50);

pub struct Client {
    connection: Connection,
    options: Options,
    tree: Mutex<Arc<Tree>>,
    activity: Activity,
    /// Driven by whichever calling thread gets to it first.
    runtime: Runtime,
}

impl Client {
    /// Makes sure that the cluster is there and will serve us, before any work is done for it.
    pub fn connect(options: Options) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let connection = runtime.block_on(Connection::open(&options))?;
        Ok(Self { connection, options, tree: Mutex::default(), activity: Activity::default(), runtime })
    }

    fn refusal(&self, error: &anyhow::Error) -> Refusal {
        self.options.refusal(&format!("the cluster at {}: {error:#}", self.options.address))
    }
}

/// Does `work`, unless the job is stopped first.
async fn unless_stopped<T>(stopped: impl Fn() -> bool, work: impl Future<Output = T>) -> Option<T> {
    let stop = async {
        while !stopped() {
            tokio::time::sleep(GLANCE).await;
        }
    };
    tokio::select! { biased; () = stop => None, done = work => Some(done) }
}

impl Cluster for Client {
    fn ship(&self, shipment: Shipment, stopped: Stopped) -> Result<Option<Upload>, Refusal> {
        let tree = Arc::new(
            Tree::of(shipment, &Cache::new(&self.options.root)).map_err(|error| self.refusal(&error))?,
        );
        *self.tree.lock().unwrap_or_else(PoisonError::into_inner) = tree.clone();
        let upload =
            self.runtime.block_on(unless_stopped(stopped, storage::upload(&self.connection, &tree.blobs)));
        upload.transpose().map_err(|error| self.refusal(&error))
    }

    fn act(&self, order: Vec<u8>, stopped: Stopped) -> Result<Option<Vec<u8>>, Refusal> {
        let tree = self.tree.lock().unwrap_or_else(PoisonError::into_inner).clone();
        self.runtime
            .block_on(execution::act(self, &tree, order, stopped))
            .map_err(|error| self.refusal(&error))
    }
}
