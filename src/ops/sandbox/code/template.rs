//! Installs the template `code-interpreter-v1` for local sandboxes: for `template prepare`, and when
//! a sandbox of it is first asked for. The result is a snapshot of that name.
//!
//! This machine's pip downloads the packages, so the user's index, proxy and logins apply, and no
//! sandbox sees them. It takes only wheels, which runs none of their code here. They are installed
//! in a sandbox that has no network.

use std::{
    collections::VecDeque,
    fs::{self, File, TryLockError},
    path::Path,
    process::Stdio,
    time::Duration,
};

use tokio::process::Command;

use crate::{
    base::{Result, error, local_error, messages, results::PreparedTemplate, values::Pairs},
    client::{Sandbox, api::types, interpreter::DIRECTORY},
    context::Context,
    ops::sandbox::{
        lifecycle::{self, Lifecycle},
        scripts::Script,
    },
    os::{child, private_files},
    ui::{Progress, signals::Signals},
};

const REQUIREMENTS: &str = include_str!("server/requirements.txt");
const INSTALL: &str = include_str!("server/install.sh");
const SERVER_FILES: [(&str, &str); 5] = [
    ("check.py", include_str!("server/check.py")),
    ("contexts.py", include_str!("server/contexts.py")),
    ("formats.py", include_str!("server/formats.py")),
    ("kernels.py", include_str!("server/kernels.py")),
    ("server.py", include_str!("server/server.py")),
];
/// The Pythons that a sandbox sees at the same path as this machine does, in the order of its `PATH`.
const PYTHONS: [&str; 2] = ["/usr/local/bin/python3", "/usr/bin/python3"];
/// The lifetime that each renewal gives the sandbox, and so the longest that it can outlive abx.
const LEASE_SECONDS: i64 = 60;
/// How many of the installer's last lines an error quotes.
const QUOTED_LINES: usize = 10;

/// Returns whether `template` is the one that abx installs for the chosen provider.
pub(crate) fn is_installable(ctx: &Context, template: &str) -> bool {
    ctx.provider()
        .is_ok_and(|provider| provider.installs_code_template && provider.code_template == template)
}

/// Installs the template with `packages` added. An earlier installation is replaced once this one
/// has succeeded.
pub async fn prepare(ctx: &Context, packages: &[String]) -> Result<PreparedTemplate> {
    let provider = ctx.provider()?;
    if !provider.installs_code_template {
        return Err(error::feature_missing(provider.id, "template prepare"));
    }
    let _lock = lock(ctx).await?;
    let earlier = installed(ctx).await?;
    let snapshot_id = install(ctx, packages).await?;
    if let Some(earlier) = earlier
        && let Err(cause) = ctx.service()?.api.delete_template(&earlier).await
    {
        ctx.out.warn(messages::snapshot_left(
            earlier,
            crate::base::Error::from(cause),
        ));
    }
    Ok(PreparedTemplate {
        template: provider.code_template.into(),
        snapshot_id,
    })
}

/// Installs the template, unless another command has done so meanwhile.
pub(crate) async fn install_if_missing(ctx: &Context) -> Result<()> {
    let _lock = lock(ctx).await?;
    if installed(ctx).await?.is_none() {
        install(ctx, &[]).await?;
    }
    Ok(())
}

/// Waits until no other command is installing the template.
async fn lock(ctx: &Context) -> Result<File> {
    let directory = ctx.settings()?.directory()?;
    let path = directory.join(".code-template.lock");
    let file = private_files::directory(directory)
        .and_then(|()| private_files::file().create(true).open(&path))
        .map_err(local_error(&path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(TryLockError::Error(cause)) => return Err(local_error(&path)(cause)),
        }
    }
}

/// Returns the id of the template's snapshot, if there is one.
async fn installed(ctx: &Context) -> Result<Option<String>> {
    let name = ctx.provider()?.code_template;
    let api = &ctx.service()?.api;
    let listed = api.list_snapshots(Some(1), Some(name), None, None).await?;
    Ok(listed.into_inner().pop().map(|found| found.snapshot_id))
}

