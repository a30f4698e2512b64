//! The messages between a sandbox's supervisor, which is outside it, and its guest, which is pid 1
//! inside. They travel over one Unix socket, each as a length followed by that much JSON.

use std::{
    collections::VecDeque,
    io::{self, Read},
    path::PathBuf,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{
    client::api::types::LogLine,
    drivers::local::{helper::Report, linux::cgroups::Controller},
};

const MAX_MESSAGE_BYTES: u32 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub enum ToGuest {
    /// The number comes back with the reply, so that a late reply is not taken for the next one.
    Request(u64, Request),
    /// Answers [`FromGuest::PrepareForRoot`], with the cause of a failure.
    Prepared(Result<(), String>),
}

#[derive(Serialize, Deserialize)]
pub enum FromGuest {
    /// The sandbox is ready, and has joined the cgroups of these controllers.
    Started(Vec<Controller>),
    FailedToStart(Report),
    Reply(u64, Reply),
    /// A root process is about to start; see `jail::root_access`.
    PrepareForRoot,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Stop the sandbox's processes.
    Pause,
    Resume,
    /// Exit, unless a process, a client or a watcher would notice.
    ExitIfIdle,
    /// Stop the processes, and hold back requests that change files, until [`Self::EndCopy`].
    BeginCopy,
    EndCopy,
    /// Stop the processes that run now, and show them this message. New ones may still start.
    FreezeForDisk(String),
    ThawForDisk,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    /// The guest is exiting, and this log is for the next one to carry on.
    Exiting(VecDeque<LogLine>),
    ReadyForCopy(OpenFiles),
}

/// The files that a copy of a running sandbox must treat specially, by their paths in it.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenFiles {
    /// New files whose contents are still being uploaded.
    pub unfinished: Vec<PathBuf>,
    /// Files that a process can write through a shared memory map.
    pub mapped: Vec<PathBuf>,
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(message)?;
    Ok([&(json.len() as u32).to_be_bytes()[..], &json].concat())
}

/// Reads one message, blocking. It reads nothing beyond that, so `poll` can be used for the next.
pub fn read<T: DeserializeOwned>(mut socket: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut json = buffer_for(u32::from_be_bytes(length))?;
    socket.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

pub async fn read_async<T: DeserializeOwned>(mut socket: impl AsyncRead + Unpin) -> io::Result<T> {
    let mut json = buffer_for(socket.read_u32().await?)?;
    socket.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}

fn buffer_for(length: u32) -> io::Result<Vec<u8>> {
    match length {
        ..=MAX_MESSAGE_BYTES => Ok(vec![0; length as usize]),
        _ => Err(io::ErrorKind::FileTooLarge.into()),
    }
}
