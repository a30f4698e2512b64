//! A sandbox's control groups. They are made under the caller's own, or where those of version 2
//! have been delegated to the caller, beside it.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::limits::Limits;

/// In the sandbox's directory. It is written before they are made, so that a crash loses none.
const LIST: &str = "cgroups.json";
const ROOT: &str = "/sys/fs/cgroup";
/// The top is read-only but to the host's root, and a supervisor could remove nothing from it.
const UNDER_TOP: &str = "abx";
/// Threads that stay free for the guest when a sandbox's commands have taken all of theirs.
const GUEST_THREADS: u64 = 64;
const PERIOD: f64 = 100_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Controller {
    Memory,
    Pids,
    Cpu,
}

impl Controller {
    fn word(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Pids => "pids",
            Self::Cpu => "cpu",
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    controller: Controller,
    path: PathBuf,
    is_unified: bool,
}

/// `membership` is the text of `/proc/self/cgroup`.
fn places(root: &Path, membership: &str, name: &str) -> Vec<Group> {
    let own = |wanted: &str| {
        let mut lines = membership
            .lines()
            .filter_map(|line| line.split_once(':')?.1.split_once(":/"));
        lines
            .find(|(names, path)| {
                names.split(',').any(|name| name == wanted) && !path.starts_with("..")
            })
            .map(|line| line.1)
    };
    let place = |controller: Controller| {
        let word = controller.word();
        let (top, parent) = match own(word) {
            Some(path) => (root.join(word), root.join(word).join(path)),
            None => (
                root.to_owned(),
                unified_parent(root, &root.join(own("")?), word)?,
            ),
        };
        let parent = if parent == top {
            top.join(UNDER_TOP)
        } else {
            parent
        };
        Some(Group {
            controller,
            path: parent.join(name),
            is_unified: own(word).is_none(),
        })
    };
    [Controller::Memory, Controller::Pids, Controller::Cpu]
        .into_iter()
        .filter_map(place)
        .collect()
}

/// Of version 2, only the top can both hold processes and offer controllers to groups under it.
fn unified_parent(root: &Path, own: &Path, word: &str) -> Option<PathBuf> {
    let beside = own
        .parent()
        .filter(|parent| parent.starts_with(root) && is_delegated(parent) && !is_limited(own));
    let offers = |path: &&Path| {
        let offered = fs::read_to_string(path.join("cgroup.subtree_control")).unwrap_or_default();
        offered.split_whitespace().any(|name| name == word)
    };
    [Some(own), beside]
        .into_iter()
        .flatten()
        .find(offers)
        .map(Path::to_owned)
}

/// systemd gives a user the directories, and marks the top of those that root may manage.
fn is_delegated(path: &Path) -> bool {
    match rustix::process::geteuid().as_raw() {
        0 => path
            .ancestors()
            .any(|path| rustix::fs::getxattr(path, "user.delegate", &mut [0; 8]).is_ok()),
        user => path.metadata().is_ok_and(|found| found.uid() == user),
    }
}

/// A sandbox beside such a group would be outside the limit that its caller was given.
/// `pids.max` does not count, for systemd sets it on every unit.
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

/// Returns those that could be made and given their limits. `directory` is the sandbox's.
pub fn create(directory: &Path, limits: &Limits) -> Vec<Group> {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut groups = places(Path::new(ROOT), &membership, &name_for(directory));
    // A sandbox that starts again from its files may have left some elsewhere.
    _ = remove(directory, &directory.join(LIST));
    let is_noted =
        serde_json::to_vec(&groups).is_ok_and(|list| fs::write(directory.join(LIST), list).is_ok());
    groups.retain(|group| is_noted && group.make(limits).is_ok());
    groups
}

impl Group {
    fn make(&self, limits: &Limits) -> io::Result<()> {
        let make = |path: &Path| {
            fs::create_dir(path).or_else(|cause| if path.is_dir() { Ok(()) } else { Err(cause) })
        };
        let top = Path::new(ROOT).join(if self.is_unified {
            ""
        } else {
            self.controller.word()
        });
        let shared = top.join(UNDER_TOP);
        if self.path.parent() == Some(&shared) {
            make(&shared)?;
            if self.is_unified {
                set(
                    &shared.join("cgroup.subtree_control"),
                    &format!("+{}", self.controller.word()),
                )?;
            }
        }
        make(&self.path)?;
        let write =
            |file: &str, value: &dyn ToString| set(&self.path.join(file), &value.to_string());
        // The files for swap are there only if the kernel accounts for it.
        match (
            self.controller,
            self.is_unified,
            limits.cpus.map(|cpus| (cpus * PERIOD) as u64),
        ) {
            (Controller::Memory, true, _) => {
                write("memory.max", &limits.memory()).map(|()| _ = write("memory.swap.max", &0))
            }
            (Controller::Memory, false, _) => write("memory.limit_in_bytes", &limits.memory())
                .map(|()| _ = write("memory.memsw.limit_in_bytes", &limits.memory())),
            (Controller::Pids, ..) => write("pids.max", &(limits.processes + GUEST_THREADS)),
            (Controller::Cpu, true, Some(quota)) => write("cpu.max", &format!("{quota} {PERIOD}")),
            (Controller::Cpu, false, Some(quota)) => write("cpu.cfs_quota_us", &quota),
            (Controller::Cpu, _, None) => Ok(()),
        }
    }
}

/// It creates no file: a directory that is no control group must not pass for one.
fn set(file: &Path, value: &str) -> io::Result<()> {
    io::Write::write_all(
        &mut fs::File::options().write(true).open(file)?,
        value.as_bytes(),
    )
}

/// In the guest, while it has one thread and the caller's id. `tasks` takes no lock on the whole system.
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

/// For a supervisor, which is in the sandbox's directory and may be unable to reach it by its path.
pub fn remove_own(directory: &Path) -> io::Result<()> {
    remove(directory, Path::new(LIST))
}

pub fn remove_left(directory: &Path) -> io::Result<()> {
    remove(directory, &directory.join(LIST))
}

/// Waits a while for the processes of a sandbox that has just been killed.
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
            places(root.path(), membership, "x")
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
        let (slice, own) = (
            root.path().join("manager/slice"),
            root.path().join("manager/slice/own"),
        );
        fs::create_dir_all(&own)?;
        fs::write(slice.join("cgroup.subtree_control"), "memory pids\n")?;
        let found = |word| unified_parent(root.path(), &own, word);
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
