//! The helper process: abx started again, alone in a new user namespace, to do one [`Job`]. It
//! either becomes a sandbox's supervisor, or unpacks or deletes files that belong to a sandbox's
//! user ids. The driver calls [`start`], and the new process runs [`main`].
//!
//! The helper's standard streams have other uses: 0 is a socket to the caller, 1 is an archive to
//! unpack, and 2 is the locked directory to work in.
//!
//! The two sides exchange lines of JSON. The helper reports that it has entered the namespace, the
//! caller writes the id maps and sends the job, and the helper reports the outcome.

pub mod supervisor;
pub mod unpack;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::{fd::AsFd, unix::net::UnixStream},
    path::PathBuf,
    process::{ExitCode, Stdio},
};

use rustix::{fs::Mode, process::DumpableBehavior, thread::UnshareFlags};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt},
    process::{Child, Command},
};

use self::unpack::Layer;
use super::{
    egress::Upstream,
    linux::{cgroups::Group, ids::Ids, limits, sys},
    state::store::Record,
};
use crate::base::{Error, Result, error};

/// The first command-line argument that makes abx run as a helper.
pub const HELPER_WORD: &str = "--local-sandbox-helper";

/// What the caller asks a helper to do.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Supervise(Box<Plan>),
    Unpack(Layer),
    DeleteFiles,
}

/// Everything that the supervisor, the guest and the egress proxy need to start a sandbox.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub record: Record,
    /// The sandbox's state directory on the host.
    pub directory: PathBuf,
    /// The directories of the image's layers, the lowest first.
    pub layers: Vec<PathBuf>,
    /// Host directories that the sandbox must not see, even if they lie under a system directory
    /// that it shares.
    pub hidden: Vec<PathBuf>,
    pub cgroups: Vec<Group>,
    pub upstream: Upstream,
    /// The files of the certificate authorities that the host trusts.
    pub authorities: Vec<PathBuf>,
    pub has_archive: bool,
    /// False for a paused sandbox that starts again from its files.
    pub is_new: bool,
}

/// The outcome of a step, sent by a helper to its caller or by a guest to its supervisor.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Done,
    /// The kernel or a security policy refused the step.
    Forbidden(String),
    BadImage(String),
    Failed(String),
}

impl From<io::Error> for Report {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported => {
                Self::Forbidden(error.to_string())
            }
            io::ErrorKind::InvalidData => Self::BadImage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// Turns any failure of `step` into a `PermissionDenied` error that names the step, so that it is
/// reported as [`Report::Forbidden`]. The original errno would mislead: running out of namespaces
/// gives "no space left on device", and a kernel without them gives "invalid argument".
pub fn isolation_step<T>(step: &str, outcome: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    outcome.map_err(|error| {
        io::Error::new(
            io::ErrorKind::PermissionDenied,
            format!("{step}: {}", error.into()),
        )
    })
}

/// Runs a job in a new helper, and returns the process once it has reported success. `job` is
/// called after the spawn, so that preparing the job overlaps with the helper's startup.
pub async fn start(
    job: impl FnOnce() -> Job,
    ids: Ids,
    directory: &File,
    archive: Option<&File>,
) -> Result<Child> {
    start_connected(job, ids, directory, archive)
        .await
        .map(|(child, _channel)| child)
}

/// Like [`start`], and also returns our end of the socket to the helper.
pub async fn start_connected(
    job: impl FnOnce() -> Job,
    ids: Ids,
    directory: &File,
    archive: Option<&File>,
) -> Result<(Child, UnixStream)> {
    let run = async {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("abx")
            .args([HELPER_WORD, crate::base::Text { en: "en", zh: "zh" }.get()])
            .env_clear()
            .stdin(std::os::fd::OwnedFd::from(theirs));
        command.stdout(
            archive
                .map(File::try_clone)
                .transpose()?
                .map_or_else(Stdio::null, Stdio::from),
        );
        let child = command.stderr(directory.try_clone()?).spawn()?;
        // The command still holds the helper's end of the socket. Close it, or we would see no end
        // of file if the helper died.
        drop(command);
        let job = job();
        ours.set_nonblocking(true)?;
        let mut channel = tokio::io::BufReader::new(tokio::net::UnixStream::from_std(ours)?);
        if let refused @ (Report::Forbidden(_) | Report::Failed(_)) = receive(&mut channel).await? {
            return Ok((child, channel, refused));
        }
        isolation_step("map ids", ids.apply(child.id().unwrap_or_default()).await)?;
        channel.write_all(&json_line(&job)?).await?;
        let report = receive(&mut channel).await?;
        io::Result::Ok((child, channel, report))
    };
    match run.await {
        Ok((child, channel, Report::Done)) => Ok((
            child,
            channel
                .into_inner()
                .into_std()
                .map_err(error::local_state_failed)?,
        )),
        Ok((mut child, _, report)) => {
            _ = child.wait().await;
            Err(error_from_report(report))
        }
        Err(error) => Err(error_from_report(error.into())),
    }
}

/// Reads one line of JSON.
pub async fn receive<T: DeserializeOwned>(
    channel: &mut (impl AsyncBufReadExt + Unpin),
) -> io::Result<T> {
    let mut text = String::new();
    channel.read_line(&mut text).await?;
    Ok(serde_json::from_str(&text)?)
}

/// Encodes `message` as one line of JSON, with its newline.
pub fn json_line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok([serde_json::to_vec(message)?, vec![b'\n']].concat())
}

