//! The stdio transport of `mcp start`: one JSON-RPC message a line, on abx's stdin and stdout. It
//! replaces the stdio transport of `rmcp` (the MCP library), which does not answer a line that is
//! not JSON and so leaves the client waiting for ever.

use std::{io, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use rmcp::{
    ErrorData, RoleServer, ServiceExt,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Server, guard::MAX_MESSAGE_BYTES};
use crate::{
    base::{Result, messages},
    client::process::Channel,
    handlers::stdio::{Reader, Writer},
};

/// One line of input, or `None` if it was longer than [`MAX_MESSAGE_BYTES`].
type Line = Option<Vec<u8>>;

struct Stdio {
    messages: BoxStream<'static, ClientJsonRpcMessage>,
    writer: Arc<Mutex<Option<Writer>>>,
}

/// Returns a future that serves one client until stdin ends.
pub fn serve(server: Server) -> Result<impl Future<Output = ()> + Send> {
    let lines = lines(Reader::start()?);
    let writer = Arc::new(Mutex::new(Some(Writer::start()?)));
    let error_writer = writer.clone();
    let messages = lines.filter_map(move |line| {
        let writer = error_writer.clone();
        async move {
            match parse(line)? {
                Ok(message) => Some(message),
                Err(error_reply) => write(writer, error_reply).await.ok().and(None),
            }
        }
    });
    Ok(async move {
        if let Ok(running) = server
            .serve(Stdio {
                messages: messages.boxed(),
                writer: writer.clone(),
            })
            .await
        {
            _ = running.waiting().await;
        }
        if let Some(writer) = writer.lock().await.take() {
            _ = writer.finish().await;
        }
    })
}

/// Splits stdin into lines. An overlong line is discarded as it arrives, so memory stays bounded.
fn lines(reader: Reader) -> BoxStream<'static, Line> {
    let batches = futures::stream::unfold(Some(reader), async |reader| {
        let mut reader = reader?;
        // At EOF, add a newline in case the last line lacks one.
        Some(
            reader
                .next(1 << 20)
                .await
                .ok()
                .flatten()
                .map_or((b"\n".into(), None), |bytes| (bytes, Some(reader))),
        )
    });
    let mut line: Line = Some(Vec::new());
    let split = move |bytes: Vec<u8>| {
        let mut complete = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.take_if(|line| line.len() + piece.len() > MAX_MESSAGE_BYTES + 1);
            line.iter_mut().for_each(|line| line.extend(piece));
            complete.extend(piece.ends_with(b"\n").then(|| line.replace(Vec::new())));
        }
        futures::stream::iter(complete)
    };
    batches.flat_map(split).boxed()
}

/// Parses a line into a message, or into the error to reply with. Returns `None` for a blank line
/// or a malformed notification, which get no reply.
fn parse(line: Line) -> Option<Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>>> {
    let reject = |error, id| Some(Err(ServerJsonRpcMessage::error(error, id).into()));
    let Some(line) = line else {
        return reject(
            ErrorData::invalid_request(messages::line_too_long(), None),
            None,
        );
    };
    let text = Some(
        line.strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(&line)
            .trim_ascii(),
    )
    .filter(|text| !text.is_empty())?;
    let value: Value = match serde_json::from_slice(text) {
        Ok(value) => value,
        Err(cause) => return reject(ErrorData::parse_error(cause.to_string(), None), None),
    };
    match ClientJsonRpcMessage::deserialize(&value) {
        Ok(message) => Some(Ok(message)),
        Err(_) if value["method"].is_string() && value["id"].is_null() => None,
        Err(_) => reject(
            ErrorData::invalid_request(messages::not_a_request(), None),
            RequestId::deserialize(&value["id"]).ok(),
        ),
    }
}

async fn write(
    writer: Arc<Mutex<Option<Writer>>>,
    message: Box<ServerJsonRpcMessage>,
) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let mut writer = writer.lock().await;
    writer
        .as_mut()
        .ok_or(io::ErrorKind::BrokenPipe)?
        .write(Channel::Stdout, line)
        .await
        .map_err(io::Error::other)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        write(self.writer.clone(), message.into())
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.next().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
