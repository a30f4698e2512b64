//! The supervisor's part in a snapshot or a fork. It holds the guest (pid 1 of the sandbox) still
//! while `commit` makes layers of its files, or lets an idle guest exit and starts another.

use std::{collections::VecDeque, io, path::Path, time::Duration};

use super::{PEER_TIMEOUT, Supervisor};
use crate::{
    client::api::types::LogLine,
    drivers::local::{
        guest::channel::{Reply, Request},
        helper::{
            commit::{self, NewLayer},
            guest_process::GuestProcess,
        },
        jail::Start,
        state::{
            root::{LAYERS, Root},
            store,
        },
    },
};

/// How long a snapshot waits for a request that is changing the sandbox's files.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(120);

impl Supervisor {
    /// Freezes the sandbox's files into layers, and returns the root that they make.
    pub(super) fn commit(&mut self) -> io::Result<Root> {
        // The caller holds this lock too, but it may die before a record names the new layer.
        let _layers_lock = store::create_locked_shared(Path::new(LAYERS))?;
        if commit::is_untouched(&self.plan.record) || self.commit_if_idle()? {
            return Ok(self.plan.record.root.clone());
        }
        let copied = match self.ask_guest(Request::BeginCopy, CHANGE_TIMEOUT) {
            Ok(Reply::ReadyForCopy(open_files)) => {
                commit::copy_writable_layer(&self.plan.record, &open_files)
            }
            other => other.and(Err(io::ErrorKind::InvalidData.into())),
        };
        _ = self.ask_guest(Request::EndCopy, PEER_TIMEOUT);
        Ok(Root {
            layers: copied?,
            ..self.plan.record.root.clone()
        })
    }

    /// If nothing runs in the sandbox, freezes its writable layer as it is, and starts a new guest
    /// on top of it. Returns whether it did.
    fn commit_if_idle(&mut self) -> io::Result<bool> {
        if !self.plan.record.root.is_layered {
            return Ok(false);
        }
        // Make the layer first, so that a full disk is found while the guest still runs.
        let layer = NewLayer::create(self.plan.record.ids)?;
        let Reply::Exiting(log) = self.ask_guest(Request::ExitIfIdle, CHANGE_TIMEOUT)? else {
            return Ok(false);
        };
        self.guest = None;
        let frozen = commit::layers_with_room(&self.plan.record).and_then(|mut layers| {
            layers.push(layer.name.clone());
            let mut record = self.plan.record.clone();
            record.root.layers = layers;
            store::save_grown_record(Path::new("."), &record)?;
            self.plan.record = record;
            layer.take_writable_layer()
        });
        self.restart_guest(log)?;
        frozen.map(|()| true)
    }

    /// Starts a guest in place of one that has exited. If that fails, the sandbox is paused, so that
    /// it keeps its files and can be started again later.
    pub(super) fn restart_guest(&mut self, log: VecDeque<LogLine>) -> io::Result<()> {
        self.guest = None;
        let start = Start {
            network: self.network.clone(),
            archive: None,
            earlier_log: Some(log),
        };
        let started = GuestProcess::start(&mut self.plan, &self.listeners, start, |_| Ok(()));
        if started.is_err() {
            self.plan.record.mark_paused(true);
            _ = self.save_record(&self.plan.record.clone());
        }
        started.map(|guest| self.guest = Some(guest))
    }
}
