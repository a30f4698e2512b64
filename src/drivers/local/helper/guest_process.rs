//! The supervisor's handle on a sandbox's guest, which is pid 1 inside it. It starts the guest,
//! sends it requests, and does for it what needs privileges that the guest has given up.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::net::{UnixDatagram, UnixListener, UnixStream},
    },
    path::Path,
    time::{Duration, Instant},
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Child, Plan, in_child, isolation_step, pass_socket};
use crate::drivers::local::{
    guest::{
        Sockets,
        channel::{self, FromGuest, Reply, Request, ToGuest},
    },
    jail::{self, Start, root_access},
    linux::{remove_tree::remove_tree, sys},
    state::{
        root::WORK,
        store::{self, ENVD_SOCKET, FILES, PORTS_SOCKET},
    },
};

/// The sockets that lead into the sandbox. The supervisor keeps them, so that a client only waits
/// while one guest replaces another.
pub struct Listeners {
    envd: UnixListener,
    ports: UnixListener,
    pub proxy: UnixDatagram,
}

impl Listeners {
    /// `proxy` is the guest's end of the link to the egress proxy.
    pub fn bind(proxy: UnixDatagram) -> io::Result<Self> {
        Ok(Self {
            envd: listen(ENVD_SOCKET)?,
            ports: listen(PORTS_SOCKET)?,
            proxy,
        })
    }
}

/// Binds a socket in the working directory, in place of any that an earlier supervisor has left.
pub fn listen(name: &str) -> io::Result<UnixListener> {
    _ = fs::remove_file(name);
    UnixListener::bind(name)
}

/// A running guest. Dropping it ends every process of the sandbox.
pub struct GuestProcess {
    _process: Child,
    /// It closes when the guest exits.
    socket: UnixStream,
    /// The guest's mount namespace. It sends this itself, because no other process may open it.
    namespace: Option<OwnedFd>,
    last_request: u64,
}

impl GuestProcess {
    /// Starts a guest in a new pid namespace, and waits until it is ready. `meanwhile` runs while the
    /// guest builds its root, and the guest runs nothing until that has returned.
    pub fn start(
        plan: &mut Plan,
        listeners: &Listeners,
        start: Start,
        meanwhile: impl FnOnce(&Plan) -> io::Result<()>,
    ) -> io::Result<Self> {
        // The overlays of the last guest have left their work directories.
        remove_tree(&Path::new(FILES).join(WORK))?;
        let (mut socket, guest_end) = UnixStream::pair()?;
        let sockets = Sockets {
            envd: listeners.envd.try_clone()?,
            ports: listeners.ports.try_clone()?,
            proxy: listeners.proxy.try_clone()?,
            supervisor: guest_end,
        };
        let forked = isolation_step("pid namespace", sys::fork_into_pid_namespace())?;
        let Some(process) = forked.map(Child) else {
            // The guest must hold nothing else that leads out of the sandbox.
            let mut kept = sockets.descriptors();
            kept.extend(start.archive.as_ref().map(File::as_raw_fd));
            sys::continue_with_only(kept, || jail::main(plan, sockets, start))
        };
        drop((sockets, start));
        meanwhile(plan)?;
        // This fails only if the guest has already failed, and its report below says why.
        _ = socket.write_all(&[0]);
        let mut guest = Self {
            _process: process,
            namespace: pass_socket::receive(&socket, &mut [0])?.1.pop(),
            socket,
            last_request: 0,
        };
        loop {
            match guest.receive(plan)? {
                Some(FromGuest::Started(controllers)) => {
                    plan.record.cgroups = controllers;
                    return Ok(guest);
                }
                Some(FromGuest::FailedToStart(report)) => return Err(report.into()),
                _ => {}
            }
        }
    }

    /// Sends a request, and waits up to `timeout` for its reply.
    pub fn ask(
        &mut self,
        plan: &mut Plan,
        request: Request,
        timeout: Duration,
    ) -> io::Result<Reply> {
        self.last_request += 1;
        self.send(&ToGuest::Request(self.last_request, request))?;
        let deadline = Instant::now() + timeout;
        loop {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
            if poll(
                &mut [PollFd::new(&self.socket, PollFlags::IN)],
                left.as_ref(),
            )? == 0
            {
                return Err(io::ErrorKind::TimedOut.into());
            }
            if let Some(FromGuest::Reply(number, reply)) = self.receive(plan)?
                && number == self.last_request
            {
                return Ok(reply);
            }
        }
    }

    /// Reads one message. If the guest asks for something, this does it and returns `None`.
    pub fn receive(&mut self, plan: &mut Plan) -> io::Result<Option<FromGuest>> {
        match channel::read(&self.socket)? {
            FromGuest::PrepareForRoot => {
                let outcome = self
                    .prepare_for_root(plan)
                    .map_err(|cause| cause.to_string());
                self.send(&ToGuest::Prepared(outcome)).map(|()| None)
            }
            message => Ok(Some(message)),
        }
    }

    fn prepare_for_root(&self, plan: &mut Plan) -> io::Result<()> {
        let namespace = self.namespace.as_ref().ok_or(io::ErrorKind::NotFound)?;
        in_child(|| root_access::prepare(plan, namespace))?;
        let root = root_access::prepared_root(&plan.record);
        if root.has_own_etc != std::mem::replace(&mut plan.record.root, root.clone()).has_own_etc {
            store::save_grown_record(Path::new("."), &plan.record)?;
        }
        Ok(())
    }

    fn send(&mut self, message: &ToGuest) -> io::Result<()> {
        self.socket.write_all(&channel::encode(message)?)
    }
}

impl AsFd for GuestProcess {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
