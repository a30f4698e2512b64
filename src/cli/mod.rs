//! The command-line front end, and the run-time support for the commands that are generated from
//! `spec/`.
//!
//! [`main`] finds the command (`scan`), parses its arguments with clap (`usage`), runs its
//! generated function (`tree`) and turns the outcome into an exit status. Generated functions read
//! their arguments through `parsed_args` and print through `view`.

pub(crate) mod completion;
mod expression;
mod filters;
mod introspect;
mod parsed_args;
mod pointers;
mod poll;
mod qualified;
pub mod reference;
mod scan;
mod sections;
pub mod tree;
mod usage;
mod view;

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use self::{parsed_args::ParsedArgs, scan::Scan};
pub use crate::ui::{prompt, signals};
use crate::{
    base::{Lang, Result, VERSION, error, messages, variable::Variable},
    ui::{
        Profile,
        out::{Level, Style},
    },
};
pub use crate::{
    context::Context,
    ui::{
        out::{Out, write_error},
        progress::Progress,
    },
};

/// Runs abx and returns its exit status. Call it before the process does anything else.
pub fn main() -> ExitCode {
    #[cfg(unix)]
    crate::os::process_state::reset();
    #[cfg(windows)]
    let _console = crate::os::windows::ConsoleOutput::prepare();
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Some(status) = crate::drivers::run_helper(&words) {
        return status;
    }
    if let Some(status) = completion::handle_request(&words) {
        return status;
    }
    let scan = Scan::new(words);
    Lang::choose(scan.value("lang")).make_current();
    let out = Arc::new(Out::new(style(&scan)));
    if let Err(error) = run(&scan, &out) {
        out.fail(&error);
    }
    ExitCode::from(out.exit_status())
}

/// Checks a command line without running it, and returns the path of its command.
pub fn parse_only(words: Vec<OsString>) -> Result<&'static str> {
    let scan = Scan::new(words);
    usage::parse(&scan).map(|_| scan.command.path)
}

/// Returns the command that a command line runs, if the line asks for its result as JSON.
pub fn asked_for_json(words: Vec<OsString>) -> Option<&'static tree::Command> {
    let scan = Scan::new(words);
    ((scan.has("json") || scan.has("ci")) && !scan.has("help") && !scan.has("version"))
        .then_some(scan.command)
}

/// Chooses the output style. It reads the scan rather than clap's result, so that a usage error is
/// printed in the same style.
fn style(scan: &Scan) -> Style {
    let ci = scan.has("ci")
        || (scan.command.profile == Profile::Extension && scan.command.run.is_some() && in_ci());
    let quiet = scan.has("quiet") || ci;
    let level_name = scan.value("log_level").map(str::to_owned).or_else(|| {
        let from_environment = !scan.has("verbose") && !scan.has("quiet");
        Variable::LogLevel.value().filter(|_| from_environment)
    });
    let level = level_name
        .and_then(|name| Level::named(&name))
        .unwrap_or(match () {
            () if scan.has("verbose") => Level::Debug,
            () if quiet => Level::Error,
            () => Level::Warning,
        });
    let no_color = scan.has("no_color")
        || ci
        || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let json = scan.has("json") || (ci && !scan.has("help") && !scan.has("version"));
    Style {
        json,
        quiet,
        color: !no_color,
        level,
        profile: scan.command.profile,
    }
}

/// Returns whether the environment shows that abx is running in a CI system.
fn in_ci() -> bool {
    const CI_VARIABLES: [&str; 9] = [
        "CI",
        "GITHUB_ACTIONS",
        "GITLAB_CI",
        "JENKINS_URL",
        "TRAVIS",
        "CIRCLECI",
        "BITBUCKET_PIPELINES",
        "TF_BUILD",
        "CODEBUILD_BUILD_ID",
    ];
    let is_on = |value: String| {
        !["", "0", "false", "no", "off"].contains(&value.trim().to_ascii_lowercase().as_str())
    };
    CI_VARIABLES
        .iter()
        .any(|name| std::env::var(name).is_ok_and(is_on))
}

/// Prints help or the version if asked to, and otherwise parses the arguments and runs the command.
fn run(scan: &Scan, out: &Arc<Out>) -> Result<()> {
    if scan.unknown.is_none() && scan.has("help") {
        return out.print_help_or_version("help", &scan.help(out.colors_stdout()));
    }
    if scan.has("version") {
        // `-V` prints the bare number, as the E2B CLI does. `--version` prints the longer form of
        // the original abx, which has no `-V`.
        let bare = out.is_json() || scan.arguments.iter().any(|word| word == "-V");
        return out.print_help_or_version(
            "version",
            &if bare {
                VERSION.into()
            } else {
                format!("abx, version {VERSION}")
            },
        );
    }
    let matches = usage::parse(scan)?;
    let parsed = ParsedArgs::new(scan, &matches);
    parsed.check_choices(tree::GLOBAL_OPTIONS)?;
    let Some(run) = scan.command.run else {
        if out.is_json() {
            return Err(error::missing_command(&scan.typed));
        }
        out.print_to_stderr(&scan.help(false));
        out.set_exit(1);
        return Ok(());
    };
    let ctx = Context::new(out.clone(), parsed.settings()?, parsed.provider_options()?);
    check_arguments(scan, &parsed, &ctx)?;

    let runtime = runtime()?;
    // Print the error before stopping plugins, because a plugin may take seconds to stop.
    if let Err(error) = runtime.block_on(run(&ctx, &parsed)) {
        out.fail(&error);
    }
    runtime.block_on(crate::drivers::stop_plugins());
    // Do not wait for blocking threads. One stuck in a DNS lookup or on stdin would delay the exit.
    runtime.shutdown_background();
    Ok(())
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(error::system_failure)
}

/// Warns about names and arguments that are accepted only so that old scripts keep working, or that
/// have no effect here. Rejects options that this provider lacks, and extra positional arguments
/// unless the command follows the E2B CLI.
fn check_arguments(scan: &Scan, parsed: &ParsedArgs<'_>, ctx: &Context) -> Result<()> {
    if let Some(name) = scan.former_name {
        ctx.out.warn(messages::former_name(name, scan.command.path));
    }
    for arg in scan.command.args.iter().filter(|arg| parsed.has(arg.id)) {
        if arg.ignored {
            ctx.out.warn(messages::option_ignored(arg.label()));
        }
        if let Some(other) = scan
            .command
            .args
            .iter()
            .find(|other| arg.only_with == Some(other.id) && !parsed.has(other.id))
        {
            ctx.out
                .warn(messages::option_needs_another(arg.label(), other.label()));
        }
        // Ignore a failure to find the provider here, because the command itself reports it.
        if let Some(key) = arg.setting
            && let Ok(provider) = ctx.provider()
            && provider.unused_settings.contains(&key)
        {
            ctx.out.warn(messages::option_unused_by_provider(
                arg.label(),
                provider.id,
            ));
        }
        if arg.extended_syntax && !ctx.provider()?.extended_syntax {
            return Err(error::unknown_option(arg.label(), &scan.typed));
        }
    }
    match parsed.surplus() {
        0 => {}
        count if scan.command.profile == Profile::Standard => {
            ctx.out.warn(messages::surplus_ignored(count))
        }
        _ => return Err(error::surplus_argument(&scan.typed)),
    }
    Ok(())
}
