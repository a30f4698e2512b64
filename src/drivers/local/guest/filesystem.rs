//! The `Filesystem` RPC service of envd (E2B's in-sandbox daemon), as the guest serves it in a
//! local sandbox: stat, make, move, list, remove and watch.
//!
//! The user that a request names decides only the home directory and who owns new directories. The
//! operation itself runs with the guest's privileges.
#![allow(refining_impl_trait)]

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, lchown},
    path::{Path, PathBuf},
    sync::Arc,
};

use connectrpc::{
    ConnectError, ErrorCode, RequestContext, Response, ServiceRequest, ServiceResult, ServiceStream,
};

use super::{Guest, entries::Describer, watch};
use crate::{
    client::envd::filesystem::{self as wire, watch_dir_response},
    drivers::local::linux::remove_tree::remove_tree,
    gateway::streams,
};

pub struct Service(pub Arc<Guest>);

/// Returns a function that turns an I/O error on `path` into the matching RPC error.
pub fn io_error_at(path: &Path) -> impl Fn(io::Error) -> ConnectError + use<> {
    let path = path.to_owned();
    move |cause| {
        let code = match cause.kind() {
            io::ErrorKind::NotFound => ErrorCode::NotFound,
            io::ErrorKind::NotADirectory
            | io::ErrorKind::IsADirectory
            | io::ErrorKind::InvalidInput => ErrorCode::InvalidArgument,
            _ if cause.raw_os_error() == Some(libc::ELOOP) => ErrorCode::FailedPrecondition,
            _ => ErrorCode::Internal,
        };
        ConnectError::new(code, format!("{}: {cause}", path.display()))
    }
}

fn describe(path: &Path) -> Result<wire::EntryInfo, ConnectError> {
    Describer::new().entry(path).map_err(io_error_at(path))
}

/// Runs `work` on a thread for blocking tasks. The guest has one async thread, so slow work there
/// would stall every stream.
async fn run_blocking<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, ConnectError> {
    let failed = io_error_at(&path);
    tokio::task::spawn_blocking(move || work(&path))
        .await
        .map_err(io::Error::other)
        .flatten()
        .map_err(failed)
}

impl Service {
    /// Makes `path` absolute, relative to the home directory of the request's user.
    fn resolve(&self, context: &RequestContext, path: &str) -> Result<PathBuf, ConnectError> {
        self.0.caller(context)?.resolve(path)
    }

    /// Resolves `path`, and fails unless it is a directory.
    fn resolve_directory(
        &self,
        context: &RequestContext,
        path: &str,
    ) -> Result<PathBuf, ConnectError> {
        let path = self.resolve(context, path)?;
        let is_directory = fs::metadata(&path).map_err(io_error_at(&path))?.is_dir();
        if is_directory {
            Ok(path)
        } else {
            Err(io_error_at(&path)(io::ErrorKind::NotADirectory.into()))
        }
    }
}

impl wire::Filesystem for Service {
    async fn stat(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::StatRequest>,
    ) -> ServiceResult<wire::StatResponse> {
        Response::ok(wire::StatResponse {
            entry: describe(&self.resolve(&context, request.path)?)?.into(),
            ..Default::default()
        })
    }

