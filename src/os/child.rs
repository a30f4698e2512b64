//! Runs another program on this machine, such as git, a container engine or a plugin, and reads its
//! output line by line. On Unix, [`Group`] gives the program its own process group, so that abx can
//! stop it together with everything that it started.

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

/// How many of the last lines of output are kept for an error message.
const KEPT_LINES: usize = 20;
/// How many characters of each of those lines are kept.
const KEPT_WIDTH: usize = 500;
/// A line with more bytes than this is delivered in pieces.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// How a program ended, and its last non-blank lines of output with secrets redacted.
pub(crate) struct Finished {
    pub status: ExitStatus,
    pub last_lines: VecDeque<String>,
}

/// Runs `command` to its end, as [`follow`] does. If the future is dropped first, the program is
/// interrupted. `input` goes to its stdin, which keeps a secret out of the process list.
pub(crate) async fn run(
    mut command: Command,
    input: Option<&str>,
    on_line: impl FnMut(&str),
) -> io::Result<Finished> {
    let (child, mut group) = Group::start(
        command.stdin(if input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        }),
        StopSignal::Interrupt,
    )?;
    // Once the child has been reaped, its pid may be reused, so the group must not be signalled.
    follow(child, input, on_line)
        .await
        .inspect(|_| group.leader = None)
}

/// Writes `input` to the child's stdin and waits for it to exit. `on_line` gets each non-blank line
/// of stdout and stderr, where those are piped.
pub(crate) async fn follow(
    mut child: Child,
    input: Option<&str>,
    mut on_line: impl FnMut(&str),
) -> io::Result<Finished> {
    let stdin = child.stdin.take();
    let write_input = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // Ignore a failed write. If the program does not read its input, its exit status says
            // why.
            _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let output_lines =
        futures::stream::select(lines(child.stdout.take()), lines(child.stderr.take()));
    let mut last_lines = VecDeque::new();
    let read_output = output_lines.for_each(|line| {
        if !line.trim().is_empty() {
            on_line(&line);
            last_lines.drain(..(last_lines.len() + 1).saturating_sub(KEPT_LINES));
            last_lines.push_back(
                crate::base::Secret::redact(&line)
                    .chars()
                    .take(KEPT_WIDTH)
                    .collect(),
            );
        }
        std::future::ready(())
    });
    tokio::join!(write_input, read_output);
    Ok(Finished {
        status: child.wait().await?,
        last_lines,
    })
}

/// Returns the lines of `pipe`, without trailing whitespace. Invalid UTF-8 is replaced.
fn lines(pipe: Option<impl AsyncRead + Unpin>) -> impl Stream<Item = String> {
    futures::stream::unfold(pipe.map(BufReader::new), async |reader| {
        let mut reader = reader?;
        let mut line = Vec::new();
        (&mut reader)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .await
            .ok()
            .filter(|length| *length > 0)?;
        Some((
            String::from_utf8_lossy(&line).trim_end().to_owned(),
            Some(reader),
        ))
    })
}

/// A guard for a child that leads a process group. Dropping it stops the child and everything that
/// the child has started.
pub(crate) struct Group {
    leader: Option<u32>,
    stop_signal: StopSignal,
    _watchdog: Option<Child>,
}

/// The signal that stops a group. Each value is the signal's number.
#[derive(Clone, Copy)]
enum StopSignal {
    /// What Ctrl-C sends. It lets a container engine clean up.
    Interrupt = 2,
    Kill = 9,
    Terminate = 15,
}

/// A shell command that joins the group and stops it if abx is killed. It reads from a pipe that
/// closes when abx dies, and then sends the signal in `$0` to its own group. It first waits one
/// second, for a leader that cleans up when its own stdin closes.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' TERM; read -r _; command -p sleep 1; kill -$0 0";

impl Group {
    /// Starts `command` in a new process group, which is killed when the guard is dropped.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(command, StopSignal::Kill)
    }

    fn start(command: &mut Command, stop_signal: StopSignal) -> io::Result<(Child, Self)> {
        #[cfg(unix)]
        crate::os::process_state::make_stoppable(command.process_group(0).as_std_mut());
        let child = command.kill_on_drop(cfg!(not(unix))).spawn()?;
        let leader = child.id();
        Ok((
            child,
            Self {
                leader,
                stop_signal,
                _watchdog: leader.and_then(|leader| watchdog(leader, stop_signal)),
            },
        ))
    }

    /// Sends SIGTERM to the group.
    pub fn terminate(&self) {
        self.signal(StopSignal::Terminate);
    }

    fn signal(&self, _stop_signal: StopSignal) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let leader = self.leader.and_then(|pid| Pid::from_raw(pid as i32));
            if let Some((leader, signal)) = leader.zip(Signal::from_named_raw(_stop_signal as i32))
            {
                _ = kill_process_group(leader, signal);
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if let (StopSignal::Interrupt, Some(leader)) = (self.stop_signal, self.leader) {
            crate::os::orphans::kill_orphans(leader as i32, leader as i32);
        }
        self.signal(self.stop_signal);
    }
}

/// Starts [`WATCHDOG`] in the leader's group. Returns `None` if that fails, or on a system other
/// than Unix.
fn watchdog(_leader: u32, _stop_signal: StopSignal) -> Option<Child> {
    #[cfg(unix)]
    return Command::new("/bin/sh")
        .args(["-c", WATCHDOG, &(_stop_signal as i32).to_string()])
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
