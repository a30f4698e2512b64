//! Requests to a running egress process, each one line of JSON on a Unix socket in the sandbox's state
//! directory. The supervisor sends new rules, and the driver sends the rest. An egress process can
//! outlive an upgrade of abx, so later builds must keep to this format.

use std::{
    io,
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufReader};

use super::{REPLY_TIMEOUT, server::Egress, values::Values};
use crate::{
    base::{locked, network::Rules},
    drivers::local::{helper, linux::idle, state::store},
};

pub const SOCKET: &str = "egress.sock";

#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum EgressRequest {
    SetRules {
        rules: Rules,
    },
    SetValues {
        values: Values,
    },
    /// The reply is the log's entries from `start`, which is in Unix milliseconds.
    Log {
        start: Option<i64>,
    },
    /// The reply is a port of the host's loopback that leads to this port of the sandbox.
    Publish {
        port: u16,
    },
}

/// Answers requests for ever.
pub async fn serve(egress: Arc<Egress>, listener: UnixListener) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let mut listener = tokio::net::UnixListener::from_std(listener)?;
    loop {
        let mut client = BufReader::new(axum::serve::Listener::accept(&mut listener).await.0);
        let egress = egress.clone();
        idle::note_activity();
        tokio::spawn(async move {
            let reply: Result<Value, String> = match helper::receive(&mut client).await? {
                EgressRequest::SetRules { rules } => egress.set_rules(rules).map(|()| Value::Null),
                EgressRequest::SetValues { values } => {
                    *locked(&egress.values) = values;
                    Ok(Value::Null)
                }
                EgressRequest::Log { start } => Ok(json!(locked(&egress.log).since(start))),
                EgressRequest::Publish { port } => egress.publish(port).map(Value::from),
            };
            client.write_all(&helper::json_line(&reply)?).await
        });
    }
}

/// Sends a request to the egress process of the sandbox in `directory`.
pub async fn ask<T: DeserializeOwned>(directory: &Path, request: &EgressRequest) -> io::Result<T> {
    let exchange = async {
        let mut socket = BufReader::new(store::connect(directory, SOCKET).await?);
        socket.write_all(&helper::json_line(request)?).await?;
        helper::receive::<Result<T, String>>(&mut socket).await
    };
    tokio::time::timeout(REPLY_TIMEOUT, exchange)
        .await??
        .map_err(io::Error::other)
}

/// Puts new rules in force. The supervisor calls it, from the sandbox's state directory.
pub fn set_rules(rules: Rules) -> io::Result<()> {
    let mut socket = UnixStream::connect(SOCKET)?;
    socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
    helper::send(&mut socket, &EgressRequest::SetRules { rules })?;
    helper::read_line::<Result<(), String>>(&socket)?.map_err(io::Error::other)
}