pub fn send(channel: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    channel.write_all(&json_line(message)?)
}

/// Reads one line of JSON, blocking. Bytes after the line may be lost, so use it only with a peer
/// that sends one line and then waits.
pub fn read_line<T: DeserializeOwned>(channel: impl Read) -> io::Result<T> {
    let mut text = String::new();
    BufReader::new(channel.take(8 << 20)).read_line(&mut text)?;
    Ok(serde_json::from_str(&text)?)
}

/// Turns a failure into an error for the user. If a sysctl forbids namespaces, the error names it.
fn error_from_report(report: Report) -> Error {
    // Each row has a sysctl, the value that forbids namespaces, and the value to suggest.
    const SETTINGS: [(&str, &str, &str); 9] = [
        ("user.max_user_namespaces", "0", "15000"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("user.max_mnt_namespaces", "0", "15000"),
        ("user.max_pid_namespaces", "0", "15000"),
        ("user.max_net_namespaces", "0", "15000"),
        ("user.max_ipc_namespaces", "0", "15000"),
        ("user.max_uts_namespaces", "0", "15000"),
        ("user.max_cgroup_namespaces", "0", "15000"),
    ];
    let cause = match report {
        Report::Forbidden(cause) => cause,
        Report::Failed(cause) => return error::local_state_failed(cause),
        Report::BadImage(cause) => return error::image_unusable(cause),
        Report::Done => String::new(),
    };
    let value_of = |setting: &str| {
        fs::read_to_string(format!("/proc/sys/{}", setting.replace('.', "/"))).unwrap_or_default()
    };
    match SETTINGS
        .into_iter()
        .find(|(setting, forbidding_value, _)| value_of(setting).trim() == *forbidding_value)
    {
        Some((setting, value, wanted)) => {
            error::namespaces_forbidden(cause, setting, value, wanted)
        }
        None => error::namespaces_blocked(cause),
    }
}

/// The entry point of the helper process.
pub fn main() -> ExitCode {
    let inherited = sys::reset_inherited_state();
    let Ok((mut caller, archive, directory)) = take_streams() else {
        return ExitCode::FAILURE;
    };
    let outcome = match isolation_step("close_range", inherited)
        .and_then(|()| enter_user_namespace(&mut caller, &directory))
    {
        Ok(Job::Supervise(plan)) => {
            supervisor::run(*plan, caller, archive, directory);
            return ExitCode::SUCCESS;
        }
        Ok(Job::Unpack(layer)) => layer.unpack(archive),
        Ok(Job::DeleteFiles) => supervisor::delete_files(),
        Err(error) => Err(error),
    };
    _ = send(
        &mut caller,
        &outcome.map_or_else(Report::from, |()| Report::Done),
    );
    ExitCode::SUCCESS
}

/// Returns the caller's socket, the archive and the directory from descriptors 0, 1 and 2. It then
/// points those at `/dev/null`, so that stray output cannot reach them.
fn take_streams() -> io::Result<(UnixStream, File, File)> {
    let caller = io::stdin().as_fd().try_clone_to_owned()?;
    let archive = io::stdout().as_fd().try_clone_to_owned()?;
    let directory = io::stderr().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)
        .and(rustix::stdio::dup2_stdout(&null))
        .and(rustix::stdio::dup2_stderr(&null))?;
    Ok((caller.into(), archive.into(), directory.into()))
}

/// Leaves the caller's terminal session, resets the umask and the soft limits, and enters a new
/// user namespace. Returns the job, which the caller sends once it has mapped the ids.
fn enter_user_namespace(caller: &mut UnixStream, directory: &File) -> io::Result<Job> {
    rustix::process::setsid()?;
    rustix::process::fchdir(directory)?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    limits::reset_soft_limits()?;
    isolation_step("user namespace", sys::unshare(UnshareFlags::NEWUSER))?;
    send(caller, &Report::Done)?;
    let job = read_line(caller)?;
    // This must come after the job arrives, because the caller cannot write the id maps of a
    // non-dumpable process.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    Ok(job)
}
