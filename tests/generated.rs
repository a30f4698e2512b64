//! What comes of the spec: `generated/` is current, every command's parser is sound, and every
//! example parses.

use std::{collections::BTreeMap, fs, process::Command};

use abx::cli::{parse_only, reference, tree::COMMANDS};

use crate::package;

#[test]
fn the_committed_reference_is_current() {
    let (root, wanted) = (package().join("generated"), reference::files());
    if std::env::var_os("ABX_UPDATE").is_some() {
        _ = fs::remove_dir_all(&root);
        for (name, text) in &wanted {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }
    let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let read = |entry: walkdir::DirEntry| {
        (
            entry.path().strip_prefix(&root).unwrap().to_string_lossy().into_owned(),
            fs::read_to_string(entry.path()).unwrap(),
        )
    };
    let found: BTreeMap<_, _> = files.map(read).collect();
    let stale: Vec<_> =
        wanted.keys().chain(found.keys()).filter(|name| wanted.get(*name) != found.get(*name)).collect();
    assert!(stale.is_empty(), "run `ABX_UPDATE=1 cargo test --test suite` to refresh {stale:?}");
}

#[test]
fn every_parser_is_sound_and_every_example_parses() {
    for command in COMMANDS {
        command.to_clap("abx").debug_assert();
        assert!(command.is_group() || !command.examples.is_empty(), "{} has no example", command.path);
        for example in command.examples {
            let words = shlex::split(example).unwrap().into_iter().skip(1).map(Into::into).collect();
            let parsed = parse_only(words).unwrap_or_else(|error| panic!("{example}: {error}"));
            assert!(command.is_group() || parsed == command.path, "{example} is not an example of {}", command.path);
        }
    }
}

#[test]
fn help_in_both_languages() {
    for lang in ["en", "zh"] {
        let help = Command::new(env!("CARGO_BIN_EXE_abx"))
            .args(["--lang", lang, "exec", "--help"])
            .env_clear()
            .env("COLUMNS", "100")
            .output();
        insta::assert_snapshot!(format!("exec-help-{lang}"), String::from_utf8(help.unwrap().stdout).unwrap());
    }
}
