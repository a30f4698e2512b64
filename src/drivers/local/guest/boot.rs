//! Runs the start command of a sandbox's template, and waits until the sandbox is ready. The
//! guest (the sandbox's pid 1) calls [`run`] once, before it serves any request.

use std::{collections::HashSet, fs, io, net::Ipv4Addr, sync::Arc, time::Duration};

use tokio::{
    net::TcpStream,
    sync::mpsc,
    time::{sleep, timeout},
};

use super::Guest;
use crate::{
    base::messages,
    client::envd::process::{self as wire, data_event::Output, process_event::Event},
    drivers::local::state::startup::Startup,
};

/// How long the ready command is retried before the sandbox fails to start.
const READY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long to wait for an exposed port when there is no ready command. It is short because an
/// exposed port is only a hint: the image may never listen on it.
const PORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for any port to open. E2B waits as long for a start command without a ready one.
pub const ANY_PORT_TIMEOUT: Duration = Duration::from_secs(20);
const OUTPUT_TAIL_BYTES: usize = 600;

/// Runs the start command, then waits for the ready command to succeed or, if there is none, for a
/// port to open.
pub async fn run(guest: &Arc<Guest>, startup: &Startup) -> io::Result<()> {
    let unusable = |problem: String| io::Error::new(io::ErrorKind::InvalidData, problem);
    // An image may name a working directory that it does not contain. Docker creates it then.
    if let (true, Ok(user)) = (startup.workdir.starts_with('/'), guest.user(None)) {
        _ = user.make_directories(startup.workdir.as_ref());
    }
    let own_ports = startup.waits_for_any_port.then(listening_addresses);
    let started = (!startup.start.is_empty())
        .then(|| spawn(guest, startup, &startup.start))
        .transpose();
    let started = started.map_err(|cause| unusable(messages::start_failed(cause)))?;
    let start_exit = async {
        match started {
            Some(events) => wait_for_exit(events).await.map_err(messages::start_failed),
            None => Ok(()),
        }
    };
    let outcome = match own_ports {
        // Only a failure of the start command ends the wait, because the command may put its server
        // in the background and exit.
        _ if !startup.ready.is_empty() => tokio::select! {
            Err(problem) = start_exit => Err(problem),
            ready = wait_until_ready(guest, startup) => ready,
        },
        Some(own_ports) => tokio::select! {
            ended = start_exit => ended,
            _ = timeout(ANY_PORT_TIMEOUT, wait_for_new_port(own_ports)) => Ok(()),
        },
        None if startup.ports.is_empty() => Ok(()),
        None => tokio::select! {
            ended = start_exit => ended,
            _ = timeout(PORT_TIMEOUT, wait_for_any_port(&startup.ports)) => Ok(()),
        },
    };
    outcome.map_err(unusable)
}

/// Starts `argv` as the default user, without stdin, and returns the process's events.
pub fn spawn(
    guest: &Arc<Guest>,
    startup: &Startup,
    argv: &[String],
) -> io::Result<mpsc::Receiver<Event>> {
    let user = guest
        .user(None)
        .map_err(|cause| io::Error::other(cause.message.unwrap_or_default()))?;
    let config = wire::ProcessConfig {
        cmd: argv[0].clone(),
        args: argv[1..].into(),
        envs: startup.env.clone().into_iter().collect(),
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

/// Runs the ready command repeatedly, until it succeeds or `READY_TIMEOUT` has passed.
async fn wait_until_ready(guest: &Arc<Guest>, startup: &Startup) -> Result<(), String> {
    let mut last_failure = String::new();
    let tries = async {
        while let Err(output) =
            wait_for_exit(spawn(guest, startup, &startup.ready).map_err(messages::start_failed)?)
                .await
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

/// Waits until something listens on TCP, other than abx itself at `own` addresses.
async fn wait_for_new_port(own: HashSet<String>) {
    while listening_addresses().is_subset(&own) {
        sleep(Duration::from_millis(20)).await;
    }
}

fn listening_addresses() -> HashSet<String> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    // A row is `NUMBER LOCAL REMOTE STATE ...`, and the state of a listening socket is `0A`.
    let address_if_listening = |row: &str| {
        let fields: Vec<_> = row.split_whitespace().collect();
        (*fields.get(3)? == "0A").then(|| fields[1].to_owned())
    };
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    rows.filter_map(address_if_listening).collect()
}
