//! Tests `apply`'s merge against `git merge`, on random edits to real repositories.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::{
    git::Git,
    merge::{self, Merge, Prepared},
    receive,
    repository::Repository,
    send::Packed,
};
use crate::base::{Result, error};

/// `a` and `d` are each a file in one place and a directory in another.
const PATHS: [&str; 8] = ["a", "b", "c", "d/e", "d/f", "g/h/i", "a/j", "d"];
const FIRST_FILES: usize = 6;
const LINES: usize = 12;

#[derive(Clone, Debug)]
enum Edit {
    ChangeLine(usize, usize),
    Write(usize),
    Delete(usize),
    Rename(usize, usize),
    MakeExecutable(usize),
    Link(usize),
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let path = || 0..PATHS.len();
    let edit = prop_oneof![
        8 => (0..3_usize, 0..LINES).prop_map(|(path, line)| Edit::ChangeLine(path, line)),
        2 => path().prop_map(Edit::Write),
        1 => path().prop_map(Edit::Delete),
        2 => (path(), path()).prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => path().prop_map(Edit::MakeExecutable),
        1 => path().prop_map(Edit::Link),
    ];
    prop::collection::vec(edit, 1..4)
}

/// Makes way for a file at `path`, whatever is there or above it.
fn clear(top: &Path, path: &str) -> PathBuf {
    for parent in Path::new(path).ancestors().collect::<Vec<_>>().iter().rev() {
        _ = fs::remove_file(top.join(parent));
    }
    let path = top.join(path);
    _ = fs::remove_dir_all(&path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}

fn edit(top: &Path, side: &str, edits: &[Edit]) {
    for edit in edits {
        let files = files(top);
        let text = |path: usize| {
            let (mode, text) = files.get(Path::new(PATHS[path]))?;
            (*mode != "link").then_some(text)
        };
        match *edit {
            Edit::ChangeLine(path, line) if let Some(text) = text(path) => {
                let changed = text.replace(&format!("line {line}."), &format!("{side} {line}."));
                fs::write(top.join(PATHS[path]), changed).unwrap();
            }
            Edit::Write(path) => fs::write(clear(top, PATHS[path]), side).unwrap(),
            Edit::Delete(path) => _ = clear(top, PATHS[path]),
            Edit::Rename(from, to) if let Some(text) = text(from) => {
                clear(top, PATHS[from]);
                fs::write(clear(top, PATHS[to]), text).unwrap();
            }
            Edit::MakeExecutable(path) if text(path).is_some() => {
                let mode = PermissionsExt::from_mode(0o755);
                fs::set_permissions(top.join(PATHS[path]), mode).unwrap();
            }
            Edit::Link(path) => symlink("g", clear(top, PATHS[path])).unwrap(),
            _ => {}
        }
    }
}

/// Returns the kind and the contents of each file, without `.git`.
fn files(top: &Path) -> BTreeMap<PathBuf, (&'static str, String)> {
    let entries = walkdir::WalkDir::new(top).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != ".git");
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path();
        let found = match fs::read_link(path) {
            Ok(target) => ("link", target.display().to_string()),
            Err(_) if entry.metadata().unwrap().permissions().mode() & 0o100 != 0 => {
                ("program", fs::read_to_string(path).unwrap())
            }
            Err(_) => ("file", fs::read_to_string(path).unwrap()),
        };
        (path.strip_prefix(top).unwrap().to_owned(), found)
    };
    entries
        .map(Result::unwrap)
        .filter(|entry| !entry.file_type().is_dir())
        .map(describe)
        .collect()
}

/// A repository that has been sent, and then edited on both sides.
struct Case {
    directory: tempfile::TempDir,
    packed: Packed,
    their_tree: String,
    /// The files that `git merge` gives, unless it finds a conflict.
    expected: Option<BTreeMap<PathBuf, (&'static str, String)>>,
}

impl Case {
    async fn new(ours: &[Edit], theirs: &[Edit]) -> Result<Self> {
        let directory = tempfile::tempdir().unwrap();
        let host = directory.path().join("host");
        let oracle = directory.path().join("oracle");
        for top in [&host, &oracle] {
            for path in &PATHS[..FIRST_FILES] {
                let lines = (0..LINES).map(|line| format!("{path} has its line {line}.\n"));
                fs::write(clear(top, path), lines.collect::<String>()).unwrap();
            }
            Git::in_repository(top)
                .run(&["init", "--template="])
                .await?;
        }
        let root = directory.path().join("stores");
        let repository = Repository::find(&host, &root).await?;
        let packed = Packed::into_store(&root, repository, &mut Vec::new()).await?;
        edit(&host, "ours", ours);

        let git = Git::in_repository(&oracle)
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_author("test", "test@localhost");
        let commit = async |side, edits| {
            edit(&oracle, side, edits);
            git.run(&["add", "--all"]).await?;
            git.run(&["commit", "--allow-empty", "-m", side]).await
        };
        commit("base", &[]).await?;
        git.run(&["checkout", "-b", "theirs"]).await?;
        commit("theirs", theirs).await?;
        let their_tree = git.text(&["write-tree"]).await?;
        let pack = git.feed(&["pack-objects", "--revs", "--stdout"], b"theirs\n");
        let incoming = directory.path().join("incoming.pack");
        fs::write(&incoming, pack.await?).unwrap();
        receive::admit(&packed.store, &incoming).await?;
        git.run(&["checkout", "-b", "ours", "theirs~"]).await?;
        commit("ours", ours).await?;
        let merged = git.ask(&["merge", "--no-commit", "theirs"]).await?;
        Ok(Self {
            directory,
            packed,
            their_tree,
            expected: merged.map(|_| files(&oracle)),
        })
    }

