//! The supervisor: the process that owns one sandbox from outside it. A helper becomes one when it
//! gets `Job::Supervise`. It forks the egress proxy and the guest (pid 1 of the sandbox), answers
//! requests on the control socket, enforces the deadline, and deletes everything at the end.
//!
//! The supervisor is the only writer of the sandbox's record. Its working directory is the
//! sandbox's state directory, so the file names here are relative to that.

mod snapshot;

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::{
        fd::OwnedFd,
        unix::{
            fs::PermissionsExt,
            net::{UnixDatagram, UnixListener, UnixStream},
        },
    },
    path::Path,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::Signal,
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::{
    Child, Plan, Report, commit,
    disk_watch::{Action, DiskWatch},
    guest_process::{GuestProcess, Listeners, listen},
    isolation_step, lacks_overlays, read_line, send,
};
use crate::{
    base::{Timestamp, network::Rules},
    drivers::local::{
        egress::{self, SandboxNetwork},
        guest::channel::{FromGuest, Reply, Request},
        jail::{Start, host_mounts},
        linux::{cgroups, idle, limits::Limits, remove_tree::remove_tree, sys},
        state::{
            root::Root,
            store::{self, CONTROL_SOCKET, FILES, RECORD, Record},
        },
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
    /// Ends the processes of a paused sandbox, so that it next boots from its files, with these
    /// limits. A running sandbox is left alone.
    DropMemory {
        limits: Limits,
    },
    /// Sets how long the sandbox may stay paused.
    SetRetention {
        seconds: Option<i64>,
    },
    /// Freezes the sandbox's files into layers, and lets it run on.
    Commit,
    /// Replaces the network rules.
    SetNetwork {
        rules: Rules,
    },
    Kill,
}

/// The supervisor's reply to a [`ControlRequest`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ControlReply {
    Done,
    /// A root with the files that the sandbox had.
    Committed(Root),
    /// The sandbox was paused, and the request has resumed it.
    Woken,
    /// Nothing was done, because the sandbox is paused.
    IsPaused,
    Failed(String),
}

/// The state of a supervisor whose sandbox has started.
struct Supervisor {
    /// Its `record` is the current one.
    plan: Plan,
    /// Whether the record on disk says that the sandbox is paused. On a full disk this can lag
    /// behind `record.paused`.
    is_stored_as_paused: bool,
    /// `None` only while one guest replaces another, and if that has failed.
    guest: Option<GuestProcess>,
    listeners: Listeners,
    network: SandboxNetwork,
    proxy: Child,
    disk: DiskWatch,
    /// Accepts one connection for each [`ControlRequest`].
    control: UnixListener,
    lock: File,
}

/// Why the sandbox's processes are to end. `requester` is the control client that waits for a
/// reply, if there is one.
enum Ending {
    /// The sandbox was killed, its retention has ended, or nobody has learnt its id. Its files are
    /// deleted too.
    Discarded { requester: Option<UnixStream> },
    /// The sandbox reached its deadline, lost its guest or was paused without its memory. Its
    /// record says whether the files stay.
    Stopped { requester: Option<UnixStream> },
}

