//! Starts a shell line in a sandbox so that all that it starts can be found again, and signalled.

use super::{lifecycle::Session, scripts::Script};
use crate::{
    base::{Result, secret::random_hex},
    client::{
        Sandbox,
        envd::process::Signal,
        process::{Handle, Launch, Running},
    },
};

/// The status of a command that was stopped for taking too long, as `timeout` gives it.
pub(crate) const TIMED_OUT: u8 = 124;

/// The variable that marks a command and all that it starts.
const MARK: &str = "ABX_EXEC_ID";

/// Runs the line `$1` with stdin cut from frames: a length on a line, then that many bytes; a
/// length of 0 is EOF. The reader is forked twice, so that the command never waits for it.
const DEFRAME: &str = r#"
command -p dd count=0 iflag=fullblock </dev/null 2>/dev/null ||
  { echo 'abx: piped input needs a dd that has iflag=fullblock in this sandbox' >&2; exit 126; }
deframe() {
  trap '' TERM
  while read -r size && [ "$size" -gt 0 ]; do command -p dd bs="$size" count=1 iflag=fullblock || break; done
}
exec 3<&0
exec /bin/bash -l -c "$1" < <(exec 2>/dev/null; deframe <&3 &) 3<&-
"#;

/// Empties the pid `$2` unless it is a child of envd, as this script is. A compatible service may
/// give ids of its own, and the system's process of that number must not be signalled.
const CHECK_PID: &str = r#"
line=; read -r line 2>/dev/null <"/proc/$2/stat"; line=${line##*) }; line=${line#* }
[ "${line%% *}" = "$PPID" ] && [ "$2" != $$ ] || set -- "$1" '' "$3"
"#;

/// Sets `family` to the pid `$2` if given, the pids whose environment has `$1`, and their
/// descendants, which may have cleared theirs.
const FIND_FAMILY: &str = r#"
family=" ${2:+$2 }"
for file in $(grep -lsF -e "$1" /proc/[0-9]*/environ); do pid=${file#/proc/}; pid=${pid%/*}; [ "$pid" = "$2" ] || family="$family$pid "; done
grew=yes
while [ "$grew" ]; do
  grew=
  for file in /proc/[0-9]*/stat; do
    read -r line 2>/dev/null <"$file" || continue
    pid=${line%% *}; line=${line##*) }; line=${line#* }
    case $family in *" $pid "*) ;; *" ${line%% *} "*) family="$family$pid "; grew=yes ;; esac
  done
done
[ "$family" != ' ' ] || exit "${none:-3}"
"#;

const SIGNAL_FAMILY: &str = r#"kill -s "$3" $family 2>/dev/null; exit 0"#;

/// SIGTERM, and SIGKILL after `$3` tenths of a second. By then an orphan could not be found again.
const END_FAMILY: &str = r#"
kill $family 2>/dev/null
left=$3
for pid in $family; do
  while [ "$left" -gt 0 ] && [ -e "/proc/$pid/cwd" ]; do sleep 0.1; left=$((left - 1)); done
  [ ! -e "/proc/$pid/cwd" ] || kill -9 "$pid" 2>/dev/null
done
exit 0
"#;

/// Succeeds only if every pipe of the family could be examined and none has unread bytes.
const PIPES_ARE_EMPTY: &str = r#"
for pid in $family; do
  for file in /proc/$pid/fd/*; do
    [ -p "$file" ] || continue
    { read -r -t 0; [ $? = 1 ]; } 2>/dev/null <>"$file" || exit 1
    examined=yes
  done
done
[ "$examined" ]
"#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stdin {
    Closed,
    /// Ended with `CloseStdin`.
    Open,
    /// Ended within the data, for a service that lacks that call.
    Framed,
}

/// A command together with everything that it has started.
#[derive(Clone)]
pub(crate) struct ProcessTree {
    pub handle: Handle,
    mark: String,
}

/// bash would take a line that starts with a sign for options of its own.
pub(crate) fn as_operand(line: String) -> String {
    if line.starts_with(['-', '+']) {
        format!(" {line}")
    } else {
        line
    }
}

/// Starts a line in a login shell, as the E2B clients do.
pub(crate) async fn start_line(
    sandbox: &Sandbox,
    line: String,
    session: &Session,
    stdin: Stdin,
) -> Result<(Running, ProcessTree)> {
    let line = as_operand(line);
    let args = match stdin {
        Stdin::Framed => vec!["-c".into(), DEFRAME.into(), "abx".into(), line],
        _ => vec!["-l".into(), "-c".into(), line],
    };
    let (id, mut env) = (random_hex::<12>()?, session.env.clone());
    let mark = format!("{MARK}={id}");
    env.insert(MARK.into(), id);
    let (cwd, stdin) = (session.cwd.clone(), Some(stdin != Stdin::Closed));
    let launch = Launch {
        program: "/bin/bash".into(),
        args,
        env,
        cwd,
        stdin,
        ..Launch::default()
    };
    let running = sandbox
        .as_user(session.user.as_deref())
        .start(launch)
        .await?;
    let family = ProcessTree {
        handle: running.handle.clone(),
        mark,
    };
    Ok((running, family))
}

/// One frame of such input. An empty one is EOF.
pub(crate) fn frame(bytes: &[u8]) -> Vec<u8> {
    [format!("{}\n", bytes.len()).as_bytes(), bytes].concat()
}

/// Ends whatever has `mark` in its environment, the pid `root` if given, and their descendants.
pub(crate) async fn end_marked(
    sandbox: &Sandbox,
    mark: &str,
    root: &str,
    tenths: i64,
) -> Result<()> {
    let script = ["none=0", FIND_FAMILY, END_FAMILY].concat();
    Script::posix(&script, &[mark, root, &tenths.to_string()])
        .output(sandbox)
        .await
        .map(drop)
}

impl ProcessTree {
    /// Empty where envd's ids are not known to be the system's.
    fn system_pid(&self) -> String {
        let is_real = self.handle.sandbox.envd.may_have_system_pids && self.handle.pid > 1;
        if is_real {
            self.handle.pid.to_string()
        } else {
            String::new()
        }
    }

    /// envd signals one process, and Alibaba's pids mean nothing to `kill`, so a second command
    /// finds the family by its mark.
    pub async fn signal(&self, signal: Signal) -> Result<()> {
        let name = if signal == Signal::SIGNAL_SIGKILL {
            "KILL"
        } else {
            "TERM"
        };
        let script = [CHECK_PID, FIND_FAMILY, SIGNAL_FAMILY].concat();
        let reached = Script::posix(&script, &[&self.mark, &self.system_pid(), name])
            .output(&self.handle.sandbox)
            .await
            .is_ok();
        // A second SIGTERM would run a trap twice. A second SIGKILL is harmless, and tells envd
        // not to wait for a process that has slipped away with the output pipes.
        if reached && signal == Signal::SIGNAL_SIGTERM {
            return Ok(());
        }
        match self.handle.signal(signal).await {
            Err(error) if !reached && !error.has_status(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// True only where it is certain that no input is waiting for the command to read it.
    pub async fn has_drained_its_input(&self) -> bool {
        let (as_root, script) = (
            self.handle.sandbox.as_user(Some("root")),
            [CHECK_PID, FIND_FAMILY, PIPES_ARE_EMPTY].concat(),
        );
        Script::bash(&script, &[&self.mark, &self.system_pid()])
            .output(&as_root)
            .await
            .is_ok()
    }
}
