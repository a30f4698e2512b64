//! Says how a sandbox of a template starts: as whom, where, and with which start and ready commands.
//! A built template has a [`Startup`] of its own, and an imported one takes it from its image.

use serde::{Deserialize, Serialize};

use crate::{base::values::Pairs, drivers::local::images::Image};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Startup {
    /// The user of a request that names none. Empty for the root's own default.
    pub user: String,
    /// Empty for the user's home directory.
    pub workdir: String,
    /// The program and arguments to run when a sandbox starts. Empty if there is none.
    pub start: Vec<String>,
    /// A program and its arguments, which succeed once the sandbox is ready. Empty if there is none.
    pub ready: Vec<String>,
    /// Variables that only those two commands get.
    pub env: Pairs,
    /// Without `ready`, the sandbox is ready once one of these TCP ports is open.
    pub ports: Vec<u16>,
    /// Without `ready`, it is ready once the start command has opened any port.
    pub waits_for_any_port: bool,
    pub no_internet: bool,
}

/// Returns the arguments that run `line` as Docker runs a command in shell form.
pub fn in_sh(line: &str) -> Vec<String> {
    ["/bin/sh", "-c", line].map(String::from).into()
}

impl From<&Image> for Startup {
    fn from(image: &Image) -> Self {
        Self {
            user: image.user.clone(),
            workdir: image.workdir.clone(),
            start: image.start.clone(),
            ready: image.ready.as_deref().map(in_sh).unwrap_or_default(),
            ports: image.ports.clone(),
            no_internet: image.no_internet,
            ..Self::default()
        }
    }
}
