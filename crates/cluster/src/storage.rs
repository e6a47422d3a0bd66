//! Blobs to and from the cluster's store.

use crate::connection::{Connection, uuid};
use crate::patience::persist;
use crate::tree::{Blobs, digest_of};
use anyhow::{Result, bail, ensure};
use bazel_remote_apis::build::bazel::remote::execution::v2::content_addressable_storage_client::ContentAddressableStorageClient as Store;
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    BatchUpdateBlobsRequest, Digest, FindMissingBlobsRequest, batch_update_blobs_request,
};
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};
use muster_model::cluster::{Input, Upload};
use std::io::{self, Cursor, Read};
use std::time::Duration;
use tokio::task::{JoinSet, LocalSet};
use tonic::codegen::tokio_stream;
use tonic::{Code, Status};

/// So many digests fit one message with room to spare.
const DIGESTS_ASKED: usize = 10_000;
/// What a blob adds to a batch beyond its bytes.
const OVERHEAD: i64 = 128;
const CHUNK: u64 = 1 << 20;
const UPLOADS_AT_ONCE: usize = 4;

/// A minute, and what the bytes take on a line of 100 kB/s.
fn limit(bytes: i64) -> Duration {
    Duration::from_secs(60 + bytes.unsigned_abs() / 100_000)
}

/// Sends the blobs that the cluster lacks.
pub async fn upload(connection: &Connection, blobs: &Blobs) -> Result<Upload> {
    let digests: Vec<_> = blobs.0.keys().cloned().collect();
    let mut missing = Vec::new();
    for part in digests.chunks(DIGESTS_ASKED) {
        let instance_name = connection.instance.clone();
        let request =
            FindMissingBlobsRequest { instance_name, blob_digests: part.to_vec(), ..Default::default() };
        let ask =
            || async { Store::new(connection.service.clone()).find_missing_blobs(request.clone()).await };
        missing.extend(persist(limit(0), ask).await?.into_inner().missing_blob_digests);
    }
    missing.sort_by_key(|digest| digest.size_bytes);
    let bytes = |digests: &[Digest]| digests.iter().map(|digest| digest.size_bytes.unsigned_abs()).sum();
    let upload = Upload { total: bytes(&digests), sent: bytes(&missing) };

    let mut parcels: Vec<(i64, Vec<(Digest, Input)>)> = Vec::new();
    for (digest, input) in missing.iter().filter_map(|digest| blobs.0.get_key_value(digest)) {
        if let Some(largest) = connection.largest_blob.filter(|&largest| digest.size_bytes > largest) {
            bail!("it takes no file of more than {largest} bytes, as {} is", name(input));
        }
        let (size, blob) = (digest.size_bytes + OVERHEAD, (digest.clone(), input.clone()));
        match parcels.last_mut().filter(|(filled, _)| filled + size <= connection.largest_batch) {
            Some((filled, parcel)) => {
                *filled += size;
                parcel.push(blob);
            }
            None => parcels.push((size, vec![blob])),
        }
    }
    let (mut sending, local) = (JoinSet::new(), LocalSet::new());
    while !parcels.is_empty() || !sending.is_empty() {
        while let Some((size, parcel)) = parcels.pop_if(|_| sending.len() < UPLOADS_AT_ONCE) {
            let connection = connection.clone();
            let send = async move {
                if size > connection.largest_batch {
                    persist(limit(size), || stream(&connection, &parcel[0].0, &parcel[0].1)).await
                } else {
                    persist(limit(size), || batch(&connection, &parcel)).await
                }
            };
            sending.spawn_local_on(send, &local);
        }
        local.run_until(sending.join_next()).await.transpose()?.transpose()?;
    }
    Ok(upload)
}

fn open(input: &Input) -> io::Result<Box<dyn Read + Send>> {
    Ok(match input {
        Input::File(path) => Box::new(std::fs::File::open(path)?),
        Input::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
    })
}

/// The server checks each digest, so a file that has changed since it was hashed ends up here too.
fn rejection(input: &Input, code: Code, why: impl std::fmt::Display) -> Status {
    Status::new(code, format!("cannot upload {}: {why}", name(input)))
}

