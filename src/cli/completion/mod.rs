//! Shell completion. The scripts in `SCRIPTS` run `abx --complete=CURRENT WORD...`, where `CURRENT`
//! is the word being typed and the others come before it. `cli::main` passes that request here.
//!
//! The reply has one line for each candidate: the word, a tab and its description. Users keep
//! installed scripts across releases, so this protocol must not change.

use std::{ffi::OsString, process::ExitCode, sync::Arc, sync::mpsc, thread, time::Duration};

mod suggestions;

use super::{completion::suggestions::Candidate, scan::Scan, tree::GLOBAL_OPTIONS};
use crate::{
    args::{Arg, Suggestions},
    base::{Lang, values::printable},
    config::Key,
    context::Context,
    ui::{
        Out, Profile,
        out::{Level, Style},
    },
};

/// Each shell's name, its script, and the name of the file that it loads the script from.
pub const SCRIPTS: [(&str, &str, &str); 4] = [
    (
        "bash",
        include_str!("../../../spec/scaffolds/completion/abx.bash"),
        "abx.bash",
    ),
    (
        "zsh",
        include_str!("../../../spec/scaffolds/completion/abx.zsh"),
        "_abx",
    ),
    (
        "fish",
        include_str!("../../../spec/scaffolds/completion/abx.fish"),
        "abx.fish",
    ),
    (
        "powershell",
        include_str!("../../../spec/scaffolds/completion/abx.ps1"),
        "abx.ps1",
    ),
];
/// The reply that tells the script to use the shell's own completion of paths.
const FILES: &str = ":files";
/// How long the user's prompt may be blocked while a provider is asked for candidates.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

/// Prints the reply to a `--complete=` request. Returns `None` for any other command line.
pub(super) fn handle_request(words: &[OsString]) -> Option<ExitCode> {
    let (first, before) = words.split_first()?;
    let first = first.to_string_lossy();
    let mut before = before.to_vec();
    let current = first.strip_prefix("--complete=")?;
    // For `--option=value`, complete the value, and put `--option=` back before each candidate.
    let (option_prefix, current) = match current.split_once('=') {
        Some((option, value)) if option.starts_with("--") => {
            before.push(option.into());
            (format!("{option}="), value)
        }
        _ => (String::new(), current),
    };
    let scan = Scan::new(before);
    Lang::choose(scan.value("lang")).make_current();
    let style = Style {
        json: false,
        quiet: true,
        color: false,
        level: Level::Error,
        profile: Profile::Native,
    };
    let out = Arc::new(Out::new(style));
    let lines: String = match candidates(&scan, current, &out) {
        None => FILES.into(),
        Some(found) => {
            let matching = found
                .into_iter()
                .filter(|(word, _)| word.starts_with(current));
            matching
                .map(|(word, about)| format!("{option_prefix}{word}\t{}\n", printable(&about)))
                .collect()
        }
    };
    Some(if lines.is_empty() || out.print(&lines).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Returns the candidates for the next word, or `None` if the shell should complete a path.
fn candidates(scan: &Scan, current: &str, out: &Arc<Out>) -> Option<Vec<Candidate>> {
    Some(match scan.expected {
        _ if scan.unknown.is_some() => Vec::new(),
        _ if scan.takes_options && current.starts_with('-') => {
            let shown = scan
                .command
                .args
                .iter()
                .chain(GLOBAL_OPTIONS)
                .filter(|arg| !arg.hidden && arg.long.is_some());
            shown
                .map(|arg| (arg.label(), arg.help.get().into()))
                .collect()
        }
        Some(Arg {
            suggests: Some(Suggestions::Files),
            ..
        }) => return None,
        Some(Arg {
            suggests: Some(kind),
            ..
        }) => look_up(*kind, scan, out.clone()).unwrap_or_default(),
        Some(arg) => arg
            .choices
            .iter()
            .map(|choice| ((*choice).into(), String::new()))
            .collect(),
        None => scan
            .command
            .children()
            .map(|(name, child)| (name.into(), child.about.get().into()))
            .collect(),
    })
}

/// Fetches candidates, giving up after `LOOKUP_TIMEOUT`. The work runs on a thread that is never
/// joined, because an async timeout cannot interrupt a blocked file read or DNS lookup.
fn look_up(kind: Suggestions, scan: &Scan, out: Arc<Out>) -> Option<Vec<Candidate>> {
    let options = Vec::from_iter(
        scan.value("provider")
            .map(|id| (Key::Provider, id.to_owned())),
    );
    let (sender, receiver) = mpsc::channel();
    let fetch = move || {
        let ctx = Context::new(out, options, Default::default());
        let runtime = super::runtime().ok()?;
        sender
            .send(runtime.block_on(suggestions::list(&ctx, kind)).ok()?)
            .ok()
    };
    thread::Builder::new().spawn(fetch).ok()?;
    receiver.recv_timeout(LOOKUP_TIMEOUT).ok()
}
