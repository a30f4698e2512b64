//! The servers that run: one file each, which the server keeps locked. A pid may be used again, but
//! a lock ends with its holder.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::PathBuf,
};

use serde_json::{Value, json};

use crate::{
    base::{Result, local_error, results::McpServer, variable::Variable},
    context::Context,
    os::private_files,
};

/// This process's own file, which goes when it is dropped.
pub struct Entry(#[expect(dead_code, reason = "it holds the lock")] tempfile::NamedTempFile);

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

/// In another pid namespace, as in a container that shares the home, a pid means another process.
fn pid_namespace() -> String {
    fs::read_link("/proc/self/ns/pid")
        .unwrap_or_default()
        .display()
        .to_string()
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
            file.as_file().lock()?;
            let record = json!({"format": 1, "namespace": pid_namespace(), "server": server});
            file.write_all(record.to_string().as_bytes())
                .map(|()| Self(file))
        };
        add().map_err(local_error(&directory))
    }
}

/// Removes the files of servers that were killed.
pub fn all(ctx: &Context) -> Result<Vec<Running>> {
    let paths = fs::read_dir(directory(ctx)?)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let read = |path: PathBuf| {
        let file = File::open(&path).ok()?;
        // One that is still empty is being written.
        let record: Value = serde_json::from_str(&io::read_to_string(&file).ok()?).ok()?;
        let text = |key| record["server"][key].as_str().map(str::to_owned);
        let (mode, provider, template) = (text("mode")?, text("provider")?, text("template")?);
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
            _ = fs::remove_file(path);
            return None;
        }
        (record["namespace"] == pid_namespace()).then_some(running)
    };
    let mut found: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "running"))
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
