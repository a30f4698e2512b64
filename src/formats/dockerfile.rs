//! Translates a Dockerfile into the steps that E2B's hosted template builder runs. A template is
//! the image that sandboxes start from. `ops::template` calls [`Recipe::read`] to build one, or to
//! convert a project to SDK code.
//!
//! The builder knows only `RUN`, `COPY`, `ENV`, `USER` and `WORKDIR` steps. Anything that those
//! cannot express is an error that names its line, and is never skipped silently.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use parse_dockerfile::{Command, Flag, Instruction, Source, UnescapedString};

use super::{slash_path::clean, text_file};
use crate::base::{Result, error, messages, shell, values::Pairs};

/// Docker's `ADD` unpacks sources with these endings, which a `COPY` step cannot do.
const ARCHIVE_ENDINGS: [&str; 6] = [".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst"];
/// The limit on variable expansion. Expanded text is used only as a path, a user or an image, so it
/// is short in any real file.
const MAX_EXPANSION_BYTES: usize = 4 << 10;
/// The ready command that E2B uses for a start command that has none.
pub(crate) const DEFAULT_READY_COMMAND: &str = "sleep 20";

/// One step of a build. `kind` is its keyword, and `line` is the Dockerfile line it came from.
#[derive(Debug, PartialEq, serde::Serialize)]
pub(crate) struct Step {
    pub kind: &'static str,
    pub args: Vec<String>,
    pub line: usize,
    #[serde(skip)]
    pub origin: Origin,
}

/// What made the translator write a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Instruction,
    /// An `ARG`, which E2B's clients send as `ENV`.
    Argument,
    /// A user or a working directory that E2B's clients set unasked.
    E2bDefault,
}

/// What a Dockerfile says of its image besides the steps. `None` leaves the base image's value.
#[derive(Default)]
pub(crate) struct ImageSettings {
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    pub ports: Vec<u16>,
}

/// A translated Dockerfile. `start` is the command that each sandbox starts with, and `ready` is a
/// command that succeeds once the sandbox is ready.
#[derive(Default, serde::Serialize)]
pub(crate) struct Recipe {
    pub file: PathBuf,
    pub image: String,
    pub steps: Vec<Step>,
    pub start: Option<String>,
    pub ready: Option<String>,
    #[serde(skip)]
    pub settings: ImageSettings,
}

impl Recipe {
    /// Leaves only the steps that Docker would take, for a builder that follows Docker's rules.
    pub fn without_e2b_defaults(mut self) -> Self {
        self.steps.retain(|step| step.origin != Origin::E2bDefault);
        for step in &mut self.steps {
            if step.origin == Origin::Argument {
                step.kind = "ARG";
            }
        }
        Self {
            start: None,
            ready: None,
            ..self
        }
    }

    /// Reads and translates the project's Dockerfile: `named` if given, else `e2b.Dockerfile` if it
    /// exists, else `Dockerfile`.
    pub fn read(project: &Path, named: Option<&Path>) -> Result<Self> {
        let default_name = if project.join("e2b.Dockerfile").exists() {
            "e2b.Dockerfile"
        } else {
            "Dockerfile"
        };
        let file = project.join(named.unwrap_or(default_name.as_ref()));
        let text = text_file::read(&file)
            .map_err(|cause| error::local_file_failed(file.display(), cause))?;
        let text = text.ok_or_else(|| error::dockerfile_missing(file.display()))?;
        text_file::check_line_ends(text.as_bytes())
            .map_err(|cause| error::local_file_failed(file.display(), cause))?;
        let recipe = translate(&text.replace("\r\n", "\n"));
        let recipe = recipe.map_err(|(line, problem)| {
            error::dockerfile_unusable(messages::place_line(file.display(), line), problem)
        })?;
        Ok(Self { file, ..recipe })
    }
}

