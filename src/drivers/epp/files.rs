//! Emulates the file API of envd (the daemon inside an E2B sandbox) with a plugin's `files.*`
//! methods. It has the `/files` download and upload routes and the `Filesystem` RPC service, which
//! the router in `envd` serves.
#![allow(refining_impl_trait)]

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query, Request, State},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use connectrpc::{
    ConnectError, RequestContext, Response, ServiceRequest, ServiceResult, ServiceStream,
};
use futures::{Stream, TryStreamExt};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use serde_json::{Value, json};

use super::{Host, protocol as epp};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
    },
    client::{LARGEST_TEXT_ONLY_FILE, envd::filesystem as wire},
    drivers::emulated_envd::{bad_body, sandbox_in, sandbox_of},
    gateway::signature::FileQuery,
    providers::Feature,
};

/// How many bytes to request at a time from a plugin that refuses to send a whole file.
const READ_CHUNK_SIZE: usize = 2 << 20;
const MAX_ENTRIES: usize = 100_000;

/// A path in one sandbox, with the plugin that can reach it.
struct SandboxPath<'a> {
    host: &'a Host,
    sandbox_id: String,
    path: String,
}

impl<'a> SandboxPath<'a> {
    /// Converts an envd path. envd takes `~` and the empty path as the home directory, but a plugin
    /// understands neither, so they become relative paths.
    fn new(host: &'a Host, sandbox_id: String, path: &str) -> Self {
        let path = path.strip_prefix("~/").unwrap_or(path);
        Self {
            host,
            sandbox_id,
            path: if ["", "~"].contains(&path) { "." } else { path }.into(),
        }
    }

    /// Returns another path in the same sandbox.
    fn with_path(&self, path: &str) -> Self {
        Self::new(self.host, self.sandbox_id.clone(), path)
    }

    /// Calls the plugin with the request that `method` builds from the sandbox id and the path.
    async fn call<M: epp::Method>(
        &self,
        method: impl FnOnce(String, String) -> M,
    ) -> Result<M::Reply> {
        self.host
            .call(method(self.sandbox_id.clone(), self.path.clone()))
            .await
            .map_err(|error| match error.code {
                Code::ProviderFoundNothing => {
                    error::remote_path_missing(&self.path).with_status(404)
                }
                _ => error,
            })
    }

    async fn stat(&self) -> Result<wire::EntryInfo> {
        Ok(self.to_entry_info(
            self.call(|sandbox_id, path| epp::Stat { sandbox_id, path })
                .await?,
        ))
    }

