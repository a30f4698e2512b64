//! What comes of the spec: `generated/` is current, every command's parser is sound, every example
//! parses, and the schemas fit the files that they describe.

use std::{collections::BTreeMap, fs, process::Command, sync::LazyLock};

use abx::cli::{parse_only, reference, tree::COMMANDS};

use crate::{codegen::schemas, package};

static WANTED: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let of_spec = schemas::all()
        .map(|(name, schema)| (format!("schemas/spec/{name}.json"), format!("{schema:#}\n")));
    reference::files().into_iter().chain(of_spec).collect()
});

#[test]
fn the_committed_reference_is_current() {
    let root = package().join("generated");
    let wanted = &*WANTED;
    if std::env::var_os("ABX_UPDATE").is_some() {
        _ = fs::remove_dir_all(&root);
        for (name, text) in wanted {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let read = |entry: walkdir::DirEntry| {
        (
            entry
                .path()
                .strip_prefix(&root)
                .unwrap()
                .to_string_lossy()
                .into_owned(),
            fs::read_to_string(entry.path()).unwrap(),
        )
    };
    let found: BTreeMap<_, _> = files.map(read).collect();
    let stale: Vec<_> = wanted
        .keys()
        .chain(found.keys())
        .filter(|name| wanted.get(*name) != found.get(*name))
        .collect();
    assert!(
        stale.is_empty(),
        "run `ABX_UPDATE=1 cargo test --test suite` to refresh {stale:?}"
    );
}

#[test]
fn every_parser_is_sound_and_every_example_parses() {
    for command in COMMANDS {
        command.to_clap("abx").debug_assert();
        assert!(
            command.is_group() || !command.examples.is_empty(),
            "{} has no example",
            command.path
        );
        for example in command.examples {
            let words = shlex::split(example)
                .unwrap()
                .into_iter()
                .skip(1)
                .map(Into::into)
                .collect();
            let parsed = parse_only(words).unwrap_or_else(|error| panic!("{example}: {error}"));
            assert!(
                command.is_group() || parsed == command.path,
                "{example} is not an example of {}",
                command.path
            );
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
        insta::assert_snapshot!(
            format!("exec-help-{lang}"),
            String::from_utf8(help.unwrap().stdout).unwrap()
        );
    }
}

/// Why a YAML text does not fit a schema of `generated/`, if it does not.
fn misfit(schema: &str, text: &str) -> Option<String> {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler
        .add_resource(
            "schema.json",
            serde_json::from_str(&WANTED[&format!("schemas/{schema}.json")]).unwrap(),
        )
        .unwrap();
    let index = compiler.compile("schema.json", &mut schemas).unwrap();
    let mut document: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
    document.apply_merge().unwrap();
    schemas
        .validate(&serde_json::to_value(document).unwrap(), index)
        .err()
        .map(|error| format!("{error:#}"))
}

#[test]
fn each_spec_file_fits_the_schema_that_it_names() {
    let files = ["spec", "spec/commands", "spec/messages"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(package().join(folder)).unwrap());
    for path in files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        let text = fs::read_to_string(&path).unwrap();
        let named = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# yaml-language-server: $schema="));
        let Some((_, schema)) = named.and_then(|named| {
            named
                .strip_suffix(".json")?
                .split_once("generated/schemas/")
        }) else {
            panic!(
                "{} does not name its schema on its first line",
                path.display()
            );
        };
        assert_eq!(misfit(schema, &text), None, "{}", path.display());
    }
    let sound = fs::read_to_string(package().join("spec/commands/serve.yaml")).unwrap();
    for (right, wrong) in [
        ("profile:", "profil:"),
        ("type: secret", "type: secrets"),
        ("follow:", "follows:"),
    ] {
        assert!(
            misfit("spec/commands", &sound.replace(right, wrong)).is_some(),
            "{wrong}"
        );
    }
}

#[test]
fn scaffolds_fit_the_schema_of_a_manifest() {
    let home = tempfile::tempdir().unwrap();
    for case in ["python", "node", "minimal"] {
        let mut abx = Command::new(env!("CARGO_BIN_EXE_abx"));
        abx.args(["template", "scaffold", "-t", case])
            .env_clear()
            .env("HOME", home.path())
            .current_dir(&home);
        assert!(abx.output().unwrap().status.success());
        assert_eq!(
            misfit(
                "template",
                &fs::read_to_string(home.path().join(case).join("template.yaml")).unwrap()
            ),
            None
        );
    }
    for wrong in [
        "resources: {cpu: 0}",
        "resources: {memory: 4Gi}",
        "generation: 3",
        "capabilities: [flight]",
    ] {
        assert!(misfit("template", wrong).is_some(), "{wrong}");
    }
}
