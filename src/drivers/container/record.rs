//! What the driver stores in the engine, which is its only state. All that is fixed at a sandbox's
//! creation is in a label. Labels cannot change, so the deadline is in the container's name, which is
//! `abx-ID-MILLISECONDS` or `abx-ID-paused`.

use bollard::models::{ContainerSummary, ContainerSummaryStateEnum as EngineState};
use serde::{Deserialize, Serialize};

use crate::{
    base::{Secret, Timestamp, values::Pairs},
    client::api::types,
};

/// On each container, image and volume of ours. Its value stands for abx's state directory, so that
/// the users of one engine each see their own.
pub const OWNER_LABEL: &str = "abx.owner";
pub const ID_LABEL: &str = "abx.id";
/// Holds a [`Record`] as JSON.
pub const RECORD_LABEL: &str = "abx.sandbox";
const PAUSED: &str = "paused";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub id: String,
    pub template: String,
    /// Whether it is a fork, and so has an image of its own, whatever `template` says.
    pub is_copy: bool,
    pub started_at: Timestamp,
    /// The lifetime that it was created with, in seconds.
    pub timeout: i64,
    pub auto_pause: bool,
    pub auto_resume: bool,
    pub metadata: Pairs,
    /// The access token of the sandbox's envd.
    pub token: String,
    pub no_network: bool,
    pub machine: types::Machine,
    pub volumes: Vec<types::VolumeMount>,
    pub image: ImageSettings,
}

/// How the sandboxes of a template or a snapshot run.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ImageSettings {
    /// The default user. Empty means root.
    pub user: String,
    pub workdir: String,
    /// The program and arguments to run when a sandbox starts. Empty if there is none.
    pub start: Vec<String>,
    /// A shell command that succeeds once the sandbox is ready.
    pub ready: Option<String>,
    pub ports: Vec<u16>,
    pub no_internet: bool,
    /// The engine's runtime, such as `runsc`. A copy keeps it, so that it is isolated as well.
    pub runtime: Option<String>,
    /// The sandbox's `HOME`, `USER` and `LOGNAME`, if it has any. Its other variables are those of
    /// the container, but these three would be replaced with the user's.
    pub account_variables: Pairs,
}

impl Record {
    pub fn token(&self) -> Secret {
        Secret::new(self.token.as_str())
    }
}

impl ImageSettings {
    /// Returns `named`, or else the default user.
    pub fn user_or_default<'a>(&'a self, named: Option<&'a str>) -> &'a str {
        let candidates = [named.unwrap_or_default(), &self.user];
        let found = candidates.into_iter().find(|user| !user.is_empty());
        found.unwrap_or("root")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// It has never run. Its creator is about to start it, or was killed.
    Created,
    Running,
    /// The engine has frozen its processes.
    Frozen,
    /// Only its files are left.
    Stopped,
    Removing,
}

/// A sandbox's container, as it was when it was listed.
#[derive(Clone)]
pub struct Container {
    pub engine_id: String,
    pub record: Record,
    /// `None` after a `pause`.
    pub deadline: Option<Timestamp>,
    pub state: State,
}

impl Container {
    /// Returns `None` unless both the label and the name are ours. A container that someone starts
    /// from a snapshot's image inherits the labels, and is not a sandbox.
    pub fn from_summary(summary: ContainerSummary) -> Option<Self> {
        let record: Record = serde_json::from_str(summary.labels?.get(RECORD_LABEL)?).ok()?;
        let prefix = format!("/abx-{}-", record.id);
        let names = summary.names?;
        let deadline = match names.iter().find_map(|name| name.strip_prefix(&prefix))? {
            PAUSED => None,
            millis => Some(Timestamp::from_millis(millis.parse().ok()?)),
        };
        let state = match summary.state? {
            EngineState::CREATED => State::Created,
            EngineState::RUNNING | EngineState::RESTARTING => State::Running,
            EngineState::PAUSED => State::Frozen,
            EngineState::REMOVING => State::Removing,
            _ => State::Stopped,
        };
        Some(Self {
            engine_id: summary.id?,
            record,
            deadline,
            state,
        })
    }

    pub fn name(&self) -> String {
        container_name(&self.record.id, self.deadline)
    }

    pub fn is_paused(&self) -> bool {
        self.deadline.is_none() || self.state != State::Running
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|end| end <= Timestamp::now())
    }
}

pub fn container_name(id: &str, deadline: Option<Timestamp>) -> String {
    match deadline {
        Some(deadline) => format!("abx-{id}-{}", deadline.millis()),
        None => format!("abx-{id}-{PAUSED}"),
    }
}
