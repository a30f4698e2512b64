//! Starts the code interpreter's server when a client outside asks for its port and nothing listens
//! there. A sandbox that runs no code therefore has no such process, and the server also comes back
//! in a fork, after a restart of the machine, and after it has been killed.

use std::{path::Path, sync::Arc, time::Duration};

use tokio::{net::TcpStream, sync::Mutex};

use super::{Guest, boot};
use crate::{
    base::{digest::sha256, messages},
    client::interpreter::{DIRECTORY, PORT},
};

const START_TIMEOUT: Duration = Duration::from_secs(60);

/// Starts the server if the sandbox has one. Returns whether the port is worth another try. The
/// cause of a failure goes to the sandbox's log.
pub async fn start_for(guest: &Arc<Guest>, port: u16) -> bool {
    static STARTING: Mutex<()> = Mutex::const_new(());
    let program = format!("{DIRECTORY}/start");
    if port != PORT || !Path::new(&program).is_file() {
        return false;
    }
    let _only_starter = STARTING.lock().await;
    if TcpStream::connect(("127.0.0.1", PORT)).await.is_ok() {
        return true;
    }
    let digest = sha256(guest.token.expose().as_bytes());
    let argv = [
        "/usr/bin/env".into(),
        format!("ABX_TOKEN_SHA256={digest}"),
        program,
    ];
    let started = {
        let _change = guest.begin_change().await;
        boot::spawn(guest, &Default::default(), &argv)
    };
    // The program exits once it listens, and leaves a process behind that serves.
    let listening =
        async { boot::wait_for_exit(started.map_err(|cause| cause.to_string())?).await };
    let outcome = tokio::time::timeout(START_TIMEOUT, listening).await;
    let outcome = outcome.unwrap_or_else(|elapsed| Err(elapsed.to_string()));
    if let Err(cause) = &outcome {
        guest
            .observer
            .warn(&messages::interpreter_not_started(cause));
    }
    outcome.is_ok()
}
