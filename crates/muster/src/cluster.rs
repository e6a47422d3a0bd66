//! From `--cluster` and the settings to a client.

use anyhow::Result;
use muster_cluster::{Client, Options, Tls};
use muster_engine::Workspace;
use muster_model::Refusal;
use muster_model::cluster::Cluster;
use muster_model::duration::Limit;
use muster_settings::Parsed;
use std::sync::Arc;
use std::time::Duration;

const QUEUE_TIME: Duration = Duration::from_secs(25);
const ACTION_TIME: Duration = Duration::from_secs(3600);

pub fn connect(address: Option<&str>, workspace: &Workspace) -> Result<Option<Arc<dyn Cluster>>> {
    let Some(address) = address else { return Ok(None) };
    let settings = &workspace.settings.document.cluster;
    let test = &workspace.settings.document.test;
    if test.debug || test.update_snapshots {
        return Err(Refusal::usage(
            "--debug and --update-snapshots need this machine, so they cannot go with --cluster",
        )
        .into());
    }
    let name = settings.token_variable();
    let token =
        std::env::var(name).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    if token.is_none() && settings.token_env.is_some() {
        return Err(workspace
            .settings
            .complain(&["cluster", "token-env"], &format!("{name} is not set"))
            .into());
    }
    let [ca, cert, key] = [&settings.ca, &settings.cert, &settings.key]
        .map(|file| file.as_deref().map(|file| workspace.path(file)));
    let limit = |setting: Option<Parsed<Limit>>, usual| setting.map_or(usual, |limit| limit.0.or(usual));
    Ok(Some(Arc::new(Client::connect(Options {
        address: address.to_owned(),
        instance: settings.instance.clone(),
        platform: settings.platform.clone(),
        token,
        tls: Tls { ca, cert, key },
        queue_timeout: limit(settings.queue_timeout, QUEUE_TIME),
        action_timeout: limit(settings.timeout, ACTION_TIME),
        cache: settings.cache,
        root: workspace.root().to_owned(),
    })?)))
}
