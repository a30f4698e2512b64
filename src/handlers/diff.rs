//! The handler of `abx diff`. In a pipe it writes a patch byte for byte, for `git apply`. On a
//! terminal it colours the patch, spells out the control characters that a sandbox may have put in
//! it, and shows it in a pager.

use std::{
    io::{self, IsTerminal, Write},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::builder::styling::{AnsiColor, Style};

use crate::{
    base::{
        Result, messages,
        results::{ChangeKind, ChangedFile, Changes},
        values::{SandboxRef, printable},
    },
    context::Context,
    ops::workspace::diff::{self, Diff, Patch},
    ui::{signals::Signals, table, write_error},
};

pub async fn print(
    ctx: &Context,
    sandbox: &SandboxRef,
    paths: &[String],
    stat: bool,
) -> Result<()> {
    let is_for_a_person = io::stdout().is_terminal() && !ctx.out.is_json();
    let patch = match (stat, is_for_a_person) {
        (true, _) => Patch::None,
        (false, true) => Patch::ToRead,
        (false, false) => Patch::ToApply,
    };
    let mut signals = Signals::listen()?;
    let diff = signals
        .race(diff::compare(ctx, sandbox, paths, patch))
        .await?;
    drop(signals);
    if ctx.out.is_json() {
        return ctx.out.json(&document(diff, patch));
    }
    match patch {
        _ if diff.files.is_empty() && is_for_a_person => ctx.out.status(&messages::no_changes()),
        _ if diff.files.is_empty() => {}
        Patch::None => ctx.out.print(&summary(&diff.files))?,
        Patch::ToRead => page(&for_terminal(&diff.patch, ctx.out.colors_stdout()))?,
        Patch::ToApply => write_to_stdout(&diff.patch)?,
    }
    diff::point_out(ctx, &diff);
    Ok(())
}

fn document(diff: Diff, wanted: Patch) -> Changes {
    let (patch, encoding) = match String::from_utf8(diff.patch) {
        Ok(text) => (text, "utf-8"),
        Err(error) => (BASE64_STANDARD.encode(error.as_bytes()), "base64"),
    };
    Changes {
        files: diff.files,
        patch: (wanted != Patch::None).then_some(patch),
        patch_encoding: (wanted != Patch::None).then(|| encoding.into()),
    }
}

/// Returns a line for each file, and a line of totals.
pub(super) fn summary(files: &[ChangedFile]) -> String {
    let row = |file: &ChangedFile| {
        let letter = match file.change {
            ChangeKind::Added => "A",
            ChangeKind::Modified => "M",
            ChangeKind::Deleted => "D",
            ChangeKind::Renamed => "R",
        };
        let path = match &file.old_path {
            Some(old) => format!("{old} -> {}", file.path),
            None => file.path.clone(),
        };
        let counts = match file.binary {
            true => messages::binary_file(),
            false => format!("+{} -{}", file.additions, file.deletions),
        };
        vec![format!("{letter} {}", printable(&path)), counts]
    };
    let rows: Vec<_> = files.iter().map(row).collect();
    let additions: i64 = files.iter().map(|file| file.additions).sum();
    let deletions: i64 = files.iter().map(|file| file.deletions).sum();
    table::align(&rows) + &messages::change_totals(files.len(), additions, deletions)
}

fn for_terminal(patch: &[u8], has_color: bool) -> String {
    let mut text = String::new();
    let mut is_in_header = false;
    for line in String::from_utf8_lossy(patch).split_terminator('\n') {
        is_in_header = line.starts_with("diff ") || is_in_header && !line.starts_with('@');
        let style = match line.chars().next() {
            _ if !has_color => Style::new(),
            _ if is_in_header => Style::new().bold(),
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        let parts: Vec<_> = line.split('\t').map(printable).collect();
        text += &format!("{style}{}{style:#}\n", parts.join("\t"));
    }
    text
}

/// Shows `text` in the program that `PAGER` names, or in `less`. Without either it prints the text.
fn page(text: &str) -> Result<()> {
    let mut command = match std::env::var("PAGER") {
        Ok(line) if line.trim().is_empty() => return write_to_stdout(text.as_bytes()),
        Ok(line) => {
            let mut shell = Command::new("sh");
            shell.args(["-c", &line]);
            shell
        }
        Err(_) => Command::new("less"),
    };
    // As git does: show colours, and do not page what fits on one screen.
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    // Ctrl-C belongs to the pager. If abx ended first, the shell and the pager would share the keys.
    let mut signals = Signals::listen()?;
    let Ok(mut pager) = command.stdin(Stdio::piped()).spawn() else {
        return write_to_stdout(text.as_bytes());
    };
    if let Some(mut stdin) = pager.stdin.take() {
        // The write fails when the person leaves the pager early.
        _ = stdin.write_all(text.as_bytes());
    }
    let status = pager.wait().map_err(write_error)?;
    _ = signals.check();
    match status.code() {
        // The shell did not find the pager.
        Some(126 | 127) => write_to_stdout(text.as_bytes()),
        _ => Ok(()),
    }
}

fn write_to_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    written.map_err(write_error)
}