    async fn make_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MakeDirRequest>,
    ) -> ServiceResult<wire::MakeDirResponse> {
        let user = self.0.caller(&context)?;
        let path = user.resolve(request.path)?;
        if path.is_dir() {
            return Err(ConnectError::already_exists(format!(
                "{} already exists",
                path.display()
            )));
        }
        let _change = self.0.begin_change().await;
        user.make_directories(&path).map_err(io_error_at(&path))?;
        Response::ok(wire::MakeDirResponse {
            entry: describe(&path)?.into(),
            ..Default::default()
        })
    }

    async fn r#move(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::MoveRequest>,
    ) -> ServiceResult<wire::MoveResponse> {
        let user = self.0.caller(&context)?;
        let source = user.resolve(request.source)?;
        let destination = user.resolve(request.destination)?;
        let _change = self.0.begin_change().await;
        fs::symlink_metadata(&source).map_err(io_error_at(&source))?;
        let moved = user
            .make_directories(destination.parent().unwrap_or(&destination))
            .and_then(|()| rename(&source, &destination));
        moved.map_err(|cause| {
            ConnectError::internal(format!("{}: {cause}", destination.display()))
        })?;
        Response::ok(wire::MoveResponse {
            entry: describe(&destination)?.into(),
            ..Default::default()
        })
    }

    async fn list_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::ListDirRequest>,
    ) -> ServiceResult<wire::ListDirResponse> {
        let depth = request.depth.max(1) as usize;
        let list = move |root: &Path| {
            let describer = Describer::new();
            let walk = walkdir::WalkDir::new(root).min_depth(1).max_depth(depth);
            // Skip entries that cannot be described: one may be deleted just after it was listed.
            Ok(walk
                .sort_by_file_name()
                .into_iter()
                .filter_map(|entry| describer.entry(entry.ok()?.path()).ok())
                .collect())
        };
        let entries = run_blocking(self.resolve_directory(&context, request.path)?, list).await?;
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
        let change = self.0.begin_change().await;
        let remove = move |path: &Path| {
            let _change = change;
            remove_tree(path)
        };
        run_blocking(self.resolve(&context, request.path)?, remove).await?;
        Response::ok(Default::default())
    }

    async fn watch_dir(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::WatchDirRequest>,
    ) -> ServiceResult<ServiceStream<wire::WatchDirResponse>> {
        fn reply(event: watch_dir_response::Event) -> wire::WatchDirResponse {
            wire::WatchDirResponse {
                event: Some(event),
                ..Default::default()
            }
        }
        let root = self.resolve_directory(&context, request.path)?;
        let events = watch::start(&root, request.recursive, request.include_entry)
            .map_err(io_error_at(&root))?;
        let changes = streams::serve(&context, events, |change| {
            reply(change.map_or_else(
                || watch_dir_response::KeepAlive::default().into(),
                Into::into,
            ))
        });
        let started =
            futures::stream::iter([Ok(reply(watch_dir_response::Started::default().into()))]);
        Response::stream_ok(futures::StreamExt::chain(started, changes))
    }

    async fn create_watcher(
        &self,
        context: RequestContext,
        request: ServiceRequest<'_, wire::CreateWatcherRequest>,
    ) -> ServiceResult<wire::CreateWatcherResponse> {
        let root = self.resolve_directory(&context, request.path)?;
        let events = watch::start(&root, request.recursive, request.include_entry)
            .map_err(io_error_at(&root))?;
        Response::ok(wire::CreateWatcherResponse {
            watcher_id: self.0.watchers.add(events),
            ..Default::default()
        })
    }

    async fn get_watcher_events(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::GetWatcherEventsRequest>,
    ) -> ServiceResult<wire::GetWatcherEventsResponse> {
        let events = self
            .0
            .watchers
            .drain(request.watcher_id)
            .ok_or_else(|| no_watcher(request.watcher_id))?;
        Response::ok(wire::GetWatcherEventsResponse {
            events,
            ..Default::default()
        })
    }

    async fn remove_watcher(
        &self,
        _: RequestContext,
        request: ServiceRequest<'_, wire::RemoveWatcherRequest>,
    ) -> ServiceResult<wire::RemoveWatcherResponse> {
        self.0
            .watchers
            .remove(request.watcher_id)
            .ok_or_else(|| no_watcher(request.watcher_id))?;
        Response::ok(Default::default())
    }
}

fn no_watcher(id: &str) -> ConnectError {
    ConnectError::not_found(format!("watcher with id {id} not found"))
}

/// Renames a file or a directory. overlayfs refuses that for a directory of a lower layer, so such a
/// directory is made anew, and its entries are moved one by one.
fn rename(source: &Path, destination: &Path) -> io::Result<()> {
    let refusal = match fs::rename(source, destination) {
        Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => cause,
        outcome => return outcome,
    };
    let directory = fs::symlink_metadata(source)?;
    let parent = fs::metadata(destination.parent().unwrap_or(destination))?;
    if !directory.is_dir() || directory.dev() != parent.dev() {
        return Err(refusal);
    }
    // As with a rename, an empty directory is replaced.
    _ = fs::remove_dir(destination);
    fs::create_dir(destination)?;
    for entry in fs::read_dir(source)?.collect::<io::Result<Vec<_>>>()? {
        rename(&entry.path(), &destination.join(entry.file_name()))?;
    }
    lchown(destination, Some(directory.uid()), Some(directory.gid()))?;
    fs::set_permissions(destination, directory.permissions())?;
    fs::remove_dir(source)
}
