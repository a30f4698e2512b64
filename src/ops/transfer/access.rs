//! Who does a directory's work in the sandbox. envd reads and writes single files with root's
//! privileges, so for the same reach a script runs as root where the user is shut out.

use crate::{Result, client::Sandbox, ops::scripts::Script, values::RemotePath};

/// `$2` is the test that the directory `$1` must pass.
const PROBE: &str = r#"
command -v tar >/dev/null && echo tar
[ "$2" "$1" ] && [ -x "$1" ] || echo "denied $(id -u):$(id -g) $PWD"
"#;

pub struct Access {
    pub has_tar: bool,
    /// The one to run scripts in.
    pub sandbox: Sandbox,
    /// The user's ids, if root works on the user's behalf; else empty.
    pub owner: String,
    home: String,
}

impl Access {
    pub async fn to_read(sandbox: &Sandbox, directory: &RemotePath) -> Result<Self> {
        Self::probe(sandbox, directory, "-r").await
    }

    pub async fn to_write(sandbox: &Sandbox, directory: &RemotePath) -> Result<Self> {
        Self::probe(sandbox, directory, "-w").await
    }

    async fn probe(sandbox: &Sandbox, directory: &RemotePath, test: &str) -> Result<Self> {
        let said = Script::posix(PROBE, &[&directory.for_script(), test]).output(sandbox).await?;
        let said = String::from_utf8_lossy(&said);
        let denied = said.lines().find_map(|line| line.strip_prefix("denied ")?.split_once(' '));
        let (owner, home) = denied.unwrap_or_default();
        let (has_tar, sandbox) = (said.starts_with("tar"), sandbox.as_user(denied.map(|_| "root")));
        Ok(Self { has_tar, sandbox, owner: owner.into(), home: home.into() })
    }

    /// For a script, where a relative path must still start at the user's home and not at root's.
    pub fn path(&self, path: &RemotePath) -> String {
        match path.for_script() {
            relative if !self.home.is_empty() && !relative.starts_with('/') => format!("{}/{relative}", self.home),
            path => path,
        }
    }
}
