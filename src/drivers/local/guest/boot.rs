//! Runs the start command of a sandbox's container image, and waits until the sandbox is ready. The
//! guest (the sandbox's pid 1) calls [`run`] once, before it serves any request.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use tokio::{
    net::TcpStream,
    sync::mpsc,
    time::{sleep, timeout},
};

use super::Guest;
use crate::{
    base::messages,
    client::envd::process::{self as wire, data_event::Output, process_event::Event},
    drivers::local::images::Image,
};

/// How long the ready command is retried before the sandbox fails to start.
const READY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long to wait for an exposed port when there is no ready command. It is short because an
/// exposed port is only a hint: the image may never listen on it.
const PORT_TIMEOUT: Duration = Duration::from_secs(10);
const OUTPUT_TAIL_BYTES: usize = 600;

/// Starts the image's command, then waits for its ready command to succeed or, if it has none, for
/// one of its exposed ports to open.
pub async fn run(guest: &Arc<Guest>, image: &Image) -> io::Result<()> {
    let unusable = |problem: String| io::Error::new(io::ErrorKind::InvalidData, problem);
    // An image may name a working directory that it does not contain. Docker creates it then.
    if let (true, Ok(user)) = (image.workdir.starts_with('/'), guest.user(None)) {
        _ = user.make_directories(image.workdir.as_ref());
    }
    let started = (!image.start.is_empty())
        .then(|| spawn(guest, &image.start))
        .transpose();
    let started = started.map_err(|cause| unusable(messages::start_failed(cause)))?;
    let start_exit = async {
        match started {
            Some(events) => wait_for_exit(events).await.map_err(messages::start_failed),
            None => Ok(()),
        }
    };
    let outcome = match &image.ready {
        // Only a failure of the start command ends the wait, because the command may put its server
        // in the background and exit.
        Some(ready_command) => tokio::select! {
            Err(problem) = start_exit => Err(problem),
            ready = wait_until_ready(guest, ready_command) => ready,
        },
        None if image.ports.is_empty() => Ok(()),
        None => tokio::select! {
            ended = start_exit => ended,
            _ = timeout(PORT_TIMEOUT, wait_for_any_port(&image.ports)) => Ok(()),
        },
    };
    outcome.map_err(unusable)
}

/// Starts `argv` as the default user, without stdin, and returns the process's events.
pub fn spawn(guest: &Arc<Guest>, argv: &[String]) -> io::Result<mpsc::Receiver<Event>> {
    let user = guest
        .user(None)
        .map_err(|cause| io::Error::other(cause.message.unwrap_or_default()))?;
    let config = wire::ProcessConfig {
        cmd: argv[0].clone(),
        args: argv[1..].into(),
        ..Default::default()
    };
    let request = wire::StartRequest {
        process: config.into(),
        stdin: Some(false),
        ..Default::default()
    };
    guest.spawn(request, &user, &guest.working_directory(&user), None)
}

/// Waits for a process to end. If it fails, the error holds its status and the end of its output.
pub async fn wait_for_exit(mut events: mpsc::Receiver<Event>) -> Result<(), String> {
    let mut output = Vec::new();
    while let Some(event) = events.recv().await {
        match event {
            Event::Data(data) => {
                if let Some(Output::Stdout(bytes) | Output::Stderr(bytes)) = data.output {
                    output.extend(bytes);
                    output.drain(..output.len().saturating_sub(OUTPUT_TAIL_BYTES));
                }
            }
            Event::End(end) if end.exit_code != 0 => {
                return Err(format!(
                    "{} {}",
                    end.status,
                    String::from_utf8_lossy(&output).trim()
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Runs `ready_command` in a shell repeatedly, until it succeeds or `READY_TIMEOUT` has passed.
async fn wait_until_ready(guest: &Arc<Guest>, ready_command: &str) -> Result<(), String> {
    let argv = ["/bin/sh", "-c", ready_command].map(String::from);
    let mut last_failure = String::new();
    let tries = async {
        while let Err(output) =
            wait_for_exit(spawn(guest, &argv).map_err(messages::start_failed)?).await
        {
            last_failure = output;
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    };
    let tried = timeout(READY_TIMEOUT, tries).await;
    tried.unwrap_or_else(|_| Err(messages::never_ready(READY_TIMEOUT.as_secs(), last_failure)))
}

async fn wait_for_any_port(ports: &[u16]) {
    let addresses: Vec<std::net::SocketAddr> = ports
        .iter()
        .map(|port| (Ipv4Addr::LOCALHOST, *port).into())
        .collect();
    while TcpStream::connect(&addresses[..]).await.is_err() {
        sleep(Duration::from_millis(20)).await;
    }
}
