//! Runs Qwen Code, a command-line coding agent, in a temporary directory to write a template's
//! files for `generate`.
//!
//! Qwen Code's `auto-edit` mode would let the model read and write anywhere, so abx uses the
//! default mode. In that mode the model reads only within its directory and writes only the files
//! that abx names. Anything else needs a person's approval, and is refused because nobody is there
//! to give it. The agent also gets its own home directory, so that it loads neither the user's
//! hooks nor `~/.env`.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde_json::Value;
use tokio::process::Command;

use crate::{
    base::{Result, Secret, error, local_error, messages, variable::Variable},
    config::{Key, Kind, Layer},
    context::Context,
    os::{child, environment},
    ui::signals::Signals,
};

const MAX_TURNS: &str = "40";
const DEFAULT_TIMEOUT_SECONDS: f64 = 600.0;
const CORE_TOOLS: &str = "read_file,grep_search,write_file,edit";
/// The tools that `--core-tools` does not disable, so they must be excluded by name.
const EXCLUDED_TOOLS: &str = "run_shell_command,agent,list_agents,skill,tool_call,tool_search,get_goal,update_goal,\
    enter_worktree,exit_worktree,record_artifact,report_findings,send_message,task_stop";
/// The variables with which Node is found, by way of a version manager too, and trusts a server.
const NODE_VARIABLES: &[&str] = &[
    "PATHEXT",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "VOLTA_HOME",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "NODENV_ROOT",
];

/// The Qwen Code executable, with the model that it will use and the API key for it.
pub struct Agent<'a> {
    ctx: &'a Context,
    program: PathBuf,
    key: Secret,
    pub url: String,
    pub model: String,
}

/// A private temporary directory for one run. The model sees only its `project` subdirectory.
pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn new() -> Result<Self> {
        let make = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let root = builder.prefix("abx-generate-").tempdir()?;
            ["project", "home"]
                .iter()
                .try_for_each(|name| fs::create_dir(root.path().join(name)))?;
            // Qwen Code loads the first `.env` that it finds in a parent directory. An empty one
            // here ends that search.
            fs::write(root.path().join(".env"), "").map(|()| Self(root))
        };
        make().map_err(local_error(&env::temp_dir()))
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    /// Prevents the directory from being deleted, and returns the path of the draft in it.
    pub fn keep(self) -> PathBuf {
        self.0.keep().join("project")
    }
}

/// Checks that the API key, base URL and model belong together. Each comes from its own environment
/// variables, which may have been exported for different vendors.
fn check_vendor(ctx: &Context) -> Result<()> {
    const OPENAI_KEY: &str = "OPENAI_API_KEY";
    let settings = ctx.settings()?;
    let Some((key, url)) = settings
        .get(Key::LlmApiKey)?
        .zip(settings.get(Key::LlmBaseUrl)?)
    else {
        return Ok(());
    };
    let has_other_key = env::var(OPENAI_KEY)
        .is_ok_and(|other| !other.trim().is_empty() && other.trim() != key.value);
    if url.name == "OPENAI_BASE_URL" && key.name != OPENAI_KEY && has_other_key {
        return Err(error::llm_key_of_other_vendor(key.name, url.value));
    }
    let model = settings
        .get(Key::LlmModel)?
        .filter(|model| model.layer == Layer::Default);
    if let Some(model) = model.filter(|_| key.name == OPENAI_KEY && url.layer == Layer::Default) {
        ctx.out
            .warn(messages::model_of_other_vendor(url.value, model.value));
    }
    Ok(())
}

impl<'a> Agent<'a> {
    /// Locates Qwen Code and reads the model's settings.
    pub fn find(ctx: &'a Context) -> Result<Self> {
        let settings = ctx.settings()?;
        let program = match Variable::QwenCodeBin.value_os() {
            Some(named) => locate(named.as_ref()),
            None => {
                locate(&settings.directory()?.join("bin/qwen")).or_else(|_| locate("qwen".as_ref()))
            }
        }?;
        let key = settings
            .secret(Key::LlmApiKey)?
            .ok_or_else(error::no_llm_key)?;
        settings.check_destination(Key::LlmBaseUrl, Key::LlmApiKey)?;
        check_vendor(ctx)?;
        let url = settings.text(Key::LlmBaseUrl)?;
        let model = settings.text(Key::LlmModel)?;
        Ok(Self {
            ctx,
            program,
            key,
            url: url.unwrap_or_default(),
            model: model.unwrap_or_default(),
        })
    }

