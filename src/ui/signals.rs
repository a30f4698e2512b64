//! The process's one listener for the signals that ask abx to stop.
//!
//! Code that must clean up before abx ends subscribes with [`Signals::listen`]. A signal goes to the
//! newest subscription only, and passes to the one before it when that subscription is dropped. So an
//! outer [`Signals::race`] cannot cancel the clean-up of an inner one. While nobody is subscribed, a
//! signal ends the process at once.
//!
//! The listener starts with the first subscription, so most commands never pay for it. It has a thread
//! of its own, because a signal must also end a process whose main thread is blocked.

use std::{
    io,
    sync::{Arc, Mutex, OnceLock, mpsc},
    thread,
    time::Duration,
};

use futures::{StreamExt, stream::BoxStream};
use tokio::sync::Notify;

use crate::base::{Error, Result, error, locked};

pub const SIGINT: u8 = 2;

/// How long a request in progress may continue after a signal, so that what it created can be
/// undone.
const SIGNAL_GRACE: Duration = Duration::from_secs(3);

/// The inbox of each subscription, oldest first.
static INBOXES: Mutex<Vec<Arc<Inbox>>> = Mutex::new(Vec::new());

/// The signals of one subscription, shared with the listener thread.
#[derive(Default)]
struct Inbox {
    /// The first signal that has arrived and has not been taken yet.
    unread: Mutex<Option<u8>>,
    arrived: Notify,
    /// A signal that this subscription, or one inside it, has taken.
    handled: Mutex<Option<u8>>,
}

impl Inbox {
    fn deliver(&self, number: u8) {
        locked(&self.unread).get_or_insert(number);
        self.arrived.notify_one();
    }
}

/// A subscription to SIGHUP, SIGINT, SIGQUIT and SIGTERM.
pub struct Signals {
    inbox: Arc<Inbox>,
    /// The signal that arrived during [`Self::shield`].
    held: Option<u8>,
}

impl Signals {
    /// Subscribes to the signals. Until the subscription is dropped, they do not end the process by
    /// themselves.
    pub fn listen() -> Result<Self> {
        static LISTENER: OnceLock<Result<()>> = OnceLock::new();
        LISTENER
            .get_or_init(|| start_listener().map_err(error::system_failure))
            .clone()?;
        let inbox = Arc::<Inbox>::default();
        locked(&INBOXES).push(inbox.clone());
        Ok(Self { inbox, held: None })
    }

    /// Waits for a signal and returns its number. One that [`Self::shield`] has kept comes first.
    pub async fn next(&mut self) -> u8 {
        match self.held.take() {
            Some(number) => number,
            None => self.wait_for_unread().await,
        }
    }

    async fn wait_for_unread(&mut self) -> u8 {
        loop {
            if let Some(number) = self.take_unread() {
                return number;
            }
            self.inbox.arrived.notified().await;
        }
    }

    /// Takes the unread signal, if there is one, and marks it as handled.
    fn take_unread(&self) -> Option<u8> {
        let number = locked(&self.inbox.unread).take()?;
        *locked(&self.inbox.handled) = Some(number);
        Some(number)
    }

