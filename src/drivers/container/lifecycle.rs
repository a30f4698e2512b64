//! Finds, pauses, resumes and removes the containers of sandboxes, and moves their deadlines.
//!
//! A deadline stands in two places. The container's name has it for abx, and a file inside has it
//! for the container's first process (`scripts/init.sh`), which enforces it when no abx is running.

use std::time::Duration;

use bollard::query_parameters::{
    ListContainersOptions, RemoveContainerOptions, RenameContainerOptions,
};

use super::{
    BASE_TEMPLATE, Sandboxes,
    engine::{label_filter, status_of},
    record::{Container, ID_LABEL, OWNER_LABEL, State, container_name},
};
use crate::base::{Result, Timestamp, error, locked, messages};

pub const DEADLINE: &str = include_str!("scripts/deadline.sh");
/// `connect` leaves a deadline that is only this many seconds too early, which saves a command.
const RENEWAL_SLACK: i64 = 2;
/// How often a change is tried while other commands change the same sandbox.
const MAX_ATTEMPTS: u32 = 50;

impl Sandboxes {
    /// Returns our sandboxes, or only the one with this id. On the way it ends those that are overdue:
    /// the engine's machine may have slept, or a container may never have been started.
    pub async fn list(&self, id: Option<&str>) -> Result<Vec<Container>> {
        let engine = self.engine()?;
        let mut filters = label_filter(OWNER_LABEL, &self.owner);
        for labels in filters.values_mut() {
            labels.extend(id.map(|id| format!("{ID_LABEL}={id}")));
        }
        let options = ListContainersOptions {
            all: true,
            filters: Some(filters),
            ..Default::default()
        };
        let listed = engine.list_containers(Some(options)).await;
        let listed = listed.map_err(engine.error())?.into_iter();
        let listed: Vec<_> = listed.filter_map(Container::from_summary).collect();
        let mut found = Vec::new();
        for mut container in listed {
            let is_kept = container.record.auto_pause || container.deadline.is_none();
            match container.state {
                State::Removing => {}
                State::Created if !container.is_overdue() => {}
                State::Created => _ = self.remove(&container).await,
                State::Stopped if is_kept => found.push(container),
                State::Stopped => _ = self.remove(&container).await,
                _ if !container.is_overdue() => found.push(container),
                _ if is_kept => {
                    _ = engine.stop_container(&container.engine_id, None).await;
                    container.state = State::Stopped;
                    found.push(container);
                }
                _ => _ = self.remove(&container).await,
            }
        }
        Ok(found)
    }

    pub async fn find(&self, id: &str) -> Result<Container> {
        let found = self.list(Some(id)).await?.pop();
        let mut known = locked(&self.known);
        match &found {
            Some(container) => known.insert(id.into(), container.clone()),
            None => known.remove(id),
        };
        found.ok_or_else(|| error::sandbox_not_found(id))
    }

    pub async fn find_running(&self, id: &str) -> Result<Container> {
        match self.find(id).await? {
            container if container.is_paused() => Err(error::sandbox_paused(id)),
            container => Ok(container),
        }
    }

