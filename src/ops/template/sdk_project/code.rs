//! Generates Python or TypeScript code for E2B's SDKs from a recipe, which is the parsed form of a
//! Dockerfile. `template init` and `template migrate` write the result into a project.

use std::path::PathBuf;

use minijinja::context;
use serde_json::Value;

use crate::{
    base::Result,
    formats::dockerfile::{DEFAULT_READY_COMMAND, Recipe, Step},
    ops::template::scaffold::{Content, render},
};

pub const LANGUAGES: [&str; 3] = ["typescript", "python-sync", "python-async"];

/// The settings of the code to generate. `language` is one of `LANGUAGES`.
pub struct Program<'a> {
    pub name: &'a str,
    pub language: &'a str,
    pub cpu: Option<i64>,
    pub memory: Option<i64>,
}

impl Program<'_> {
    pub fn is_typescript(&self) -> bool {
        self.language == "typescript"
    }

    /// Returns the file that defines the template, and the development and production scripts that
    /// build it.
    pub fn files(&self, recipe: &Recipe) -> Result<Vec<(PathBuf, Content)>> {
        let (names, definition, build) = match self.is_typescript() {
            true => (
                ["template.ts", "build.dev.ts", "build.prod.ts"],
                sdk_file!("template.ts"),
                sdk_file!("build.ts"),
            ),
            false => (
                ["template.py", "build_dev.py", "build_prod.py"],
                sdk_file!("template.py"),
                sdk_file!("build.py"),
            ),
        };
        // Add `sudo`, because E2B's older builds ran the start and ready commands as root and its
        // newer builds do not.
        let start = match (&recipe.start, &recipe.ready) {
            (Some(start), ready) => Some(self.call(
                ["set_start_cmd", "setStartCmd"],
                [
                    literal(&format!("sudo {start}")),
                    literal(ready.as_deref().unwrap_or(DEFAULT_READY_COMMAND)),
                ],
            )),
            (None, ready) => ready.as_ref().map(|ready| {
                self.call(
                    ["set_ready_cmd", "setReadyCmd"],
                    [literal(&format!("sudo {ready}"))],
                )
            }),
        };
        let calls: Vec<_> = recipe
            .steps
            .iter()
            .map(|step| self.step(step))
            .chain(start)
            .collect();
        let builder = if self.language == "python-async" {
            "AsyncTemplate"
        } else {
            "Template"
        };
        let aliases = [
            self.name.to_owned(),
            format!("{}-dev", self.name),
            self.name.to_owned(),
        ];
        let file = |((file, template), alias): ((&str, &str), String)| {
            let values = context! { alias, builder, image => literal(&recipe.image), calls => calls.clone(), cpu => self.cpu, memory => self.memory };
            Ok((file.into(), Content::Text(render(template, &values)?)))
        };
        names
            .into_iter()
            .zip([definition, build, build])
            .zip(aliases)
            .map(file)
            .collect()
    }

    /// Returns the SDK method call for one Dockerfile step.
    fn step(&self, step: &Step) -> String {
        let words = step.args.iter().map(|word| literal(word));
        match (step.kind, &step.args[..]) {
            ("COPY", [_, _, owner, mode]) => {
                let separator = if self.is_typescript() { ": " } else { "=" };
                let owner =
                    (!owner.is_empty()).then(|| format!("user{separator}{}", literal(owner)));
                let options: Vec<_> = owner
                    .into_iter()
                    .chain((!mode.is_empty()).then(|| format!("mode{separator}0o{mode}")))
                    .collect();
                let options = Some(options.join(", ")).filter(|options| !options.is_empty());
                let options = options.map(|options| {
                    if self.is_typescript() {
                        format!("{{ {options} }}")
                    } else {
                        options
                    }
                });
                self.call(["copy", "copy"], words.take(2).chain(options))
            }
            ("ENV", args) => {
                let pairs: Vec<_> = args
                    .chunks_exact(2)
                    .map(|pair| format!("{}: {}", literal(&pair[0]), literal(&pair[1])))
                    .collect();
                self.call(
                    ["set_envs", "setEnvs"],
                    [format!("{{{}}}", pairs.join(", "))],
                )
            }
            ("USER", _) => self.call(["set_user", "setUser"], words),
            ("WORKDIR", _) => self.call(["set_workdir", "setWorkdir"], words),
            _ => self.call(["run_cmd", "runCmd"], words),
        }
    }

    /// Formats a method call. `names` holds the method's Python name and then its TypeScript name.
    fn call(&self, names: [&str; 2], arguments: impl IntoIterator<Item = String>) -> String {
        format!(
            "{}({})",
            names[usize::from(self.is_typescript())],
            arguments.into_iter().collect::<Vec<_>>().join(", ")
        )
    }
}

/// Quotes `text` as a JSON string, which is a valid string literal in both languages.
fn literal(text: &str) -> String {
    Value::from(text).to_string()
}