    fn to_entry_info(&self, entry: epp::Entry) -> wire::EntryInfo {
        let is_directory = matches!(entry.kind.as_deref(), Some("dir" | "directory"));
        let path = entry.path.unwrap_or_else(|| self.path.clone());
        let seconds = epp::time(entry.mtime.as_ref())
            .unwrap_or_default()
            .seconds();
        wire::EntryInfo {
            name: entry
                .name
                .unwrap_or_else(|| path.rsplit('/').next().unwrap_or_default().into()),
            r#type: if is_directory {
                wire::FileType::FILE_TYPE_DIRECTORY
            } else {
                wire::FileType::FILE_TYPE_FILE
            }
            .into(),
            size: entry.size.unwrap_or(0),
            modified_time: buffa_types::google::protobuf::Timestamp {
                seconds,
                ..Default::default()
            }
            .into(),
            path,
            ..Default::default()
        }
    }

    /// Reads the whole file, in chunks if the plugin refuses to send it in one reply.
    async fn read(&self) -> Result<Vec<u8>> {
        // Check the size first. A reply over the line limit breaks the protocol and ends the
        // plugin.
        if self.stat().await?.size > LARGEST_TEXT_ONLY_FILE as i64 {
            return Err(self.too_large());
        }
        let read = |offset, length| {
            self.call(move |sandbox_id, path| epp::Read {
                sandbox_id,
                path,
                offset,
                length,
            })
        };
        let refusal = match read(None, None).await {
            Err(refusal) if refusal.code == Code::ProviderSettingInvalid => refusal,
            whole => return self.decode(&whole?),
        };
        let mut bytes = Vec::new();
        while bytes.len() <= LARGEST_TEXT_ONLY_FILE {
            let chunk = read(Some(bytes.len()), Some(READ_CHUNK_SIZE)).await?;
            bytes.extend(self.decode(&chunk)?);
            match chunk.eof {
                Some(true) => return Ok(bytes),
                Some(false) if !chunk.content_b64.is_empty() => {}
                _ => return Err(refusal),
            }
        }
        Err(self.too_large())
    }

    fn decode(&self, content: &epp::Content) -> Result<Vec<u8>> {
        let malformed = |cause| {
            error::plugin_broke_protocol(
                self.host.plugin.id(),
                messages::answer_malformed("files.read", cause),
            )
        };
        BASE64_STANDARD
            .decode(&content.content_b64)
            .map_err(malformed)
    }

    /// Collects `chunks` and writes them in one call. Returns the file's entry for the reply.
    async fn write<E: std::fmt::Display>(
        &self,
        mut chunks: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Value> {
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(bad_body)? {
            bytes.extend(chunk);
            if bytes.len() > LARGEST_TEXT_ONLY_FILE {
                return Err(self.too_large());
            }
        }
        let write = || {
            self.call(|sandbox_id, path| epp::Write {
                sandbox_id,
                path,
                content_b64: BASE64_STANDARD.encode(&bytes),
            })
        };
        // envd creates missing parent directories, but a plugin need not. Create them and retry.
        match (write().await, self.path.rsplit_once('/')) {
            (Err(error), Some((parent, _))) if error.code == Code::FileNotFound => {
                self.with_path(parent)
                    .call(|sandbox_id, path| epp::MakeDirectory { sandbox_id, path })
                    .await?;
                write().await
            }
            (written, _) => written,
        }?;
        Ok(json!({"name": self.path.rsplit('/').next(), "path": self.path, "type": "file"}))
    }

    fn too_large(&self) -> Error {
        error::too_large_for_plugin(&self.path, self.host.plugin.id()).with_status(413)
    }

    /// Returns the path that a `/files` request refers to, and whether its query gave a path.
    fn from_request(host: &'a Host, request: &Request) -> Result<(Self, bool)> {
        let Query(FileQuery { path, .. }) = Query::try_from_uri(request.uri()).map_err(bad_body)?;
        let id = sandbox_in(request.headers());
        Ok((
            Self::new(host, id.into(), path.as_deref().unwrap_or_default()),
            path.is_some(),
        ))
    }
}

pub async fn download(State(host): State<Arc<Host>>, request: Request) -> Result<Vec<u8>> {
    let (location, _) = SandboxPath::from_request(&host, &request)?;
    location.read().await
}

pub async fn upload(State(host): State<Arc<Host>>, request: Request) -> Result<Json<Vec<Value>>> {
    let (location, has_query_path) = SandboxPath::from_request(&host, &request)?;
    if request
        .headers()
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding != "identity")
    {
        return Err(host.unsupported(CONTENT_ENCODING));
    }
    let boundary = request
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
    let body = request.into_body().into_data_stream();
    let Some(boundary) = boundary else {
        return Ok(Json(vec![location.write(body).await?]));
    };
    let mut parts = multer::Multipart::new(body, boundary);
    let mut written = Vec::new();
    while let Some(part) = parts.next_field().await.map_err(bad_body)? {
        let location = location.with_path(
            part.file_name()
                .filter(|_| !has_query_path)
                .unwrap_or(&location.path),
        );
        written.push(location.write(part).await?);
    }
    Ok(Json(written))
}

pub struct Service(pub Arc<Host>);

