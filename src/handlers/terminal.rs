//! `create`, `connect` and `once --tty`: a remote shell joined to the local terminal, in raw mode.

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

// The E2B CLI's figures.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEP_ALIVE_SECONDS: i64 = 30;
const AFTER_EXIT_SECONDS: i64 = 1;

/// Undoes what a full-screen program may have left on: the alternate screen, a hidden cursor,
/// colours, mouse and focus reports, bracketed paste and application keys.
const RESET_MODES: &str = "\x1b[?1049l\x1b[?25h\x1b[0m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>";

pub async fn create(
    ctx: &Context,
    template: &TemplateRef,
    lifecycle: Lifecycle,
    session: Session,
) -> Result<()> {
    ctx.require(Feature::Pty)?;
    let (screen, service, mut signals) = (Screen::find(ctx)?, ctx.service()?, Signals::listen()?);
    let created = signals
        .shield(lifecycle::create(ctx, template, &lifecycle, &Pairs::new()))
        .await?;
    let sandbox = service.sandbox(&created)?;
    let set_timeout = async |unless_given| -> Result<()> {
        let timeout = Some(lifecycle.timeout.unwrap_or(unless_given));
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
    let outcome = visit(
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

pub async fn connect(ctx: &Context, sandbox: &SandboxRef, session: Session) -> Result<()> {
    let screen = Screen::find(ctx)?;
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let (title, renewals) = (
        format!("sandbox {}", sandbox.id),
        lifecycle::keep_alive(ctx, &sandbox.id, LIFETIME),
    );
    visit(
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

/// The banners are the E2B CLI's stdout, and so are not translated.
async fn visit(
    ctx: &Context,
    screen: Screen,
    sandbox: &Sandbox,
    session: Session,
    title: &str,
    renewals: impl Future<Output = Infallible>,
    signals: &mut Signals,
) -> Result<()> {
    let is_own_cloud = ctx
        .settings()?
        .get(Key::ApiUrl)?
        .or(ctx.settings()?.get(Key::Domain)?)
        .is_none();
    if let Some(dashboard) = ctx.provider()?.dashboard.filter(|_| is_own_cloud) {
        screen.write(&format!(
            "Dashboard: {}\n",
            dashboard.replace("{sandbox}", &sandbox.id)
        ));
    }
    screen.write(&format!("Terminal connecting to {title}\n"));
    let (resizes, running) = (
        resizes()?,
        signals
            .shield(open(sandbox, &["-i", "-l"], session))
            .await?,
    );
    let handle = running.handle.clone();
    let outcome = tokio::select! {
        outcome = join(ctx, screen, running, resizes, signals, Duration::MAX) => outcome,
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
    // To the E2B CLI a shell that was interrupted or killed is no failure.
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

/// Returns the command's status.
pub async fn run_command(
    ctx: &Context,
    screen: Screen,
    sandbox: &Sandbox,
    command: &[String],
    session: Session,
    timeout: Option<Duration>,
    signals: &mut Signals,
) -> Result<u8> {
    let (line, resizes) = (
        as_operand(crate::base::shell::command_line(command)),
        resizes()?,
    );
    let running = signals
        .shield(open(sandbox, &["-l", "-c", &line], session))
        .await?;
    let handle = running.handle.clone();
    let outcome = join(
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

async fn open(sandbox: &Sandbox, args: &[&str], session: Session) -> Result<Running> {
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

/// Joins the two terminals until the remote one closes, and then puts ours back as it was.
async fn join(
    ctx: &Context,
    screen: Screen,
    mut running: Running,
    resizes: impl AsyncFnMut(),
    signals: &mut Signals,
    timeout: Duration,
) -> Result<u8> {
    let (handle, _raw_mode) = (running.handle.clone(), RawMode::enter()?);
    let outcome = signals
        .race(async {
            tokio::select! {
                status = draw(&mut running, screen) => status,
                failed = send_keys(ctx, &handle) => failed,
                never = follow_size(&handle, resizes) => match never {},
                () = tokio::time::sleep(timeout) => Ok(TIMED_OUT),
            }
        })
        .await;
    // A program that left by itself has tidied the screen; one that was killed or lost has not.
    if matches!(outcome, Err(_) | Ok(TIMED_OUT | 128..)) {
        screen.write(RESET_MODES);
    }
    outcome
}

async fn draw(running: &mut Running, screen: Screen) -> Result<u8> {
    let mut writer = Writer::start()?;
    loop {
        match running.next().await? {
            Event::Output(_, bytes) => writer.write(screen.0, bytes).await?,
            Event::End(status) => return writer.finish().await.map(|()| status),
        }
    }
}

/// Keys typed during one round trip go together in the next. Returns only when the terminal is gone.
async fn send_keys(ctx: &Context, handle: &Handle) -> Result<u8> {
    let (mut reader, timeout) = (Reader::start()?, handle.sandbox.transport().timeout());
    while let Ok(Some(keys)) = reader.next(64 << 10).await {
        let sent = tokio::time::timeout(timeout, handle.type_keys(keys)).await;
        let sent = sent.unwrap_or_else(|_| Err(error::stream_silent(timeout.as_secs_f64())));
        if let Some(cause) = sent.err().filter(|error| !error.has_status(404)) {
            ctx.out.warn(messages::keys_lost(cause));
        }
    }
    Err(crate::ui::signals::interrupted(1))
}

#[cfg(unix)]
fn resizes() -> Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut changes = signal(SignalKind::window_change()).map_err(error::system_failure)?;
    Ok(async move || _ = changes.recv().await)
}

#[cfg(not(unix))]
fn resizes() -> Result<impl AsyncFnMut()> {
    Ok(async || {
        let before = size();
        while size() == before {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    })
}

async fn follow_size(handle: &Handle, mut changed: impl AsyncFnMut()) -> Infallible {
    loop {
        changed().await;
        if let Err(cause) = handle.resize(size()).await {
            handle.sandbox.transport().out().debug(cause);
        }
    }
}

fn size() -> (u16, u16) {
    terminal::size()
        .ok()
        .filter(|(columns, rows)| *columns > 0 && *rows > 0)
        .unwrap_or((80, 24))
}

/// The stream that the terminal is drawn on: stderr under `--json`, whose stdout is one document.
#[derive(Clone, Copy)]
pub struct Screen(Channel);

impl Screen {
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

    /// A terminal that has hung up needs no banner.
    fn write(self, text: &str) {
        _ = match self.0 {
            Channel::Stdout => io::stdout()
                .write_all(text.as_bytes())
                .and_then(|()| io::stdout().flush()),
            Channel::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}
