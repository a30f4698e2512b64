//! Which of the host's user and group ids a sandbox gets. Its root is never the host's root.

use std::{fs, io, process::Stdio};

use rustix::process::{Gid, Uid, getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::sys::Credentials;
use crate::drivers::local::helper::isolation_step;

/// The id of `user` in every sandbox.
pub const USER_ID: u32 = 1000;
const RANGE: u32 = 65_536;
/// Above the ranges that `useradd` and systemd hand out.
const HIGH_START: u32 = 0x7000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Ids {
    /// The caller's own id, as `user`. Root in the sandbox is then the same id.
    Single,
    /// Sandbox id n is the host's `uid + n`.
    Range { uid: u32, gid: u32, count: u32 },
}

impl Ids {
    pub fn available() -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let ranges = if geteuid().is_root() {
            spare_range(&read("/proc/self/uid_map")).zip(spare_range(&read("/proc/self/gid_map")))
        } else {
            let (uid, accounts) = (geteuid().as_raw().to_string(), read("/etc/passwd"));
            let name = accounts
                .lines()
                .find(|line| line.split(':').nth(2) == Some(&uid))
                .and_then(|line| line.split(':').next());
            let granted = |path| granted_range(&read(path), &[&uid, name.unwrap_or(&uid)]);
            granted("/etc/subuid").zip(granted("/etc/subgid"))
        };
        match ranges {
            Some(((uid, uids), (gid, gids))) if uids.min(gids) > USER_ID => Self::Range {
                uid,
                gid,
                count: uids.min(gids),
            },
            _ => Self::Single,
        }
    }

    /// For a process in the new user namespace, with no other thread.
    pub fn become_root(self) -> io::Result<()> {
        let root = Credentials {
            uid: Uid::ROOT,
            gid: Gid::ROOT,
            groups: Vec::new(),
        };
        if self == Self::Single {
            Ok(())
        } else {
            isolation_step("become root", root.assume())
        }
    }

    /// Maps the ids of a process that has just entered a new user namespace.
    pub async fn apply(self, pid: u32) -> io::Result<()> {
        let write = |file, text: String| fs::write(format!("/proc/{pid}/{file}"), text);
        match self {
            Self::Single => {
                write("setgroups", "deny".into())?;
                write("uid_map", format!("{USER_ID} {} 1", geteuid().as_raw()))?;
                write("gid_map", format!("{USER_ID} {} 1", getegid().as_raw()))
            }
            Self::Range { uid, gid, count } if geteuid().is_root() => {
                write("uid_map", format!("0 {uid} {count}"))?;
                write("gid_map", format!("0 {gid} {count}"))
            }
            Self::Range { uid, gid, count } => tokio::try_join!(
                map_with("newuidmap", pid, uid, count),
                map_with("newgidmap", pid, gid, count)
            )
            .map(drop),
        }
    }
}

async fn map_with(program: &str, pid: u32, start: u32, count: u32) -> io::Result<()> {
    let mut command = tokio::process::Command::new(program);
    let ran = command
        .args([pid, 0, start, count].map(|number| number.to_string()))
        .stdin(Stdio::null())
        .output()
        .await?;
    if ran.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(
            String::from_utf8_lossy(&ran.stderr).trim().to_owned(),
        ))
    }
}

/// Ids that root can give away. In a container with few, the upper half of its largest extent.
fn spare_range(id_map: &str) -> Option<(u32, u32)> {
    let extent = |line: &str| {
        let numbers: Vec<u64> = line
            .split_whitespace()
            .filter_map(|word| word.parse().ok())
            .collect();
        Some((*numbers.first()?, *numbers.get(2)?))
    };
    let (start, length) = id_map
        .lines()
        .filter_map(extent)
        .max_by_key(|(_, length)| *length)?;
    if start <= HIGH_START.into() && start + length >= u64::from(HIGH_START + RANGE) {
        return Some((HIGH_START, RANGE));
    }
    let count = (length / 2).min(RANGE.into());
    Some(((start + length - count).try_into().ok()?, count as u32))
}

fn granted_range(file: &str, owners: &[&str]) -> Option<(u32, u32)> {
    file.lines().find_map(
        |line| match line.trim().split(':').collect::<Vec<_>>()[..] {
            [owner, start, count] if owners.contains(&owner) => {
                Some((start.parse().ok()?, RANGE.min(count.parse().ok()?)))
            }
            _ => None,
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_gives_away_ids_that_exclude_its_own() {
        assert_eq!(spare_range("0 0 4294967295\n"), Some((HIGH_START, RANGE)));
        assert_eq!(
            spare_range("0 1000 1\n1 100000 65536\n"),
            Some((32_769, 32_768))
        );
        assert_eq!(spare_range("0 1000 1\n").map(|(_, count)| count), Some(0));
    }

    #[test]
    fn a_user_gets_the_range_granted_by_name_or_number() {
        let file = "build:100000:65536\n1001:165536:100000\n";
        assert_eq!(
            granted_range(file, &["1000", "build"]),
            Some((100_000, 65_536))
        );
        assert_eq!(granted_range(file, &["1001"]), Some((165_536, 65_536)));
        assert_eq!(granted_range(file, &["1002"]), None);
    }
}