/// Builds a [`Recipe`] from one instruction at a time.
#[derive(Default)]
struct Translator {
    recipe: Recipe,
    /// The values that `ARG` and `ENV` have set so far.
    variables: Pairs,
    /// The escape character, which is a backslash unless an `# escape=` directive changes it.
    escape: char,
    line: usize,
    /// `ENTRYPOINT`, as [`Self::command`] returns it.
    entrypoint: Option<(String, bool)>,
    /// `CMD`, as [`Self::command`] returns it.
    cmd: Option<(String, bool)>,
}

/// Translates the text of a Dockerfile. The error is a line number and the problem on that line.
fn translate(text: &str) -> Result<Recipe, (usize, String)> {
    // The parser counts positions from after a byte order mark, so strip it to keep ours in step.
    let text = text.trim_start_matches('\u{feff}');
    let parsed = parse_dockerfile::parse(text)
        .map_err(|cause| (cause.line().max(1), usual_cause(text, &cause)))?;
    let line_breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let escape = parsed
        .parser_directives
        .escape
        .as_ref()
        .map_or('\\', |directive| directive.value.value);
    let mut translator = Translator {
        escape,
        ..Translator::default()
    };
    for instruction in &parsed.instructions {
        let start = keyword_offset(instruction);
        translator.line = line_breaks.partition_point(|at| *at < start) + 1;
        let keyword = text[start..].split_whitespace().next().unwrap_or_default();
        translator
            .add(instruction, keyword)
            .map_err(|problem| (translator.line, problem))?;
    }
    Ok(translator.finish())
}

/// Returns the likely cause of a parse error, in the user's language. The parser's own message is
/// in English, and seldom names the writer's mistake.
fn usual_cause(text: &str, error: &parse_dockerfile::Error) -> String {
    let line = text
        .lines()
        .nth(error.line().saturating_sub(1))
        .unwrap_or_default();
    let parser_message = error.to_string();
    if line.contains(['\u{a0}', '\u{200b}', '\u{3000}', '\u{feff}']) {
        messages::cause_unusual_space()
    } else if parser_message.contains("unknown instruction") {
        messages::unknown_instruction(line.split_whitespace().next().unwrap_or_default())
    } else {
        messages::not_a_dockerfile(parser_message)
    }
}

impl Translator {
    /// Translates one instruction. `keyword` is its first word as written, for error messages.
    fn add(&mut self, instruction: &Instruction<'_>, keyword: &str) -> Result<(), String> {
        match instruction {
            Instruction::From(_) if !self.recipe.image.is_empty() => {
                return Err(messages::untranslatable(messages::second_stage()));
            }
            Instruction::From(from) => {
                // The builder supports only linux/amd64.
                let mut platforms = from.options.iter().filter_map(|flag| flag.value.as_ref());
                if let Some(other) =
                    platforms.find(|it| it.value != "linux/amd64" && !it.value.starts_with('$'))
                {
                    return Err(messages::untranslatable(format_args!(
                        "--platform={}",
                        other.value
                    )));
                }
                self.recipe.image = self.expand(&from.image.value)?;
                self.push_step("USER", ["root".into()]).origin = Origin::E2bDefault;
                self.push_step("WORKDIR", ["/".into()]).origin = Origin::E2bDefault;
            }
            Instruction::Run(run) => {
                reject_unknown_options(keyword, &run.options, &[])?;
                let (line, _) = self.command(&run.arguments);
                let script = match &run.here_docs[..] {
                    [] => line,
                    [script] if line.is_empty() && is_shell_script(&script.value) => {
                        script.value.to_string()
                    }
                    _ => return Err(messages::untranslatable(format_args!("{keyword} <<"))),
                };
                self.push_step("RUN", [script]);
            }
            Instruction::Copy(copy) => self.copy(keyword, &copy.options, &copy.src, &copy.dest)?,
            Instruction::Add(add) => self.copy(keyword, &add.options, &add.src, &add.dest)?,
            Instruction::Env(env) => self.assign(&env.arguments.value, false)?,
            Instruction::Arg(arg) => self.assign(&arg.arguments.value, true)?,
            Instruction::User(user) => {
                self.push_step("USER", [self.expand(unquoted(&user.arguments.value))?]);
            }
            Instruction::Workdir(workdir) => {
                let path = self.expand(unquoted(&workdir.arguments.value))?;
                self.push_step("WORKDIR", [path]);
            }
            Instruction::Cmd(cmd) => {
                self.cmd = Some(self.command(&cmd.arguments));
                self.recipe.settings.cmd = Some(self.argv(&cmd.arguments));
            }
            Instruction::Entrypoint(entrypoint) => {
                self.entrypoint = Some(self.command(&entrypoint.arguments));
                self.recipe.settings.entrypoint = Some(self.argv(&entrypoint.arguments));
            }
            Instruction::Expose(expose) => {
                // A sandbox waits for one of these TCP ports, so any other word has no effect.
                let words = expose
                    .arguments
                    .iter()
                    .flat_map(|it| self.expand(&it.value));
                let ports = words.flat_map(|port| port.trim_end_matches("/tcp").parse::<u16>());
                let ports: Vec<_> = ports.collect();
                self.recipe.settings.ports.extend(ports);
            }
            // These instructions only describe the image, so they need no step.
            Instruction::Volume(_) | Instruction::Label(_) | Instruction::Maintainer(_) => {}
            _ => return Err(messages::untranslatable(keyword)),
        }
        Ok(())
    }

