//! The registry of running MCP servers. `mcp start` adds itself, and `mcp status`, `mcp stop` and
//! `mcp start --background` read it. Each server has one file, which it keeps locked. The lock
//! shows whether it is alive: a pid can be reused, but a lock is released when its holder exits.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{
    base::{Result, local_error, results::McpServer, variable::Variable},
    context::Context,
    os::private_files,
};

/// This process's files in the registry. Dropping it deletes them.
pub struct Entry {
    record: tempfile::NamedTempFile,
    _lock: File,
}

/// A server that was found in the registry.
pub struct Running {
    pub server: McpServer,
    file: File,
}

pub fn directory(ctx: &Context) -> Result<PathBuf> {
    match Variable::McpRuntimeDir.value_os() {
        Some(path) => Ok(path.into()),
        None => Ok(ctx.settings()?.directory()?.join("run")),
    }
}

/// Returns an identifier of this process's pid namespace. A container that shares the home
/// directory sees the same files, but there a recorded pid would name a different process.
fn pid_namespace() -> String {
    fs::read_link("/proc/self/ns/pid")
        .unwrap_or_default()
        .display()
        .to_string()
}

/// Returns the file that a server keeps locked. On Windows nobody could read a locked record, so the
/// lock has a file of its own there.
fn lock_path(record: &Path) -> PathBuf {
    match cfg!(windows) {
        true => record.with_extension("lock"),
        false => record.into(),
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        _ = fs::remove_file(lock_path(self.record.path()));
    }
}

impl Entry {
    pub fn add(ctx: &Context, server: &McpServer) -> Result<Self> {
        let directory = directory(ctx)?;
        let add = || -> io::Result<Self> {
            private_files::directory(&directory)?;
            let mut file = tempfile::Builder::new()
                .prefix("mcp-")
                .suffix(".running")
                .tempfile_in(&directory)?;
            let lock = File::options()
                .append(true)
                .create(true)
                .open(lock_path(file.path()))?;
            lock.lock()?;
            let record = json!({"format": 1, "namespace": pid_namespace(), "server": server});
            file.write_all(record.to_string().as_bytes())
                .map(|()| Self {
                    record: file,
                    _lock: lock,
                })
        };
        add().map_err(local_error(&directory))
    }
}

/// Returns the live servers of this pid namespace, sorted by pid. Also deletes the files that
/// killed servers have left.
pub fn all(ctx: &Context) -> Result<Vec<Running>> {
    let paths = fs::read_dir(directory(ctx)?)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let read = |path: PathBuf| {
        let file = File::open(lock_path(&path)).ok()?;
        // A file that does not parse yet is still being written, so skip it without deleting it.
        let record: Value = serde_json::from_str(&fs::read_to_string(&path).ok()?).ok()?;
        let text = |key| record["server"][key].as_str().map(str::to_owned);
        let mode = text("mode")?;
        let provider = text("provider")?;
        let template = text("template")?;
        let server = McpServer {
            pid: record["server"]["pid"].as_i64()?,
            mode,
            provider,
            template,
            url: text("url"),
            log: None,
        };
        let running = Running { server, file };
        if !running.is_alive() {
            _ = fs::remove_file(lock_path(&path));
            _ = fs::remove_file(path);
            return None;
        }
        (record["namespace"] == pid_namespace()).then_some(running)
    };
    let mut found: Vec<_> = paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "running")
        })
        .filter_map(read)
        .collect();
    found.sort_by_key(|running| running.server.pid);
    Ok(found)
}

impl Running {
    pub fn is_alive(&self) -> bool {
        matches!(self.file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    pub fn terminate(&self) {
        #[cfg(windows)]
        if let Ok(pid) = self.server.pid.try_into() {
            crate::os::windows::terminate(pid);
        }
        #[cfg(unix)]
        if let Some(pid) = i32::try_from(self.server.pid)
            .ok()
            .filter(|pid| *pid > 0)
            .and_then(rustix::process::Pid::from_raw)
        {
            _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        }
    }
}
