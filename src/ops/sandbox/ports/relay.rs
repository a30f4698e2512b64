//! Relays a TCP connection over the stdin and stdout of a process in the sandbox, for port
//! forwarding. This is needed because only HTTP reaches a cloud sandbox's ports from outside, and
//! nothing reaches a port that is bound to the sandbox's loopback address.
//!
//! The process prints one byte once it has connected, and then whatever the server sends. Its input
//! is framed (see [`frame`]), because Alibaba's envd, the daemon that runs commands in a sandbox,
//! cannot close a process's stdin.
//!
//! A start that times out may still happen, and then nobody knows that process's pid. So the input
//! begins with a newline, and a process that does not get it in time exits.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    base::{Result, error, secret::random_hex},
    client::{
        Sandbox,
        process::{Channel, Event, Launch},
    },
    ops::sandbox::{
        process_tree::{self, frame},
        scripts::Script,
    },
};

/// The environment variable that marks the relay processes, so that [`Relay::end_all`] finds them.
const FORWARD_ID_VARIABLE: &str = "ABX_FORWARD_ID";
/// How long a relay process waits for the first byte of its input.
const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
const READ_BUFFER_SIZE: usize = 256 << 10;

/// The preferred relay program, which can pass the client's EOF on to the server.
const PERL: &str = include_str!("relay.pl");

/// The relay program for an image without Perl. bash cannot close half of a connection, so after
/// the client's EOF the server gets five seconds to finish.
const BASH: &str = include_str!("relay.sh");

const PROBE: &str = include_str!("relay_probe.sh");

/// Starts a relay process for each connection to a sandbox.
pub struct Relay {
    sandbox: Sandbox,
    /// The path of `perl` or `bash` in the sandbox.
    program: String,
    id: String,
}

impl Relay {
    /// Finds a program in the sandbox that can relay, and fails if there is none.
    pub async fn find(sandbox: &Sandbox) -> Result<Self> {
        let program = String::from_utf8_lossy(&Script::posix(PROBE, &[]).output(sandbox).await?)
            .trim()
            .to_owned();
        if program.is_empty() {
            return Err(error::image_lacks("forward", "perl, bash + dd"));
        }
        Ok(Self {
            sandbox: sandbox.clone(),
            program,
            id: random_hex::<8>()?,
        })
    }

    /// Starts a relay process, and copies bytes between it and `client`.
    pub async fn copy_both_ways(&self, client: &mut TcpStream, port: u16) -> Result<()> {
        let [option, script] = if self.program.ends_with("perl") {
            ["-e", PERL]
        } else {
            ["-c", BASH]
        };
        let launch = Launch {
            program: self.program.clone(),
            args: vec![
                option.into(),
                script.into(),
                port.to_string(),
                GREETING_TIMEOUT.as_secs().to_string(),
            ],
            env: [
                (FORWARD_ID_VARIABLE.into(), self.id.clone()),
                ("LC_ALL".into(), "C".into()),
            ]
            .into(),
            cwd: Some("/".into()),
            stdin: Some(true),
            ..Launch::default()
        };
        let mut running = self.sandbox.start(launch).await?;
        let handle = running.handle.clone();
        let (mut incoming, mut outgoing) = client.split();
        // `send` and `receive` each return whether the relay process has ended.
        let send = async {
            let mut batch = Vec::with_capacity(READ_BUFFER_SIZE);
            // What the client has sent by now travels with the newline, which saves a round trip.
            let first_frame = match incoming.try_read_buf(&mut batch) {
                Ok(1..) => frame(&batch),
                _ => Vec::new(),
            };
            let mut input = [b"\n".to_vec(), first_frame].concat();
            let mut is_last = false;
            loop {
                match handle.write_stdin(input).await {
                    Ok(()) if is_last => std::future::pending().await,
                    Ok(()) => batch.clear(),
                    Err(cause) => {
                        // The server may have closed the connection. Give `receive` time to deliver
                        // the rest of its reply.
                        tokio::time::sleep(Duration::from_secs(5)).await;
                        return Err(cause);
                    }
                }
                let Ok(length) = incoming.read_buf(&mut batch).await else {
                    return Ok(false);
                };
                is_last = length == 0;
                input = frame(&batch);
            }
        };
        let receive = async {
            // The first byte only says that the process has connected.
            let mut bytes_to_skip = 1;
            loop {
                match running.next_without_reattach().await? {
                    Event::Output(Channel::Stdout, bytes) if !bytes.is_empty() => {
                        if outgoing
                            .write_all(&bytes[std::mem::take(&mut bytes_to_skip)..])
                            .await
                            .is_err()
                        {
                            return Ok(false);
                        }
                    }
                    Event::Output(..) => {}
                    Event::End(_) if bytes_to_skip == 1 => {
                        return Err(error::nothing_listens(port, &self.sandbox.id));
                    }
                    // The bash relay ends itself with SIGTERM (143) when its five seconds are up.
                    Event::End(0 | 143) => return Ok(true),
                    Event::End(_) => return Err(error::stream_ended_early()),
                }
            }
        };
        let has_ended = tokio::select! {
            outcome = send => outcome,
            outcome = receive => outcome,
        };
        drop(running);
        if !matches!(has_ended, Ok(true)) {
            handle.abandon().await;
        }
        has_ended.map(drop)
    }

    /// Kills the relay processes that are still running. It gives up silently after three seconds.
    pub async fn end_all(&self) -> Result<()> {
        let mark = format!("{FORWARD_ID_VARIABLE}={}", self.id);
        let ended = process_tree::end_marked(&self.sandbox, &mark, "", 0);
        tokio::time::timeout(Duration::from_secs(3), ended)
            .await
            .unwrap_or(Ok(()))
    }
}
