//! The supervisor: the process that owns one sandbox from outside it. A helper becomes one when it
//! gets `Job::Supervise`. It forks the egress proxy and the guest (pid 1 of the sandbox), answers
//! requests on the control socket, enforces the deadline, and deletes everything at the end.
//!
//! The supervisor is the only writer of the sandbox's record. Its working directory is the
//! sandbox's state directory, so the file names here are relative to that.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixDatagram, UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, WaitOptions},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::{Plan, Report, isolation_step, read_line, send};
use crate::{
    base::Timestamp,
    drivers::local::{
        egress,
        guest::{GuestRequest, Sockets},
        jail,
        linux::{cgroups, idle, remove_tree::remove_tree, sys},
        state::store::{self, CONTROL_SOCKET, ENVD_SOCKET, FILES, PORTS_SOCKET, RECORD, Record},
    },
};

/// The longest wait between checks of the wall clock. `poll` does not count the time that the
/// machine is suspended, so one long wait could overshoot the deadline.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
/// How long the supervisor waits to read from the guest or from a control client.
const PEER_TIMEOUT: Duration = Duration::from_secs(5);
/// How long to wait before trying again to write a record, after a failed write.
const RECORD_RETRY: Duration = Duration::from_secs(2);

/// The byte that the creator of a new sandbox sends when it is about to hand out the id.
pub const CONFIRM: u8 = b'C';

/// A request to a supervisor, sent as one line of JSON on the control socket. A supervisor can
/// outlive an upgrade of abx, so later builds must keep to this format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum ControlRequest {
    /// Resumes a paused sandbox with `seconds` to live. For a running one, it can extend the
    /// deadline but never shortens it.
    Connect {
        seconds: i64,
    },
    /// Sets the deadline to `seconds` from now.
    SetTimeout {
        seconds: i64,
    },
    /// With `memory`, freezes the processes. Without it, ends them and keeps only the files.
    Pause {
        memory: bool,
    },
    Kill,
}

/// The supervisor's reply to a [`ControlRequest`].
#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum ControlReply {
    Done,
    /// The sandbox was paused, and the request has resumed it.
    Woken,
    /// Nothing was done, because the sandbox is paused.
    IsPaused,
    Failed(String),
}

/// The state of a supervisor whose sandbox has started.
struct Supervisor {
    record: Record,
    /// Whether the record on disk says that the sandbox is paused. On a full disk this can lag
    /// behind `record.paused`.
    is_stored_as_paused: bool,
    directory: PathBuf,
    guest: Child,
    proxy: Child,
    /// Carries each [`GuestRequest`] to the guest. It closes when the guest exits.
    guest_socket: UnixStream,
    /// Accepts one connection for each [`ControlRequest`].
    control: UnixListener,
    lock: File,
}

/// Why the sandbox's processes are to end. `requester` is the control client that waits for a
/// reply, if there is one.
enum Ending {
    /// The sandbox was killed, or nobody has learnt its id. Its files are deleted too.
    Discarded { requester: Option<UnixStream> },
    /// The sandbox reached its deadline, lost its guest or was paused without its memory. Its
    /// record says whether the files stay.
    Stopped { requester: Option<UnixStream> },
}

/// Starts the sandbox, reports the outcome to `caller`, and supervises the sandbox until it ends.
/// `lock` is the locked state directory: while it is held, other processes see the sandbox as
/// alive.
pub fn run(plan: Plan, caller: UnixStream, archive: File, lock: File) {
    let is_new = plan.is_new;
    let mut caller = Some(caller);
    let started = start(plan, &mut caller, archive, lock);
    let Some(mut caller) = caller else { return };
    match started {
        Ok(mut supervisor) => {
            // If the caller has gone, `serve` finds its socket closed.
            _ = send(&mut caller, &Report::Done);
            let ending = supervisor.serve(is_new.then_some(caller));
            supervisor.finish(ending);
        }
        Err(error) => _ = send(&mut caller, &Report::from(error)),
    }
}

