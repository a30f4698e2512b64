//! Asks the user questions on behalf of commands: confirmations, text, secrets and choices from a
//! list. When no terminal is attached, confirmations and choices fail promptly, so a script does
//! not hang on them.

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    time::Duration,
};

use crossterm::terminal;
use unicode_width::UnicodeWidthStr;

use super::{Out, signals::Signals};
use crate::base::{Result, error, messages};

/// How long to wait for a confirmation on piped stdin. A pipe may supply the answer, but an idle
/// one must not block the command.
const PIPE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_ANSWER_BYTES: usize = 16 << 10;

/// Asks for confirmation as [`confirm`] does, unless `--yes` was given.
pub async fn confirm_unless(yes: bool, out: &Out, question: &str) -> Result<()> {
    if yes {
        Ok(())
    } else {
        confirm(out, question).await
    }
}

/// Asks a yes-or-no question and returns the answer. Unlike in [`confirm`], "no" is not an error.
pub async fn agrees(out: &Out, question: &str) -> Result<bool> {
    let answer = read_answer(out, question).await?;
    Ok(["y", "yes", "是"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Asks a yes-or-no question, and aborts the command unless the answer is yes.
pub(crate) async fn confirm(out: &Out, question: &str) -> Result<()> {
    if agrees(out, question).await? {
        Ok(())
    } else {
        Err(error::aborted())
    }
}

/// Reads the answer to a confirmation from the terminal, or from piped stdin.
async fn read_answer(out: &Out, question: &str) -> Result<String> {
    if out.is_interactive() {
        ask(
            out,
            &format!("{question} {} ", messages::confirm_choices()),
            false,
        )
        .await
    } else if io::stdin().is_terminal() {
        Err(error::confirmation_needed())
    } else {
        let piped =
            tokio::time::timeout(PIPE_TIMEOUT, tokio::task::spawn_blocking(read_line)).await;
        piped
            .ok()
            .and_then(|joined| joined.ok()?)
            .ok_or_else(error::confirmation_needed)
    }
}

fn read_line() -> Option<String> {
    let mut line = String::new();
    io::stdin()
        .lock()
        .take(1024)
        .read_line(&mut line)
        .ok()
        .filter(|length| *length > 0)
        .map(|_| line)
}

/// What the terminal shows as the user types.
#[derive(Clone, Copy, PartialEq)]
enum Echo {
    Text,
    Asterisks,
    Nothing,
}

/// Asks `question` and returns one trimmed line from the terminal. Ctrl-C and Ctrl-D abort.
pub async fn ask(out: &Out, question: &str, is_secret: bool) -> Result<String> {
    let echo = match is_secret {
        false => Echo::Text,
        true if std::env::var_os("TERM").is_some_and(|term| term == "dumb") => Echo::Nothing,
        true => Echo::Asterisks,
    };
    if echo == Echo::Nothing {
        out.print_to_stderr(&messages::input_not_echoed());
    }
    let mut signals = Signals::listen()?;
    let raw_mode = RawMode::enter()?;
    _ = write!(io::stderr(), "{question}");
    let typed = signals
        .race(async {
            Ok(tokio::task::spawn_blocking(move || edit_line(echo))
                .await
                .ok()
                .flatten())
        })
        .await;
    drop(raw_mode);
    out.print_to_stderr("");
    Ok(typed?.ok_or_else(error::aborted)?.trim().to_owned())
}

/// Returns `given`, the value of `option`. If it was left out, the user picks one of `choices` by
/// name or number.
pub async fn given_or_chosen(
    out: &Out,
    given: Option<String>,
    option: &str,
    choices: &[&str],
) -> Result<String> {
    if given.is_some() || !out.is_interactive() {
        return given.ok_or_else(|| error::nobody_to_ask(option));
    }
    let menu: Vec<_> = choices
        .iter()
        .zip(1..)
        .map(|(choice, number)| format!("{number}) {choice}"))
        .collect();
    loop {
        let typed = ask(out, &messages::ask_choice(option, menu.join("  ")), false).await?;
        let by_number = typed
            .parse::<usize>()
            .ok()
            .and_then(|number| choices.get(number.checked_sub(1)?));
        if let Some(choice) = by_number.or_else(|| {
            choices
                .iter()
                .find(|choice| choice.eq_ignore_ascii_case(&typed))
        }) {
            return Ok((*choice).into());
        }
    }
}

/// Lists `entries` and returns the indexes of those that the user picks. Without a terminal, the
/// error names `argument`, which a script should pass instead.
pub async fn choose_several(out: &Out, argument: &str, entries: &[&str]) -> Result<Vec<usize>> {
    if entries.is_empty() || !out.is_interactive() {
        return if entries.is_empty() {
            Ok(Vec::new())
        } else {
            Err(error::nobody_to_ask(argument))
        };
    }
    entries.iter().zip(1..).for_each(|(entry, number)| {
        out.print_to_stderr(&format!(
            "{number:>3}) {}",
            crate::base::values::printable(entry)
        ))
    });
    loop {
        let typed = ask(out, &messages::ask_numbers(), false).await?;
        let index = |word: &str| {
            word.parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|index| *index < entries.len())
        };
        let indexes: Option<std::collections::BTreeSet<_>> = typed
            .replace(',', " ")
            .split_whitespace()
            .map(index)
            .collect();
        if let Some(indexes) = indexes {
            return Ok(indexes.into_iter().collect());
        }
    }
}

/// Reads one line from a terminal in raw mode, handling the echo and erase keys itself. Returns
/// `None` on Ctrl-C, Ctrl-D, the end of input, or a line that is too long.
fn edit_line(echo: Echo) -> Option<String> {
    let mut line = String::new();
    let mut partial_character = Vec::new();
    let mut keys = io::stdin().lock().bytes().map_while(Result::ok);
    let shown = |text: &str| match echo {
        Echo::Text => text.to_owned(),
        Echo::Asterisks => "*".repeat(text.chars().count()),
        Echo::Nothing => String::new(),
    };
    let erase = |text: &str| "\x08 \x08".repeat(shown(text).width());
    loop {
        let feedback = match keys.next()? {
            b'\r' | b'\n' => return Some(line),
            0x03 | 0x04 => return None,
            0x08 | 0x7f => erase(&line.pop().map(String::from).unwrap_or_default()),
            // Ctrl-U erases the whole line.
            0x15 => erase(&std::mem::take(&mut line)),
            // Skip an escape sequence, such as an arrow key or the markers around pasted text.
            0x1b => {
                if matches!(keys.next()?, b'[' | b'O') {
                    keys.find(|byte| (0x40..=0x7e).contains(byte))?;
                }
                continue;
            }
            byte if byte < 0x20 => continue,
            _ if line.len() > MAX_ANSWER_BYTES => return None,
            byte => {
                partial_character.push(byte);
                let character = match str::from_utf8(&partial_character) {
                    Err(utf8_error) if utf8_error.error_len().is_none() => continue,
                    decoded => decoded.unwrap_or_default().to_owned(),
                };
                partial_character.clear();
                line += &character;
                shown(&character)
            }
        };
        _ = write!(io::stderr(), "{feedback}");
    }
}

/// Keeps the terminal in raw mode, and restores it when dropped.
pub struct RawMode {
    #[cfg(windows)]
    keys: Option<crate::os::windows::ConsoleMode>,
}

impl RawMode {
    pub fn enter() -> Result<Self> {
        terminal::enable_raw_mode().map_err(error::system_failure)?;
        Ok(Self {
            #[cfg(windows)]
            keys: crate::os::windows::ConsoleMode::for_keys(),
        })
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        #[cfg(windows)]
        drop(self.keys.take());
        _ = terminal::disable_raw_mode();
    }
}
