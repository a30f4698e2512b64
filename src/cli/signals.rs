//! The signals that ask abx to stop, for commands that have something to put in order first.

use std::time::Duration;

use crate::{Error, Result, error};

pub const SIGINT: u8 = 2;

/// How long a request that is under way gets to finish, so that what it made can be undone.
const GRACE: Duration = Duration::from_secs(3);

pub struct Signals {
    #[cfg(unix)]
    streams: Vec<(u8, tokio::signal::unix::Signal)>,
    held: Option<u8>,
}

impl Signals {
    /// From here on these signals no longer end the process by themselves.
    #[cfg(unix)]
    pub fn listen() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        const SIGHUP: u8 = 1;
        let wanted = [SIGHUP, SIGINT, 3, 15].into_iter().filter(|number| *number != SIGHUP || !under_nohup());
        let streams = wanted.map(|number| Ok((number, signal(SignalKind::from_raw(number.into()))?)));
        Ok(Self { streams: streams.collect::<std::io::Result<_>>().map_err(error::system_failure)?, held: None })
    }

    #[cfg(not(unix))]
    pub fn listen() -> Result<Self> {
        Ok(Self { held: None })
    }

    pub async fn next(&mut self) -> u8 {
        match self.held.take() {
            Some(number) => number,
            None => self.arrival().await,
        }
    }

    #[cfg(unix)]
    async fn arrival(&mut self) -> u8 {
        use std::task::Poll;
        std::future::poll_fn(|cx| {
            let arrived =
                self.streams.iter_mut().find_map(|(number, stream)| stream.poll_recv(cx).is_ready().then_some(*number));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    #[cfg(not(unix))]
    async fn arrival(&mut self) -> u8 {
        _ = tokio::signal::ctrl_c().await;
        SIGINT
    }

    /// Runs `work` until a signal comes.
    pub async fn race<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            number = self.next() => Err(interrupted(number)),
            outcome = work => outcome,
        }
    }

    /// Runs `work`, and lets it finish shortly after a signal, which is then kept for [`Self::next`].
    pub async fn shield<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::pin!(work);
        let number = tokio::select! {
            outcome = &mut work => return outcome,
            number = self.arrival() => number,
        };
        self.held = Some(number);
        tokio::time::timeout(GRACE, work).await.unwrap_or_else(|_| Err(interrupted(number)))
    }

    /// Fails if [`Self::shield`] has kept a signal.
    pub fn check(&mut self) -> Result<()> {
        self.held.take().map_or(Ok(()), |number| Err(interrupted(number)))
    }
}

pub fn interrupted(number: u8) -> Error {
    error::interrupted(number).with_exit(128 + number)
}

/// Whether SIGHUP was ignored when abx started. Only Linux tells without a system call of our own.
#[cfg(unix)]
fn under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 == 1)
}
