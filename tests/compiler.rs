//! Each kind of spec mistake stops the build, and says where it is and how to fix it.

use std::fs;

use crate::{codegen, package};

const COMMAND: &str = r#"
types:
  Probe: {about: A probe., fields: {state: {type: SandboxState}}}
commands:
  - command: sandbox probe
    profile: extension
    effect: reads
    needs: sandbox.lifecycle
    about: {en: Probe it, zh: 探测}
    args:
      - {name: sandbox, type: sandbox-ref, help: {en: Id, zh: 编号}}
    call: {operation: platform.get_sandbox, with: {sandboxID: $sandbox}}
    on: {404: {error: sandbox_not_found}}
    result: Probe
    show: {en: 'It is {{ result.state }}', zh: '状态：{{ result.state }}'}
"#;
const PROBE: &str = "spec/commands/probe.yaml";

/// Compiles a copy of the spec that has the command above, with one replacement made in `file`.
fn compile(file: &str, old: &str, new: &str) -> Result<(), String> {
    let copy = tempfile::tempdir().unwrap();
    for entry in codegen::INPUTS
        .iter()
        .flat_map(|input| walkdir::WalkDir::new(package().join(input)))
        .flatten()
    {
        let target = copy
            .path()
            .join(entry.path().strip_prefix(package()).unwrap());
        if entry.file_type().is_file() {
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(entry.path(), target).unwrap();
        }
    }
    fs::write(copy.path().join(PROBE), COMMAND).unwrap();
    let text = fs::read_to_string(copy.path().join(file)).unwrap();
    assert!(text.contains(old), "{file} lacks {old:?}");
    fs::write(copy.path().join(file), text.replacen(old, new, 1)).unwrap();
    codegen::compile(copy.path())
        .map(drop)
        .map_err(|error| error.to_string())
}

#[test]
fn a_sound_command_compiles_however_it_was_saved() {
    assert_eq!(compile(PROBE, COMMAND, COMMAND), Ok(()));
    assert_eq!(
        compile(
            PROBE,
            COMMAND,
            &format!("\u{feff}{}", COMMAND.replace('\n', "\r\n"))
        ),
        Ok(())
    );
}

#[test]
fn errors_name_the_file_the_line_and_the_fix() {
    let with_arg = |arg: &str| format!("args:\n      - {{{arg}, help: {{en: A, zh: 甲}}}}");
    let cases = [
        ("an unknown key", PROBE, "profile:", "profil:".into()),
        (
            "an unknown key of an action",
            PROBE,
            "result: Probe",
            "reslt: Probe".into(),
        ),
        (
            "an unknown operation",
            PROBE,
            "get_sandbox",
            "get_sandbx".into(),
        ),
        (
            "a call that follows another outside envd",
            PROBE,
            "call: {",
            "call: {first: {operation: envd.process.list}, ".into(),
        ),
        (
            "an unknown parameter",
            PROBE,
            "sandboxID:",
            "sandboxId:".into(),
        ),
        (
            "an unbound parameter",
            PROBE,
            ", with: {sandboxID: $sandbox}",
            String::new(),
        ),
        ("an unknown argument", PROBE, "$sandbox", "$sandbx".into()),
        (
            "an argument of the wrong type",
            PROBE,
            "sandbox-ref",
            "integer".into(),
        ),
        (
            "an argument that may be absent",
            PROBE,
            "sandbox-ref",
            "sandbox-ref, required: false".into(),
        ),
        (
            "a field that the reply lacks",
            PROBE,
            "{type: SandboxState}",
            "{type: string, from: status}".into(),
        ),
        (
            "a secret in a result",
            PROBE,
            "{type: SandboxState}",
            "{type: string, from: envdAccessToken}".into(),
        ),
        (
            "a field that the result lacks",
            PROBE,
            "It is {{ result.state }}",
            "It is {{ result.stat }}".into(),
        ),
        (
            "an unknown filter",
            PROBE,
            "result.state }}",
            "result.state | uper }}".into(),
        ),
        (
            "a broken template",
            PROBE,
            "result.state }}",
            "result.state }".into(),
        ),
        (
            "a loop in a template",
            PROBE,
            "It is",
            "{% for x in result %}{% endfor %}".into(),
        ),
        ("no zh in the help", PROBE, ", zh: 探测", String::new()),
        (
            "no zh in the output",
            PROBE,
            "{en: 'It is {{ result.state }}', zh: '状态：{{ result.state }}'}",
            "It is".into(),
        ),
        (
            "a translated standard command",
            PROBE,
            "extension",
            "standard".into(),
        ),
        (
            "a flag that clashes with a global one",
            PROBE,
            "args:",
            with_arg("name: --very, short: v, type: flag"),
        ),
        (
            "an unused argument",
            PROBE,
            "args:",
            with_arg("name: --spare, type: flag"),
        ),
        (
            "a default out of range",
            PROBE,
            "args:",
            with_arg("name: --n, type: integer, max: 1, default: 2"),
        ),
        (
            "a name that is taken",
            PROBE,
            "sandbox probe",
            "sandbox ls".into(),
        ),
        (
            "an unknown group",
            PROBE,
            "sandbox probe",
            "sandbx probe".into(),
        ),
        (
            "an unknown feature",
            PROBE,
            "sandbox.lifecycle",
            "sandbox.lifecycles".into(),
        ),
        (
            "an unknown error case",
            PROBE,
            "sandbox_not_found",
            "sandbox_not_fond".into(),
        ),
        (
            "an unknown type",
            PROBE,
            "result: Probe",
            "result: Prob".into(),
        ),
        (
            "two actions",
            PROBE,
            "    on:",
            "    handler: {function: exec.once}\n    on:".into(),
        ),
        (
            "an operation's unknown parameter",
            "spec/commands/config.yaml",
            "with: {value:",
            "with: {valeu:".into(),
        ),
        (
            "an error of an unknown command",
            "spec/errors.yaml",
            "[sandbox process,",
            "[sandbox proces,".into(),
        ),
        (
            "no zh in an error",
            "spec/messages/cli.yaml",
            "      zh: 已中止！\n",
            String::new(),
        ),
        (
            "an unknown code",
            "spec/messages/cli.yaml",
            "code: General",
            "code: Generl".into(),
        ),
        (
            "placeholders that differ",
            "spec/messages/gateway.yaml",
            "answered {{ status }}",
            "answered {{ code }}".into(),
        ),
        (
            "a secret stored in the open",
            "spec/config.yaml",
            "{variable: GITHUB_TOKEN}",
            "{table: core}".into(),
        ),
    ];
    let report = |(what, file, old, new): (_, _, _, String)| {
        let error = compile(file, old, &new).expect_err(what);
        assert!(error.contains(file), "{what}: {error}");
        // The lists grow with the spec.
        format!(
            "# {what}\n{}\n",
            error.split(" The choices are").next().unwrap()
        )
    };
    // Each case compiles the whole spec, so they run side by side.
    let told = std::thread::scope(|scope| {
        let threads = cases.map(|case| scope.spawn(move || report(case)));
        threads.map(|thread| thread.join().unwrap())
    });
    insta::assert_snapshot!(told.join("\n"));
}
