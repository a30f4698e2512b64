//! Answers a shell's question `abx --complete=CURRENT WORD...` with one candidate to a line, a tab
//! and its description. Installed scripts outlive a release, so that form must not change.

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

/// By shell: the script, and the file that the shell loads it from.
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
/// The answer that leaves the word to the shell's own completion of paths.
const FILES: &str = ":files";
/// How long the prompt may wait for a provider.
const PATIENCE: Duration = Duration::from_secs(1);

/// `None` for an ordinary command line.
pub(super) fn answer(words: &[OsString]) -> Option<ExitCode> {
    let (first, before) = words.split_first()?;
    let (first, mut before) = (first.to_string_lossy(), before.to_vec());
    let current = first.strip_prefix("--complete=")?;
    let (lead, current) = match current.split_once('=') {
        Some((option, value)) if option.starts_with("--") => {
            before.push(option.into());
            (format!("{option}="), value)
        }
        _ => (String::new(), current),
    };
    let scan = Scan::new(before);
    Lang::choose(scan.value("lang")).make_current();
    let out = Style {
        json: false,
        quiet: true,
        color: false,
        level: Level::Error,
        profile: Profile::Native,
    };
    let out = Arc::new(Out::new(out));
    let lines: String = match candidates(&scan, current, &out) {
        None => FILES.into(),
        Some(found) => {
            let matching = found
                .into_iter()
                .filter(|(word, _)| word.starts_with(current));
            matching
                .map(|(word, about)| format!("{lead}{word}\t{}\n", printable(&about)))
                .collect()
        }
    };
    Some(if lines.is_empty() || out.print(&lines).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// `None` stands for paths.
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

/// On a thread that is left behind, since a file or a name lookup may block where no timer reaches.
fn look_up(kind: Suggestions, scan: &Scan, out: Arc<Out>) -> Option<Vec<Candidate>> {
    let options = Vec::from_iter(
        scan.value("provider")
            .map(|id| (Key::Provider, id.to_owned())),
    );
    let (sender, found) = mpsc::channel();
    let ask = move || {
        let (ctx, runtime) = (
            Context::new(out, options, Default::default()),
            super::runtime().ok()?,
        );
        sender
            .send(runtime.block_on(suggestions::of(&ctx, kind)).ok()?)
            .ok()
    };
    thread::Builder::new().spawn(ask).ok()?;
    found.recv_timeout(PATIENCE).ok()
}
