//! Interactive sessions, for `create`, `connect` and `once --tty`. A shell runs on a
//! pseudo-terminal in the sandbox while the local terminal is in raw mode: keys and size changes go
//! to the shell, and its output is drawn here. `create` and `connect` match the CLI of E2B, the
//! sandbox service whose API abx uses.

use std::{
    convert::Infallible,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use crossterm::terminal;

use super::stdio::{Reader, Writer};
use crate::{
    base::{
        Result, error, messages,
        results::TerminalSession,
        values::{Pairs, SandboxRef, TemplateRef},
    },
    client::{
        LIFETIME, Sandbox,
        api::types::Lifetime,
        process::{Channel, Event, Handle, Launch, Running},
    },
    config::Key,
    context::Context,
    ops::sandbox::{
        lifecycle::{self, Lifecycle, Session},
        process_tree::{TIMED_OUT, as_operand},
    },
    providers::Feature,
    ui::{prompt::RawMode, signals::Signals},
};

// These values match the E2B CLI. `create` renews its sandbox while the shell is open, and then
// lets it expire. A `--timeout` replaces both lifetimes.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEP_ALIVE_SECONDS: i64 = 30;
const AFTER_EXIT_SECONDS: i64 = 1;

/// Escape sequences that undo what a full-screen program may have left on: the alternate screen, a
/// hidden cursor, colours, mouse and focus reports, bracketed paste and application keys.
const RESET_MODES: &str = "\x1b[?1049l\x1b[?25h\x1b[0m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>";

/// Creates a sandbox and opens a shell in it. The sandbox is left to expire when the shell exits.
pub async fn create(
    ctx: &Context,
    template: &TemplateRef,
    lifecycle: Lifecycle,
    session: Session,
) -> Result<()> {
    ctx.require(Feature::Pty)?;
    let screen = Screen::find(ctx)?;
    let service = ctx.service()?;
    let mut signals = Signals::listen()?;
    let created = signals
        .shield(lifecycle::create(ctx, template, &lifecycle, &Pairs::new()))
        .await?;
    let sandbox = service.sandbox(&created)?;
    let set_timeout = async |default_seconds| -> Result<()> {
        let timeout = Some(lifecycle.timeout.unwrap_or(default_seconds));
        Ok(service
            .api
            .set_sandbox_timeout(&sandbox.id, &Lifetime { timeout })
            .await
            .map(drop)?)
    };
    let renewals = lifecycle::renew_every(ctx, &sandbox.id, KEEP_ALIVE_INTERVAL, async || {
        set_timeout(KEEP_ALIVE_SECONDS).await
    });
    let title = format!("template {template} with sandbox ID {}", sandbox.id);
    let outcome = run_shell(
        ctx,
        screen,
        &sandbox,
        session,
        &title,
        renewals,
        &mut signals,
    )
    .await;
    if let Some(cause) = signals
        .shield(set_timeout(AFTER_EXIT_SECONDS))
        .await
        .err()
        .filter(|error| !error.has_status(404))
    {
        ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
    }
    outcome
}

/// Opens a shell in an existing sandbox, and keeps the sandbox alive meanwhile.
pub async fn connect(ctx: &Context, sandbox: &SandboxRef, session: Session) -> Result<()> {
    let screen = Screen::find(ctx)?;
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let title = format!("sandbox {}", sandbox.id);
    let renewals = lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME);
    run_shell(
        ctx,
        screen,
        &sandbox,
        session,
        &title,
        renewals,
        &mut Signals::listen()?,
    )
    .await
}

/// Runs a login shell between an opening and a closing banner, and sets abx's exit status.
/// `renewals` keeps the sandbox alive. The banners match the E2B CLI's stdout, so they are not
/// translated.
async fn run_shell(
    ctx: &Context,
    screen: Screen,
    sandbox: &Sandbox,
    session: Session,
    title: &str,
    renewals: impl Future<Output = Infallible>,
    signals: &mut Signals,
) -> Result<()> {
    let uses_default_endpoint = ctx
        .settings()?
        .get(Key::ApiUrl)?
        .or(ctx.settings()?.get(Key::Domain)?)
        .is_none();
    if let Some(dashboard) = ctx.provider()?.dashboard.filter(|_| uses_default_endpoint) {
        screen.write(&format!(
            "Dashboard: {}\n",
            dashboard.replace("{sandbox}", &sandbox.id)
        ));
    }
    screen.write(&format!("Terminal connecting to {title}\n"));
    let resizes = watch_resizes()?;
    let running = signals
        .shield(start_bash(sandbox, &["-i", "-l"], session))
        .await?;
    let handle = running.handle.clone();
    let outcome = tokio::select! {
        outcome = attach(ctx, screen, running, resizes, signals, Duration::MAX) => outcome,
        never = renewals => match never {},
    };
    screen.write("\n");
    if matches!(outcome, Ok(130)) {
        ctx.out.status(&messages::terminal_killed());
    }
    screen.write(&format!("Closing terminal connection to {title}\n"));
    if outcome.is_err() {
        handle.abandon().await;
    }

    let status = outcome?;
    // Like the E2B CLI, treat a shell that was interrupted (130) or killed (137) as a success.
    ctx.out.set_exit(if matches!(status, 130 | 137) {
        0
    } else {
        status
    });
    let result = TerminalSession {
        sandbox_id: sandbox.id.to_string(),
        exit_code: status.into(),
    };
    if ctx.out.is_json() {
        ctx.out.json(&result)
    } else {
        Ok(())
    }
}

