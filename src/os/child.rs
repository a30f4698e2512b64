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
pub(crate) async fn run(
    mut command: Command,
    input: Option<&str>,
    see: impl FnMut(&str),
) -> io::Result<Ran> {
    let (child, mut group) = Group::start(
        command.stdin(if input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        }),
        Ending::Interrupt,
    )?;
    // Once it has been reaped, its id may be another's.
    follow(child, input, see)
        .await
        .inspect(|_| group.leader = None)
}

/// `see` gets each line of whichever of stdout and stderr are piped.
pub(crate) async fn follow(
    mut child: Child,
    input: Option<&str>,
    mut see: impl FnMut(&str),
) -> io::Result<Ran> {
    let stdin = child.stdin.take();
    let feed = async {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A program that leaves its input unread says why by its status.
            _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let (both, mut last_lines) = (
        futures::stream::select(lines(child.stdout.take()), lines(child.stderr.take())),
        VecDeque::new(),
    );
    let read = both.for_each(|line| {
        if !line.trim().is_empty() {
            see(&line);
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
    tokio::join!(feed, read);
    Ok(Ran {
        status: child.wait().await?,
        last_lines,
    })
}

fn lines(pipe: Option<impl AsyncRead + Unpin>) -> impl Stream<Item = String> {
    futures::stream::unfold(pipe.map(BufReader::new), async |reader| {
        let (mut reader, mut line) = (reader?, Vec::new());
        (&mut reader)
            .take(LONGEST_LINE)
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

/// Ends a child that leads a process group, and all that it has started, when it is dropped.
pub(crate) struct Group {
    leader: Option<u32>,
    ending: Ending,
    _watchdog: Option<Child>,
}

#[derive(Clone, Copy)]
enum Ending {
    /// As Ctrl-C does, so that a container engine tidies up.
    Interrupt = 2,
    Kill = 9,
    Terminate = 15,
}

/// A member of the group, which ends it if abx is killed and so closes the pipe. Its second of
/// grace is for a leader that tidies up at the end of its own input.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' TERM; read -r _; command -p sleep 1; kill -$0 0";

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(command, Ending::Kill)
    }

    fn start(command: &mut Command, ending: Ending) -> io::Result<(Child, Self)> {
        #[cfg(unix)]
        crate::os::process_state::make_stoppable(command.process_group(0).as_std_mut());
        let child = command.kill_on_drop(cfg!(not(unix))).spawn()?;
        let leader = child.id();
        Ok((
            child,
            Self {
                leader,
                ending,
                _watchdog: leader.and_then(|leader| watchdog(leader, ending)),
            },
        ))
    }

    pub fn terminate(&self) {
        self.signal(Ending::Terminate);
    }

    fn signal(&self, _ending: Ending) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let leader = self.leader.and_then(|pid| Pid::from_raw(pid as i32));
            if let Some((leader, signal)) = leader.zip(Signal::from_named_raw(_ending as i32)) {
                _ = kill_process_group(leader, signal);
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if let (Ending::Interrupt, Some(leader)) = (self.ending, self.leader) {
            crate::os::orphans::kill_orphans(leader as i32, leader as i32);
        }
        self.signal(self.ending);
    }
}

fn watchdog(_leader: u32, _ending: Ending) -> Option<Child> {
    #[cfg(unix)]
    return Command::new("/bin/sh")
        .args(["-c", WATCHDOG, &(_ending as i32).to_string()])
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
