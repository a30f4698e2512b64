//! The helper process: abx started again, alone in a new user namespace, to do one [`Job`]. It
//! either becomes a sandbox's supervisor, or unpacks, measures, serves or deletes files that belong
//! to a sandbox's user ids. The driver calls [`start`], and the new process runs [`main`].
//!
//! The helper's standard streams have other uses: 0 is a socket to the caller, 1 is an archive to
//! unpack, and 2 is the locked directory to work in.
//!
//! The two sides exchange lines of JSON. The helper reports that it has entered the namespace, the
//! caller writes the id maps and sends the job, and the helper reports the outcome. One byte comes
//! before the job, and carries any descriptors that the job needs.

mod commit;
mod disk_watch;
mod guest_process;
mod refusal;
pub mod supervisor;
pub mod unpack;
mod volume_content;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::PathBuf,
    process::{ExitCode, Stdio},
};

use rustix::{
    fs::Mode,
    process::{DumpableBehavior, Pid, Signal, WaitOptions},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt},
    process::{Child as HelperProcess, Command},
};

use self::unpack::Layer;
use super::{
    egress::Upstream,
    linux::{cgroups::Group, ids::Ids, limits, pass_socket, sys},
    state::{
        root::HostMount,
        store::{FILES, LAYER_SIZE, Record},
    },
};
use crate::base::{Result, error};

/// The first command-line argument that makes abx run as a helper.
pub const HELPER_WORD: &str = "--local-sandbox-helper";

/// What the caller asks a helper to do.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Supervise(Box<Plan>),
    Unpack(Layer),
    DeleteFiles,
    ServeVolume(Ids),
    /// Writes down the size of a frozen layer.
    Measure,
}

/// Everything that the supervisor, the guest and the egress proxy need to start a sandbox.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub record: Record,
    /// The sandbox's state directory on the host.
    pub directory: PathBuf,
    /// The default `PATH` of commands.
    pub search_path: String,
    /// Host directories that the sandbox must not see, even if they lie under a system directory
    /// that it shares.
    pub hidden: Vec<PathBuf>,
    /// The record's mounts, less those whose source has gone while the sandbox was paused.
    pub mounts: Vec<HostMount>,
    pub cgroups: Vec<Group>,
    pub upstream: Upstream,
    /// The files of the certificate authorities that the host trusts.
    pub authorities: Vec<PathBuf>,
    /// A writable mount belongs to the host's root, so a set-user-id file there would be root's.
    pub forbids_setuid_files: bool,
    pub has_archive: bool,
    /// False once the sandbox has files of its own, which a failure to start would lock away.
    pub is_new: bool,
    /// What the sandbox reads as the kernel's `boot_id`. It lasts as long as its processes can.
    pub boot_id: String,
}

/// The outcome of a step, sent by a helper to its caller or by a guest to its supervisor.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Done,
    /// The kernel or a security policy refused the step.
    Forbidden(String),
    BadImage(String),
    /// The file system of the state directory cannot hold an overlay.
    NoOverlay(String),
    /// A `--mount` cannot be attached at its path.
    BadMountPoint(String),
    Failed(String),
}

/// Returns whether a guest has found that it cannot mount an overlay. An `Unsupported` error that
/// has an errno comes straight from some other system call.
fn lacks_overlays(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Unsupported && error.raw_os_error().is_none()
}

