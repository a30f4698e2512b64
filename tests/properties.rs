//! Property tests for the places where text from outside must stay text: `.env` values, shell
//! words, query strings and the names in an archive. They are seeded, so a failure can be repeated,
//! and `proptest` shrinks it to a small input.

use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use abx::{
    Staging,
    config::dotenv,
    shell,
    values::{MetadataFilter, printable},
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{RngSeed, TestRunner},
};
use tar::EntryType::{Directory, Fifo, Link, Regular, Symlink};

const PIECES: [&str; 28] = [
    "a",
    "Z9",
    " ",
    "\t",
    "\n",
    "\r\n",
    "'",
    "\"",
    "`",
    "\\",
    "\\n",
    "$",
    "${X}",
    "$(id)",
    "#",
    " #",
    "=",
    "*",
    "~",
    ";",
    "&",
    "%41",
    "+",
    "!",
    "中",
    "🌍",
    "\u{1b}[0m",
    "-",
];

/// Generates a short text of characters that mean something to a shell, a `.env` file or a URL.
fn awkward() -> impl Strategy<Value = String> {
    vec(select(&PIECES[..]), 0..7).prop_map(|pieces| pieces.concat())
}

/// Checks that `property` does not panic on `cases` values of `inputs`.
fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&inputs, |input| {
        property(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn value_of(text: &str, name: &str) -> Option<String> {
    dotenv::parse(text)
        .into_iter()
        .rfind(|entry| entry.name == name)
        .and_then(|entry| entry.value)
}

#[test]
fn a_dotenv_value_reads_back_and_disturbs_no_other() {
    let starts = vec![
        "",
        "# note\nKEEP=\"two\nB=lines\" # why\nfree text",
        "export A = old # note\r\nKEEP='x'\r\nA=twice\r\n",
    ];
    let edits = vec((0..2_usize, option::weighted(0.8, awkward())), 1..30);
    check(300, (select(starts), edits), |(start, edits)| {
        let mut text = start.to_owned();
        let mut model = ["A", "B", "KEEP"].map(|name| (name, value_of(start, name)));
        for (chosen, value) in edits {
            text = dotenv::edit(&text, model[chosen].0, value.as_deref()).unwrap();
            model[chosen].1 = value;
            for (name, value) in &model {
                assert_eq!(&value_of(&text, name), value, "{text:?}");
            }
            assert_eq!(
                text.contains("# note"),
                start.contains("# note"),
                "{text:?}"
            );
        }
    });
}

#[test]
fn any_text_can_be_read_as_dotenv_and_edited_or_refused() {
    check(5000, vec(awkward(), 3), |values| {
        let text = format!("A={}", values.join("A="));
        match dotenv::edit(&text, "NEW", Some("value")) {
            Ok(edited) => {
                assert!(edited.starts_with(&text), "{edited:?}");
                assert_eq!(value_of(&edited, "NEW").as_deref(), Some("value"));
            }
            Err(line) => assert!(
                dotenv::parse(&text)
                    .iter()
                    .any(|entry| entry.line == line && entry.value.is_none())
            ),
        }
    });
}

#[test]
fn a_real_shell_sees_quoted_words_unchanged() {
    // Each case starts three shells, so there are few cases with many words.
    check(30, vec(awkward(), 1..200), |words| {
        let expected: String = words.iter().map(|word| format!("{word}\0")).collect();
        let as_text =
            shell::command_line(&[&["printf".into(), r"%s\0".into()], &words[..]].concat());
        let quoted = words
            .iter()
            .map(|word| String::from_utf8(shell::quote_bytes(word.as_bytes())).unwrap());
        let as_bytes = format!(r"printf '%s\0' {}", quoted.collect::<Vec<_>>().join(" "));
        for (program, line) in [("bash", &as_text), ("sh", &as_text), ("sh", &as_bytes)] {
            let output = Command::new(program).args(["-c", line]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
        }
    });
}

#[test]
fn a_metadata_filter_survives_the_wire() {
    assert_eq!(
        "x=1/2".parse::<MetadataFilter>().unwrap().to_string(),
        "x=1%252F2"
    );
    let filters = (awkward(), awkward()).prop_filter_map("not a filter", |(key, value)| {
        format!("k{key}=v{value}").parse::<MetadataFilter>().ok()
    });
    check(3000, filters, |filter| {
        assert_eq!(
            MetadataFilter::from_query(&filter.to_string()),
            Some(filter)
        );
    });
}

#[test]
fn printable_text_cannot_drive_a_terminal() {
    assert_eq!(
        printable("a\u{1b}[2J\u{9b}\u{202e}\r中"),
        r"a\u001b[2J\u009b\u202e\r中"
    );
}

/// Written into the header by hand, since the tar crate refuses to pack such names.
fn append(archive: &mut tar::Builder<Vec<u8>>, kind: tar::EntryType, name: &str, target: &str) {
    let mut header = tar::Header::new_gnu();
    let contents = if kind.is_file() { "theirs" } else { "" };
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(contents.len() as u64);
    header.set_mode(0o4777);
    header.set_cksum();
    archive.append(&header, contents.as_bytes()).unwrap();
}

fn unpack(archive: &[u8], destination: &Path) -> abx::Result<usize> {
    let mut staging = Staging::new(destination, 0o777)?;
    let _sweeper = staging.sweeper();
    staging.add_archive(archive, |_| {})?;
    staging.commit()
}

/// Each path, with a file's contents, its mode and its number of names.
fn census(root: &Path, except: &Path) -> Vec<(PathBuf, Option<String>, u32, u64)> {
    use std::os::unix::fs::MetadataExt;
    let entries = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.path() != except);
    let describe = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().unwrap();
        let contents = metadata
            .is_file()
            .then(|| fs::read_to_string(entry.path()).unwrap());
        (
            entry.into_path(),
            contents,
            metadata.mode(),
            metadata.nlink(),
        )
    };
    entries.flatten().map(describe).collect()
}

#[test]
fn no_archive_reaches_outside_its_destination() {
    // `OUTSIDE` stands for the absolute path of a directory beside the destination.
    let names = vec![
        "a",
        "b",
        "a/b",
        "./a/b",
        "a/a/b",
        "b/b",
        ".",
        "../a/b",
        "a/../../a/c",
        "OUTSIDE/b",
    ];
    let targets = vec!["a", "a/b", "..", "../a", "../a/b", "../../a/b", "OUTSIDE"];
    let kinds = vec![Regular, Regular, Directory, Symlink, Symlink, Link, Fifo];
    let entry = (select(kinds), select(names), select(targets));
    let accepted = Cell::new(0);
    check(400, vec(vec(entry, 1..4), 3), |archives| {
        let root = tempfile::tempdir_in("/tmp").unwrap();
        let outside = root.path().join("x/y/a");
        let destination = root.path().join("x/y/in");
        [&outside, &destination]
            .iter()
            .for_each(|path| fs::create_dir_all(path).unwrap());
        fs::write(outside.join("b"), "mine").unwrap();
        let before = census(root.path(), &destination);
        let expand = |path: &str| path.replace("OUTSIDE", outside.to_str().unwrap());
        // Later archives meet the links that earlier ones have left.
        for entries in archives {
            let mut archive = tar::Builder::new(Vec::new());
            for (kind, name, target) in entries {
                append(&mut archive, kind, &expand(name), &expand(target));
            }
            let inside_before = census(&destination, &outside);
            match unpack(&archive.into_inner().unwrap(), &destination) {
                Ok(_) => accepted.set(accepted.get() + 1),
                Err(_) => assert_eq!(census(&destination, &outside), inside_before),
            }
            assert_eq!(census(root.path(), &destination), before);
            assert!(
                census(&destination, &outside)
                    .iter()
                    .all(|entry| entry.2 & 0o4000 == 0)
            );
        }
    });
    let accepted = accepted.get();
    assert!(
        accepted > 200,
        "only {accepted} archives were harmless enough to prove anything"
    );
}

#[test]
fn a_cut_or_bloated_archive_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    append(&mut archive, Regular, "file", "");
    assert!(unpack(&archive.into_inner().unwrap()[..515], root.path()).is_err());

    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    archive
        .append_data(&mut header, "n".repeat(2 << 20), std::io::empty())
        .unwrap();
    assert!(
        unpack(&archive.into_inner().unwrap(), root.path())
            .unwrap_err()
            .message
            .contains("1 MiB")
    );
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}