    /// Returns whether the container can still run a command. If not, it first waits briefly for the
    /// engine's list to show that, so that the client's next request gets the true reason.
    pub async fn still_runs(&self, container: &Container) -> bool {
        if let Ok(engine) = self.engine()
            && engine.run_script(container, ":", &[]).await.is_ok()
        {
            return true;
        }
        for _ in 0..40 {
            if self.find_running(&container.record.id).await.is_err() {
                return false;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        true
    }

    pub async fn remove(&self, container: &Container) -> Result<()> {
        let engine = self.engine()?;
        locked(&self.known).remove(&container.record.id);
        let options = RemoveContainerOptions {
            force: true,
            // This takes only the anonymous volumes that an image declares.
            v: true,
            link: false,
        };
        let removed = engine.remove_container(&container.engine_id, Some(options));
        let removed = removed.await;
        // The engine itself removes a container that has stopped, and may have begun to.
        let is_gone = status_of(&removed) == Some(404)
            || matches!(&removed, Err(cause) if cause.to_string().contains("already in progress"));
        if !is_gone {
            removed.map_err(engine.error())?;
        }
        if container.record.template != BASE_TEMPLATE || container.record.is_copy {
            self.remove_unused_images().await;
        }
        Ok(())
    }

    /// Writes a new deadline into the container's name. Returns false if another command has changed
    /// the name since the container was listed.
    async fn rename(&self, container: &mut Container, deadline: Option<Timestamp>) -> Result<bool> {
        let engine = self.engine()?;
        let name = container_name(&container.record.id, deadline);
        if name == container.name() {
            return Ok(true);
        }
        let options = RenameContainerOptions { name };
        let renamed = engine.rename_container(&container.name(), options).await;
        if matches!(status_of(&renamed), Some(400 | 404 | 409)) {
            return Ok(false);
        }
        renamed.map_err(engine.error())?;
        container.deadline = deadline;
        Ok(true)
    }

    /// Copies the deadline from the container's name to its first process. It does so again if the name
    /// has changed meanwhile, because the other command's write may have come before ours.
    pub async fn send_deadline(&self, container: &Container) -> Result<()> {
        let engine = self.engine()?;
        let script = [DEADLINE, r#"set_deadline "$1""#].concat();
        let mut deadline = container.deadline;
        for _ in 0..MAX_ATTEMPTS {
            let seconds = deadline.map_or("never".into(), |deadline| {
                deadline.time_left().as_secs_f64().ceil().to_string()
            });
            let sent = engine.run_script(container, &script, &[&seconds]).await;
            match self.find(&container.record.id).await {
                // A deadline of now may end the sandbox before the script has reported back.
                _ if deadline.is_some_and(|end| end <= Timestamp::now()) => return Ok(()),
                Ok(current) if current.deadline != deadline && current.state == State::Running => {
                    deadline = current.deadline;
                }
                found => return found.and(sent).map(drop),
            }
        }
        Err(error::engine_refused(messages::container_contended()))
    }

    /// Finds a sandbox and gives it the deadline that `choose` returns, unless that is its present one.
    /// Returns the container as it was and as it is.
    async fn change_deadline(
        &self,
        id: &str,
        choose: impl Fn(&Container) -> Result<Option<Timestamp>>,
    ) -> Result<(Container, Container)> {
        for _ in 0..MAX_ATTEMPTS {
            let before = self.find(id).await?;
            let mut after = before.clone();
            if self.rename(&mut after, choose(&before)?).await? {
                return Ok((before, after));
            }
        }
        Err(error::engine_refused(messages::container_contended()))
    }

    pub async fn set_timeout(&self, id: &str, seconds: i64) -> Result<()> {
        let choose = |container: &Container| match container.is_paused() {
            true => Err(error::sandbox_paused(id)),
            false => Ok(Some(Timestamp::in_seconds(seconds))),
        };
        let (_, container) = self.change_deadline(id, choose).await?;
        self.send_deadline(&container).await
    }

    /// Wakes the sandbox if it is paused, and moves its deadline later but never earlier. Also returns
    /// whether it was paused.
    pub async fn connect(&self, id: &str, seconds: i64) -> Result<(Container, bool)> {
        let engine = self.engine()?;
        let choose = |container: &Container| {
            let slack = RENEWAL_SLACK.min(seconds / 10);
            let is_enough = !container.is_paused()
                && container.deadline >= Some(Timestamp::in_seconds(seconds - slack));
            Ok(match is_enough {
                true => container.deadline,
                false => Some(Timestamp::in_seconds(seconds)),
            })
        };
        let (before, mut container) = self.change_deadline(id, choose).await?;
        let woken = match before.state {
            State::Frozen => {
                let thawed = engine.unpause_container(&container.engine_id).await;
                thawed.map_err(engine.error())
            }
            State::Stopped => self.start(&container).await,
            _ if before.is_paused() => self.signal_all(&container, "CONT").await,
            _ => Ok(()),
        };
        // Another command may have woken it at the same time. Otherwise it stays paused, without a
        // deadline at which it would be removed.
        if let Err(failure) = woken
            && self.find_running(id).await.is_err()
        {
            self.rename(&mut container, None).await?;
            return Err(failure);
        }
        if container.deadline != before.deadline {
            self.send_deadline(&container).await?;
        }
        Ok((container, before.is_paused()))
    }

    /// Freezes the sandbox's processes, or without `keeps_memory` ends them.
    pub async fn pause(&self, id: &str, keeps_memory: bool) -> Result<()> {
        let engine = self.engine()?;
        let choose = |container: &Container| match container.is_paused() {
            true => Err(error::sandbox_paused(id)),
            false => Ok(None),
        };
        let (before, mut container) = self.change_deadline(id, choose).await?;
        if let Err(failure) = self.send_deadline(&container).await {
            self.rename(&mut container, before.deadline).await?;
            return Err(failure);
        }
        // Stopping the container would make the engine remove it.
        if !keeps_memory {
            self.signal_all(&container, "KILL").await?;
        }
        let frozen = engine.pause_container(&container.engine_id).await;
        match status_of(&frozen) {
            // An engine without control groups cannot freeze.
            Some(500) => self.signal_all(&container, "STOP").await,
            _ => frozen.map_err(engine.error()),
        }
    }

    /// Sends a signal to every process but the first.
    async fn signal_all(&self, container: &Container, name: &str) -> Result<()> {
        let script = r#"kill -s "$0" -- -1 2>/dev/null; exit 0"#;
        let engine = self.engine()?;
        engine
            .run_bare(container, &["/bin/sh", "-c", script, name])
            .await
    }
}