/// Forks the proxy and the guest, waits until the guest is ready, and writes the record. `caller`
/// is an `Option` so that each forked child can close its copy of that socket.
fn start(
    plan: Plan,
    caller: &mut Option<UnixStream>,
    archive: File,
    lock: File,
) -> io::Result<Supervisor> {
    _ = rustix::thread::set_name(c"abx-sandbox");
    fs::create_dir_all(FILES)?;
    fs::set_permissions(FILES, Permissions::from_mode(0o777))?;
    // Fork the proxy first, so that it stays out of the sandbox's pid namespace and inherits none
    // of the sandbox's listening sockets.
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
    let (guest_socket, guest_end) = UnixStream::pair()?;
    let sockets = Sockets {
        envd: listen(ENVD_SOCKET)?,
        ports: listen(PORTS_SOCKET)?,
        supervisor: guest_end,
        proxy: guest_proxy_link,
    };
    isolation_step("pid namespace", sys::unshare(UnshareFlags::NEWPID))?;
    let Some(guest) = sys::fork()?.map(Child) else {
        // The guest must hold nothing that leads out of the sandbox.
        drop((guest_socket, lock, caller.take()));
        jail::main(plan, sockets, archive);
    };
    drop((sockets, archive));
    let ready = || match read_line(&guest_socket)? {
        Report::Done => {
            guest_socket.set_read_timeout(Some(PEER_TIMEOUT))?;
            let control = listen(CONTROL_SOCKET)?;
            // A failure is ignored: without the spare file, the sandbox only loses the ability to
            // change its record on a full disk.
            _ = store::reserve_record(Path::new("."), &plan.record);
            store::update_record(Path::new("."), &plan.record).map(|()| control)
        }
        Report::Forbidden(cause) => Err(io::Error::new(io::ErrorKind::PermissionDenied, cause)),
        Report::BadImage(cause) => Err(io::Error::new(io::ErrorKind::InvalidData, cause)),
        Report::Failed(cause) => Err(io::Error::other(cause)),
    };
    let control = ready()?;
    Ok(Supervisor {
        record: plan.record,
        is_stored_as_paused: false,
        directory: plan.directory,
        guest,
        proxy,
        guest_socket,
        control,
        lock,
    })
}

impl Supervisor {
    /// Handles control requests and watches the deadline. Returns when the guest is to end.
    ///
    /// `creator` is the socket of the process that asked for a new sandbox. If it closes without
    /// sending [`CONFIRM`], the sandbox is discarded: nobody has learnt its id, so nobody would
    /// kill it.
    fn serve(&mut self, mut creator: Option<UnixStream>) -> Ending {
        let mut is_idle = false;
        loop {
            if !self.record.paused && self.record.end_at.time_left().is_zero() {
                if !self.record.auto_pause {
                    return Ending::Stopped { requester: None };
                }
                // Nobody is waiting to hear of a failure here, so the sandbox pauses whether or not
                // its record can be written. A guest that has died is noticed below.
                _ = self.set_frozen(true);
            }
            if self.is_stored_as_paused != self.record.paused {
                _ = self.save_record(&self.record.clone());
            }

            let mut watched = vec![
                PollFd::new(&self.control, PollFlags::IN),
                PollFd::new(&self.guest_socket, PollFlags::RDHUP),
            ];
            watched.extend(
                creator
                    .as_ref()
                    .map(|creator| PollFd::new(creator, PollFlags::IN)),
            );
            let sleep = Timespec::try_from(self.time_to_sleep(is_idle)).ok();
            if is_idle {
                sys::release_code();
            }
            is_idle = poll(&mut watched, sleep.as_ref()) == Ok(0);
            let [has_client, guest_is_gone, creator_is_readable] = [0, 1, 2].map(|index| {
                watched
                    .get(index)
                    .is_some_and(|watched| !watched.revents().is_empty())
            });

            if let Some(mut creator) = creator.take_if(|_| creator_is_readable)
                && creator.read_exact(&mut [0]).is_err()
            {
                return Ending::Discarded { requester: None };
            }
            if guest_is_gone {
                return Ending::Stopped { requester: None };
            }
            if has_client && let Some(ending) = self.handle_request() {
                return ending;
            }
        }
    }

    /// Returns the timeout for the next `poll`. After any activity it is short, so that the
    /// supervisor soon notices that it is idle.
    fn time_to_sleep(&self, is_idle: bool) -> Duration {
        let longest = match () {
            () if !is_idle => idle::IDLE_AFTER,
            () if self.is_stored_as_paused != self.record.paused => RECORD_RETRY,
            () => LONGEST_SLEEP,
        };
        if self.record.paused {
            longest
        } else {
            longest.min(self.record.end_at.time_left())
        }
    }

