//! Runs Qwen Code in a scratch directory.
//!
//! Its `auto-edit` mode would let the model read and write anywhere. In the default mode it reads
//! within its directory only, and writes only the files that are named; all else needs a person's
//! consent, and is refused for want of one. It gets a home of its own, so that neither the user's
//! hooks nor `~/.env` reach it.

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
    os::child,
    ui::signals::Signals,
};

const MOST_TURNS: &str = "40";
const DEFAULT_SECONDS: f64 = 600.0;
const TOOLS: &str = "read_file,grep_search,write_file,edit";
/// `--core-tools` leaves these on offer.
const OTHER_TOOLS: &str = "run_shell_command,agent,list_agents,skill,tool_call,tool_search,get_goal,update_goal,\
    enter_worktree,exit_worktree,record_artifact,report_findings,send_message,task_stop";
const INHERITED: [&str; 18] = [
    "PATH",
    "LANG",
    "TMPDIR",
    "TEMP",
    "TMP",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "VOLTA_HOME",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "NODENV_ROOT",
];

pub struct Agent<'a> {
    ctx: &'a Context,
    program: PathBuf,
    key: Secret,
    pub url: String,
    pub model: String,
}

/// A private directory, whose `project` is all that the model sees.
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
            // Qwen Code looks upwards for one, and stops at the first.
            fs::write(root.path().join(".env"), "").map(|()| Self(root))
        };
        make().map_err(local_error(&env::temp_dir()))
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    /// Returns where the draft stays.
    pub fn keep(self) -> PathBuf {
        self.0.keep().join("project")
    }
}

/// The key, the address and the model each come from their own variables, which may have been
/// exported for different vendors.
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
        let (url, model) = (
            settings.text(Key::LlmBaseUrl)?,
            settings.text(Key::LlmModel)?,
        );
        Ok(Self {
            ctx,
            program,
            key,
            url: url.unwrap_or_default(),
            model: model.unwrap_or_default(),
        })
    }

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
        let limit = Duration::from_secs_f64(seconds.unwrap_or(DEFAULT_SECONDS));
        let (child, _group) = child::Group::spawn(&mut self.command(workspace, files))
            .map_err(|cause| error::qwen_missing(self.program.display(), cause))?;
        let (progress, mut verdict) = (
            self.ctx.out.activity(messages::stage_generating()),
            Value::Null,
        );
        let see = |line: &str| match serde_json::from_str::<Value>(line) {
            Ok(event) if event["type"] == "result" => verdict = event,
            Ok(event) => event
                .pointer("/message/content/0/name")
                .and_then(Value::as_str)
                .into_iter()
                .for_each(|tool| progress.say(tool)),
            Err(_) => self.ctx.out.debug(line),
        };
        let run = async {
            let ran = tokio::time::timeout(limit, child::follow(child, Some(prompt), see)).await;
            ran.map_err(|_| error::generator_failed(messages::no_answer_in(limit.as_secs_f64())))?
                .map_err(error::generator_failed)
        };
        let ran = Signals::listen()?.race(run).await?;
        if ran.status.success() && verdict["is_error"] == false {
            return Ok(());
        }
        Err(
            match ["/error/message", "/result"]
                .into_iter()
                .find_map(|place| verdict.pointer(place)?.as_str())
            {
                Some(said) => error::generator_failed(said),
                None => error::generator_failed(ran.status).quoting(
                    ran.last_lines
                        .into_iter()
                        .filter(|line| !line.starts_with('{')),
                ),
            },
        )
    }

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
            MOST_TURNS,
        ]);
        command.args([
            "--approval-mode",
            "default",
            "--allowed-tools",
            &writable.join(","),
        ]);
        command.args(["--core-tools", TOOLS, "--exclude-tools", OTHER_TOOLS]);
        let is_inherited = |name: &str| INHERITED.contains(&name) || name.starts_with("LC_");
        let inherited =
            env::vars_os().filter(|(name, _)| is_inherited(&name.to_string_lossy().to_uppercase()));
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

/// A bare name is looked for on `PATH`.
fn locate(program: &Path) -> Result<PathBuf> {
    let search = env::var_os("PATH").unwrap_or_default();
    let places: Vec<_> = match program.components().count() {
        1 => env::split_paths(&search)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(program))
            .collect(),
        _ => std::path::absolute(program).into_iter().collect(),
    };
    let missing = || error::qwen_missing(program.display(), std::io::ErrorKind::NotFound);
    places
        .into_iter()
        .find(|path| path.is_file())
        .ok_or_else(missing)
}