    async fn prepare(&self) -> Result<Prepared> {
        let merge = Merge {
            store: &self.packed.store,
            repository: &self.packed.repository,
            base: &self.packed.store.record.baseline,
            theirs: &self.their_tree,
            paths: &[],
            sandbox: "test",
        };
        merge.prepare().await
    }

    fn files(&self) -> BTreeMap<PathBuf, (&'static str, String)> {
        files(&self.packed.repository.top)
    }

    fn recover(&self) -> Result<()> {
        let root = self.directory.path().join("stores");
        merge::lock_and_recover(&root, &self.packed.repository, drop).map(drop)
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap().block_on(work)
}

#[test]
fn apply_agrees_with_git_merge_and_keeps_every_edit_of_the_host() {
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    };
    let outcomes = std::cell::RefCell::new([0, 0]);
    let check = |(ours, theirs): (Vec<Edit>, Vec<Edit>)| {
        let case = block_on(Case::new(&ours, &theirs)).unwrap();
        let before = case.files();
        let applied = block_on(case.prepare()).and_then(|prepared| prepared.write(|| Ok(())));
        let after = case.files();
        let code = applied.err().map(|error| error.code);
        outcomes.borrow_mut()[usize::from(code.is_some())] += 1;
        match &case.expected {
            Some(expected) => prop_assert_eq!((code, &after), (None, expected)),
            None => prop_assert_eq!((code, &after), (Some(error::Code::ApplyConflict), &before)),
        }
        let lines = before.values().flat_map(|(_, text)| text.lines());
        for line in lines.filter(|line| line.contains("ours")) {
            prop_assert!(
                after.values().any(|(_, text)| text.contains(line)),
                "{line}"
            );
        }
        Ok(())
    };
    TestRunner::new(config)
        .run(&(edits(), edits()), check)
        .unwrap();
    let [merged, refused] = outcomes.into_inner();
    assert!(merged >= 10 && refused >= 10, "{merged} and {refused}");
}

/// Edits that need every kind of step: a directory becomes a file, and a file a directory.
fn case_with_every_step() -> Case {
    let theirs = [
        Edit::Write(7),
        Edit::Write(6),
        Edit::ChangeLine(1, 0),
        Edit::Delete(5),
        Edit::Link(2),
    ];
    block_on(Case::new(&[Edit::ChangeLine(1, 9)], &theirs)).unwrap()
}

/// Returns a `check` for [`Prepared::write`] that calls `stop` before the step of this number.
fn before_step(number: usize, stop: impl Fn() -> Result<()>) -> impl FnMut() -> Result<()> {
    let mut taken = 0..;
    move || match taken.next() == Some(number) {
        true => stop(),
        false => Ok(()),
    }
}

/// Ends an apply as `kill -9` would. A panic undoes nothing once the first step is in the journal.
fn kill_before_step(case: &Case, number: usize) {
    let prepared = block_on(case.prepare()).unwrap();
    let die = before_step(number, || std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(|| prepared.write(die).map(drop))).is_err());
}

#[test]
fn an_apply_that_is_interrupted_or_killed_at_any_step_leaves_the_tree_as_it_was() {
    let case = case_with_every_step();
    let before = case.files();
    for number in 0.. {
        let interrupt = before_step(number, || Err(error::aborted()));
        if block_on(case.prepare()).unwrap().write(interrupt).is_ok() {
            assert!(number > 10, "{number}");
            break;
        }
        assert_eq!(case.files(), before, "interrupted at {number}");
        kill_before_step(&case, number);
        assert_ne!(case.files(), before);
        case.recover().unwrap();
        assert_eq!(case.files(), before, "killed at {number}");
    }
    assert_eq!(Some(case.files()), case.expected);
}

#[test]
fn an_edit_during_or_after_an_unfinished_apply_is_kept() {
    let case = case_with_every_step();
    let file = case.packed.repository.top.join("b");
    let original = fs::read_to_string(&file).unwrap();
    let mut expected = case.files();
    expected.insert("b".into(), ("file", "saved meanwhile".into()));
    let prepared = block_on(case.prepare()).unwrap();
    fs::write(&file, "saved meanwhile").unwrap();
    assert!(prepared.write(|| Ok(())).is_err());
    assert_eq!(case.files(), expected);

    fs::write(&file, &original).unwrap();
    kill_before_step(&case, 10);
    fs::write(&file, "saved afterwards").unwrap();
    assert!(case.recover().is_err());
    let texts: Vec<_> = case.files().into_values().map(|(_, text)| text).collect();
    assert!(texts.contains(&original) && texts.contains(&"saved afterwards".into()));
}
