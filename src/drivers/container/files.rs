//! Emulates the file API of envd, the daemon inside an E2B sandbox, with `scripts/files.sh`.
//!
//! The engine's own routes for copying files are not used. They see neither a tmpfs nor what gVisor
//! has cached, and they need a file's length before its first byte.
#![allow(refining_impl_trait)]

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Query, Request, State},
};
use bytes::Bytes;
use connectrpc::{
    ConnectError, ErrorCode, RequestContext, Response, ServiceRequest, ServiceResult, ServiceStream,
};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use serde_json::{Value, json};

use super::{
    PROVIDER, Sandboxes, entries,
    exec::{ACCOUNT, Command, Event, Exec, Finished, Output},
    record::Container,
};
use crate::{
    base::{Error, error},
    client::envd::filesystem as wire,
    drivers::emulated_envd::{bad_body, sandbox_in},
    formats::slash_path::clean,
    gateway::{self, caller_name, signature::FileQuery},
    providers::Feature,
};

const FILES: &str = include_str!("scripts/files.sh");

/// Why a call has failed.
pub enum Failure {
    /// The script has refused, as envd would.
    File(ConnectError),
    Driver(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Driver(error)
    }
}

impl From<Failure> for ConnectError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::File(error) => error,
            Failure::Driver(error) => error.into(),
        }
    }
}

impl axum::response::IntoResponse for Failure {
    fn into_response(self) -> axum::response::Response {
        match self {
            Self::File(error) => {
                gateway::refusal(error.code.http_status(), &error.message.unwrap_or_default())
            }
            Self::Driver(error) => error.into_response(),
        }
    }
}

/// Returns the stdout of the script, or the failure that its status stands for.
fn checked(finished: Finished) -> Result<Vec<u8>, Failure> {
    let code = match finished.status {
        0 => return Ok(finished.stdout),
        64 => ErrorCode::NotFound,
        65 => ErrorCode::InvalidArgument,
        66 => ErrorCode::AlreadyExists,
        67 => ErrorCode::Unauthenticated,
        _ => ErrorCode::Internal,
    };
    Err(Failure::File(ConnectError::new(code, finished.problem())))
}

/// Resolves `.` and `..` without following links, as envd does. A path that starts with `~` becomes
/// relative, since the script starts a relative path at the home directory.
fn normalize(path: &str) -> String {
    match path
        .strip_prefix('~')
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
    {
        Some(rest) => clean(rest),
        None if path.starts_with('/') => format!("/{}", clean(path)),
        None => clean(path),
    }
}

/// The files of one sandbox, as one user names them.
struct Files<'a> {
    sandboxes: &'a Sandboxes,
    container: Container,
    user: Option<String>,
}

impl<'a> Files<'a> {
    /// Also returns the path in the query of this request for `/files`.
    fn of_request(
        sandboxes: &'a Sandboxes,
        request: &Request,
    ) -> Result<(Self, Option<String>), Error> {
        let Query(FileQuery { path, username, .. }) =
            Query::try_from_uri(request.uri()).map_err(bad_body)?;
        let files = Self {
            sandboxes,
            container: sandboxes.remembered(sandbox_in(request.headers()))?,
            user: username,
        };
        Ok((files, path))
    }

    async fn start(&self, call: &str, path: &str, extra: &str) -> Result<Exec, Error> {
        let image = &self.container.record.image;
        let user = image.user_or_default(self.user.as_deref());
        let script = [ACCOUNT, FILES].concat();
        let command = Command {
            has_stdin: call == "write",
            ..Command::script(&script, &[call, user, &normalize(path), extra])
        };
        let engine = self.sandboxes.engine()?;
        engine.start(&self.container, &command).await
    }

    async fn call(
        &self,
        call: &str,
        path: &str,
        extra: &str,
    ) -> Result<Vec<wire::EntryInfo>, Failure> {
        let exec = self.start(call, path, extra).await?;
        Ok(entries::parse(&checked(exec.output.collect().await?)?))
    }

    /// Makes a call that describes one entry.
    async fn entry(&self, call: &str, path: &str, extra: &str) -> Result<wire::EntryInfo, Failure> {
        let entry = self.call(call, path, extra).await?.pop();
        entry.ok_or_else(|| error::remote_path_missing(path).with_status(404).into())
    }