    fn push_step(&mut self, kind: &'static str, args: impl Into<Vec<String>>) -> &mut Step {
        self.recipe.steps.push_mut(Step {
            kind,
            args: args.into(),
            line: self.line,
            origin: Origin::Instruction,
        })
    }

    /// Returns the program and the arguments that Docker runs for a command.
    fn argv(&self, command: &Command<'_>) -> Vec<String> {
        match command {
            Command::Exec(words) => words.value.iter().map(|it| it.value.to_string()).collect(),
            _ => vec!["/bin/sh".into(), "-c".into(), self.command(command).0],
        }
    }

    /// Returns a command as one shell line, and whether it was written in shell form rather than as
    /// a JSON array (exec form).
    fn command(&self, command: &Command<'_>) -> (String, bool) {
        match command {
            Command::Exec(words) => (
                words
                    .value
                    .iter()
                    .map(|word| shell::quote(&word.value))
                    .collect::<Vec<_>>()
                    .join(" "),
                false,
            ),
            Command::Shell(line) => (self.join_lines(line.value), true),
            _ => Default::default(),
        }
    }

    /// Joins a multi-line command into one line. Comment lines and line continuations are removed,
    /// and each leaves at most one space.
    fn join_lines(&self, text: &str) -> String {
        let mut joined = String::new();
        for (_, line) in text
            .lines()
            .enumerate()
            .filter(|(index, line)| *index == 0 || !line.trim_start().starts_with('#'))
        {
            let line = line.trim_end().strip_suffix(self.escape).unwrap_or(line);
            if joined.ends_with(char::is_whitespace) || line.starts_with(char::is_whitespace) {
                joined.truncate(joined.trim_end().len());
                joined.push(' ');
            }
            joined += line.trim_start();
        }
        joined.trim().into()
    }

