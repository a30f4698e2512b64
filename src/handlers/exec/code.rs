//! The handler of `abx code`, which runs code in a sandbox's interpreter. Output streams to stdout
//! and stderr, values are printed and images are saved. Under `--json` all of it is one document.

use std::{
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use crate::{
    base::{
        Result, error, local_error, messages,
        results::{CodeError, CodeRun},
        values::{LocalPath, SandboxRef},
    },
    client::{
        interpreter::{Event, Target},
        process::Channel,
    },
    context::Context,
    formats::text_file::{self, Decoded},
    handlers::stdio::{self, Reader, Writer},
    ops::{
        sandbox::{code, lifecycle, process_tree::TIMED_OUT, variables::Variables},
        workspace,
    },
};

/// The same limit as for a file.
const MAX_STDIN_BYTES: usize = 1 << 20;

pub struct CodeOptions {
    pub code: Option<String>,
    pub file: Option<LocalPath>,
    pub language: Option<String>,
    pub context: Option<String>,
    pub timeout: Option<i64>,
    pub image_dir: Option<LocalPath>,
}

pub async fn run(
    ctx: &Context,
    sandbox: &SandboxRef,
    options: CodeOptions,
    variables: Variables,
) -> Result<()> {
    let source = read_source(&options).await?;
    let env = variables.read(ctx)?;
    if let Some(directory) = &options.image_dir {
        std::fs::create_dir_all(&**directory).map_err(local_error(directory))?;
    }
    let sandbox = lifecycle::connect(ctx, sandbox).await?;
    let directory = workspace::start_directory(ctx, &sandbox, None).await?;
    let mut output = Output {
        writer: (!ctx.out.is_json()).then(Writer::start).transpose()?,
        run: CodeRun::default(),
        image_dir: options
            .image_dir
            .as_ref()
            .map(|directory| directory.as_path()),
    };
    let follow = async {
        let target = target(&options);
        let mut execution =
            code::execute(ctx, &sandbox, &source, target, directory.as_deref(), &env).await?;
        while let Some(event) = execution.next().await? {
            output.take(event).await?;
        }
        Ok(())
    };
    let limited = async {
        let Some(seconds) = options.timeout else {
            return follow.await;
        };
        let limit = Duration::from_secs(seconds.unsigned_abs());
        let timed_out = |_| Err(error::code_timed_out(seconds).with_exit(TIMED_OUT));
        tokio::time::timeout(limit, follow)
            .await
            .unwrap_or_else(timed_out)
    };
    let outcome = lifecycle::while_alive(ctx, &sandbox.id, limited).await;
    match output.writer {
        Some(writer) => outcome.and(writer.finish().await)?,
        None => outcome.and_then(|()| ctx.out.json(&output.run))?,
    }
    ctx.out.set_exit(output.run.exit_code as u8);
    Ok(())
}

async fn read_source(options: &CodeOptions) -> Result<String> {
    match (&options.code, &options.file) {
        (Some(code), _) if code != "-" => return Ok(code.clone()),
        (_, Some(file)) => return text_file::read_named(file),
        (None, None) if !stdio::stdin_is_piped() => return Err(error::code_missing()),
        _ => {}
    }
    let unreadable = |cause: String| error::local_file_failed("stdin", cause);
    let mut reader = Reader::start()?;
    let mut bytes = Vec::new();
    while let Some(chunk) = reader
        .next(0)
        .await
        .map_err(|cause| unreadable(cause.to_string()))?
    {
        bytes.extend(chunk);
        if bytes.len() > MAX_STDIN_BYTES {
            return Err(unreadable(messages::larger_than("1 MiB")));
        }
    }
    Decoded::from_bytes(&bytes)
        .and_then(Decoded::into_exact)
        .map_err(unreadable)
}

fn target(options: &CodeOptions) -> Target {
    if let Some(context) = &options.context {
        return Target::Context(context.clone());
    }
    let extension = options
        .file
        .as_ref()
        .and_then(|file| file.extension()?.to_str());
    let of_file = match extension {
        Some("js" | "mjs" | "cjs") => "javascript",
        Some("ts" | "mts") => "typescript",
        Some("sh" | "bash") => "bash",
        Some("r" | "R") => "r",
        Some("java") => "java",
        _ => "python",
    };
    Target::Language(options.language.clone().unwrap_or_else(|| of_file.into()))
}

/// Where events go: to `writer` if there is one, and otherwise into `run`.
struct Output<'a> {
    writer: Option<Writer>,
    run: CodeRun,
    image_dir: Option<&'a Path>,
}

impl Output<'_> {
    async fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::NumberOfExecutions { execution_count } => {
                self.run.execution_count = Some(execution_count)
            }
            Event::Stdout { text } => self.write(Channel::Stdout, text).await?,
            Event::Stderr { text } => self.write(Channel::Stderr, text).await?,
            Event::Result(forms) => self.show(forms).await?,
            Event::Error(exception) => {
                self.run.exit_code = exception.exit_status().into();
                if self.writer.is_some() {
                    self.write(Channel::Stderr, exception.report()).await?;
                }
                self.run.error = Some(CodeError {
                    name: exception.name,
                    value: exception.value,
                    traceback: exception.traceback,
                });
            }
            Event::Other => {}
        }
        Ok(())
    }

    async fn write(&mut self, channel: Channel, text: String) -> Result<()> {
        match (&mut self.writer, channel) {
            (Some(writer), _) => writer.write(channel, text.into()).await?,
            (None, Channel::Stdout) => self.run.stdout += &text,
            (None, Channel::Stderr) => self.run.stderr += &text,
        }
        Ok(())
    }

    /// Prints the path of a result's image, or else its text.
    async fn show(&mut self, mut forms: Map<String, Value>) -> Result<()> {
        // Only abx may name a file of this machine.
        forms.remove("path");
        if (self.writer.is_some() || self.image_dir.is_some())
            && let Some(path) = self.save_image(&forms)?
        {
            forms.insert("path".into(), path.display().to_string().into());
        }
        if self.writer.is_none() {
            self.run.results.push(forms.into());
            return Ok(());
        }
        let keys = ["path", "text", "markdown", "latex", "html"];
        match keys.iter().find_map(|key| forms.get(*key)?.as_str()) {
            Some(text) => self.write(Channel::Stdout, format!("{text}\n")).await,
            None => Ok(()),
        }
    }

    /// Saves a result's image, if it has one, under a new name.
    fn save_image(&self, forms: &Map<String, Value>) -> Result<Option<PathBuf>> {
        let form = |kind| Some((kind, forms.get(kind)?.as_str()?));
        let Some((kind, text)) = ["png", "jpeg", "svg"].into_iter().find_map(form) else {
            return Ok(None);
        };
        let bytes = match kind {
            "svg" => text.into(),
            _ => BASE64_STANDARD
                .decode(text.replace(['\n', '\r'], ""))
                .map_err(error::malformed_reply)?,
        };
        let directory = self.image_dir.map_or_else(std::env::temp_dir, Into::into);
        let save = || {
            let suffix = format!(".{kind}");
            let mut file = tempfile::Builder::new()
                .prefix("abx-")
                .suffix(&suffix)
                .tempfile_in(&directory)?;
            file.write_all(&bytes)?;
            Ok(Some(file.keep()?.1))
        };
        save().map_err(local_error(&directory))
    }
}
