//! One sandbox's supervisor. It stays outside the sandbox, is the only writer of the record,
//! enforces the deadline, and deletes everything at the end. Its working directory is the sandbox's.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixDatagram, UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Resource, Rlimit, Signal, WaitOptions},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::{
    cgroups, egress,
    guest::{self, FREEZE, THAW},
    helper::{Plan, Report, isolating, read_line, send},
    idle,
    store::{self, CONTROL_SOCKET, ENVD_SOCKET, FILES, PORTS_SOCKET, RECORD, Record},
    sys,
};
use crate::Timestamp;

/// `poll` does not count time in suspend, so the wall clock is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const PEER_PATIENCE: Duration = Duration::from_secs(5);

/// One line on the control socket. A later build must still be understood by this one.
#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Order {
    /// Wakes, and only ever lengthens the life.
    Connect {
        seconds: i64,
    },
    SetTimeout {
        seconds: i64,
    },
    /// Without `memory` the processes end, and only the files stay.
    Pause {
        memory: bool,
    },
    Kill,
}

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Done,
    Woken,
    IsPaused,
    Failed(String),
}

struct Supervisor {
    record: Record,
    directory: PathBuf,
    guest: Child,
    proxy: Child,
    link: UnixStream,
    control: UnixListener,
    lock: File,
}

/// Starts the sandbox, tells the caller how that went, and stays until the sandbox ends.
pub fn run(plan: Plan, caller: UnixStream, archive: File, lock: File) {
    let (is_new, mut caller) = (plan.is_new, Some(caller));
    let started = start(plan, &mut caller, archive, lock);
    let tell = |report: Report| caller.is_some_and(|mut caller| send(&mut caller, &report).is_ok());
    match started {
        Ok(mut supervisor) => {
            // If the caller has gone, nobody has learnt a new id, and nobody would kill this sandbox.
            let asker = if tell(Report::Done) || !is_new { supervisor.serve() } else { None };
            supervisor.finish(asker);
        }
        Err(error) => _ = tell(error.into()),
    }
}

fn start(plan: Plan, caller: &mut Option<UnixStream>, archive: File, lock: File) -> io::Result<Supervisor> {
    _ = rustix::thread::set_name(c"abx-sandbox");
    fs::create_dir_all(FILES)?;
    fs::set_permissions(FILES, Permissions::from_mode(0o777))?;
    // First, so that it stays out of the sandbox's pid namespace, and holds none of its sockets.
    let (proxy_link, guest_proxy_link) = UnixDatagram::pair()?;
    let Some(proxy) = sys::fork()?.map(Child) else {
        drop((guest_proxy_link, archive, lock, caller.take()));
        egress::main(&plan, proxy_link);
    };
    drop(proxy_link);
    let listen = |name| {
        _ = fs::remove_file(name);
        UnixListener::bind(name)
    };
    let (sockets, (link, guest_link)) = ([listen(ENVD_SOCKET)?, listen(PORTS_SOCKET)?], UnixStream::pair()?);
    isolating("pid namespace", sys::unshare(UnshareFlags::NEWPID))?;
    let Some(guest) = sys::fork()?.map(Child) else {
        // The guest must hold nothing that leads out of the sandbox.
        drop((link, lock, caller.take()));
        guest::main(plan, sockets, guest_link, guest_proxy_link, archive);
    };
    drop((sockets, guest_link, guest_proxy_link, archive));
    let ready = || match read_line(&link)? {
        Report::Done => {
            link.set_read_timeout(Some(PEER_PATIENCE))?;
            let control = listen(CONTROL_SOCKET)?;
            store::write_record(Path::new("."), &plan.record).map(|()| control)
        }
        Report::Forbidden(cause) => Err(io::Error::new(io::ErrorKind::PermissionDenied, cause)),
        Report::BadImage(cause) => Err(io::Error::new(io::ErrorKind::InvalidData, cause)),
        Report::Failed(cause) => Err(io::Error::other(cause)),
    };
    let control = ready()?;
    Ok(Supervisor { record: plan.record, directory: plan.directory, guest, proxy, link, control, lock })
}

