//! Emulates the HTTP routes of envd, the daemon inside an E2B sandbox, for a sandbox that only its
//! plugin can reach. `PluginDriver` sends requests here, and the handlers in `files` and
//! `processes` turn them into calls to the plugin.

use std::sync::Arc;

use axum::{Router, routing::get};

use super::{Host, files, processes};
use crate::{
    client::envd::{filesystem::FilesystemExt, process::ProcessExt},
    drivers::emulated_envd,
};

pub fn routes(host: Arc<Host>) -> Router {
    let services = ProcessExt::register(
        Arc::new(processes::Service::new(host.clone())),
        connectrpc::Router::new(),
    );
    let services = FilesystemExt::register(Arc::new(files::Service(host.clone())), services);
    emulated_envd::routes(services)
        .route("/files", get(files::download).post(files::upload))
        .with_state(host)
}