    /// Accepts one control connection and carries out its request. If the request ends the guest,
    /// this returns the [`Ending`], and [`Self::finish`] sends the reply later.
    fn handle_request(&mut self) -> Option<Ending> {
        let (mut client, _) = self.control.accept().ok()?;
        client.set_read_timeout(Some(PEER_TIMEOUT)).ok()?;
        let outcome = match read_line(&client) {
            Ok(ControlRequest::Kill) => {
                return Some(Ending::Discarded {
                    requester: Some(client),
                });
            }
            Ok(ControlRequest::Connect { seconds }) if self.record.paused => {
                self.record.end_at = Timestamp::in_seconds(seconds);
                self.set_paused(false).map(|()| ControlReply::Woken)
            }
            Ok(_) if self.record.paused => Ok(ControlReply::IsPaused),
            Ok(ControlRequest::Connect { seconds }) => {
                self.set_deadline(self.record.end_at.max(Timestamp::in_seconds(seconds)))
            }
            Ok(ControlRequest::SetTimeout { seconds }) => {
                self.set_deadline(Timestamp::in_seconds(seconds))
            }
            Ok(ControlRequest::Pause { memory }) => match self.set_paused(true) {
                Ok(()) if !memory => {
                    return Some(Ending::Stopped {
                        requester: Some(client),
                    });
                }
                outcome => outcome.map(|()| ControlReply::Done),
            },
            Err(error) => Err(error),
        };
        _ = send(
            &mut client,
            &outcome.unwrap_or_else(|error| ControlReply::Failed(error.to_string())),
        );
        None
    }

    fn set_deadline(&mut self, end_at: Timestamp) -> io::Result<ControlReply> {
        if end_at != self.record.end_at {
            self.record.end_at = end_at;
            // The new deadline applies even if the disk is too full to record it, so that the
            // user can still `exec` a command that frees space.
            _ = self.save_record(&self.record.clone());
        }
        Ok(ControlReply::Done)
    }

    /// Pauses or resumes the sandbox, writing the record first. It fails and changes nothing if the
    /// record on disk would be left saying the opposite, because clients rely on that record.
    fn set_paused(&mut self, paused: bool) -> io::Result<()> {
        if let Err(cause) = self.save_record(&Record {
            paused,
            ..self.record.clone()
        }) && self.is_stored_as_paused != paused
        {
            return Err(cause);
        }
        self.set_frozen(paused)
    }

    /// Tells the guest to freeze or thaw its processes, and waits for its acknowledgement.
    fn set_frozen(&mut self, frozen: bool) -> io::Result<()> {
        self.record.paused = frozen;
        let request = if frozen {
            GuestRequest::Freeze
        } else {
            GuestRequest::Thaw
        };
        send(&mut self.guest_socket, &request)?;
        read_line::<Report>(&self.guest_socket).map(drop)
    }

    fn save_record(&mut self, record: &Record) -> io::Result<()> {
        store::update_record(Path::new("."), record)?;
        self.is_stored_as_paused = record.paused;
        Ok(())
    }

    /// Ends the sandbox's processes, removes its cgroups, and deletes its files unless they are to
    /// be kept. A sandbox whose files are kept can be started again from them.
    fn finish(self, ending: Ending) {
        let (keeps_files, requester) = match ending {
            Ending::Discarded { requester } => (false, requester),
            Ending::Stopped { requester } => (self.record.keeps_files(), requester),
        };
        if !keeps_files {
            _ = fs::remove_file(RECORD);
        }
        // Signal the proxy now, so that it exits while we wait for the guest.
        _ = rustix::process::kill_process(self.proxy.0, Signal::KILL);
        drop((self.control, self.guest, self.proxy));
        let cgroups_removed = cgroups::remove_own(&self.directory);
        let name = self.directory.file_name().unwrap_or_default();
        let outcome = if keeps_files {
            Ok(())
        } else {
            delete_files()
                .and(cgroups_removed)
                .and_then(|()| fs::remove_dir_all(Path::new("..").join(name)))
        };
        store::remove_empty_parents(&self.directory);
        drop(self.lock);
        let reply = outcome.map_or_else(
            |error| ControlReply::Failed(error.to_string()),
            |()| ControlReply::Done,
        );
        if let Some(mut requester) = requester {
            _ = send(&mut requester, &reply);
        }
    }
}

/// A forked process, which is killed and reaped on drop. The guest is pid 1 of its namespace, so by
/// the time it is reaped the kernel has ended every process of the sandbox.
struct Child(Pid);

impl Drop for Child {
    fn drop(&mut self) {
        _ = rustix::process::kill_process(self.0, Signal::KILL);
        _ = rustix::process::waitpid(Some(self.0), WaitOptions::empty());
    }
}

/// Deletes [`FILES`] in the working directory. The helper has all capabilities in its user
/// namespace, so this works whatever the owner and mode of the sandbox's files.
pub fn delete_files() -> io::Result<()> {
    remove_tree(Path::new(FILES)).map_err(io::Error::other)
}
