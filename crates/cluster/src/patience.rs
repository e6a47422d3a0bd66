//! What a failed call means, and how it is repeated.

use anyhow::{Result, anyhow};
use bazel_remote_apis::google::{protobuf, rpc};
use muster_model::duration;
use prost::Message;
use std::time::{Duration, Instant};
use tonic::{Code, Status};

/// How long a cluster may be out of reach in the middle of a job.
pub const OUTAGE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub fn show(span: Duration) -> String {
    duration::show(span.as_secs_f64())
}

/// A status in words, with its deepest cause.
pub fn explain(status: &Status) -> String {
    let cause = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    let message = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => {
            format!("it refuses the token or certificate: {message}")
        }
        _ if cause.is_some() => message,
        code => format!("{message} ({code:?})"),
    }
}

/// Whether a status speaks of the way to the server or of its load, rather than of the request.
pub fn is_passing(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    matches!(
        status.code(),
        Unavailable | Unknown | Cancelled | Aborted | Internal | ResourceExhausted | DeadlineExceeded
    )
}

/// `google.rpc.RetryInfo`.
#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

/// How long the server wants a client to wait before it tries again.
fn asked_pause(status: &Status) -> Option<Duration> {
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let detail = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(&*detail.value).ok()?.retry_delay?;
    Duration::try_from_secs_f64(delay.seconds as f64 + f64::from(delay.nanos) / 1e9).ok()
}

/// Tells a short outage from a lasting one.
#[derive(Default)]
pub struct Patience(Option<Instant>);

impl Patience {
    /// Pauses before another try, or gives up.
    pub async fn endure(&mut self, status: &Status) -> Result<()> {
        if !is_passing(status) {
            return Err(anyhow!(explain(status)));
        }
        if self.0.get_or_insert_with(Instant::now).elapsed() >= OUTAGE {
            return Err(anyhow!("it has been failing for {}: {}", show(OUTAGE), explain(status)));
        }
        tokio::time::sleep(asked_pause(status).unwrap_or_default().clamp(RETRY_PAUSE, OUTAGE)).await;
        Ok(())
    }
}

/// Makes a call that does no harm when repeated, and that takes at most `limit`, until it is answered.
pub async fn persist<T, F: Future<Output = Result<T, Status>>>(
    limit: Duration,
    call: impl Fn() -> F,
) -> Result<T> {
    let mut patience = Patience::default();
    loop {
        match tokio::time::timeout(limit, call()).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(status)) => patience.endure(&status).await?,
            Err(_) => return Err(anyhow!("a request got no answer within {}", show(limit))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_that_a_server_asks_for_is_read() {
        let info = RetryInfo { retry_delay: Some(protobuf::Duration { seconds: 1, nanos: 500_000_000 }) };
        let detail = protobuf::Any {
            type_url: "type.googleapis.com/google.rpc.RetryInfo".into(),
            value: info.encode_to_vec(),
        };
        let details = rpc::Status { details: vec![detail], ..Default::default() }.encode_to_vec();
        let status = Status::with_details(Code::Unavailable, "busy", details.into());
        assert_eq!(asked_pause(&status), Some(Duration::from_millis(1500)));
        assert_eq!(asked_pause(&Status::unavailable("busy")), None);
    }
}