fn name(input: &Input) -> &str {
    if let Input::File(path) = input { path.as_str() } else { "a blob" }
}

async fn batch(connection: &Connection, parcel: &[(Digest, Input)]) -> Result<(), Status> {
    let mut requests = Vec::new();
    for (digest, input) in parcel {
        let mut data = Vec::new();
        let read = open(input).and_then(|mut reader| reader.read_to_end(&mut data));
        read.map_err(|error| rejection(input, Code::NotFound, error))?;
        requests.push(batch_update_blobs_request::Request {
            digest: Some(digest.clone()),
            data,
            compressor: 0,
        });
    }
    let request = BatchUpdateBlobsRequest {
        instance_name: connection.instance.clone(),
        requests,
        ..Default::default()
    };
    for response in
        Store::new(connection.service.clone()).batch_update_blobs(request).await?.into_inner().responses
    {
        if let Some(status) = response.status.filter(|status| status.code != 0) {
            let blob = parcel.iter().find(|(digest, _)| Some(digest) == response.digest.as_ref());
            return Err(rejection(&blob.unwrap_or(&parcel[0]).1, status.code.into(), status.message));
        }
    }
    Ok(())
}

/// Makes a call on a blob's resource name. The API leaves an empty instance name out of it, which justbuild
/// cannot parse, though it takes any name.
async fn on_resource<T, F: Future<Output = Result<T, Status>>>(
    connection: &Connection,
    kind: &str,
    digest: &Digest,
    call: impl Fn(String) -> F,
) -> Result<T, Status> {
    let name = format!("{kind}/{}/{}", digest.hash, digest.size_bytes);
    if !connection.instance.is_empty() {
        return call(format!("{}/{name}", connection.instance)).await;
    }
    match call(name.clone()).await {
        Err(status)
            if status.code() == Code::InvalidArgument && status.message().contains("could not parse") =>
        {
            call(format!("remote-execution/{name}")).await
        }
        answer => answer,
    }
}

async fn stream(connection: &Connection, digest: &Digest, input: &Input) -> Result<(), Status> {
    let kind = format!("uploads/{}/blobs", uuid());
    on_resource(connection, &kind, digest, |name| write(connection, name, digest.size_bytes, input)).await
}

async fn write(
    connection: &Connection,
    resource_name: String,
    size: i64,
    input: &Input,
) -> Result<(), Status> {
    let mut reader = open(input).map_err(|error| rejection(input, Code::NotFound, error))?;
    let chunks = (0..size).step_by(CHUNK as usize).map_while(move |write_offset| {
        let mut data = Vec::with_capacity(CHUNK as usize);
        reader.by_ref().take(CHUNK).read_to_end(&mut data).ok()?;
        let finish_write = write_offset + CHUNK as i64 >= size;
        Some(WriteRequest { resource_name: resource_name.clone(), write_offset, finish_write, data })
    });
    let written = ByteStreamClient::new(connection.service.clone()).write(tokio_stream::iter(chunks)).await;
    match written {
        Ok(answer) if answer.get_ref().committed_size == size => Ok(()),
        Ok(_) => Err(rejection(input, Code::DataLoss, "only a part arrived")),
        Err(status) if status.code() == Code::InvalidArgument => {
            Err(rejection(input, status.code(), status.message()))
        }
        Err(status) => Err(status),
    }
}

pub async fn download(connection: &Connection, digest: &Digest) -> Result<Vec<u8>> {
    let read = |resource_name| async move {
        let request = ReadRequest { resource_name, ..Default::default() };
        let mut client =
            ByteStreamClient::new(connection.service.clone()).max_decoding_message_size(16 << 20);
        let (mut chunks, mut bytes) = (client.read(request).await?.into_inner(), Vec::new());
        while let Some(chunk) = chunks.message().await? {
            bytes.extend(chunk.data);
        }
        Ok(bytes)
    };
    let bytes = if digest.size_bytes == 0 {
        Vec::new()
    } else {
        persist(limit(digest.size_bytes), || on_resource(connection, "blobs", digest, read)).await?
    };
    ensure!(digest_of(&bytes) == *digest, "it gave a damaged copy of a result");
    Ok(bytes)
}