/// Runs a command on a pseudo-terminal for `once --tty`, and returns its exit status.
pub async fn run_command(
    ctx: &Context,
    screen: Screen,
    sandbox: &Sandbox,
    command: &[String],
    session: Session,
    timeout: Option<Duration>,
    signals: &mut Signals,
) -> Result<u8> {
    let line = as_operand(crate::base::shell::command_line(command));
    let resizes = watch_resizes()?;
    let running = signals
        .shield(start_bash(sandbox, &["-l", "-c", &line], session))
        .await?;
    let handle = running.handle.clone();
    let outcome = attach(
        ctx,
        screen,
        running,
        resizes,
        signals,
        timeout.unwrap_or(Duration::MAX),
    )
    .await;
    if matches!(outcome, Err(_) | Ok(TIMED_OUT)) {
        handle.abandon().await;
    }
    let status = outcome?;
    if ctx.out.is_json() {
        ctx.out.json(&TerminalSession {
            sandbox_id: sandbox.id.to_string(),
            exit_code: status.into(),
        })?;
    }
    Ok(status)
}

/// Starts bash on a pseudo-terminal of the same size as the local terminal.
async fn start_bash(sandbox: &Sandbox, args: &[&str], session: Session) -> Result<Running> {
    let defaults = [
        ("TERM", "xterm-256color"),
        ("LANG", "C.UTF-8"),
        ("LC_ALL", "C.UTF-8"),
    ];
    let env = defaults
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into_iter()
        .chain(session.env)
        .collect();
    let launch = Launch {
        program: "/bin/bash".into(),
        args: args.iter().map(|word| (*word).into()).collect(),
        env,
        cwd: session.cwd,
        terminal: Some(size()),
        ..Launch::default()
    };
    sandbox.as_user(session.user.as_deref()).start(launch).await
}

/// Connects the local terminal to the remote one until the program exits, times out or is
/// interrupted. Then restores the local terminal and returns the exit status.
async fn attach(
    ctx: &Context,
    screen: Screen,
    mut running: Running,
    resizes: impl AsyncFnMut(),
    signals: &mut Signals,
    timeout: Duration,
) -> Result<u8> {
    let handle = running.handle.clone();
    let _raw_mode = RawMode::enter()?;
    let outcome = signals
        .race(async {
            tokio::select! {
                status = copy_output(&mut running, screen) => status,
                failed = send_keys(ctx, &handle) => failed,
                never = forward_resizes(&handle, resizes) => match never {},
                () = tokio::time::sleep(timeout) => Ok(TIMED_OUT),
            }
        })
        .await;
    // A program that exits normally restores the screen itself. One that was killed or disconnected
    // could not, so do it here.
    if matches!(outcome, Err(_) | Ok(TIMED_OUT | 128..)) {
        screen.write(RESET_MODES);
    }
    outcome
}

/// Draws the program's output until it exits, and returns its exit status.
async fn copy_output(running: &mut Running, screen: Screen) -> Result<u8> {
    let mut writer = Writer::start()?;
    loop {
        match running.next().await? {
            Event::Output(_, bytes) => writer.write(screen.0, bytes).await?,
            Event::End(status) => return writer.finish().await.map(|()| status),
        }
    }
}

/// Forwards keystrokes. Keys typed during one round trip are sent together in the next. Returns
/// only when the local terminal is gone, which it reports as SIGHUP.
async fn send_keys(ctx: &Context, handle: &Handle) -> Result<u8> {
    let mut reader = Reader::start()?;
    let timeout = handle.sandbox.transport().timeout();
    while let Ok(Some(keys)) = reader.next(64 << 10).await {
        let sent = tokio::time::timeout(timeout, handle.type_keys(keys)).await;
        let sent = sent.unwrap_or_else(|_| Err(error::stream_silent(timeout.as_secs_f64())));
        if let Some(cause) = sent.err().filter(|error| !error.has_status(404)) {
            ctx.out.warn(messages::keys_lost(cause));
        }
    }
    Err(crate::ui::signals::interrupted(1))
}

/// Returns a function that waits for the local terminal's next change of size.
#[cfg(unix)]
fn watch_resizes() -> Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut changes = signal(SignalKind::window_change()).map_err(error::system_failure)?;
    Ok(async move || _ = changes.recv().await)
}

#[cfg(not(unix))]
fn watch_resizes() -> Result<impl AsyncFnMut()> {
    Ok(async || {
        let before = size();
        while size() == before {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    })
}

async fn forward_resizes(handle: &Handle, mut changed: impl AsyncFnMut()) -> Infallible {
    loop {
        changed().await;
        if let Err(cause) = handle.resize(size()).await {
            handle.sandbox.transport().out().debug(cause);
        }
    }
}

/// Returns the local terminal's columns and rows, or 80 by 24 if they are unknown.
fn size() -> (u16, u16) {
    terminal::size()
        .ok()
        .filter(|(columns, rows)| *columns > 0 && *rows > 0)
        .unwrap_or((80, 24))
}

/// The stream that the remote terminal is drawn on. Under `--json` it is stderr, because stdout
/// must hold only the JSON document.
#[derive(Clone, Copy)]
pub struct Screen(Channel);

impl Screen {
    /// Chooses the stream, and fails unless both it and stdin are terminals.
    pub fn find(ctx: &Context) -> Result<Self> {
        let (channel, is_terminal) = match ctx.out.is_json() {
            true => (Channel::Stderr, io::stderr().is_terminal()),
            false => (Channel::Stdout, io::stdout().is_terminal()),
        };
        if is_terminal && io::stdin().is_terminal() {
            Ok(Self(channel))
        } else {
            Err(error::terminal_needed())
        }
    }

    /// Writes a banner or an escape sequence. Errors are ignored, because a terminal that has hung
    /// up needs neither.
    fn write(self, text: &str) {
        _ = match self.0 {
            Channel::Stdout => io::stdout()
                .write_all(text.as_bytes())
                .and_then(|()| io::stdout().flush()),
            Channel::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}