/// Makes the snapshot, and returns its id.
async fn install(ctx: &Context, packages: &[String]) -> Result<String> {
    let name = ctx.provider()?.code_template;
    let is_shared = |python: &&str| {
        let target = Path::new(python).canonicalize();
        target.is_ok_and(|target| target.starts_with("/usr") || target.starts_with("/opt"))
    };
    let python = PYTHONS.into_iter().find(is_shared);
    let python = python.ok_or_else(|| error::interpreter_not_installed(messages::no_python()))?;
    ctx.out.status(&messages::installing_interpreter(name));
    let progress = ctx.out.activity(String::new());
    let mut signals = Signals::listen()?;
    let wheels = tempfile::tempdir().map_err(error::system_failure)?;
    signals
        .race(download(python, packages, wheels.path(), &progress))
        .await?;

    let lifecycle = Lifecycle {
        timeout: Some(LEASE_SECONDS),
        ..Lifecycle::default()
    };
    let request = types::NewSandbox {
        allow_internet_access: Some(false),
        ..lifecycle::request("base", &lifecycle, &Pairs::new())?
    };
    let service = ctx.service()?;
    let create = async { Ok(service.api.create_sandbox(&request).await?) };
    let sandbox = service.sandbox(&signals.shield(create).await?.into_inner())?;
    let install_and_save = async {
        install_in(&sandbox, python, wheels.path(), &progress).await?;
        let request = types::SnapshotRequest {
            name: Some(name.into()),
            ..Default::default()
        };
        Ok(service.api.create_snapshot(&sandbox.id, &request).await?)
    };
    let saved = tokio::select! {
        saved = signals.race(install_and_save) => saved,
        never = lifecycle::keep_alive(ctx, &sandbox.id, LEASE_SECONDS) => match never {},
    };
    if let Err(cause) = signals.shield(lifecycle::remove(ctx, &sandbox.id)).await {
        ctx.out.warn(messages::removal_failed(&sandbox.id, cause));
    }
    Ok(saved?.into_inner().snapshot_id)
}

/// Has pip put the wheels for `python` into `directory`.
async fn download(
    python: &str,
    packages: &[String],
    directory: &Path,
    progress: &Progress,
) -> Result<()> {
    // -I keeps a `pip` in the working directory from being run in place of the real one.
    let pip_of = |program: &str| {
        let mut pip = Command::new(program);
        pip.args(["-I", "-m", "pip"])
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        pip
    };
    let mut probe = Command::new(python);
    probe.args(["-I", "-c", "import pip"]).stdin(Stdio::null());
    let mut pip = pip_of(python);
    if !probe.output().await.is_ok_and(|ran| ran.status.success()) {
        // The user may have a pip in another Python, as under pyenv or conda.
        pip = pip_of("python3");
        pip.args(["--python", python]);
    }
    pip.args([
        "download",
        "--only-binary=:all:",
        "--no-input",
        "--disable-pip-version-check",
    ])
    .arg("--dest")
    .arg(directory)
    .arg("--")
    .args(REQUIREMENTS.lines().filter(|line| !line.starts_with('#')))
    .args(packages);
    let ran = child::run(pip, None, |line| progress.say(line)).await;
    let ran = ran.map_err(error::interpreter_not_installed)?;
    if ran.status.success() {
        return Ok(());
    }
    let skipped = ran.last_lines.len().saturating_sub(QUOTED_LINES);
    let failure = error::interpreter_not_installed(messages::pip_failed());
    Err(failure.quoting(ran.last_lines.into_iter().skip(skipped)))
}

async fn install_in(
    sandbox: &Sandbox,
    python: &str,
    wheels: &Path,
    progress: &Progress,
) -> Result<()> {
    for (name, text) in SERVER_FILES {
        let path = format!("{DIRECTORY}/{name}");
        sandbox.write_bytes(&path, text.into()).await?;
    }
    for entry in fs::read_dir(wheels).map_err(local_error(wheels))? {
        let entry = entry.map_err(local_error(wheels))?;
        let bytes = fs::read(entry.path()).map_err(local_error(wheels))?;
        let path = format!("{DIRECTORY}/wheels/{}", entry.file_name().display());
        sandbox.write_bytes(&path, bytes).await?;
    }
    let mut last_lines = VecDeque::new();
    let note = async |bytes: Vec<u8>| {
        for line in String::from_utf8_lossy(&bytes).lines() {
            progress.say(line);
            last_lines.push_back(line.chars().take(200).collect::<String>());
            last_lines.drain(..last_lines.len().saturating_sub(QUOTED_LINES));
        }
        Ok(())
    };
    let args = [DIRECTORY, python];
    let installed = Script::posix(INSTALL, &args).stream(sandbox, note).await;
    installed.map_err(|cause| error::interpreter_not_installed(cause).quoting(last_lines))
}
