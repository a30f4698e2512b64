//! Does one step of a template's build inside its sandbox. The driver posts an [`Action`] as a line of
//! JSON, followed by the archive of a `COPY`, and reads [`StepEvent`]s from the reply.
//!
//! The guest copies files and adds users by itself, so an image needs no `tar` or `useradd`, and an
//! uploaded archive can reach nothing but the sandbox.

mod accounts;
mod copy;
mod run;

use std::{io, sync::Arc};

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncBufRead, sync::mpsc};
use tokio_util::io::{StreamReader, SyncIoBridge};

pub use self::copy::CopyFiles;
pub use super::users::DEFAULT_USER;
use super::{Guest, users::User};
use crate::drivers::local::helper::{json_line, receive};

pub const ROUTE: &str = "/abx/build-step";
/// The longest line of JSON that the driver reads as an event.
pub const MAX_EVENT_BYTES: u64 = 1 << 20;

/// What a step does. The sandbox's default user, working directory and variables are the build's.
#[derive(Serialize, Deserialize)]
pub enum Action {
    Run {
        argv: Vec<String>,
        user: Option<String>,
    },
    Copy(CopyFiles),
    MakeDirectory(String),
    /// Adds a user with a home directory, unless it exists.
    AddUser(String),
    /// Lets the default user write where E2B's does.
    OpenDirectories,
}

#[derive(Serialize, Deserialize)]
pub enum StepEvent {
    /// A line that the step's command has printed.
    Output(String),
    Ended(Result<(), String>),
}

pub async fn serve(State(guest): State<Arc<Guest>>, body: Body) -> Response {
    if !guest.is_for_build {
        return StatusCode::NOT_FOUND.into_response();
    }
    let request = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    let (sender, mut events) = mpsc::channel(64);
    tokio::spawn(async move {
        let outcome = perform(&guest, request, &sender).await;
        let outcome = outcome.map_err(|cause| cause.to_string());
        _ = sender.send(StepEvent::Ended(outcome)).await;
    });
    let events = stream::poll_fn(move |context| events.poll_recv(context));
    let lines = Body::from_stream(events.map(|event| json_line(&event)));
    ([(http::header::CONNECTION, "close")], lines).into_response()
}

async fn perform(
    guest: &Arc<Guest>,
    mut request: impl AsyncBufRead + Send + Unpin + 'static,
    events: &mpsc::Sender<StepEvent>,
) -> io::Result<()> {
    let root = find_user(guest, Some("root"))?;
    match receive(&mut request).await? {
        Action::Run { argv, user } => {
            run::run(guest, argv, &find_user(guest, user.as_deref())?, events).await
        }
        Action::Copy(files) => {
            guest.prepare_for(&root).await;
            let guest = guest.clone();
            let mut archive = SyncIoBridge::new(request);
            let copy = move || {
                let outcome = files.unpack(&guest, &mut archive);
                // The driver could miss the reply if the connection closed while it is still sending.
                io::copy(&mut archive, &mut io::sink()).and(outcome)
            };
            tokio::task::spawn_blocking(copy).await?
        }
        Action::MakeDirectory(path) => {
            if !std::path::Path::new(&path).is_dir() {
                guest.prepare_for(&root).await;
            }
            find_user(guest, None)?.make_directories(path.as_ref())
        }
        Action::AddUser(name) => {
            guest.prepare_for(&root).await;
            accounts::add_user(guest, &name)
        }
        Action::OpenDirectories => accounts::open_directories(guest),
    }
}

fn find_user(guest: &Guest, name: Option<&str>) -> io::Result<User> {
    let found = guest.user(name);
    found.map_err(|cause| io::Error::other(cause.message.unwrap_or_default()))
}
