//! The file operations of a [`Sandbox`]. They call envd, the daemon inside the sandbox.
//!
//! Metadata goes through envd's RPC service, and contents through its `/files` route. Uploads and
//! downloads both stream, and time out only when no byte has moved for `http_timeout`.

use std::{
    io,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http::{Method, header};
use reqwest::{Body, RequestBuilder, multipart};
use tokio::time::Instant;

use super::{
    Sandbox,
    envd::filesystem as wire,
    transport::{FailedAttempt, Policy},
};
use crate::base::{
    Error, Result,
    error::{self, Code},
    locked,
};

/// A file that is being read from a sandbox.
pub struct Download {
    response: reqwest::Response,
    sandbox: Sandbox,
    path: String,
}

impl Sandbox {
    /// Returns the metadata of `path`, or `None` if it does not exist.
    pub async fn stat(&self, path: &str) -> Result<Option<wire::EntryInfo>> {
        match self
            .filesystem()
            .stat(wire::StatRequest {
                path: path.into(),
                ..Default::default()
            })
            .await
            .map_err(Error::from)
        {
            Ok(reply) => Ok(Some(
                reply.into_owned().entry.into_option().unwrap_or_default(),
            )),
            Err(error) if error.has_status(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Creates a directory and its parents. Returns whether the directory is new.
    pub async fn make_dir(&self, path: &str) -> Result<bool> {
        let request = wire::MakeDirRequest {
            path: path.into(),
            ..Default::default()
        };
        let made = self
            .filesystem()
            .make_dir(request)
            .await
            .map(|_| true)
            .map_err(Error::from);
        made.or_else(|error| {
            if error.has_status(409) {
                Ok(false)
            } else {
                Err(error)
            }
        })
    }

    pub async fn list_dir(&self, path: &str) -> Result<Vec<wire::EntryInfo>> {
        let request = wire::ListDirRequest {
            path: path.into(),
            depth: 1,
            ..Default::default()
        };
        Ok(self
            .filesystem()
            .list_dir(request)
            .await?
            .into_owned()
            .entries)
    }

    pub async fn rename(&self, source: &str, destination: &str) -> Result<()> {
        let request = wire::MoveRequest {
            source: source.into(),
            destination: destination.into(),
            ..Default::default()
        };
        Ok(self.filesystem().r#move(request).await.map(drop)?)
    }

    /// Removes `path` recursively. A missing path is not an error.
    pub async fn remove(&self, path: &str) -> Result<()> {
        Ok(self
            .filesystem()
            .remove(wire::RemoveRequest {
                path: path.into(),
                ..Default::default()
            })
            .await
            .map(drop)?)
    }

    /// Writes a file, in parts if the service limits the size of a request. `contents` may be
    /// called again for a retry.
    pub async fn write_file<S>(
        &self,
        path: &str,
        length: Option<u64>,
        contents: impl Fn() -> Result<S>,
    ) -> Result<()>
    where
        S: Stream<Item = io::Result<Bytes>> + Send + 'static,
    {
        match self.part_size() {
            Some(part_size) => {
                self.write_in_parts(path, length, part_size, contents()?)
                    .await
            }
            None => self.write_in_one_request(path, length, contents).await,
        }
    }

    /// Writes the file in place. `contents` is called again for each retry.
    pub(super) async fn write_in_one_request<S>(
        &self,
        path: &str,
        length: Option<u64>,
        contents: impl Fn() -> Result<S>,
    ) -> Result<()>
    where
        S: Stream<Item = io::Result<Bytes>> + Send + 'static,
    {
        self.wait_until_started().await?;
        let attempt = || async {
            let last_progress = Arc::new(Mutex::new(Instant::now()));
            let record_progress = {
                let last_progress = last_progress.clone();
                move |_: &Bytes| *locked(&last_progress) = Instant::now()
            };
            let request = self.upload_request(
                path,
                length,
                Body::wrap_stream(contents()?.inspect_ok(record_progress)),
            )?;
            let deadline = || *locked(&last_progress) + self.transport.timeout();
            let stalled = async {
                while Instant::now() < deadline() {
                    tokio::time::sleep_until(deadline()).await;
                }
            };
            tokio::select! {
                reply = self.transport.attempt_stream(request) => reply.map(drop),
                () = stalled => Err(FailedAttempt::from(self.stalled_error(path))),
            }
        };
        self.transport
            .retrying(
                "",
                Policy {
                    timeout_factor: None,
                    ..Policy::REPEATABLE
                },
                attempt,
            )
            .await
    }

    /// Builds the upload: a raw body for abx's own envd, and a multipart form for any other.
    fn upload_request(
        &self,
        path: &str,
        length: Option<u64>,
        body: Body,
    ) -> Result<reqwest::Request> {
        let request = self.file_request(Method::POST, path);
        let request = match length {
            _ if self.envd.is_ours => request
                .header(header::CONTENT_TYPE, "application/octet-stream")
                .body(body),
            Some(length) => {
                request.multipart(form(multipart::Part::stream_with_length(body, length)))
            }
            None => request.multipart(form(multipart::Part::stream(body))),
        };
        request.build().map_err(error::system_failure)
    }

    pub async fn read_file(&self, path: &str) -> Result<Download> {
        self.wait_until_started().await?;
        let request = self
            .file_request(Method::GET, path)
            .header(header::ACCEPT_ENCODING, "identity");
        let response = self
            .transport
            .open(
                request.build().map_err(error::system_failure)?,
                Policy::REPEATABLE,
            )
            .await;
        let response = response.map_err(|error: Error| {
            if error.code == Code::Timeout {
                self.stalled_error(path)
            } else {
                error
            }
        })?;
        Ok(Download {
            response,
            sandbox: self.clone(),
            path: path.into(),
        })
    }

    pub async fn write_bytes(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        let bytes = Bytes::from(bytes);
        self.write_file(path, Some(bytes.len() as u64), || {
            Ok(futures::stream::iter([Ok(bytes.clone())]))
        })
        .await
    }

    /// Reads a file into memory. It stops once it has more than `max_bytes`, so a longer result
    /// means that the file is over the limit and may be incomplete.
    pub async fn read_bytes(&self, path: &str, max_bytes: usize) -> Result<Vec<u8>> {
        let mut download = self.read_file(path).await?;
        let mut bytes = Vec::new();
        while bytes.len() <= max_bytes
            && let Some(chunk) = download.chunk().await?
        {
            bytes.extend(chunk);
        }
        Ok(bytes)
    }

    fn file_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.envd_request(method, "/files")
            .query(&[("path", Some(path)), ("username", self.user.as_deref())])
    }

    fn stalled_error(&self, path: &str) -> Error {
        error::transfer_stalled(path, self.transport.timeout().as_secs_f64())
    }
}

/// Wraps a file in a multipart form. The `path` query names the target, so the part's own file name
/// is a constant.
fn form(part: multipart::Part) -> multipart::Form {
    multipart::Form::new().part("file", part.file_name("upload"))
}

/// Returns a function for `map_err` that rewrites an error from envd so that it names `path`.
pub fn about_path(path: &str) -> impl Fn(Error) -> Error {
    move |error| {
        let with_path = match (error.code, error.status()) {
            (Code::SandboxRequestFailed, Some(404)) => error::remote_path_missing(path),
            (Code::SandboxAccessDenied, Some(403)) => {
                error::remote_path_denied(path, error.reason())
            }
            (Code::SandboxRequestFailed, _) => error::remote_file_failed(path, error.reason()),
            _ => return error,
        };
        Error {
            refusal: error.refusal,
            ..with_path
        }
    }
}

impl wire::EntryInfo {
    /// Returns whether the entry is a directory or a link to one.
    pub fn is_dir(&self) -> bool {
        self.r#type == wire::FileType::FILE_TYPE_DIRECTORY
    }
}

impl Download {
    /// Returns the next bytes of the file, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        match tokio::time::timeout(self.sandbox.transport.timeout(), self.response.chunk()).await {
            Ok(chunk) => chunk.map_err(|cause| {
                error::connection_broke(&self.sandbox.id, error::root_cause(&cause))
            }),
            Err(_) => Err(self.sandbox.stalled_error(&self.path)),
        }
    }
}
