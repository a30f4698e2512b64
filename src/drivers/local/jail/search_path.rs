//! Chooses the default `PATH` of a sandbox's commands, so that they find the toolchains which the
//! host keeps outside the standard directories, such as `/usr/local/go/bin`.

use std::{env, fs, path::PathBuf};

use crate::drivers::local::state::store::Record;

pub const STANDARD: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// A toolchain is a directory in one of these, with a `bin` of its own.
const TOOLCHAIN_PARENTS: [&str; 2] = ["/usr/local", "/opt"];
/// The directories of the caller's `PATH` that the sandbox gets too start with one of these.
const SHARED_PREFIXES: [&str; 3] = ["/usr/local", "/opt", "/nix/store"];

/// Returns the `PATH` for a sandbox. Call it in the process that the user started, whose own `PATH`
/// says which toolchains come first. `hidden` are the directories that the sandbox cannot see.
pub fn choose(record: &Record, hidden: &[PathBuf]) -> String {
    if record.image.is_some() {
        return STANDARD.into();
    }
    let is_shared = |path: &PathBuf| {
        let is_hidden =
            |directory: &PathBuf| directory.parent().is_some() && path.starts_with(directory);
        SHARED_PREFIXES
            .iter()
            .any(|prefix| path.starts_with(prefix))
            && !hidden.iter().any(is_hidden)
    };
    let standard: Vec<_> = env::split_paths(STANDARD).collect();
    let callers = env::var_os("PATH").unwrap_or_default();
    let preferred = env::split_paths(&callers)
        .filter(|path| path.is_absolute())
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| is_shared(path) && !standard.contains(path));
    let installed = TOOLCHAIN_PARENTS
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let mut others: Vec<_> = installed
        .map(|entry| entry.path().join("bin"))
        .filter(|path| is_shared(path) && path.is_dir())
        .collect();
    others.sort();

    let mut directories: Vec<String> = Vec::new();
    for path in preferred.chain(standard.clone()).chain(others) {
        if let Some(path) = path.to_str().filter(|path| !path.contains(':'))
            && !directories.iter().any(|known| known == path)
        {
            directories.push(path.into());
        }
    }
    directories.join(":")
}
