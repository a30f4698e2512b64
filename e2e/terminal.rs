//! Runs a step in a real pseudo-terminal, for prompts and interactive shells. The output goes
//! through a terminal emulator, so a scenario can wait for text on the screen and then type.

use std::{
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    sync::{Arc, Mutex},
    time::Duration,
};

use pty_process::{Size, blocking};
use rustix::process::{Pid, Signal};
use serde::Deserialize;

use crate::{
    Result,
    expect::expand,
    world::{Ran, STEP_LIMIT, World, eventually},
};

/// How long to wait for text on the screen. Node can take a minute to start on a busy machine.
const SCREEN_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Action {
    /// Waits until the screen shows this.
    see: Option<String>,
    /// Resizes the terminal to these columns and rows.
    resize: Option<(u16, u16)>,
    /// A bash line that is run beside the terminal; `$PID` is the step's process.
    beside: Option<String>,
    #[serde(rename = "type")]
    keys: Option<String>,
}

struct Display {
    screen: vt100::Parser,
    transcript: Vec<u8>,
}

/// Runs `script` and performs the actions. The result's stdout is the transcript. It fails if the
/// script leaves the terminal's modes changed.
pub fn run(world: &World, script: &str, actions: &[Action]) -> Result<Ran> {
    let (pty, pts) = blocking::open()?;
    pty.resize(Size::new(24, 80))?;
    let pty = Arc::new(pty);
    let modes_before = modes(&pts)?;
    let command = blocking::Command::new("bash")
        .args(["--norc", "-c", script])
        .env_clear()
        .envs(&world.env);
    let mut command = command.current_dir(world.path("work"));
    if let Some(user) = world.user() {
        command = command.uid(user).gid(user);
    }
    let mut child = command.spawn(pts)?;
    let display = Arc::new(Mutex::new(Display {
        screen: vt100::Parser::new(24, 80, 0),
        transcript: Vec::new(),
    }));
    let watcher = std::thread::spawn({
        let pty = pty.clone();
        let display = display.clone();
        move || {
            let mut buffer = [0; 4096];
            // Linux can report the close before the last output, so an error is read once more.
            let read = |buffer: &mut [u8]| (&*pty).read(buffer).or_else(|_| (&*pty).read(buffer));
            while let Ok(length @ 1..) = read(&mut buffer) {
                let mut display = display.lock().unwrap();
                display.screen.process(&buffer[..length]);
                display.transcript.extend(&buffer[..length]);
            }
        }
    });

    let acted = actions
        .iter()
        .try_for_each(|action| perform(action, world, &pty, &display, child.id()));
    let status = acted.and_then(|()| {
        eventually(STEP_LIMIT, || {
            Ok(child.try_wait()?.ok_or("the step hangs")?)
        })
    });
    if status.is_err() {
        _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
        _ = child.wait();
    }
    _ = eventually(Duration::from_secs(5), || {
        if watcher.is_finished() {
            Ok(())
        } else {
            Err("still open".into())
        }
    });
    let display = display.lock().unwrap();
    let screen = display.screen.screen();
    let stdout = String::from_utf8_lossy(&display.transcript).into_owned();
    let status = status.map_err(|error| format!("{error}\nscreen:\n{}", screen.contents()))?;
    if modes(&*pty)? != modes_before || screen.alternate_screen() || screen.hide_cursor() {
        return Err(format!("the terminal was not restored: {stdout:?}").into());
    }
    Ok(Ran {
        status: status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(-1),
        stdout,
        stderr: String::new(),
    })
}

fn perform(
    action: &Action,
    world: &World,
    mut pty: &blocking::Pty,
    display: &Mutex<Display>,
    pid: u32,
) -> Result {
    if let Some(text) = action.see.as_ref().map(|text| expand(text, &world.env)) {
        let is_shown = || {
            let shown = display.lock().unwrap().screen.screen().contents();
            shown.contains(&text)
                || shown
                    .lines()
                    .map(str::trim_end)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .contains(&text)
        };
        eventually(SCREEN_TIMEOUT, || {
            if is_shown() {
                Ok(())
            } else {
                Err(format!("never saw {text:?}").into())
            }
        })?;
    }
    if let Some((columns, rows)) = action.resize {
        display
            .lock()
            .unwrap()
            .screen
            .screen_mut()
            .set_size(rows, columns);
        pty.resize(Size::new(rows, columns))?;
    }
    if let Some(script) = &action.beside {
        let ran = world.shell(&format!("PID={pid}; {script}"))?;
        if ran.status != 0 {
            return Err(format!("{script} failed: {}{}", ran.stdout, ran.stderr).into());
        }
    }
    Ok(pty.write_all(expand(action.keys.as_deref().unwrap_or_default(), &world.env).as_bytes())?)
}

fn modes(terminal: &impl std::os::fd::AsFd) -> Result<String> {
    let modes = rustix::termios::tcgetattr(terminal)?;
    Ok(format!(
        "{:?} {:?} {:?}",
        modes.input_modes, modes.output_modes, modes.local_modes
    ))
}
