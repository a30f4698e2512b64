//! Reaches a port of a sandbox through a command that relays its stdin and stdout. A published port
//! would not do: it must be chosen at creation, and misses a server on the container's loopback.

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::{
    engine::Engine,
    exec::{Command, Event, Exec},
    record::Container,
};
use crate::base::Result;

const CONNECT: &str = include_str!("scripts/connect.sh");
const BUFFER_SIZE: usize = 256 << 10;

/// Returns a connection to the port, or `None` if nothing listens there.
pub async fn connect(
    engine: &Engine,
    container: &Container,
    port: u16,
) -> Result<Option<DuplexStream>> {
    let command = Command {
        has_stdin: true,
        ..Command::script(CONNECT, &[&port.to_string()])
    };
    let Exec {
        mut input,
        mut output,
        ..
    } = engine.start(container, &command).await?;
    let (mut ours, theirs) = tokio::io::duplex(BUFFER_SIZE);
    let (mut from_client, mut to_client) = tokio::io::split(theirs);
    let send = async move {
        let mut buffer = vec![0; BUFFER_SIZE];
        while let Ok(length @ 1..) = from_client.read(&mut buffer).await {
            if input.write_stdin(&buffer[..length]).await.is_err() {
                break;
            }
        }
    };
    let receive = async move {
        loop {
            match output.next().await {
                Ok(Event::Stdout(bytes)) if to_client.write_all(&bytes).await.is_err() => break,
                Ok(Event::End(_)) | Err(_) => break,
                Ok(_) => {}
            }
        }
    };
    tokio::spawn(async {
        tokio::select! {
            () = send => {}
            () = receive => {}
        }
    });
    // The script prints one byte once it has connected.
    Ok(ours.read_u8().await.is_ok().then_some(ours))
}
