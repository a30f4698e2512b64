//! Routes the JSON-RPC messages that a plugin sends: each reply to the call that waits for it, and
//! each notification to the consumer of the sandbox process that it is about. Every `Connection`
//! has one [`Inbox`].

use std::collections::HashMap;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::protocol::{Fault, Id, Notification};
use crate::base::Error;

pub type Answer = Result<Value, Fault>;
/// A notification, with a permit that counts its size against the connection's backlog limit.
pub type QueuedNotification = (Notification, OwnedSemaphorePermit);

#[derive(Default)]
pub struct Inbox {
    last_id: u64,
    /// The calls that wait for a reply, by request id.
    calls: HashMap<u64, oneshot::Sender<Answer>>,
    /// The consumer of each process's notifications. The key is whether the process is a terminal,
    /// and its id.
    processes: HashMap<(bool, String), mpsc::UnboundedSender<QueuedNotification>>,
    /// Notifications for unknown processes. They are kept while a start call is pending, because
    /// they may arrive before the reply that gives the process's id.
    early: Vec<QueuedNotification>,
    /// The number of calls that start a process and have not finished.
    pending_starts: usize,
    /// Why the plugin ended. `None` while it runs.
    pub exit_error: Option<Error>,
}

impl Inbox {
    /// Allocates a request id, and returns it with the receiver for the reply. If the plugin has
    /// ended, the receiver is already closed.
    pub fn register_call(&mut self) -> (u64, oneshot::Receiver<Answer>) {
        let (sender, receiver) = oneshot::channel();
        self.last_id += 1;
        self.calls.retain(|_, caller| !caller.is_closed());
        self.calls
            .extend(self.exit_error.is_none().then_some((self.last_id, sender)));
        (self.last_id, receiver)
    }

    pub fn answer(&mut self, id: u64, answer: Answer) {
        if let Some(caller) = self.calls.remove(&id) {
            _ = caller.send(answer);
        }
    }

    pub fn begin_start(&mut self) {
        self.pending_starts += 1;
    }

    pub fn end_start(&mut self) {
        self.pending_starts -= 1;
        if self.pending_starts == 0 {
            self.early.clear();
        }
    }

    /// Returns the notifications of a process that has just started, including any that came early.
    pub fn subscribe(
        &mut self,
        is_terminal: bool,
        id: &Id,
    ) -> mpsc::UnboundedReceiver<QueuedNotification> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let key = (is_terminal, id.to_string());
        self.processes.insert(key.clone(), sender);
        for queued in self
            .early
            .extract_if(.., |queued| key_of(&queued.0) == key)
            .collect::<Vec<_>>()
        {
            self.notify(queued);
        }
        if self.exit_error.is_some() {
            self.processes.clear();
        }
        receiver
    }

    /// Delivers a notification, keeps it for a pending start, or drops it if neither applies.
    pub fn notify(&mut self, queued: QueuedNotification) {
        let key = key_of(&queued.0);
        let is_last = matches!(
            queued.0,
            Notification::Exit { .. } | Notification::Closed { .. }
        );
        match self.processes.get(&key) {
            Some(process) => _ = process.send(queued),
            None if self.pending_starts > 0 => self.early.push(queued),
            None => {}
        }
        if is_last {
            self.processes.remove(&key);
        }
    }

    /// Records that the plugin has ended. Every waiter wakes up, and finds `reason` in
    /// `exit_error`.
    pub fn close(&mut self, reason: Error) {
        self.exit_error.get_or_insert(reason);
        self.calls.clear();
        self.processes.clear();
    }
}

fn key_of(notification: &Notification) -> (bool, String) {
    match notification {
        Notification::Output { process_id, .. } | Notification::Exit { process_id, .. } => {
            (false, process_id.to_string())
        }
        Notification::Screen { process_id, .. } | Notification::Closed { process_id, .. } => {
            (true, process_id.to_string())
        }
    }
}
