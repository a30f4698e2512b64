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
    process::{Pid, Signal, WaitOptions},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::{Plan, Report, isolation_step, read_line, send};
use crate::{
    base::Timestamp,
    drivers::local::{
        egress,
        guest::{self, FREEZE, THAW},
        linux::{cgroups, idle, remove_tree::remove_tree, sys},
        state::store::{self, CONTROL_SOCKET, ENVD_SOCKET, FILES, PORTS_SOCKET, RECORD, Record},
    },
};

/// `poll` does not count time in suspend, so the wall clock is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const PEER_PATIENCE: Duration = Duration::from_secs(5);
/// How soon a record that could not be written is tried again.
const RECORD_RETRY: Duration = Duration::from_secs(2);

/// What the creator of a new sandbox sends once it is about to hand out the id.
pub const CONFIRM: u8 = b'C';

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
    /// Whether the record on disk says that the sandbox is paused. On a full disk it may lag behind.
    is_stored_as_paused: bool,
    directory: PathBuf,
    guest: Child,
    proxy: Child,
    link: UnixStream,
    control: UnixListener,
    lock: File,
}

/// Why the sandbox's processes are to end.
enum Ending {
    /// Its files go too: it was killed, or nobody has learnt its id.
    Discarded { asker: Option<UnixStream> },
    /// It reached its deadline, lost its guest or was paused without its memory. Its record says
    /// whether the files stay.
    Stopped { asker: Option<UnixStream> },
}

/// Starts the sandbox, tells the caller how that went, and stays until the sandbox ends.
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

fn start(
    plan: Plan,
    caller: &mut Option<UnixStream>,
    archive: File,
    lock: File,
) -> io::Result<Supervisor> {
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
    let (sockets, (link, guest_link)) = (
        [listen(ENVD_SOCKET)?, listen(PORTS_SOCKET)?],
        UnixStream::pair()?,
    );
    isolation_step("pid namespace", sys::unshare(UnshareFlags::NEWPID))?;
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
            // Without the spare, the sandbox only loses the ability to change its record on a full disk.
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
        link,
        control,
        lock,
    })
}

impl Supervisor {
    /// Returns when the guest is to end.
    ///
    /// `creator` is the socket of the process that asked for a new sandbox. If it closes without
    /// [`CONFIRM`], nobody has learnt the id, and nobody would kill the sandbox.
    fn serve(&mut self, mut creator: Option<UnixStream>) -> Ending {
        let mut is_quiet = false;
        loop {
            if !self.record.paused && self.record.end_at.time_left().is_zero() {
                if !self.record.auto_pause {
                    return Ending::Stopped { asker: None };
                }
                // Nobody is waiting to hear of a failure here, so the sandbox pauses whether or not
                // its record can be written. A guest that has died is noticed below.
                _ = self.set_frozen(true);
            }
            if self.is_stored_as_paused != self.record.paused {
                _ = self.store(&self.record.clone());
            }

            let mut watched = vec![
                PollFd::new(&self.control, PollFlags::IN),
                PollFd::new(&self.link, PollFlags::RDHUP),
            ];
            watched.extend(
                creator
                    .as_ref()
                    .map(|creator| PollFd::new(creator, PollFlags::IN)),
            );
            let sleep = Timespec::try_from(self.time_to_sleep(is_quiet)).ok();
            if is_quiet {
                sys::release_code();
            }
            is_quiet = poll(&mut watched, sleep.as_ref()) == Ok(0);
            let [has_visitor, guest_is_gone, creator_has_decided] = [0, 1, 2].map(|index| {
                watched
                    .get(index)
                    .is_some_and(|watched| !watched.revents().is_empty())
            });

            if let Some(mut creator) = creator.take_if(|_| creator_has_decided)
                && creator.read_exact(&mut [0]).is_err()
            {
                return Ending::Discarded { asker: None };
            }
            if guest_is_gone {
                return Ending::Stopped { asker: None };
            }
            if has_visitor && let Some(ending) = self.answer_visitor() {
                return ending;
            }
        }
    }

    fn time_to_sleep(&self, is_quiet: bool) -> Duration {
        let longest = match () {
            () if !is_quiet => idle::QUIET,
            () if self.is_stored_as_paused != self.record.paused => RECORD_RETRY,
            () => LONGEST_SLEEP,
        };
        if self.record.paused {
            longest
        } else {
            longest.min(self.record.end_at.time_left())
        }
    }

    /// Carries out one order. An order that ends the guest is answered later, by [`Self::finish`].
    fn answer_visitor(&mut self) -> Option<Ending> {
        let (mut visitor, _) = self.control.accept().ok()?;
        visitor.set_read_timeout(Some(PEER_PATIENCE)).ok()?;
        let outcome = match read_line(&visitor) {
            Ok(Order::Kill) => {
                return Some(Ending::Discarded {
                    asker: Some(visitor),
                });
            }
            Ok(Order::Connect { seconds }) if self.record.paused => {
                self.record.end_at = Timestamp::in_seconds(seconds);
                self.set_paused(false).map(|()| Answer::Woken)
            }
            Ok(_) if self.record.paused => Ok(Answer::IsPaused),
            Ok(Order::Connect { seconds }) => {
                self.set_deadline(self.record.end_at.max(Timestamp::in_seconds(seconds)))
            }
            Ok(Order::SetTimeout { seconds }) => self.set_deadline(Timestamp::in_seconds(seconds)),
            Ok(Order::Pause { memory }) => match self.set_paused(true) {
                Ok(()) if !memory => {
                    return Some(Ending::Stopped {
                        asker: Some(visitor),
                    });
                }
                outcome => outcome.map(|()| Answer::Done),
            },
            Err(error) => Err(error),
        };
        _ = send(
            &mut visitor,
            &outcome.unwrap_or_else(|error| Answer::Failed(error.to_string())),
        );
        None
    }

    fn set_deadline(&mut self, end_at: Timestamp) -> io::Result<Answer> {
        if end_at != self.record.end_at {
            self.record.end_at = end_at;
            // The deadline holds even on a disk too full to note it, so that `exec` can make room.
            _ = self.store(&self.record.clone());
        }
        Ok(Answer::Done)
    }

    /// Changes nothing if the record on disk would go on saying the opposite, since clients go by that.
    fn set_paused(&mut self, paused: bool) -> io::Result<()> {
        if let Err(cause) = self.store(&Record {
            paused,
            ..self.record.clone()
        }) && self.is_stored_as_paused != paused
        {
            return Err(cause);
        }
        self.set_frozen(paused)
    }

    fn set_frozen(&mut self, frozen: bool) -> io::Result<()> {
        self.record.paused = frozen;
        self.link.write_all(&[if frozen { FREEZE } else { THAW }])?;
        self.link.read_exact(&mut [0])
    }

    fn store(&mut self, record: &Record) -> io::Result<()> {
        store::update_record(Path::new("."), record)?;
        self.is_stored_as_paused = record.paused;
        Ok(())
    }

    /// Ends the sandbox's processes. If it keeps its files, it can be started again from them.
    fn finish(self, ending: Ending) {
        let (keep, asker) = match ending {
            Ending::Discarded { asker } => (false, asker),
            Ending::Stopped { asker } => (self.record.keeps_files(), asker),
        };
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
            delete_files()
                .and(released)
                .and_then(|()| fs::remove_dir_all(Path::new("..").join(name)))
        };
        store::prune(&self.directory);
        drop(self.lock);
        let answer =
            outcome.map_or_else(|error| Answer::Failed(error.to_string()), |()| Answer::Done);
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
    remove_tree(Path::new(FILES)).map_err(io::Error::other)
}