    /// Translates `COPY` or `ADD` into one `COPY` step for each source.
    fn copy(
        &mut self,
        keyword: &str,
        options: &[Flag<'_>],
        sources: &[Source<'_>],
        to: &UnescapedString<'_>,
    ) -> Result<(), String> {
        reject_unknown_options(keyword, options, &["chown", "chmod", "link"])?;
        let option = |name| {
            options
                .iter()
                .find(|flag| flag.name.value == name)
                .and_then(|flag| flag.value.as_ref())
        };
        let expanded_option = |name| self.expand(option(name).map_or("", |value| &value.value));
        let owner = expanded_option("chown")?;
        let mode = expanded_option("chmod")?;
        let to = self.expand(unquoted(&to.value))?;
        let mode = match u32::from_str_radix(&mode, 8) {
            Ok(bits) => format!("{bits:04o}"),
            Err(_) if mode.is_empty() => mode,
            Err(_) => return Err(messages::untranslatable(format_args!("--chmod={mode}"))),
        };
        for source in sources {
            let Source::Path(source) = source else {
                return Err(messages::untranslatable(format_args!("{keyword} <<")));
            };
            let source = self.expand(unquoted(&source.value))?;
            let is_url_or_archive = source.contains("://")
                || ARCHIVE_ENDINGS
                    .iter()
                    .any(|ending| source.ends_with(ending));
            if keyword.eq_ignore_ascii_case("add") && is_url_or_archive {
                return Err(messages::untranslatable(format_args!("{keyword} {source}")));
            }
            if clean(&source).split('/').next() == Some("..") {
                return Err(messages::source_outside(source));
            }
            // Docker resolves an absolute source against the project, so `/x` means `x`.
            let source = Some(source.trim_start_matches('/'))
                .filter(|source| !source.is_empty())
                .unwrap_or(".");
            self.push_step(
                "COPY",
                [source.into(), to.clone(), owner.clone(), mode.clone()],
            );
        }
        Ok(())
    }

    /// Translates `ENV`, or `ARG` if `is_argument`, into an `ENV` step, and records the values for
    /// [`Self::expand`]. In the step, a `$NAME` is left for the builder to expand, because only the
    /// builder knows the image's own variables.
    fn assign(&mut self, text: &str, is_argument: bool) -> Result<(), String> {
        let words = self.split_words(text)?;
        let unset: HashSet<_> = words
            .iter()
            .filter(|word| is_argument && self.variables.get(*word).is_none_or(String::is_empty))
            .collect();
        let mut pairs: Vec<_> = match words.split_first() {
            Some((name, value)) if !name.contains('=') && !is_argument => {
                vec![(name.clone(), value.join(" "))]
            }
            _ => {
                let pair = |word: &String| match word.split_once('=') {
                    Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
                    None if is_argument => Ok((
                        word.clone(),
                        self.variables.get(word).cloned().unwrap_or_default(),
                    )),
                    None => Err(messages::not_a_pair()),
                };
                words.iter().map(pair).collect::<Result<_, _>>()?
            }
        };
        for (name, value) in &pairs {
            match self.expand(value) {
                Ok(known) => self.variables.insert(name.clone(), known),
                Err(_) => self.variables.remove(name),
            };
        }
        // Leave out an `ARG` that has no value. Otherwise `ARG PATH` would empty the image's own
        // `PATH`.
        pairs.retain(|(name, _)| !unset.contains(&name));
        if !self.recipe.image.is_empty() && !pairs.is_empty() {
            let args = pairs.into_iter().flat_map(|(name, value)| [name, value]);
            let step = self.push_step("ENV", args.collect::<Vec<_>>());
            if is_argument {
                step.origin = Origin::Argument;
            }
        }
        Ok(())
    }

    /// Splits `text` into words at unquoted whitespace, and removes the quotes. A `$` in single
    /// quotes is escaped, so that the builder does not expand it.
    fn split_words(&self, text: &str) -> Result<Vec<String>, String> {
        let mut words = Vec::new();
        let mut word = None::<String>;
        let mut quote = None;
        let mut rest = text.chars().peekable();
        while let Some(c) = rest.next() {
            match (c, quote) {
                _ if Some(c) == quote => quote = None,
                ('"' | '\'', None) => {
                    quote = Some(c);
                    word.get_or_insert_default();
                }
                ('$', Some('\'')) => word.get_or_insert_default().push_str(r"\$"),
                (_, None) if c.is_whitespace() => words.extend(word.take()),
                _ if c == self.escape && quote != Some('\'') => {
                    let escaped = rest.next_if(|next| {
                        *next != '$' && (quote.is_none() || ['"', c].contains(next))
                    });
                    word.get_or_insert_default().push(escaped.unwrap_or(c));
                }
                _ => word.get_or_insert_default().push(c),
            }
        }
        words.extend(word);
        if quote.is_some() {
            Err(messages::unclosed_quote())
        } else {
            Ok(words)
        }
    }

    /// Expands `$NAME`, `${NAME}` and `${NAME:-default}` from the Dockerfile's own `ARG` and `ENV`.
    /// An unknown variable with no default is an error.
    fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let (reference, after) = match rest
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
            {
                Some(parts) => parts,
                None => rest.split_at(
                    rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .unwrap_or(rest.len()),
                ),
            };
            let (name, default) = reference
                .split_once(":-")
                .map_or((reference, None), |(name, default)| (name, Some(default)));
            let value = self
                .variables
                .get(name)
                .map(String::as_str)
                .filter(|value| !value.is_empty() || default.is_none());
            let value = value
                .or(default)
                .ok_or_else(|| messages::unknown_variable(format_args!("${name}")))?;
            expanded = expanded + before + value;
            text = after;
            if expanded.len() > MAX_EXPANSION_BYTES {
                return Err(messages::larger_than("4 KiB"));
            }
        }
        Ok(expanded + text)
    }

