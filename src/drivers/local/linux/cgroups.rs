//! Creates, joins and removes the control groups (cgroups) that limit a sandbox's memory, processes
//! and CPU. The driver creates them, the guest (pid 1 of the sandbox) joins them, and the
//! supervisor removes them when the sandbox ends.
//!
//! Both cgroup v1 and v2 ("unified") work. A sandbox's group is a child of the caller's own group,
//! or a sibling of it where a v2 hierarchy is delegated to the caller.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{limits::Limits, systemd};

/// The file in the sandbox's directory that lists its groups. It is written before they are
/// created, so that they can all be found and removed after a crash.
const LIST_FILE: &str = "cgroups.json";
const ROOT: &str = "/sys/fs/cgroup";
/// The parent of groups that would otherwise be at the top of a hierarchy. Only the host's root can
/// write to the top directory, so a supervisor could not remove a group from there.
const SHARED_PARENT: &str = "abx";
/// Threads that stay free for the guest when a sandbox's commands have taken all of theirs.
const GUEST_THREADS: u64 = 64;
/// The period that a CPU quota refers to, in microseconds. It is the kernel's default.
const CPU_PERIOD_US: f64 = 100_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Controller {
    Memory,
    Pids,
    Cpu,
}

impl Controller {
    fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Pids => "pids",
            Self::Cpu => "cpu",
        }
    }
}

/// A sandbox's cgroup for one controller. On cgroup v2, several controllers can have the same path.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    controller: Controller,
    path: PathBuf,
    /// True on cgroup v2.
    is_unified: bool,
}

/// Chooses a path for a group called `name` for each controller that is available. It creates
/// nothing. `membership` is the text of `/proc/self/cgroup`.
fn plan_groups(root: &Path, membership: &str, name: &str) -> Vec<Group> {
    let own_path = |wanted: &str| {
        let mut lines = membership
            .lines()
            .filter_map(|line| line.split_once(':')?.1.split_once(":/"));
        lines
            .find(|(names, path)| {
                names.split(',').any(|name| name == wanted) && !path.starts_with("..")
            })
            .map(|line| line.1)
    };
    let plan_group = |controller: Controller| {
        let controller_name = controller.name();
        let (top, parent) = match own_path(controller_name) {
            Some(path) => (
                root.join(controller_name),
                root.join(controller_name).join(path),
            ),
            None => (
                root.to_owned(),
                unified_parent(root, &root.join(own_path("")?), controller_name)?,
            ),
        };
        let parent = if parent == top {
            top.join(SHARED_PARENT)
        } else {
            parent
        };
        Some(Group {
            controller,
            path: parent.join(name),
            is_unified: own_path(controller_name).is_none(),
        })
    };
    [Controller::Memory, Controller::Pids, Controller::Cpu]
        .into_iter()
        .filter_map(plan_group)
        .collect()
}

/// Returns a cgroup v2 group that offers the controller to its children: the caller's `own` group,
/// or else its parent. The parent is usually needed, because on v2 only the top group can both hold
/// processes and offer controllers.
fn unified_parent(root: &Path, own: &Path, controller_name: &str) -> Option<PathBuf> {
    let parent = own
        .parent()
        .filter(|parent| parent.starts_with(root) && is_delegated(parent) && !is_limited(own));
    let offers = |path: &&Path| {
        let offered = fs::read_to_string(path.join("cgroup.subtree_control")).unwrap_or_default();
        offered
            .split_whitespace()
            .any(|name| name == controller_name)
    };
    [Some(own), parent]
        .into_iter()
        .flatten()
        .find(offers)
        .map(Path::to_owned)
}

/// Returns whether the caller may manage the group at `path`. systemd delegates to a user by making
/// the user own the directories, and to root by setting `user.delegate` on the top one.
fn is_delegated(path: &Path) -> bool {
    match rustix::process::geteuid().as_raw() {
        0 => path
            .ancestors()
            .any(|path| rustix::fs::getxattr(path, "user.delegate", &mut [0; 8]).is_ok()),
        user => path.metadata().is_ok_and(|found| found.uid() == user),
    }
}

