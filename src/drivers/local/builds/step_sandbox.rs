//! Starts the sandboxes of a build, one for each step, and freezes what a step has written into a
//! layer. They are never confirmed, so each removes itself if the process of the build dies.

use std::{fs::File, io, sync::Arc};

use axum::body::{Body, Bytes};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::{ReaderStream, StreamReader};

use super::{log::Log, runner::step_error};
use crate::{
    base::{Result, error, messages, values::SandboxRef},
    client::{ENVD_PORT, TOKEN_HEADER},
    drivers::local::{
        Local,
        guest::build_step::{Action, MAX_EVENT_BYTES, ROUTE, StepEvent},
        helper::{
            self,
            supervisor::{ControlReply, ControlRequest},
        },
        lifecycle::Unconfirmed,
        linux::limits::Limits,
        new_record,
        state::{
            store::{BUILD_ID_PREFIX, Record},
            templates::Contents,
        },
        wire,
    },
    gateway::Driver,
};

/// The lifetime of a step's sandbox. E2B allows a step as long.
const STEP_SECONDS: i64 = 3600;

pub struct StepSandboxes {
    local: Arc<Local>,
    template: String,
    limits: Limits,
    current: Option<(SandboxRef, Unconfirmed)>,
}

impl StepSandboxes {
    pub fn new(local: Arc<Local>, template: &str, limits: Limits) -> Self {
        Self {
            local,
            template: template.into(),
            limits,
            current: None,
        }
    }

    /// Starts a sandbox in place of the last one.
    pub async fn start(&mut self, contents: Contents) -> Result<(SandboxRef, Record)> {
        self.end().await;
        let mut record = new_record(self.template.clone(), STEP_SECONDS)?;
        record.id.replace_range(..1, BUILD_ID_PREFIX);
        record.limits = self.limits;
        contents.apply_to(&mut record);
        let id: SandboxRef = record.id.parse().map_err(error::system_failure)?;
        let sandbox = self.local.launch(record.clone(), None).await?;
        self.current = Some((id.clone(), sandbox));
        Ok((id, record))
    }

    /// Ends the current sandbox, and waits until it has gone.
    pub async fn end(&mut self) {
        if let Some((id, _unconfirmed)) = self.current.take() {
            // It fails if the sandbox has ended already.
            _ = self.local.kill(&id).await;
        }
    }

    /// Does one step in a sandbox that starts as `input`, and returns the files after it.
    pub async fn run(
        &mut self,
        input: Contents,
        action: &Action,
        archive: Option<File>,
        log: &mut Log,
    ) -> Result<Contents> {
        let (id, record) = self.start(input.clone()).await?;
        let outcome = self.ask_guest(&record, action, archive, log).await;
        let outcome = outcome.unwrap_or_else(|_| Err(messages::build_step_cut_short()));
        outcome.map_err(step_error)?;
        match self.local.control(&id, ControlRequest::Commit).await? {
            (record, ControlReply::Committed(root)) => Ok(Contents {
                ids: record.ids,
                env: Default::default(),
                image: input.image,
                root,
                startup: None,
            }),
            _ => Err(step_error(messages::build_step_cut_short())),
        }
    }

    /// Sends the action and its archive to the guest, and logs what it prints. The inner error says
    /// why the action has failed.
    async fn ask_guest(
        &self,
        record: &Record,
        action: &Action,
        archive: Option<File>,
        log: &mut Log,
    ) -> io::Result<Result<(), String>> {
        let head = stream::iter([helper::json_line(action).map(Bytes::from)]);
        let archive = archive
            .map(|file| ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18));
        let body = Body::from_stream(head.chain(stream::iter(archive).flatten()));
        let request = http::Request::post(ROUTE)
            .header(TOKEN_HEADER, record.token.expose())
            .body(body)
            .map_err(io::Error::other)?;
        let directory = self.local.sandboxes.join(&record.id);
        let response = wire::forward(&directory, ENVD_PORT, request).await?;
        let chunks = response.into_body().into_data_stream();
        let mut events = StreamReader::new(chunks.map_err(io::Error::other));
        loop {
            match helper::receive(&mut (&mut events).take(MAX_EVENT_BYTES)).await? {
                StepEvent::Output(line) => log.output(&line),
                StepEvent::Ended(outcome) => {
                    // The guest's layer is frozen without a copy only once this connection has closed.
                    events.read_u8().await.ok();
                    return Ok(outcome);
                }
            }
        }
    }
}