    /// Runs Qwen Code on `prompt` until it finishes or times out. It may write only `files`.
    pub async fn write(&self, workspace: &Workspace, prompt: &str, files: &[&str]) -> Result<()> {
        let seconds = match env::var(Variable::QwenCodegenTimeout.name()) {
            Ok(text) => Kind::Seconds
                .check(&text)
                .map_err(|problem| {
                    error::invalid_key_value(Variable::QwenCodegenTimeout.name(), problem)
                })?
                .parse()
                .ok(),
            Err(_) => None,
        };
        let limit = Duration::from_secs_f64(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
        let (child, _group) = child::Group::spawn(&mut self.command(workspace, files))
            .map_err(|cause| error::qwen_missing(self.program.display(), cause))?;
        let progress = self.ctx.out.activity(messages::stage_generating());
        let mut result_event = Value::Null;
        let on_line = |line: &str| match serde_json::from_str::<Value>(line) {
            Ok(event) if event["type"] == "result" => result_event = event,
            Ok(event) => event
                .pointer("/message/content/0/name")
                .and_then(Value::as_str)
                .into_iter()
                .for_each(|tool| progress.say(tool)),
            Err(_) => self.ctx.out.debug(line),
        };
        let run = async {
            let finished =
                tokio::time::timeout(limit, child::follow(child, Some(prompt), on_line)).await;
            finished
                .map_err(|_| error::generator_failed(messages::no_answer_in(limit.as_secs_f64())))?
                .map_err(error::generator_failed)
        };
        let finished = Signals::listen()?.race(run).await?;
        if finished.status.success() && result_event["is_error"] == false {
            return Ok(());
        }
        Err(
            match ["/error/message", "/result"]
                .into_iter()
                .find_map(|pointer| result_event.pointer(pointer)?.as_str())
            {
                Some(message) => error::generator_failed(message),
                None => error::generator_failed(finished.status).quoting(
                    finished
                        .last_lines
                        .into_iter()
                        .filter(|line| !line.starts_with('{')),
                ),
            },
        )
    }

    /// Builds the command that runs Qwen Code with restricted tools and a minimal environment.
    fn command(&self, workspace: &Workspace, files: &[&str]) -> Command {
        let writable: Vec<_> = files
            .iter()
            .map(|file| format!("write_file(./{file}),edit(./{file})"))
            .collect();
        let mut command = Command::new(&self.program);
        command.args([
            "--output-format",
            "stream-json",
            "--auth-type",
            "openai",
            "--max-session-turns",
            MAX_TURNS,
        ]);
        command.args([
            "--approval-mode",
            "default",
            "--allowed-tools",
            &writable.join(","),
        ]);
        command.args([
            "--core-tools",
            CORE_TOOLS,
            "--exclude-tools",
            EXCLUDED_TOOLS,
        ]);
        let inherited = environment::inherited(&[
            environment::SYSTEM,
            environment::LOCALE,
            environment::HTTP_PROXY,
            NODE_VARIABLES,
        ]);
        let home = workspace.0.path().join("home");
        command
            .env_clear()
            .envs(inherited)
            .env("HOME", &home)
            .env("USERPROFILE", home);
        command.envs([
            ("OPENAI_API_KEY", self.key.expose_and_redact_later()),
            ("OPENAI_BASE_URL", &self.url),
            ("OPENAI_MODEL", &self.model),
        ]);
        command.envs(
            ["QWEN_USAGE_STATISTICS_ENABLED", "QWEN_TELEMETRY_ENABLED"].map(|name| (name, "false")),
        );
        command
            .current_dir(workspace.project())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}

fn locate(program: &Path) -> Result<PathBuf> {
    let missing = || error::qwen_missing(program.display(), std::io::ErrorKind::NotFound);
    crate::os::paths::find_program(program).ok_or_else(missing)
}