impl Service {
    fn locate(&self, context: &RequestContext, path: &str) -> SandboxPath<'_> {
        SandboxPath::new(&self.0, sandbox_of(context), path)
    }

    fn cannot_watch<T>(&self) -> Result<T, ConnectError> {
        Err(self.0.unsupported(Feature::FilesWatch.name()).into())
    }
}

impl wire::Filesystem for Service {
    async fn stat(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StatRequest>,
    ) -> ServiceResult<wire::StatResponse> {
        Response::ok(wire::StatResponse {
            entry: self.locate(&context, request.path).stat().await?.into(),
            ..Default::default()
        })
    }

    async fn make_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MakeDirRequest>,
    ) -> ServiceResult<wire::MakeDirResponse> {
        let location = self.locate(&context, request.path);
        match location.stat().await {
            Ok(entry) if entry.is_dir() => {
                return Err(ConnectError::already_exists(messages::already_there(
                    &location.path,
                )));
            }
            Err(error) if error.code != Code::FileNotFound => return Err(error.into()),
            _ => {
                location
                    .call(|sandbox_id, path| epp::MakeDirectory { sandbox_id, path })
                    .await?
            }
        };
        Response::ok(wire::MakeDirResponse {
            entry: location.stat().await?.into(),
            ..Default::default()
        })
    }

    async fn r#move(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MoveRequest>,
    ) -> ServiceResult<wire::MoveResponse> {
        let target = self.locate(&context, request.destination);
        let rename = |sandbox_id, source| epp::Move {
            sandbox_id,
            source,
            destination: target.path.clone(),
            overwrite: true,
        };
        self.locate(&context, request.source).call(rename).await?;
        Response::ok(wire::MoveResponse {
            entry: target.stat().await?.into(),
            ..Default::default()
        })
    }

    async fn list_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::ListDirRequest>,
    ) -> ServiceResult<wire::ListDirResponse> {
        let mut entries = Vec::new();
        let mut pending = vec![(self.locate(&context, request.path), request.depth)];
        while let Some((location, depth)) = pending.pop() {
            for entry in location
                .call(|sandbox_id, path| epp::ListFiles { sandbox_id, path })
                .await?
                .entries
            {
                let inner = location.with_path(&format!(
                    "{}/{}",
                    location.path.trim_end_matches('/'),
                    entry.name.as_deref().unwrap_or_default()
                ));
                let entry = inner.to_entry_info(entry);
                pending.extend((entry.is_dir() && depth > 1).then(|| (inner, depth - 1)));
                entries.push(entry);
            }
            if entries.len() > MAX_ENTRIES {
                return Err(ConnectError::resource_exhausted(messages::above_maximum(
                    MAX_ENTRIES,
                )));
            }
        }
        Response::ok(wire::ListDirResponse {
            entries,
            ..Default::default()
        })
    }

    async fn remove(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::RemoveRequest>,
    ) -> ServiceResult<wire::RemoveResponse> {
        match self
            .locate(&context, request.path)
            .call(|sandbox_id, path| epp::Remove { sandbox_id, path })
            .await
        {
            Err(error) if error.code != Code::FileNotFound => Err(error.into()),
            _ => Response::ok(Default::default()),
        }
    }

    async fn watch_dir(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::WatchDirRequest>,
    ) -> ServiceResult<ServiceStream<wire::WatchDirResponse>> {
        self.cannot_watch()
    }

    async fn create_watcher(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::CreateWatcherRequest>,
    ) -> ServiceResult<wire::CreateWatcherResponse> {
        self.cannot_watch()
    }

    async fn get_watcher_events(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::GetWatcherEventsRequest>,
    ) -> ServiceResult<wire::GetWatcherEventsResponse> {
        self.cannot_watch()
    }

    async fn remove_watcher(
        &self,
        _: RequestContext,
        _: ServiceRequest<'_, wire::RemoveWatcherRequest>,
    ) -> ServiceResult<wire::RemoveWatcherResponse> {
        self.cannot_watch()
    }
}
