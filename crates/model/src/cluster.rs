//! What muster needs of a cluster: somewhere to run itself on a set of files.

use crate::Refusal;
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

/// The first argument that makes the muster binary carry out an order.
pub const ARGUMENT: &str = "__action";

/// The files at the top of an action's folder: the binary, what it is to do, and what came of it.
pub const BINARY: &str = "muster";
pub const ORDER: &str = "order.json";
pub const REPLY: &str = "reply.json";

/// What the binary prints first. An action with an empty stdout never got as far as muster.
pub const STARTED: &str = "muster has started";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    File(Utf8PathBuf),
    Bytes(Vec<u8>),
}

/// What all actions of a job are given.
#[derive(Clone, Debug, Default)]
pub struct Shipment {
    /// By path in the action's folder.
    pub inputs: BTreeMap<String, Input>,
    pub env: BTreeMap<String, String>,
}

/// How many bytes a shipment has, and how many of them the cluster lacked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Upload {
    pub total: u64,
    pub sent: u64,
}

/// Says whether the job has been stopped.
pub type Stopped<'a> = &'a (dyn Fn() -> bool + Sync);

/// Each call gives `None` once the job is stopped, after cancelling what it had begun.
pub trait Cluster: Send + Sync {
    /// Replaces the shipment that later actions run on.
    fn ship(&self, shipment: Shipment, stopped: Stopped) -> Result<Option<Upload>, Refusal>;

    /// Has the binary carry out an order, and gives the reply of exactly one complete try.
    fn act(&self, order: Vec<u8>, stopped: Stopped) -> Result<Option<Vec<u8>>, Refusal>;
}
