//! Runs another program on this machine, and follows what it prints.

use std::{
    collections::VecDeque,
    io,
    process::{ExitStatus, Stdio},
};

use futures::{Stream, StreamExt};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

const KEPT_LINES: usize = 20;
const KEPT_WIDTH: usize = 500;
/// A longer line comes in pieces.
const LONGEST_LINE: u64 = 1 << 20;

pub(crate) struct Ran {
    pub status: ExitStatus,
    pub last_lines: VecDeque<String>,
}

/// `input` goes to its stdin, which is how a secret stays out of the process list.
pub(crate) async fn run(mut command: Command, input: Option<&str>, see: impl FnMut(&str)) -> io::Result<Ran> {
    let child = command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() }).spawn()?;
    let mut unfinished = Unfinished(child.id());
    let ran = follow(child, input, see).await;
    unfinished.0.take();
    ran
}

/// Asks a child that is given up to stop. SIGKILL would leave an engine's container running.
struct Unfinished(Option<u32>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(pid) = self.0.and_then(|pid| rustix::process::Pid::from_raw(pid as i32)) {
            _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        }
    }
}

/// `see` gets each line of whichever of stdout and stderr are piped.
pub(crate) async fn follow(mut child: Child, input: Option<&str>, mut see: impl FnMut(&str)) -> io::Result<Ran> {
    let stdin = child.stdin.take();
    let feed = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A program that leaves its input unread says why by its status.
            _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let (both, mut last_lines) =
        (futures::stream::select(lines(child.stdout.take()), lines(child.stderr.take())), VecDeque::new());
    let read = both.for_each(|line| {
        if !line.trim().is_empty() {
            see(&line);
            last_lines.drain(..(last_lines.len() + 1).saturating_sub(KEPT_LINES));
            last_lines.push_back(crate::Secret::redact(&line).chars().take(KEPT_WIDTH).collect());
        }
        std::future::ready(())
    });
    tokio::join!(feed, read);
    Ok(Ran { status: child.wait().await?, last_lines })
}

fn lines(pipe: Option<impl AsyncRead + Unpin>) -> impl Stream<Item = String> {
    futures::stream::unfold(pipe.map(BufReader::new), async |reader| {
        let (mut reader, mut line) = (reader?, Vec::new());
        (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
        Some((String::from_utf8_lossy(&line).trim_end().to_owned(), Some(reader)))
    })
}

/// Ends a child that leads a process group, and all that it has started, when it is dropped.
pub(crate) struct Group {
    leader: Option<u32>,
    _watchdog: Option<Child>,
}

/// A member of the group, which ends it if abx is killed and so closes the pipe. Its second of
/// grace is for a leader that tidies up at the end of its own input.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' TERM; read -r _; command -p sleep 1; kill -s KILL 0";

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        #[cfg(unix)]
        command.process_group(0);
        let child = command.kill_on_drop(true).spawn()?;
        let leader = child.id();
        Ok((child, Self { leader, _watchdog: leader.and_then(watchdog) }))
    }

    pub fn terminate(&self) {
        self.signal(false);
    }

    fn signal(&self, _is_final: bool) {
        #[cfg(unix)]
        if let Some(leader) = self.leader.and_then(|pid| rustix::process::Pid::from_raw(pid as i32)) {
            use rustix::process::{Signal, kill_process_group};
            _ = kill_process_group(leader, if _is_final { Signal::KILL } else { Signal::TERM });
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(true);
    }
}

fn watchdog(_leader: u32) -> Option<Child> {
    #[cfg(unix)]
    return Command::new("/bin/sh")
        .args(["-c", WATCHDOG])
        .env_clear()
        .current_dir("/")
        .process_group(_leader as i32)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok();
    #[cfg(not(unix))]
    return None;
}
