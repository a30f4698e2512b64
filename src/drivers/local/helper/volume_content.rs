//! Answers one request of E2B's volume content API, in a helper process.
//!
//! The helper is root over the sandboxes' user ids, so it can read and own files as a sandbox's root
//! does. Its root directory is the volume, so no path or symbolic link can lead outside, even while
//! a sandbox is changing them. It serves nobody else, so its file calls may block.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, Write},
    os::unix::{
        fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown},
        net::UnixStream,
    },
    path::{Component, Path, PathBuf},
};

use axum::{
    Json,
    body::Body,
    extract::{Query, Request},
    response::{IntoResponse, Response},
};
use chrono::{DateTime, SecondsFormat};
use futures::TryStreamExt;
use http::{Method, StatusCode, header::CONTENT_TYPE, request::Parts};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::{Report, send};
use crate::{
    drivers::local::{
        linux::{
            ids::{Ids, USER_ID},
            remove_tree::remove_tree,
        },
        volumes::VOLUME_ROOT,
    },
    gateway::content_refusal,
};

const MAX_LISTED_ENTRIES: usize = 100_000;
const MAX_JSON_BYTES: usize = 4096;

/// The query keys of all the routes.
#[derive(Deserialize)]
struct Parameters {
    path: PathBuf,
    depth: Option<usize>,
    #[serde(default)]
    force: bool,
}

/// The owner and the mode that a request asks for, in its query or its body.
#[derive(Clone, Copy, Default, Deserialize)]
struct Attributes {
    uid: Option<u32>,
    gid: Option<u32>,
    mode: Option<u32>,
}

/// Enters the volume, reports that to the caller, and answers the request that the caller then sends.
pub fn serve(ids: Ids, caller: &mut UnixStream) -> io::Result<()> {
    rustix::process::chroot(VOLUME_ROOT)?;
    rustix::process::chdir("/")?;
    ids.become_root()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    send(caller, &Report::Done)?;
    caller.set_nonblocking(true)?;
    runtime.block_on(async {
        let socket = TokioIo::new(tokio::net::UnixStream::from_std(caller.try_clone()?)?);
        let service = service_fn(async |request: Request<_>| {
            io::Result::Ok(respond(request.map(Body::new)).await)
        });
        // A failure means that the client has left, and nobody is there to be told.
        _ = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(socket, service)
            .await;
        Ok(())
    })
}

async fn respond(request: Request) -> Response {
    let (head, mut body) = request.into_parts();
    let outcome = route(&head, &mut body).await;
    // A client that is still sending would see a broken connection, and not the reason.
    _ = body.into_data_stream().try_for_each(async |_| Ok(())).await;
    outcome.unwrap_or_else(|cause| {
        use io::ErrorKind::*;
        let status = match cause.kind() {
            NotFound => StatusCode::NOT_FOUND,
            AlreadyExists => StatusCode::CONFLICT,
            InvalidInput | InvalidFilename | IsADirectory | NotADirectory => {
                StatusCode::BAD_REQUEST
            }
            _ if cause.raw_os_error() == Some(libc::ELOOP) => StatusCode::BAD_REQUEST,
            StorageFull | QuotaExceeded => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        content_refusal(status, &cause.to_string())
    })
}

async fn route(head: &Parts, body: &mut Body) -> io::Result<Response> {
    let Query(parameters) = Query::<Parameters>::try_from_uri(&head.uri).map_err(invalid)?;
    let Query(attributes) = Query::<Attributes>::try_from_uri(&head.uri).map_err(invalid)?;
    if parameters
        .path
        .components()
        .any(|part| part == Component::ParentDir)
    {
        return Err(invalid("a path may not contain .."));
    }
    let path: PathBuf = Path::new("/").join(&parameters.path).components().collect();
    let entry =
        |status| Ok((status, Json(describe(&path, &path.symlink_metadata()?))).into_response());
    let kind = head.uri.path().rsplit('/').next().unwrap_or_default();
    match (head.method.clone(), kind) {
        (Method::GET, "path") => entry(StatusCode::OK),
        (Method::PATCH, "path") => {
            let text = axum::body::to_bytes(std::mem::take(body), MAX_JSON_BYTES).await;
            let attributes = serde_json::from_slice::<Attributes>(&text.map_err(invalid)?);
            attributes.map_err(invalid)?.apply(&path)?;
            entry(StatusCode::OK)
        }
        (Method::DELETE, "path") if path.parent().is_none() => {
            Err(invalid("the root of a volume cannot be removed"))
        }
        (Method::DELETE, "path") => {
            path.symlink_metadata()?;
            remove_tree(&path).map(|()| StatusCode::NO_CONTENT.into_response())
        }
        (Method::GET, "dir") => {
            Ok(Json(list(&path, parameters.depth.unwrap_or(1))?).into_response())
        }
        (Method::POST, "dir") => {
            make_directory(&path, attributes, parameters.force)?;
            entry(StatusCode::CREATED)
        }
        (Method::GET, "file") => read_file(&path),
        (Method::PUT, "file") => {
            write_file(&path, attributes, parameters.force, body).await?;
            entry(StatusCode::CREATED)
        }
        _ => Ok(content_refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "no such route",
        )),
    }
}

fn invalid(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem.to_string())
}