impl From<io::Error> for Report {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            _ if lacks_overlays(&error) => Self::NoOverlay(error.to_string()),
            io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported => {
                Self::Forbidden(error.to_string())
            }
            io::ErrorKind::InvalidFilename if error.raw_os_error().is_none() => {
                Self::BadMountPoint(error.to_string())
            }
            io::ErrorKind::InvalidData => Self::BadImage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<Report> for io::Error {
    fn from(report: Report) -> Self {
        match report {
            Report::Forbidden(cause) => Self::new(io::ErrorKind::PermissionDenied, cause),
            Report::BadImage(cause) => Self::new(io::ErrorKind::InvalidData, cause),
            Report::NoOverlay(cause) => Self::new(io::ErrorKind::Unsupported, cause),
            Report::BadMountPoint(cause) => Self::new(io::ErrorKind::InvalidFilename, cause),
            Report::Failed(cause) => Self::other(cause),
            Report::Done => io::ErrorKind::InvalidInput.into(),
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

/// Runs a job in a new helper, and returns the process once it has reported success.
pub async fn start(
    job: Job,
    ids: Ids,
    directory: &File,
    archive: Option<&File>,
) -> Result<HelperProcess> {
    start_connected(|_| job, ids, directory, archive, &[])
        .await
        .map(|(child, _channel)| child)
}

/// Like [`start`], and also returns our end of the socket to the helper. `job` is called with the
/// helper's pid after the spawn, so that preparing the job overlaps with the helper's startup.
pub async fn start_connected(
    job: impl FnOnce(u32) -> Job,
    ids: Ids,
    directory: &File,
    archive: Option<&File>,
    descriptors: &[OwnedFd],
) -> Result<(HelperProcess, UnixStream)> {
    let mut label = None;
    let run = async {
        let (child, mut channel) = spawn(directory, archive)?;
        let pid = child.id().unwrap_or_default();
        let job = job(pid);
        if let refused @ (Report::Forbidden(_) | Report::Failed(_)) = receive(&mut channel).await? {
            return Ok((child, channel, refused));
        }
        label = Some(refusal::label_of(pid));
        isolation_step("map ids", ids.apply(pid).await)?;
        pass_socket::send(channel.get_ref(), &[0], descriptors)?;
        channel.write_all(&json_line(&job)?).await?;
        let report = receive(&mut channel).await?;
        io::Result::Ok((child, channel, report))
    };
    let report = match run.await {
        Ok((child, channel, Report::Done)) => {
            let channel = channel.into_inner().into_std();
            return Ok((child, channel.map_err(error::local_state_failed)?));
        }
        Ok((mut child, _, report)) => {
            _ = child.wait().await;
            report
        }
        Err(error) => error.into(),
    };
    Err(match report {
        Report::Forbidden(cause) => {
            crate::drivers::pointing_to_docker(refusal::explain(cause, label.as_deref()))
        }
        Report::BadImage(cause) => error::image_unusable(cause),
        Report::BadMountPoint(cause) => error::mount_point_failed(cause).with_status(400),
        other => error::local_state_failed(io::Error::from(other)),
    })
}

/// Returns a new user namespace with these uid and gid maps. Only root may call it.
pub async fn user_namespace([uid_map, gid_map]: [String; 2], directory: &File) -> io::Result<File> {
    let (mut child, mut channel) = spawn(directory, None)?;
    let process = PathBuf::from(format!("/proc/{}", child.id().unwrap_or_default()));
    receive::<Report>(&mut channel).await?;
    fs::write(process.join("uid_map"), uid_map)?;
    fs::write(process.join("gid_map"), gid_map)?;
    let namespace = File::open(process.join("ns/user"))?;
    // A helper that gets no job exits.
    drop(channel);
    child.wait().await.map(|_| namespace)
}

type Channel = tokio::io::BufReader<tokio::net::UnixStream>;

fn spawn(directory: &File, archive: Option<&File>) -> io::Result<(HelperProcess, Channel)> {
    let (ours, theirs) = UnixStream::pair()?;
    let archive = archive.map(File::try_clone).transpose()?;
    // The command holds the helper's end of the socket. It must be dropped here, or we would see no
    // end of file if the helper died.
    let child = Command::new("/proc/self/exe")
        .arg0("abx")
        .args([HELPER_WORD, crate::base::Text { en: "en", zh: "zh" }.get()])
        .env_clear()
        .stdin(OwnedFd::from(theirs))
        .stdout(archive.map_or_else(Stdio::null, Stdio::from))
        .stderr(directory.try_clone()?)
        .spawn()?;
    ours.set_nonblocking(true)?;
    Ok((child, Channel::new(tokio::net::UnixStream::from_std(ours)?)))
}

/// A forked process, which is killed and reaped on drop. The guest is pid 1 of its namespace, so by
/// the time it is reaped the kernel has ended every process of the sandbox.
struct Child(Pid);

impl Drop for Child {
    fn drop(&mut self) {
        _ = rustix::process::kill_process(self.0, Signal::KILL);
        _ = rustix::process::waitpid(Some(self.0), WaitOptions::empty());
    }
}

/// Runs `work` in a child of the helper, and waits for it. That is for work which changes the
/// process's ids or namespaces, or takes much memory. The child keeps the helper's lock on the state
/// directory, so nothing removes that directory under it.
pub fn in_child(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let (ours, mut theirs) = UnixStream::pair()?;
    let Some(_child) = sys::fork()?.map(Child) else {
        _ = send(&mut theirs, &work().map_err(|cause| cause.to_string()));
        std::process::exit(0)
    };
    drop(theirs);
    read_line::<Result<(), String>>(ours)?.map_err(io::Error::other)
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

/// The entry point of the helper process.
pub fn main() -> ExitCode {
    let inherited = sys::reset_inherited_state();
    let Ok((mut caller, archive, directory)) = take_streams() else {
        return ExitCode::FAILURE;
    };
    let outcome = match isolation_step("close_range", inherited)
        .and_then(|()| enter_user_namespace(&mut caller, &directory))
    {
        Ok((Job::Supervise(plan), idmapped)) => {
            supervisor::run(*plan, caller, archive, directory, idmapped);
            return ExitCode::SUCCESS;
        }
        Ok((Job::Unpack(layer), _)) => layer.unpack(archive),
        Ok((Job::DeleteFiles, _)) => supervisor::delete_files(),
        Ok((Job::ServeVolume(ids), _)) => match volume_content::serve(ids, &mut caller) {
            Ok(()) => return ExitCode::SUCCESS,
            failure => failure,
        },
        Ok((Job::Measure, _)) => fs::write(LAYER_SIZE, disk_watch::measure(FILES).to_string()),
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
/// user namespace. Returns the job and its descriptors, which the caller sends once it has mapped
/// the ids.
fn enter_user_namespace(
    caller: &mut UnixStream,
    directory: &File,
) -> io::Result<(Job, Vec<OwnedFd>)> {
    rustix::process::setsid()?;
    rustix::process::fchdir(directory)?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    limits::reset_soft_limits()?;
    isolation_step("user namespace", sys::unshare(UnshareFlags::NEWUSER))?;
    send(caller, &Report::Done)?;
    let (_, descriptors) = pass_socket::receive(&*caller, &mut [0])?;
    let job = read_line(caller)?;
    // This must come after the job arrives, because the caller cannot write the id maps of a
    // non-dumpable process.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    Ok((job, descriptors))
}
