//! Paths on this machine, in the forms that other programs accept on each system.

use std::{
    env, io,
    path::{Path, PathBuf},
};

pub trait RealPath {
    /// Like `canonicalize`, but on Windows without the prefix `\\?\`, which git and Docker refuse.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Resolves the symbolic links in as much of `path` as exists.
pub fn resolved(path: &Path) -> PathBuf {
    let resolve = |ancestor: &Path| {
        let real = ancestor.real_path().ok()?;
        Some(real.join(path.strip_prefix(ancestor).ok()?))
    };
    let found = path.ancestors().find_map(resolve);
    found.map_or_else(|| path.into(), |found| found.components().collect())
}

/// Returns the absolute path of a program. A bare name is searched for in the absolute directories
/// of `PATH`.
pub fn find_program(program: &Path) -> Option<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let places: Vec<_> = match program.components().count() {
        1 => env::split_paths(&search_path)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(program))
            .collect(),
        _ => std::path::absolute(program).into_iter().collect(),
    };
    let extensions =
        cfg!(windows).then(|| env::var("PATHEXT").unwrap_or(".COM;.EXE;.BAT;.CMD".into()));
    let spellings = |path| spellings(path, extensions.as_deref());
    places
        .into_iter()
        .flat_map(spellings)
        .find(|path| path.is_file())
}

/// Returns the names that a program may have. Windows runs only a file with one of its `extensions`,
/// and npm puts a shell script that has none beside each `.cmd` file.
fn spellings(path: PathBuf, extensions: Option<&str>) -> Vec<PathBuf> {
    let Some(extensions) = extensions else {
        return vec![path];
    };
    let extensions = extensions
        .split(';')
        .filter_map(|text| text.strip_prefix('.'));
    let own = path.extension().unwrap_or_default();
    if extensions
        .clone()
        .any(|known| own.eq_ignore_ascii_case(known))
    {
        return vec![path];
    }
    extensions
        .map(|known| path.with_added_extension(known))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_a_program_needs_a_listed_extension() {
        let on_windows = |name: &str| spellings(name.into(), Some(".EXE;.CMD;"));
        assert_eq!(on_windows("qwen"), ["qwen.EXE", "qwen.CMD"].map(Path::new));
        assert_eq!(
            on_windows("py3.1"),
            ["py3.1.EXE", "py3.1.CMD"].map(Path::new)
        );
        assert_eq!(on_windows("qwen.cmd"), [Path::new("qwen.cmd")]);
    }
}