impl Attributes {
    /// Fills in what was not asked for. As at E2B, a new file belongs to the sandboxes' `user`.
    fn or_defaults(self, mode: u32, replaced: Option<Metadata>) -> Self {
        let (uid, gid, mode) = replaced.map_or((USER_ID, USER_ID, mode), |file| {
            (file.uid(), file.gid(), file.mode() & 0o777)
        });
        Self {
            uid: self.uid.or(Some(uid)),
            gid: self.gid.or(Some(gid)),
            mode: self.mode.or(Some(mode)),
        }
    }

    fn apply(self, path: &Path) -> io::Result<()> {
        if self.mode.is_some_and(|mode| mode > 0o7777) {
            return Err(invalid("mode is at most 4095, which is 7777 in octal"));
        }
        // The owner comes first, because changing it clears the set-user-id bit.
        if self.uid.or(self.gid).is_some() {
            chown(path, self.uid, self.gid).map_err(|cause| match cause.kind() {
                io::ErrorKind::InvalidInput => {
                    invalid("this machine's sandboxes have no such uid or gid; see 'abx doctor'")
                }
                _ => cause,
            })?;
        }
        let set_mode = |mode| fs::set_permissions(path, Permissions::from_mode(mode));
        self.mode.map_or(Ok(()), set_mode)
    }
}

fn describe(path: &Path, file: &Metadata) -> Value {
    let time = |seconds, nanos| {
        let time = DateTime::from_timestamp(seconds, nanos as u32).unwrap_or_default();
        time.to_rfc3339_opts(SecondsFormat::Micros, true)
    };
    let kind = match file.file_type() {
        kind if kind.is_file() => "file",
        kind if kind.is_dir() => "directory",
        kind if kind.is_symlink() => "symlink",
        _ => "unknown",
    };
    let mut entry = json!({
        "name": path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(),
        "type": kind,
        "path": path.to_string_lossy(),
        "size": file.len(),
        "mode": file.mode() & 0o7777,
        "uid": file.uid(),
        "gid": file.gid(),
        "atime": time(file.atime(), file.atime_nsec()),
        "mtime": time(file.mtime(), file.mtime_nsec()),
        "ctime": time(file.ctime(), file.ctime_nsec()),
    });
    if let Ok(target) = path.read_link() {
        entry["target"] = target.to_string_lossy().into();
    }
    entry
}

fn list(path: &Path, depth: usize) -> io::Result<Vec<Value>> {
    if depth == 0 {
        return Err(invalid("depth is at least 1"));
    }
    // The walk would give an empty list for a file.
    fs::read_dir(path)?;
    let walk = walkdir::WalkDir::new(path).min_depth(1).max_depth(depth);
    let mut entries = Vec::new();
    for found in walk.sort_by_file_name() {
        match found.and_then(|found| Ok(describe(found.path(), &found.metadata()?))) {
            Ok(entry) => entries.push(entry),
            // A sandbox has removed the file meanwhile.
            Err(cause) if cause.io_error().is_some_and(crate::base::is_absent) => {}
            Err(cause) => return Err(cause.into()),
        }
        if entries.len() > MAX_LISTED_ENTRIES {
            return Err(invalid(format_args!(
                "there are more than {MAX_LISTED_ENTRIES} entries; ask for a smaller depth"
            )));
        }
    }
    Ok(entries)
}

/// Makes a directory. With `force` it makes the parents too, and accepts a directory that exists.
fn make_directory(path: &Path, attributes: Attributes, force: bool) -> io::Result<()> {
    if force && path.is_dir() {
        return attributes.apply(path);
    }
    if force {
        make_parents(path, attributes)?;
    }
    fs::create_dir(path)?;
    let applied = attributes.or_defaults(0o755, None).apply(path);
    applied.inspect_err(|_| _ = fs::remove_dir(path))
}

/// Makes the missing parents of `path`, with the owner that was asked for and the usual mode.
fn make_parents(path: &Path, attributes: Attributes) -> io::Result<()> {
    let owner = Attributes {
        mode: None,
        ..attributes
    };
    let missing = path
        .ancestors()
        .skip(1)
        .take_while(|parent| !parent.exists());
    for parent in missing.collect::<Vec<_>>().into_iter().rev() {
        match make_directory(parent, owner, false) {
            // Another request has just made it.
            Err(_) if parent.is_dir() => {}
            made => made?,
        }
    }
    Ok(())
}

fn read_file(path: &Path) -> io::Result<Response> {
    // Without this flag, opening a FIFO would wait for a writer.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    if !file.metadata()?.is_file() {
        return Err(invalid("the path is not a regular file"));
    }
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18);
    let kind = [(CONTENT_TYPE, "application/octet-stream")];
    Ok((kind, Body::from_stream(chunks)).into_response())
}

/// Writes a draft and renames it, so that an upload which breaks off leaves the old file.
async fn write_file(
    path: &Path,
    attributes: Attributes,
    force: bool,
    body: &mut Body,
) -> io::Result<()> {
    let parent = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    if force {
        make_parents(path, attributes)?;
    }
    let mut draft = tempfile::NamedTempFile::with_prefix_in(".abx-upload-", parent)?;
    let mut chunks = http_body_util::BodyDataStream::new(body);
    while let Some(chunk) = chunks.try_next().await.map_err(io::Error::other)? {
        draft.write_all(&chunk)?;
    }
    let replaced = path.symlink_metadata().ok().filter(Metadata::is_file);
    attributes
        .or_defaults(0o644, replaced)
        .apply(draft.path())?;
    match force {
        true => draft.persist(path)?,
        false => draft.persist_noclobber(path)?,
    };
    Ok(())
}