    /// Completes the recipe, and combines `ENTRYPOINT` and `CMD` into the start command. Unless the
    /// file sets its own `USER` or `WORKDIR`, a sandbox starts as `user` in `/home/user`.
    fn finish(mut self) -> Recipe {
        // `FROM` adds one step of each kind, so a count of one means that the file sets none.
        for (kind, value) in [("USER", "user"), ("WORKDIR", "/home/user")] {
            if self
                .recipe
                .steps
                .iter()
                .filter(|step| step.kind == kind)
                .count()
                == 1
            {
                self.push_step(kind, [value.into()]).origin = Origin::E2bDefault;
            }
        }
        let start = match (
            self.entrypoint.filter(|(line, _)| !line.is_empty()),
            self.cmd,
        ) {
            (Some((program, false)), Some((words, false))) => Some(format!("{program} {words}")),
            (Some((program, false)), Some((line, true))) => {
                Some(format!("{program} /bin/sh -c {}", shell::quote(&line)))
            }
            (entrypoint, cmd) => entrypoint
                .or(cmd)
                .map(|(line, _)| line)
                .filter(|line| !line.is_empty()),
        };
        Recipe {
            ready: start.as_ref().map(|_| DEFAULT_READY_COMMAND.into()),
            start,
            ..self.recipe
        }
    }
}

/// Whether a here-document is a shell script: it has no `#!` line, or one that names sh or bash.
fn is_shell_script(script: &str) -> bool {
    let interpreter = script
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"));
    interpreter
        .is_none_or(|words| matches!(words.trim().rsplit([' ', '/']).next(), Some("sh" | "bash")))
}