/// Returns whether `group` has a limit on memory or CPU, which a sandbox in a sibling group would
/// escape. `pids.max` does not count, because systemd sets it on every unit.
fn is_limited(group: &Path) -> bool {
    let is_set =
        |file| fs::read_to_string(group.join(file)).is_ok_and(|limit| !limit.starts_with("max"));
    ["memory.max", "memory.high", "cpu.max"]
        .into_iter()
        .any(is_set)
}

fn name_for(directory: &Path) -> String {
    format!(
        "abx-{}",
        directory.file_name().unwrap_or_default().display()
    )
}

/// Creates the groups of the sandbox whose state is in `directory`. Returns those that could be
/// created and given their limits. `supervisor` is the pid of the process that will join them.
pub fn create(directory: &Path, limits: &Limits, supervisor: u32) -> Vec<Group> {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut groups = plan_groups(Path::new(ROOT), &membership, &name_for(directory));
    // On cgroup v2, the line is `0::` and the path.
    let own = membership
        .strip_prefix("0::/")
        .map(|path| Path::new(ROOT).join(path.trim_end()));
    if groups.is_empty()
        && own.is_some_and(|own| !is_limited(&own))
        && let Some(membership) =
            systemd::move_to_scope(supervisor, &format!("abx-sandbox-{supervisor}"))
    {
        groups = plan_groups(Path::new(ROOT), &membership, &name_for(directory));
    }
    // A sandbox that starts again from its files may still have groups from its last run, possibly
    // at other paths.
    _ = remove(directory, &directory.join(LIST_FILE));
    let is_recorded = serde_json::to_vec(&groups)
        .is_ok_and(|list| fs::write(directory.join(LIST_FILE), list).is_ok());
    groups.retain(|group| is_recorded && group.create(limits).is_ok());
    groups
}

impl Group {
    fn create(&self, limits: &Limits) -> io::Result<()> {
        let ensure_directory = |path: &Path| {
            fs::create_dir(path).or_else(|cause| if path.is_dir() { Ok(()) } else { Err(cause) })
        };
        let top = Path::new(ROOT).join(if self.is_unified {
            ""
        } else {
            self.controller.name()
        });
        let shared = top.join(SHARED_PARENT);
        if self.path.parent() == Some(&shared) {
            ensure_directory(&shared)?;
            if self.is_unified {
                write_existing(
                    &shared.join("cgroup.subtree_control"),
                    &format!("+{}", self.controller.name()),
                )?;
            }
        }
        ensure_directory(&self.path)?;
        let write = |file: &str, value: &dyn ToString| {
            write_existing(&self.path.join(file), &value.to_string())
        };
        // The swap files exist only if the kernel accounts for swap, so errors on them are ignored.
        match (
            self.controller,
            self.is_unified,
            limits.cpus.map(|cpus| (cpus * CPU_PERIOD_US) as u64),
        ) {
            (Controller::Memory, true, _) => {
                write("memory.max", &limits.memory()).map(|()| _ = write("memory.swap.max", &0))
            }
            (Controller::Memory, false, _) => write("memory.limit_in_bytes", &limits.memory())
                .map(|()| _ = write("memory.memsw.limit_in_bytes", &limits.memory())),
            (Controller::Pids, ..) => write("pids.max", &(limits.processes + GUEST_THREADS)),
            (Controller::Cpu, true, Some(quota)) => {
                write("cpu.max", &format!("{quota} {CPU_PERIOD_US}"))
            }
            (Controller::Cpu, false, Some(quota)) => write("cpu.cfs_quota_us", &quota),
            (Controller::Cpu, _, None) => Ok(()),
        }
    }
}

/// Writes to a cgroup file without creating it, so that an ordinary directory cannot be mistaken
/// for a cgroup.
fn write_existing(file: &Path, value: &str) -> io::Result<()> {
    io::Write::write_all(
        &mut fs::File::options().write(true).open(file)?,
        value.as_bytes(),
    )
}

