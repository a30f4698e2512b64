//! envd's file routes, answered by a plugin's `files.*` methods.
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

use super::{Host, envd::sandbox_of, protocol as epp};
use crate::{
    base::{
        Error, Result,
        error::{self, Code},
        messages,
    },
    client::{LARGEST_TEXT_ONLY_FILE, SANDBOX_ID_HEADER, envd::filesystem as wire},
    gateway::signature::FileQuery,
    providers::Feature,
};

/// What is asked for at a time of a plugin that will not send a whole file.
const PIECE: usize = 2 << 20;
const MOST_ENTRIES: usize = 100_000;

/// A path in one sandbox.
struct Place<'a> {
    host: &'a Host,
    sandbox_id: String,
    path: String,
}

impl<'a> Place<'a> {
    /// To envd, `~` and the empty path are the home directory. A plugin knows neither.
    fn new(host: &'a Host, sandbox_id: String, path: &str) -> Self {
        let path = path.strip_prefix("~/").unwrap_or(path);
        Self {
            host,
            sandbox_id,
            path: if ["", "~"].contains(&path) { "." } else { path }.into(),
        }
    }

    fn at(&self, path: &str) -> Self {
        Self::new(self.host, self.sandbox_id.clone(), path)
    }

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
        Ok(self.described(
            self.call(|sandbox_id, path| epp::Stat { sandbox_id, path })
                .await?,
        ))
    }

    fn described(&self, entry: epp::Entry) -> wire::EntryInfo {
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

    async fn read(&self) -> Result<Vec<u8>> {
        // An answer that is too long would be the end of the plugin.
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
            whole => return self.decoded(&whole?),
        };
        let mut bytes = Vec::new();
        while bytes.len() <= LARGEST_TEXT_ONLY_FILE {
            let piece = read(Some(bytes.len()), Some(PIECE)).await?;
            bytes.extend(self.decoded(&piece)?);
            match piece.eof {
                Some(true) => return Ok(bytes),
                Some(false) if !piece.content_b64.is_empty() => {}
                _ => return Err(refusal),
            }
        }
        Err(self.too_large())
    }

    fn decoded(&self, content: &epp::Content) -> Result<Vec<u8>> {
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
        // envd makes the parents, and a plugin need not.
        match (write().await, self.path.rsplit_once('/')) {
            (Err(error), Some((parent, _))) if error.code == Code::FileNotFound => {
                self.at(parent)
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

    fn of_request(host: &'a Host, request: &Request) -> Result<(Self, bool)> {
        let Query(FileQuery { path, .. }) = Query::try_from_uri(request.uri()).map_err(bad_body)?;
        let id = request
            .headers()
            .get(SANDBOX_ID_HEADER)
            .and_then(|id| id.to_str().ok())
            .unwrap_or_default();
        Ok((
            Self::new(host, id.into(), path.as_deref().unwrap_or_default()),
            path.is_some(),
        ))
    }
}

fn bad_body(cause: impl std::fmt::Display) -> Error {
    error::invalid_request("body", cause).with_status(400)
}

pub async fn download(State(host): State<Arc<Host>>, request: Request) -> Result<Vec<u8>> {
    let (place, _) = Place::of_request(&host, &request)?;
    place.read().await
}

pub async fn upload(State(host): State<Arc<Host>>, request: Request) -> Result<Json<Vec<Value>>> {
    let (place, is_named) = Place::of_request(&host, &request)?;
    if request
        .headers()
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding != "identity")
    {
        return Err(host.lacks(CONTENT_ENCODING));
    }
    let boundary = request
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
    let body = request.into_body().into_data_stream();
    let Some(boundary) = boundary else {
        return Ok(Json(vec![place.write(body).await?]));
    };
    let (mut parts, mut written) = (multer::Multipart::new(body, boundary), Vec::new());
    while let Some(part) = parts.next_field().await.map_err(bad_body)? {
        let place = place.at(part
            .file_name()
            .filter(|_| !is_named)
            .unwrap_or(&place.path));
        written.push(place.write(part).await?);
    }
    Ok(Json(written))
}

pub struct Service(pub Arc<Host>);

impl Service {
    fn place(&self, context: &RequestContext, path: &str) -> Place<'_> {
        Place::new(&self.0, sandbox_of(context), path)
    }

    fn cannot_watch<T>(&self) -> Result<T, ConnectError> {
        Err(self.0.lacks(Feature::FilesWatch.name()).into())
    }
}

impl wire::Filesystem for Service {
    async fn stat(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StatRequest>,
    ) -> ServiceResult<wire::StatResponse> {
        Response::ok(wire::StatResponse {
            entry: self.place(&context, request.path).stat().await?.into(),
            ..Default::default()
        })
    }

    async fn make_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MakeDirRequest>,
    ) -> ServiceResult<wire::MakeDirResponse> {
        let place = self.place(&context, request.path);
        match place.stat().await {
            Ok(entry) if entry.is_dir() => {
                return Err(ConnectError::already_exists(messages::already_there(
                    &place.path,
                )));
            }
            Err(error) if error.code != Code::FileNotFound => return Err(error.into()),
            _ => {
                place
                    .call(|sandbox_id, path| epp::MakeDirectory { sandbox_id, path })
                    .await?
            }
        };
        Response::ok(wire::MakeDirResponse {
            entry: place.stat().await?.into(),
            ..Default::default()
        })
    }

    async fn r#move(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MoveRequest>,
    ) -> ServiceResult<wire::MoveResponse> {
        let target = self.place(&context, request.destination);
        let rename = |sandbox_id, source| epp::Move {
            sandbox_id,
            source,
            destination: target.path.clone(),
            overwrite: true,
        };
        self.place(&context, request.source).call(rename).await?;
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
        let (mut entries, mut pending) = (
            Vec::new(),
            vec![(self.place(&context, request.path), request.depth)],
        );
        while let Some((place, depth)) = pending.pop() {
            for entry in place
                .call(|sandbox_id, path| epp::ListFiles { sandbox_id, path })
                .await?
                .entries
            {
                let inner = place.at(&format!(
                    "{}/{}",
                    place.path.trim_end_matches('/'),
                    entry.name.as_deref().unwrap_or_default()
                ));
                let entry = inner.described(entry);
                pending.extend((entry.is_dir() && depth > 1).then(|| (inner, depth - 1)));
                entries.push(entry);
            }
            if entries.len() > MOST_ENTRIES {
                return Err(ConnectError::resource_exhausted(messages::above_maximum(
                    MOST_ENTRIES,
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
            .place(&context, request.path)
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