    /// Writes a file, and returns its entry for the reply.
    async fn write<E: std::fmt::Display>(
        &self,
        path: &str,
        chunks: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Value, Failure> {
        let Exec {
            mut input, output, ..
        } = self.start("write", path, "").await?;
        // Each frame costs a process in the sandbox, so the chunks that have arrived go as one.
        let mut batches = chunks.map_err(bad_body).ready_chunks(16);
        let send = async {
            while let Some(batch) = batches.next().await {
                let batch = batch.into_iter().collect::<Result<Vec<_>, _>>()?;
                if input.write_stdin(&batch.concat()).await.is_err() {
                    break;
                }
            }
            // If the connection has broken, the output says why.
            _ = input.close_stdin().await;
            std::future::pending::<Result<Finished, Error>>().await
        };
        let finished = tokio::select! {
            failed = send => failed?,
            finished = output.collect() => finished?,
        };
        let path = String::from_utf8_lossy(&checked(finished)?).into_owned();
        Ok(json!({"name": path.rsplit('/').next(), "path": path, "type": "file"}))
    }
}

/// Returns the next bytes of a file, or `None` at its end.
async fn next_chunk(output: &mut Output) -> Result<Option<Bytes>, Failure> {
    let mut finished = Finished::default();
    loop {
        match output.next().await? {
            Event::Stdout(bytes) => return Ok(Some(bytes)),
            Event::Stderr(bytes) if finished.stderr.len() < 4096 => finished.stderr.extend(bytes),
            Event::End(status) => return checked(Finished { status, ..finished }).map(|_| None),
            _ => {}
        }
    }
}

pub async fn download(
    State(sandboxes): State<Arc<Sandboxes>>,
    request: Request,
) -> Result<Body, Failure> {
    let (files, path) = Files::of_request(&sandboxes, &request)?;
    let path = path.unwrap_or_default();
    let mut output = files.start("read", &path, "").await?.output;
    // The status of the reply depends on whether the file can be read at all.
    let Some(first) = next_chunk(&mut output).await? else {
        return Ok(Body::empty());
    };
    let rest = stream::try_unfold(output, async |mut output| {
        let chunk = next_chunk(&mut output).await.map_err(ConnectError::from)?;
        Ok::<_, ConnectError>(chunk.map(|chunk| (chunk, output)))
    });
    Ok(Body::from_stream(stream::iter([Ok(first)]).chain(rest)))
}

pub async fn upload(
    State(sandboxes): State<Arc<Sandboxes>>,
    request: Request,
) -> Result<Json<Vec<Value>>, Failure> {
    let (files, path) = Files::of_request(&sandboxes, &request)?;
    let headers = request.headers();
    let encoding = headers.get(CONTENT_ENCODING);
    if encoding.is_some_and(|encoding| encoding != "identity") {
        return Err(error::feature_missing(PROVIDER, CONTENT_ENCODING).into());
    }
    let kind = headers.get(CONTENT_TYPE);
    let boundary = kind.and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
    let body = request.into_body().into_data_stream();
    let Some(boundary) = boundary else {
        let path = path.unwrap_or_default();
        return Ok(Json(vec![files.write(&path, body).await?]));
    };
    let mut parts = multer::Multipart::new(body, boundary);
    let mut written = Vec::new();
    while let Some(part) = parts.next_field().await.map_err(bad_body)? {
        let path = path.as_deref().or(part.file_name());
        let path = path.unwrap_or_default().to_owned();
        written.push(files.write(&path, part).await?);
    }
    Ok(Json(written))
}

pub struct Service(pub Arc<Sandboxes>);

impl Service {
    fn files(&self, context: &RequestContext) -> Result<Files<'_>, ConnectError> {
        Ok(Files {
            sandboxes: &self.0,
            container: self.0.of_request(context)?,
            user: caller_name(context)?,
        })
    }
}

fn cannot_watch<T>() -> Result<T, ConnectError> {
    Err(error::feature_missing(PROVIDER, Feature::FilesWatch.name()).into())
}

impl wire::Filesystem for Service {
    async fn stat(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StatRequest>,
    ) -> ServiceResult<wire::StatResponse> {
        let files = self.files(&context)?;
        Response::ok(wire::StatResponse {
            entry: files.entry("stat", request.path, "").await?.into(),
            ..Default::default()
        })
    }

    async fn make_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MakeDirRequest>,
    ) -> ServiceResult<wire::MakeDirResponse> {
        let files = self.files(&context)?;
        Response::ok(wire::MakeDirResponse {
            entry: files.entry("mkdir", request.path, "").await?.into(),
            ..Default::default()
        })
    }

    async fn r#move(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MoveRequest>,
    ) -> ServiceResult<wire::MoveResponse> {
        let files = self.files(&context)?;
        let destination = normalize(request.destination);
        let entry = files.entry("move", request.source, &destination).await?;
        Response::ok(wire::MoveResponse {
            entry: entry.into(),
            ..Default::default()
        })
    }

    async fn list_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::ListDirRequest>,
    ) -> ServiceResult<wire::ListDirResponse> {
        let files = self.files(&context)?;
        let depth = request.depth.clamp(1, 4096).to_string();
        Response::ok(wire::ListDirResponse {
            entries: files.call("list", request.path, &depth).await?,
            ..Default::default()
        })
    }

    async fn remove(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::RemoveRequest>,
    ) -> ServiceResult<wire::RemoveResponse> {
        let files = self.files(&context)?;
        files.call("remove", request.path, "").await?;
        Response::ok(Default::default())
    }

    async fn watch_dir(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::WatchDirRequest>,
    ) -> ServiceResult<ServiceStream<wire::WatchDirResponse>> {
        cannot_watch()
    }

    async fn create_watcher(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::CreateWatcherRequest>,
    ) -> ServiceResult<wire::CreateWatcherResponse> {
        cannot_watch()
    }

    async fn get_watcher_events(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::GetWatcherEventsRequest>,
    ) -> ServiceResult<wire::GetWatcherEventsResponse> {
        cannot_watch()
    }

    async fn remove_watcher(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::RemoveWatcherRequest>,
    ) -> ServiceResult<wire::RemoveWatcherResponse> {
        cannot_watch()
    }
}

#[cfg(test)]
mod tests {
    use super::normalize;

    #[test]
    fn a_path_is_resolved_by_its_text() {
        for (path, normal) in [
            ("~", ""),
            ("~/a//b/", "a/b"),
            ("a/~/../../../b", "../b"),
            ("/a/./b/..", "/a"),
            ("/", "/"),
        ] {
            assert_eq!(normalize(path), normal, "{path}");
        }
    }
}
