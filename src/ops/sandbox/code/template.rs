//! Installs the template `code-interpreter-v1` for local sandboxes: for `template prepare`, and when
//! a sandbox of it is first asked for. The result is a snapshot of that name.
//!
//! This machine's pip downloads the packages, so the user's index, proxy and logins apply, and no
//! sandbox sees them. It takes only wheels, which runs none of their code here. They are installed
//! in a sandbox that has no network.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    process::Stdio,
    time::Duration,
};

use tokio::process::Command;

use crate::{
    base::{Error, Result, error, local_error, messages, results::PreparedTemplate},
    client::{Sandbox, interpreter::DIRECTORY},
    context::Context,
    ops::sandbox::{
        installation::{self, QUOTED_LINES},
        network::Egress,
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
        ctx.out
            .warn(messages::snapshot_left(earlier, Error::from(cause)));
    }
    Ok(PreparedTemplate {
        template: provider.code_template.into(),
        snapshot_id,
    })
}

/// Installs the template, unless another command has done so meanwhile, or the user has a template
/// of that name whose build has not finished.
pub(crate) async fn install_if_missing(ctx: &Context) -> Result<()> {
    let _lock = lock(ctx).await?;
    let name = ctx.provider()?.code_template;
    let found = ctx.service()?.api.resolve_alias(name).await;
    match found.map_err(Error::from) {
        Err(error) if error.has_status(404) => install(ctx, &[]).await.map(drop),
        found => found.map(drop),
    }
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
    let wheels = tempfile::tempdir().map_err(error::system_failure)?;
    Signals::listen()?
        .race(download(python, packages, wheels.path(), &progress))
        .await?;
    let egress = Egress {
        no_network: true,
        ..Egress::default()
    };
    let install =
        async |sandbox: &Sandbox| install_in(sandbox, python, wheels.path(), &progress).await;
    // Creating a sandbox can lead here, so the future would otherwise contain itself.
    Box::pin(installation::save_snapshot(
        ctx, name, "base", &egress, install,
    ))
    .await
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
    let args = [DIRECTORY, python];
    let script = Script::posix(INSTALL, &args);
    installation::run_script(sandbox, script, progress, error::interpreter_not_installed).await
}