/// Puts the calling process into `groups`, and returns the controllers for which that worked. The
/// guest calls it while it still has a single thread and the caller's uid. On cgroup v1 it uses
/// `tasks`, which, unlike `cgroup.procs`, takes no system-wide lock.
pub fn join(groups: &[Group]) -> Vec<Controller> {
    let joins = |group: &&Group| {
        fs::write(
            group.path.join(if group.is_unified {
                "cgroup.procs"
            } else {
                "tasks"
            }),
            "0",
        )
        .is_ok()
    };
    groups
        .iter()
        .filter(joins)
        .map(|group| group.controller)
        .collect()
}

/// Removes a sandbox's groups from its supervisor. The list is read from the working directory,
/// because the supervisor may be unable to reach `directory` by its path.
pub fn remove_own(directory: &Path) -> io::Result<()> {
    remove(directory, Path::new(LIST_FILE))
}

/// Removes the groups that a sandbox without a supervisor has left behind.
pub fn remove_leftover(directory: &Path) -> io::Result<()> {
    remove(directory, &directory.join(LIST_FILE))
}

/// Removes the groups in the file `list` that are named after this sandbox. The processes of a
/// sandbox that was just killed take time to exit, so busy groups are retried for about two
/// seconds.
fn remove(directory: &Path, list: &Path) -> io::Result<()> {
    let groups: Vec<Group> = fs::read(list)
        .ok()
        .and_then(|list| serde_json::from_slice(&list).ok())
        .unwrap_or_default();
    let mut tries = 0..400;
    for group in groups
        .iter()
        .filter(|group| group.path.ends_with(name_for(directory)))
    {
        while let Some(busy) = fs::remove_dir(&group.path)
            .err()
            .filter(|cause| cause.kind() == io::ErrorKind::ResourceBusy)
        {
            tries.next().ok_or(busy)?;
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_goes_under_the_callers_own_and_only_where_a_controller_is_offered() -> io::Result<()>
    {
        let root = tempfile::tempdir()?;
        let found = |membership| {
            let inner = |group: Group| {
                group
                    .path
                    .strip_prefix(&root)
                    .unwrap()
                    .display()
                    .to_string()
            };
            plan_groups(root.path(), membership, "x")
                .into_iter()
                .map(inner)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            found("4:memory:/a/b\n3:pids:/\n2:cpu,cpuacct:/c\n0::/\n"),
            ["memory/a/b/x", "pids/abx/x", "cpu/c/x"]
        );
        fs::create_dir_all(root.path().join("slice/own"))?;
        assert!(found("0::/slice/own\n").is_empty());
        fs::write(
            root.path().join("slice/own/cgroup.subtree_control"),
            "cpuset pids\n",
        )?;
        assert_eq!(found("0::/slice/own\n"), ["slice/own/x"]);
        assert!(found("0::/../slice/own\n").is_empty());
        fs::write(root.path().join("cgroup.subtree_control"), "memory\n")?;
        assert_eq!(found("0::/\n"), ["abx/x"]);
        Ok(())
    }

    #[test]
    fn a_group_goes_beside_the_callers_own_where_that_is_delegated_and_has_no_limit()
    -> io::Result<()> {
        let root = tempfile::tempdir()?;
        let slice = root.path().join("manager/slice");
        let own = root.path().join("manager/slice/own");
        fs::create_dir_all(&own)?;
        fs::write(slice.join("cgroup.subtree_control"), "memory pids\n")?;
        let found = |controller_name| unified_parent(root.path(), &own, controller_name);
        if rustix::process::geteuid().is_root() {
            assert_eq!(found("memory"), None);
            rustix::fs::setxattr(
                root.path().join("manager"),
                "user.delegate",
                b"1",
                rustix::fs::XattrFlags::empty(),
            )?;
        }
        assert_eq!((found("memory"), found("cpu")), (Some(slice.clone()), None));
        for (file, limit, none) in [
            ("memory.max", "4096", "max"),
            ("memory.high", "4096", "max"),
            ("cpu.max", "5000 100000", "max 100000"),
        ] {
            fs::write(own.join(file), limit)?;
            assert_eq!(found("pids"), None, "{file}");
            fs::write(own.join(file), none)?;
            assert_eq!(found("pids"), Some(slice.clone()), "{file}");
        }
        Ok(())
    }
}
