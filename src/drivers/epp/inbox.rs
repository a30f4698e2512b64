//! Sorts what a plugin sends: each answer to its caller, and each notification to its process.

use std::collections::HashMap;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::protocol::{Fault, Id, Notification};
use crate::base::Error;

pub type Answer = Result<Value, Fault>;
/// The permit stands for the memory that it takes.
pub type Parcel = (Notification, OwnedSemaphorePermit);

#[derive(Default)]
pub struct Inbox {
    last_id: u64,
    calls: HashMap<u64, oneshot::Sender<Answer>>,
    /// By whether it is a terminal, and its id.
    processes: HashMap<(bool, String), mpsc::UnboundedSender<Parcel>>,
    /// Notifications that may belong to a start which has not been answered yet.
    early: Vec<Parcel>,
    starts: usize,
    pub death: Option<Error>,
}

impl Inbox {
    pub fn expect(&mut self) -> (u64, oneshot::Receiver<Answer>) {
        let (sender, receiver) = oneshot::channel();
        self.last_id += 1;
        self.calls.retain(|_, caller| !caller.is_closed());
        self.calls
            .extend(self.death.is_none().then_some((self.last_id, sender)));
        (self.last_id, receiver)
    }

    pub fn answer(&mut self, id: u64, answer: Answer) {
        if let Some(caller) = self.calls.remove(&id) {
            _ = caller.send(answer);
        }
    }

    pub fn begin_start(&mut self) {
        self.starts += 1;
    }

    pub fn end_start(&mut self) {
        self.starts -= 1;
        if self.starts == 0 {
            self.early.clear();
        }
    }

    pub fn claim(&mut self, is_terminal: bool, id: &Id) -> mpsc::UnboundedReceiver<Parcel> {
        let ((sender, receiver), key) = (mpsc::unbounded_channel(), (is_terminal, id.to_string()));
        self.processes.insert(key.clone(), sender);
        for parcel in self
            .early
            .extract_if(.., |parcel| key_of(&parcel.0) == key)
            .collect::<Vec<_>>()
        {
            self.notify(parcel);
        }
        if self.death.is_some() {
            self.processes.clear();
        }
        receiver
    }

    pub fn notify(&mut self, parcel: Parcel) {
        let (key, is_last) = (
            key_of(&parcel.0),
            matches!(
                parcel.0,
                Notification::Exit { .. } | Notification::Closed { .. }
            ),
        );
        match self.processes.get(&key) {
            Some(process) => _ = process.send(parcel),
            None if self.starts > 0 => self.early.push(parcel),
            None => {}
        }
        if is_last {
            self.processes.remove(&key);
        }
    }

    /// Everyone who waits is woken, and finds the reason in `death`.
    pub fn close(&mut self, reason: Error) {
        self.death.get_or_insert(reason);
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