/// Starts the sandbox, reports the outcome to `caller`, and supervises the sandbox until it ends.
/// `lock` is the locked state directory: while it is held, other processes see the sandbox as
/// alive. `idmapped` has the mounts that only the caller could make.
pub fn run(plan: Plan, caller: UnixStream, archive: File, lock: File, idmapped: Vec<OwnedFd>) {
    let is_new = plan.is_new;
    let mut caller = Some(caller);
    let started = start(plan, &mut caller, archive, lock, idmapped);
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
/// is an `Option` so that the forked proxy can close its copy of that socket.
fn start(
    mut plan: Plan,
    caller: &mut Option<UnixStream>,
    archive: File,
    lock: File,
    idmapped: Vec<OwnedFd>,
) -> io::Result<Supervisor> {
    _ = rustix::thread::set_name(c"abx-sandbox");
    fs::create_dir_all(FILES)?;
    fs::set_permissions(FILES, Permissions::from_mode(0o777))?;
    commit::forget_last_copy();
    // Fork the proxy first, so that it stays in the host's network namespace and inherits none of
    // the sandbox's listening sockets.
    let (proxy_link, guest_proxy_link) = UnixDatagram::pair()?;
    let Some(proxy) = sys::fork()?.map(Child) else {
        drop((guest_proxy_link, archive, lock, idmapped, caller.take()));
        egress::main(&plan, proxy_link);
    };
    drop(proxy_link);
    // The network namespace is the supervisor's, so that it lasts while one guest replaces another.
    isolation_step("network namespace", sys::unshare(UnshareFlags::NEWNET))?;
    isolation_step("loopback", sys::bring_up_loopback())?;
    let network = egress::sandbox_network(&plan);
    host_mounts::pin(&plan, idmapped)?;

    let listeners = Listeners::bind(guest_proxy_link)?;
    let archive = Some(archive).filter(|_| plan.has_archive);
    let guest = start_first_guest(&mut plan, &listeners, &network, archive)?;
    let control = listen(CONTROL_SOCKET)?;
    store::save_grown_record(Path::new("."), &plan.record)?;
    Ok(Supervisor {
        disk: DiskWatch::new(&plan.record),
        plan,
        is_stored_as_paused: false,
        guest: Some(guest),
        listeners,
        network,
        proxy,
        control,
        lock,
    })
}

/// Starts the guest, and sets up the network meanwhile. A new sandbox gets a flat root where overlays
/// cannot be mounted.
fn start_first_guest(
    plan: &mut Plan,
    listeners: &Listeners,
    network: &SandboxNetwork,
    archive: Option<File>,
) -> io::Result<GuestProcess> {
    let start = |archive| Start {
        network: network.clone(),
        archive,
        earlier_log: None,
    };
    let record = &plan.record;
    let can_be_flat = plan.is_new && record.image.is_none() && record.root.layers.is_empty();
    let open_network = |plan: &Plan| egress::open(&listeners.proxy, plan);
    let guest = match GuestProcess::start(plan, listeners, start(archive), open_network) {
        Err(cause) if lacks_overlays(&cause) && can_be_flat => {
            plan.record.root = Root::default();
            GuestProcess::start(plan, listeners, start(None), |_| Ok(()))
        }
        started => started,
    }?;
    plan.is_new = false;
    if !plan.record.root.is_layered {
        // The guest has copied them.
        plan.record.root.layers.clear();
    }
    Ok(guest)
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
            if !self.plan.record.paused && self.plan.record.end_at.time_left().is_zero() {
                if !self.plan.record.auto_pause {
                    return Ending::Stopped { requester: None };
                }
                if self.plan.record.auto_pause_drops_memory {
                    // The record says `autoPause`, so the files stay even if it cannot be written.
                    _ = self.set_paused(true);
                    return Ending::Stopped { requester: None };
                }
                // Nobody is waiting to hear of a failure here, so the sandbox pauses whether or not
                // its record can be written. A guest that has died is noticed below.
                self.plan.record.mark_paused(true);
                _ = self.set_frozen(true);
            }
            if self.plan.record.has_expired() {
                return Ending::Discarded { requester: None };
            }
            if self.is_stored_as_paused != self.plan.record.paused {
                _ = self.save_record(&self.plan.record.clone());
            }

            self.watch_disk();

            let Some(guest) = &self.guest else {
                return Ending::Stopped { requester: None };
            };
            let mut watched = vec![
                PollFd::new(&self.control, PollFlags::IN),
                PollFd::new(guest, PollFlags::IN),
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
            let [has_client, guest_is_readable, creator_is_readable] = [0, 1, 2].map(|index| {
                watched
                    .get(index)
                    .is_some_and(|watched| !watched.revents().is_empty())
            });

            if let Some(mut creator) = creator.take_if(|_| creator_is_readable)
                && creator.read_exact(&mut [0]).is_err()
            {
                return Ending::Discarded { requester: None };
            }
            if guest_is_readable && self.handle_guest_message().is_err() {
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
            () if self.is_stored_as_paused != self.plan.record.paused => RECORD_RETRY,
            () => LONGEST_SLEEP,
        };
        if self.plan.record.paused {
            let expiry = self.plan.record.expires_at();
            expiry.map_or(longest, |expiry| longest.min(expiry.time_left()))
        } else {
            let deadline = self.plan.record.end_at.time_left();
            longest.min(deadline).min(self.disk.time_to_next_check())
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
            Ok(ControlRequest::Connect { seconds }) if self.plan.record.paused => {
                self.plan.record.end_at = Timestamp::in_seconds(seconds);
                self.set_paused(false).map(|()| ControlReply::Woken)
            }
            Ok(ControlRequest::SetRetention { seconds }) => self
                .change_record(|record| record.set_retention(seconds))
                .map(|()| ControlReply::Done),
            Ok(ControlRequest::DropMemory { .. }) if !self.plan.record.paused => {
                Ok(ControlReply::Done)
            }
            Ok(ControlRequest::DropMemory { limits }) => {
                match self.change_record(|record| record.limits = limits) {
                    Ok(()) => {
                        return Some(Ending::Stopped {
                            requester: Some(client),
                        });
                    }
                    Err(cause) => Err(cause),
                }
            }
            Ok(_) if self.plan.record.paused => Ok(ControlReply::IsPaused),
            Ok(ControlRequest::Connect { seconds }) => {
                self.set_deadline(self.plan.record.end_at.max(Timestamp::in_seconds(seconds)))
            }
            Ok(ControlRequest::SetTimeout { seconds }) => {
                self.set_deadline(Timestamp::in_seconds(seconds))
            }
            Ok(ControlRequest::SetNetwork { rules }) => self.set_network(rules),
            Ok(ControlRequest::Pause { memory }) => match self.set_paused(true) {
                Ok(()) if !memory => {
                    return Some(Ending::Stopped {
                        requester: Some(client),
                    });
                }
                outcome => outcome.map(|()| ControlReply::Done),
            },
            Ok(ControlRequest::Commit) => self.commit().map(ControlReply::Committed),
            Err(error) => Err(error),
        };
        _ = send(
            &mut client,
            &outcome.unwrap_or_else(|error| ControlReply::Failed(error.to_string())),
        );
        None
    }

    fn set_deadline(&mut self, end_at: Timestamp) -> io::Result<ControlReply> {
        if end_at != self.plan.record.end_at {
            self.plan.record.end_at = end_at;
            // The new deadline applies even if the disk is too full to record it, so that the
            // user can still `exec` a command that frees space.
            _ = self.save_record(&self.plan.record.clone());
        }
        Ok(ControlReply::Done)
    }

    fn set_network(&mut self, rules: Rules) -> io::Result<ControlReply> {
        self.change_record(|record| record.network = rules.clone())?;
        egress::control::set_rules(rules).map(|()| ControlReply::Done)
    }

    /// Changes the record on disk first, so that a restart never undoes a change that was reported
    /// as done.
    fn change_record(&mut self, change: impl FnOnce(&mut Record)) -> io::Result<()> {
        let mut record = self.plan.record.clone();
        change(&mut record);
        store::save_grown_record(Path::new("."), &record)?;
        self.plan.record = record;
        Ok(())
    }

    /// Pauses or resumes the sandbox, writing the record first. It fails and changes nothing if the
    /// record on disk would be left saying the opposite, because clients rely on that record.
    fn set_paused(&mut self, paused: bool) -> io::Result<()> {
        let mut record = self.plan.record.clone();
        record.mark_paused(paused);
        if let Err(cause) = self.save_record(&record)
            && self.is_stored_as_paused != paused
        {
            return Err(cause);
        }
        self.plan.record = record;
        self.set_frozen(paused)
    }

    /// Tells the guest to freeze or thaw its processes, and waits for its acknowledgement.
    fn set_frozen(&mut self, frozen: bool) -> io::Result<()> {
        let request = if frozen {
            Request::Pause
        } else {
            Request::Resume
        };
        self.ask_guest(request, PEER_TIMEOUT).map(drop)
    }

    fn ask_guest(&mut self, request: Request, timeout: Duration) -> io::Result<Reply> {
        let guest = self.guest.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        guest.ask(&mut self.plan, request, timeout)
    }

    /// Reads a message that no request is waiting for. It fails if the guest has gone.
    fn handle_guest_message(&mut self) -> io::Result<()> {
        let guest = self.guest.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        match guest.receive(&mut self.plan)? {
            // The commit that asked for this has timed out.
            Some(FromGuest::Reply(_, Reply::Exiting(log))) => self.restart_guest(log),
            _ => Ok(()),
        }
    }

    fn watch_disk(&mut self) {
        let request = match (!self.plan.record.paused).then(|| self.disk.poll()) {
            Some(Some(Action::Freeze(message))) => Request::FreezeForDisk(message),
            Some(Some(Action::Thaw)) => Request::ThawForDisk,
            _ => return,
        };
        _ = self.ask_guest(request, PEER_TIMEOUT);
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
            Ending::Stopped { requester } => (self.plan.record.keeps_files(), requester),
        };
        if !keeps_files {
            _ = fs::remove_file(RECORD);
        }
        // Signal the proxy now, so that it exits while we wait for the guest.
        _ = rustix::process::kill_process(self.proxy.0, Signal::KILL);
        drop((self.control, self.listeners, self.guest, self.proxy));
        let cgroups_removed = cgroups::remove_own(&self.plan.directory);
        let name = self.plan.directory.file_name().unwrap_or_default();
        let outcome = if keeps_files {
            Ok(())
        } else {
            delete_files()
                .and(cgroups_removed)
                .and_then(|()| fs::remove_dir_all(Path::new("..").join(name)))
        };
        store::remove_empty_parents(&self.plan.directory);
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

/// Deletes [`FILES`] in the working directory. The helper has all capabilities in its user
/// namespace, so this works whatever the owner and mode of the sandbox's files.
pub fn delete_files() -> io::Result<()> {
    remove_tree(Path::new(FILES)).map_err(io::Error::other)
}
