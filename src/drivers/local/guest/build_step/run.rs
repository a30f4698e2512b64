//! Runs the command of a build's `RUN` step, and passes on its output line by line.

use std::{io, sync::Arc, time::Duration};

use rustix::process::{Pid, Signal};
use tokio::sync::mpsc;

use super::StepEvent;
use crate::{
    client::envd::process::{
        self as wire, data_event::Output, process_event::Event, process_selector::Selector,
    },
    drivers::local::guest::{Guest, freeze::other_pids, users::User},
};

/// Longer lines are broken up.
const MAX_LINE_BYTES: usize = 2000;

pub async fn run(
    guest: &Arc<Guest>,
    argv: Vec<String>,
    user: &User,
    sender: &mpsc::Sender<StepEvent>,
) -> io::Result<()> {
    let mut argv = argv.into_iter();
    let config = wire::ProcessConfig {
        cmd: argv.next().unwrap_or_default(),
        args: argv.collect(),
        ..Default::default()
    };
    let request = wire::StartRequest {
        process: config.into(),
        stdin: Some(false),
        ..Default::default()
    };
    guest.prepare_for(user).await;
    let mut events = guest.spawn(request, user, &guest.working_directory(user), None)?;
    let mut unfinished_lines = [Vec::new(), Vec::new()];
    let mut outcome = Err(io::ErrorKind::UnexpectedEof.into());
    let mut cleanup = None;
    while let Some(event) = events.recv().await {
        match event {
            Event::Start(start) => {
                cleanup = Some(tokio::spawn(end_leftovers(guest.clone(), start.pid)))
            }
            Event::Data(data) => {
                let (pending, bytes) = match data.output {
                    Some(Output::Stdout(bytes)) => (&mut unfinished_lines[0], bytes),
                    Some(Output::Stderr(bytes)) => (&mut unfinished_lines[1], bytes),
                    _ => continue,
                };
                for byte in bytes {
                    let is_line_end = matches!(byte, b'\n' | b'\r');
                    // A continuation byte of UTF-8 stays with its character, if that is not too long.
                    let slack = if byte & 0xc0 == 0x80 { 3 } else { 0 };
                    if is_line_end || pending.len() >= MAX_LINE_BYTES + slack {
                        send_line(pending, sender).await;
                    }
                    pending.extend((!is_line_end).then_some(byte));
                }
            }
            Event::End(end) if end.exit_code == 0 => outcome = Ok(()),
            Event::End(end) => outcome = Err(io::Error::other(end.status)),
            Event::Keepalive(_) => {}
        }
    }
    for pending in &mut unfinished_lines {
        send_line(pending, sender).await;
    }
    if let Some(cleanup) = cleanup {
        cleanup.await?;
    }
    outcome
}

async fn send_line(line: &mut Vec<u8>, sender: &mpsc::Sender<StepEvent>) {
    if !line.is_empty() {
        let text = String::from_utf8_lossy(&std::mem::take(line)).into();
        _ = sender.send(StepEvent::Output(text)).await;
    }
}

/// Waits for the command to exit, and kills what it has left in the background. Such a process
/// would hold the command's pipes open, and a cached step could not bring it back.
async fn end_leftovers(guest: Arc<Guest>, pid: u32) {
    if let Some(command) = guest.processes.find(&Selector::Pid(pid)) {
        command.wait_for_exit().await;
    }
    while other_pids().next().is_some() {
        for pid in other_pids().filter_map(Pid::from_raw) {
            _ = rustix::process::kill_process(pid, Signal::KILL);
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