    /// Runs `work`, but cancels it and fails with [`interrupted`] if a signal arrives first.
    pub async fn race<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::select! {
            biased;
            number = self.next() => return Err(interrupted(number)),
            outcome = work => outcome,
        };
        // A subscription inside `work` has passed its signal on to this one. The error already
        // reports that signal, so mark it as handled.
        if outcome.as_ref().is_err_and(is_interruption) {
            self.take_unread();
        }
        outcome
    }

    /// Runs `work`, and gives it [`SIGNAL_GRACE`] to finish if a signal arrives. The signal is then kept
    /// for [`Self::next`].
    pub async fn shield<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::pin!(work);
        let number = tokio::select! {
            outcome = &mut work => return outcome,
            number = self.wait_for_unread() => number,
        };
        self.held = Some(number);
        tokio::time::timeout(SIGNAL_GRACE, work)
            .await
            .unwrap_or_else(|_| Err(interrupted(number)))
    }

    /// Fails if a signal is waiting, such as one that [`Self::shield`] has kept.
    pub fn check(&mut self) -> Result<()> {
        self.held
            .take()
            .or_else(|| self.take_unread())
            .map_or(Ok(()), |number| Err(interrupted(number)))
    }

    /// Whether any signal has reached this subscription, even one that has been handled.
    pub fn has_arrived(&self) -> bool {
        locked(&self.inbox.unread).is_some() || locked(&self.inbox.handled).is_some()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        let mut inboxes = locked(&INBOXES);
        inboxes.retain(|inbox| !Arc::ptr_eq(inbox, &self.inbox));
        let unread = locked(&self.inbox.unread).take();
        let handled = *locked(&self.inbox.handled);
        let Some(number) = handled.or(unread) else {
            return;
        };
        match inboxes.last() {
            Some(outer) => {
                outer.deliver(number);
                if handled.is_some() {
                    *locked(&outer.handled) = handled;
                }
            }
            // No subscriber saw this signal, so it takes effect now instead of being lost.
            None if handled.is_none() => end_process(number),
            None => {}
        }
    }
}

/// Returns the error for a signal, with the shell's exit status of 128 plus its number.
pub fn interrupted(number: u8) -> Error {
    error::interrupted(number).with_exit(128 + number)
}

/// Whether `error` is one that [`interrupted`] has made.
pub fn is_interruption(error: &Error) -> bool {
    error
        .exit
        .and_then(|exit| exit.checked_sub(128))
        .is_some_and(|number| error.message == interrupted(number).message)
}

/// Starts the listener thread, and returns once its handlers are installed.
fn start_listener() -> io::Result<()> {
    let (report, installed) = mpsc::channel();
    let listen = move || {
        let runtime = match tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()
        {
            Ok(runtime) => runtime,
            Err(cause) => return drop(report.send(Err(cause))),
        };
        runtime.block_on(async {
            let mut signals = match install_handlers() {
                Ok(signals) => signals,
                Err(cause) => return drop(report.send(Err(cause))),
            };
            _ = report.send(Ok(()));
            while let Some(number) = signals.next().await {
                match locked(&INBOXES).last() {
                    Some(newest) => newest.deliver(number),
                    None => end_process(number),
                }
            }
        });
    };
    thread::Builder::new()
        .name("signals".into())
        .spawn(listen)?;
    installed.recv().map_err(io::Error::other)?
}

/// Does what the signal would have done without our handler, which tokio cannot uninstall.
fn end_process(number: u8) {
    if !was_ignored_at_start(number) {
        std::process::exit(128 + i32::from(number));
    }
}

#[cfg(unix)]
fn install_handlers() -> io::Result<BoxStream<'static, u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    const SIGHUP: u8 = 1;
    const SIGQUIT: u8 = 3;
    const SIGTERM: u8 = 15;
    // Under `nohup`, closing the terminal must not stop the command.
    let hangup = (!was_ignored_at_start(SIGHUP)).then_some(SIGHUP);
    let mut streams = Vec::new();
    for number in hangup.into_iter().chain([SIGINT, SIGQUIT, SIGTERM]) {
        let mut handler = signal(SignalKind::from_raw(number.into()))?;
        streams
            .push(futures::stream::poll_fn(move |cx| handler.poll_recv(cx)).map(move |()| number));
    }
    Ok(futures::stream::select_all(streams).boxed())
}

#[cfg(windows)]
fn install_handlers() -> io::Result<BoxStream<'static, u8>> {
    let mut handler = tokio::signal::windows::ctrl_c()?;
    Ok(futures::stream::poll_fn(move |cx| handler.poll_recv(cx))
        .map(|()| SIGINT)
        .boxed())
}

/// Whether the signal was already ignored when abx started. The first call must come before any
/// handler is installed. Only Linux reveals this without an unsafe call, so elsewhere it is false.
fn was_ignored_at_start(number: u8) -> bool {
    static MASK: OnceLock<u64> = OnceLock::new();
    let mask = MASK.get_or_init(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        field
            .and_then(|field| u64::from_str_radix(field.trim(), 16).ok())
            .unwrap_or(0)
    });
    mask & (1 << (number - 1)) != 0
}