/// Fails if an instruction has an option that is not in `known`.
fn reject_unknown_options(
    keyword: &str,
    options: &[Flag<'_>],
    known: &[&str],
) -> Result<(), String> {
    let unknown = options
        .iter()
        .find(|flag| !known.contains(&&*flag.name.value));
    unknown.map_or(Ok(()), |flag| {
        Err(messages::untranslatable(format_args!(
            "{keyword} --{}",
            flag.name.value
        )))
    })
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// Returns the byte offset of an instruction's keyword. It is 0 for the kinds not listed here, such
/// as `LABEL`, which produce no step.
fn keyword_offset(instruction: &Instruction<'_>) -> usize {
    let keyword = match instruction {
        Instruction::Add(it) => &it.add,
        Instruction::Arg(it) => &it.arg,
        Instruction::Cmd(it) => &it.cmd,
        Instruction::Copy(it) => &it.copy,
        Instruction::Entrypoint(it) => &it.entrypoint,
        Instruction::Env(it) => &it.env,
        Instruction::From(it) => &it.from,
        Instruction::Healthcheck(it) => &it.healthcheck,
        Instruction::Onbuild(it) => &it.onbuild,
        Instruction::Run(it) => &it.run,
        Instruction::Shell(it) => &it.shell,
        Instruction::Stopsignal(it) => &it.stopsignal,
        Instruction::User(it) => &it.user,
        Instruction::Workdir(it) => &it.workdir,
        _ => return 0,
    };
    keyword.span.start
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Vec<String> {
        translate(text).unwrap().steps[2..]
            .iter()
            .map(|step| format!("{} {}", step.kind, step.args.join("|")))
            .collect()
    }

    #[test]
    fn instructions_keep_their_meaning() {
        let text = "ARG V=3\nFROM python:${V}\nARG DIR=/srv\nENV A=\"x y\" B=$PATH:/b\nENV C two words\nRUN a \\\n  # note\n  && echo 'b  c'\n\
                    RUN [\"echo\", \"a b\"]\nRUN <<END\none\ntwo\nEND\nCOPY --chown=me --chmod=755 a /b $DIR/\nUSER me\nEXPOSE 80\n\
                    ENTRYPOINT [\"run\"]\nCMD [\"a b\"]\n";
        let expected = [
            "ENV DIR|/srv",
            "ENV A|x y|B|$PATH:/b",
            "ENV C|two words",
            "RUN a && echo 'b  c'",
            "RUN echo 'a b'",
            "RUN one\ntwo\n",
            "COPY a|/srv/|me|0755",
            "COPY b|/srv/|me|0755",
            "USER me",
            "WORKDIR /home/user",
        ];
        assert_eq!(steps(text), expected);
        let recipe = translate(text).unwrap();
        assert_eq!(
            (recipe.image.as_str(), recipe.start.as_deref()),
            ("python:3", Some("run 'a b'"))
        );
    }

    #[test]
    fn what_cannot_be_translated_names_its_line() {
        for line in [
            "FROM b",
            "COPY --from=a x y",
            "RUN --mount=type=cache x",
            "SHELL [\"sh\"]",
            "ADD https://a.test/x /",
            "ADD a.tgz /",
            "COPY ../x /",
            "WORKDIR $NOWHERE",
            "HEALTHCHECK NONE",
            "FLY away",
            "ENV A=\"b",
            "RUN <<END\n#!/usr/bin/env python3\nprint()\nEND",
        ] {
            assert_eq!(
                translate(&format!("FROM a\n\n{line}\n"))
                    .err()
                    .map(|(line, _)| line),
                Some(3),
                "{line}"
            );
        }
    }

    #[test]
    fn a_syntax_error_names_its_usual_cause() {
        let problem = |text| translate(text).err();
        assert_eq!(
            problem("FROM a\nRUN one\n  && two\n"),
            Some((3, messages::unknown_instruction("&&")))
        );
        assert_eq!(
            problem("FROM a\nRUN\u{a0}one\n"),
            Some((2, messages::cause_unusual_space()))
        );
    }

    #[test]
    fn nothing_is_set_or_expanded_that_docker_would_leave() {
        assert_eq!(
            steps("FROM --platform=linux/amd64 a\nARG PATH\nENV P='a$HOME'\n")[0],
            r"ENV P|a\$HOME"
        );
        assert!(translate("FROM --platform=linux/arm64 a\n").is_err());
        assert!(
            translate(&format!(
                "FROM a\nARG A=a\nWORKDIR /{}\n",
                "$A".repeat(200_000)
            ))
            .is_err()
        );
        assert!(
            translate(&format!(
                "FROM a\nARG A=a\n{}WORKDIR $A\n",
                "ARG A=$A$A\n".repeat(64)
            ))
            .is_err()
        );
    }

    #[test]
    fn a_second_byte_order_mark_shifts_no_line() {
        assert_eq!(
            super::translate("\u{feff}FROM a\nENV A 🌍\nFROM b\n")
                .err()
                .map(|(line, _)| line),
            Some(3)
        );
    }

    #[test]
    fn a_dockerfile_survives_fuzzing() {
        const SAMPLE: &str = "# escape=\\\nARG V=1\nFROM a:${V:-2} AS b\nENV A=\"x $V\" B=c\\ d\nCOPY --chown=u [\"a\", \"/b\"]\n\
            RUN a \\\n && b\nRUN <<END\nx\nEND\nWORKDIR /w\nUSER u:g\nEXPOSE 80\nENTRYPOINT [\"a\"]\nCMD b c\n";
        crate::base::fuzz::run(
            &[SAMPLE, "FROM a\nENV A ${B:+${C}}'x'\nADD a b/\nLABEL a=b\n"],
            |text| _ = super::translate(text),
        );
    }
}
