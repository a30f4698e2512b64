//! Runs an image's start command, and waits until the sandbox is ready.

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

const READY_WITHIN: Duration = Duration::from_secs(60);
/// With no ready command, an exposed port is a hint only, and is not waited for long.
const PORT_WITHIN: Duration = Duration::from_secs(10);
const KEPT_OUTPUT: usize = 600;

pub async fn run(guest: &Arc<Guest>, image: &Image) -> io::Result<()> {
    let unusable = |problem: String| io::Error::new(io::ErrorKind::InvalidData, problem);
    // An image may name one without having it, and Docker then makes it.
    if let (true, Ok(user)) = (image.workdir.starts_with('/'), guest.user(None)) {
        _ = user.make_directories(image.workdir.as_ref());
    }
    let started = (!image.start.is_empty())
        .then(|| spawn(guest, &image.start))
        .transpose();
    let started = started.map_err(|cause| unusable(messages::start_failed(cause)))?;
    let watch = async {
        match started {
            Some(events) => outcome(events).await.map_err(messages::start_failed),
            None => Ok(()),
        }
    };
    let outcome = match &image.ready {
        // A start command may put its server in the background and end.
        Some(line) => tokio::select! {
            Err(problem) = watch => Err(problem),
            ready = passes(guest, line) => ready,
        },
        None if image.ports.is_empty() => Ok(()),
        None => tokio::select! {
            ended = watch => ended,
            _ = timeout(PORT_WITHIN, one_listens(&image.ports)) => Ok(()),
        },
    };
    outcome.map_err(unusable)
}

fn spawn(guest: &Arc<Guest>, words: &[String]) -> io::Result<mpsc::Receiver<Event>> {
    let user = guest
        .user(None)
        .map_err(|cause| io::Error::other(cause.message.unwrap_or_default()))?;
    let config = wire::ProcessConfig {
        cmd: words[0].clone(),
        args: words[1..].into(),
        ..Default::default()
    };
    let request = wire::StartRequest {
        process: config.into(),
        stdin: Some(false),
        ..Default::default()
    };
    guest.spawn(request, &user, &guest.working_directory(&user), None)
}

/// A failure comes with the end of the output.
async fn outcome(mut events: mpsc::Receiver<Event>) -> Result<(), String> {
    let mut said = Vec::new();
    while let Some(event) = events.recv().await {
        match event {
            Event::Data(data) => {
                if let Some(Output::Stdout(bytes) | Output::Stderr(bytes)) = data.output {
                    said.extend(bytes);
                    said.drain(..said.len().saturating_sub(KEPT_OUTPUT));
                }
            }
            Event::End(end) if end.exit_code != 0 => {
                return Err(format!(
                    "{} {}",
                    end.status,
                    String::from_utf8_lossy(&said).trim()
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

async fn passes(guest: &Arc<Guest>, line: &str) -> Result<(), String> {
    let (words, mut last) = (["/bin/sh", "-c", line].map(String::from), String::new());
    let tries = async {
        while let Err(said) = outcome(spawn(guest, &words).map_err(messages::start_failed)?).await {
            last = said;
            sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    };
    let tried = timeout(READY_WITHIN, tries).await;
    tried.unwrap_or_else(|_| Err(messages::never_ready(READY_WITHIN.as_secs(), last)))
}

async fn one_listens(ports: &[u16]) {
    let addresses: Vec<std::net::SocketAddr> = ports
        .iter()
        .map(|port| (Ipv4Addr::LOCALHOST, *port).into())
        .collect();
    while TcpStream::connect(&addresses[..]).await.is_err() {
        sleep(Duration::from_millis(20)).await;
    }
}
