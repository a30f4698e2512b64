//! Questions for the person at the terminal.

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    time::Duration,
};

use crate::{Result, error, say};

/// A pipe may carry the answer, but an idle one must not block the command.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);

pub async fn confirm(question: &str) -> Result<()> {
    let at_terminal = io::stdin().is_terminal();
    if at_terminal {
        _ = write!(io::stderr(), "{question} {} ", say::confirm_choices());
    }
    let reading = tokio::task::spawn_blocking(|| {
        let mut answer = String::new();
        io::stdin().lock().take(1024).read_line(&mut answer).ok().filter(|length| *length > 0).map(|_| answer)
    });
    let answer = tokio::time::timeout(if at_terminal { Duration::MAX } else { PIPE_PATIENCE }, reading).await;
    match answer.ok().and_then(|joined| joined.ok()?) {
        Some(answer) if ["y", "yes", "是"].contains(&answer.trim().to_lowercase().as_str()) => Ok(()),
        None if !at_terminal => Err(error::confirmation_needed()),
        _ => Err(error::aborted()),
    }
}