impl Supervisor {
    /// Returns when the guest is to end, with whoever asked for that.
    fn serve(&mut self) -> Option<UnixStream> {
        let mut is_quiet = false;
        loop {
            let left = if self.record.paused { LONGEST_SLEEP } else { self.record.end_at.time_left() };
            if left.is_zero() {
                if self.record.auto_pause && self.set_paused(true).is_ok() {
                    continue;
                }
                return None;
            }
            let mut watched = [PollFd::new(&self.control, PollFlags::IN), PollFd::new(&self.link, PollFlags::RDHUP)];
            let sleep = Timespec::try_from(left.min(if is_quiet { LONGEST_SLEEP } else { idle::QUIET })).ok();
            if is_quiet {
                sys::release_code();
            }
            is_quiet = poll(&mut watched, sleep.as_ref()) == Ok(0);
            let [has_visitor, guest_is_gone] = watched.map(|watched| !watched.revents().is_empty());
            if guest_is_gone {
                return None;
            }
            if has_visitor && let Some(asker) = self.attend() {
                return Some(asker);
            }
        }
    }

    /// Returns the visitor if its order ends the guest.
    fn attend(&mut self) -> Option<UnixStream> {
        let (mut visitor, _) = self.control.accept().ok()?;
        visitor.set_read_timeout(Some(PEER_PATIENCE)).ok()?;
        let outcome = match read_line(&visitor) {
            Ok(Order::Kill) => {
                self.record.paused = false;
                return Some(visitor);
            }
            Ok(Order::Connect { seconds }) if self.record.paused => {
                self.record.end_at = Timestamp::in_seconds(seconds);
                self.set_paused(false).map(|()| Answer::Woken)
            }
            Ok(_) if self.record.paused => Ok(Answer::IsPaused),
            Ok(Order::Connect { seconds }) => self.set_deadline(self.record.end_at.max(Timestamp::in_seconds(seconds))),
            Ok(Order::SetTimeout { seconds }) => self.set_deadline(Timestamp::in_seconds(seconds)),
            Ok(Order::Pause { memory }) => match self.set_paused(true) {
                Ok(()) if !memory => return Some(visitor),
                outcome => outcome.map(|()| Answer::Done),
            },
            Err(error) => Err(error),
        };
        _ = send(&mut visitor, &outcome.unwrap_or_else(|error| Answer::Failed(error.to_string())));
        None
    }

    fn set_deadline(&mut self, end_at: Timestamp) -> io::Result<Answer> {
        if end_at != self.record.end_at {
            self.record.end_at = end_at;
            // The deadline holds even on a disk too full to note it, so that `exec` can make room.
            _ = store::write_record(Path::new("."), &self.record);
        }
        Ok(Answer::Done)
    }

    fn set_paused(&mut self, paused: bool) -> io::Result<()> {
        store::write_record(Path::new("."), &Record { paused, ..self.record.clone() })?;
        self.record.paused = paused;
        self.link.write_all(&[if paused { FREEZE } else { THAW }])?;
        self.link.read_exact(&mut [0])
    }

    /// A paused sandbox keeps its files, and can be started again from them.
    fn finish(self, asker: Option<UnixStream>) {
        let keep = self.record.paused;
        if !keep {
            _ = fs::remove_file(RECORD);
        }
        // The proxy can die while the guest is waited for.
        _ = rustix::process::kill_process(self.proxy.0, Signal::KILL);
        drop((self.control, self.guest, self.proxy));
        let released = cgroups::remove_own(&self.directory);
        let name = self.directory.file_name().unwrap_or_default();
        let outcome = if keep {
            Ok(())
        } else {
            delete_files().and(released).and_then(|()| fs::remove_dir_all(Path::new("..").join(name)))
        };
        store::prune(&self.directory);
        drop(self.lock);
        let answer = outcome.map_or_else(|error| Answer::Failed(error.to_string()), |()| Answer::Done);
        if let Some(mut asker) = asker {
            _ = send(&mut asker, &answer);
        }
    }
}

/// Ended when dropped. The guest is pid 1, so the kernel ends every process of the sandbox before
/// it can be reaped.
struct Child(Pid);

impl Drop for Child {
    fn drop(&mut self) {
        _ = rustix::process::kill_process(self.0, Signal::KILL);
        _ = rustix::process::waitpid(Some(self.0), WaitOptions::empty());
    }
}

/// In the user namespace no file of the sandbox can refuse this, whatever its owner and mode.
pub fn delete_files() -> io::Result<()> {
    // Each level of a deep tree holds a descriptor.
    let most = rustix::process::getrlimit(Resource::Nofile).maximum;
    _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    match fs::remove_dir_all(FILES) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(io::Error::other(error)),
        _ => Ok(()),
    }
}
