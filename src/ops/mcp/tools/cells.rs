//! Runs the code of the MCP tool `run_code` in the sandbox's interpreter, where variables last from
//! call to call. If the sandbox has no interpreter for the language, `execution` runs it as a file.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::{
    Caller,
    excerpt::Excerpt,
    execution::{self, OUTPUT_BYTES_PER_END},
    images, with_notice,
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
        results::ToolRun,
        values::Pairs,
    },
    client::{
        Sandbox,
        interpreter::{Event, Exception, Target},
    },
    context::Context,
    ops::sandbox::{code, process_tree::TIMED_OUT},
};

/// How much of an exception's message the field `error` repeats.
const ERROR_CHARS: usize = 1000;

pub async fn run(
    ctx: &Context,
    caller: &Caller,
    sandbox: &Sandbox,
    source: &str,
    language: &str,
    seconds: i64,
) -> Result<ToolRun> {
    let run_as_file =
        async || execution::run_file(caller, sandbox, source, language, seconds).await;
    // `shell` is a script, with an exit status and a stderr of its own. `bash` is the kernel.
    if language == "shell" {
        return run_as_file().await;
    }
    let mut cell = Cell::new(caller);
    let mut has_started = false;
    let follow = async {
        let target = Target::Language(language.into());
        let directory = caller.client.workspace(&sandbox.id);
        let env = Pairs::new();
        let mut execution =
            code::execute(ctx, sandbox, source, target, directory.as_deref(), &env).await?;
        has_started = true;
        while let Some(event) = execution.next().await? {
            cell.take(event);
        }
        Ok(())
    };
    let ended = tokio::select! {
        ended = follow => ended,
        () = tokio::time::sleep(Duration::from_secs(seconds.unsigned_abs())) => Err(error::code_timed_out(seconds)),
        error = caller.cancelled() => return Err(error),
    };
    match ended {
        Ok(()) => {}
        Err(error)
            if !has_started
                && (error.code == Code::NoInterpreter
                    || error.has_status(500) && error.code == Code::InterpreterFailed) =>
        {
            let install_failure = caller.client.clients.install_failure.get();
            let notice = messages::code_ran_as_file(install_failure.unwrap_or(&error.message));
            return Ok(with_notice((run_as_file().await?, Some(notice))));
        }
        Err(error) if error.code == Code::Timeout => cell.fail(TIMED_OUT, error.summary()),
        // What the code has printed so far still goes back.
        Err(error) if has_started => cell.fail(1, error.summary()),
        Err(error) => return Err(error),
    }
    Ok(cell.into_result())
}

/// What one execution has produced so far.
struct Cell<'a> {
    caller: &'a Caller,
    stdout: Excerpt,
    stderr: Excerpt,
    value: Excerpt,
    images_attached: i64,
    images_left_out: usize,
    exit_code: u8,
    error: Option<String>,
}

impl<'a> Cell<'a> {
    fn new(caller: &'a Caller) -> Self {
        Self {
            caller,
            stdout: Excerpt::new(OUTPUT_BYTES_PER_END),
            stderr: Excerpt::new(OUTPUT_BYTES_PER_END),
            value: Excerpt::new(OUTPUT_BYTES_PER_END),
            images_attached: 0,
            images_left_out: 0,
            exit_code: 0,
            error: None,
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Stdout { text } => self.stdout.add(text.as_bytes()),
            Event::Stderr { text } => self.stderr.add(text.as_bytes()),
            Event::Result(forms) => self.show(&forms),
            Event::Error(exception) => self.raise(&exception),
            Event::NumberOfExecutions { .. } | Event::Other => {}
        }
    }

    fn show(&mut self, forms: &Map<String, Value>) {
        let first_of = |keys: &[&str]| keys.iter().find_map(|key| forms.get(*key)?.as_str());
        let is_last_value = forms.get("is_main_result") == Some(&Value::Bool(true));
        let image = first_of(&["png", "jpeg"]);
        if let Some(encoded) = image {
            let bytes = BASE64_STANDARD.decode(encoded.replace(['\n', '\r'], ""));
            match self.caller.images.attach(bytes.unwrap_or_default()) {
                true => self.images_attached += 1,
                false => self.images_left_out += 1,
            }
        }
        match first_of(&["text", "markdown", "latex", "html"]) {
            Some(text) if is_last_value => self.value.add(text.as_bytes()),
            Some(text) if image.is_none() => self.stdout.add(format!("{text}\n").as_bytes()),
            _ => {}
        }
    }

    fn raise(&mut self, exception: &Exception) {
        if exception.exit_status() != 0 {
            self.stderr.add(exception.report().as_bytes());
            self.fail(exception.exit_status(), exception.summary());
        }
    }

    fn fail(&mut self, exit_code: u8, summary: String) {
        self.exit_code = exit_code;
        self.error = Some(summary.chars().take(ERROR_CHARS).collect());
    }

    fn into_result(self) -> ToolRun {
        let is_cut = [&self.stdout, &self.stderr, &self.value]
            .into_iter()
            .any(Excerpt::is_cut);
        ToolRun {
            stdout: self.stdout.into_text(),
            stderr: self.stderr.into_text(),
            exit_code: self.exit_code.into(),
            result: (self.value.length > 0).then(|| self.value.into_text()),
            images: Some(self.images_attached).filter(|count| *count > 0),
            output_files: Some(Vec::new()),
            truncated: is_cut.then_some(true),
            error: self.error,
            notice: images::left_out_notice(self.images_left_out),
            ..ToolRun::default()
        }
    }
}
