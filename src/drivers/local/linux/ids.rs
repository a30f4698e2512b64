//! Chooses which of the host's user and group ids a local sandbox gets, and writes the id maps of
//! its user namespace. The driver does both when it starts a sandbox or unpacks an image. Root in a
//! sandbox is never the host's root.

use std::{fs, io, process::Stdio};

use rustix::process::{Gid, Uid, getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::sys::Credentials;
use crate::drivers::local::helper::isolation_step;

/// The id of `user` in every sandbox.
pub const USER_ID: u32 = 1000;
/// The most ids that a sandbox gets.
const RANGE_SIZE: u32 = 65_536;
/// The first id that root gives to sandboxes. It is above the ranges that `useradd` and systemd
/// hand out.
const HIGH_START: u32 = 0x7000_0000;

/// How the ids in a sandbox map to the host's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Ids {
    /// Only the caller's own id is mapped, as `user`. Commands that ask for root run with that id
    /// too.
    Single,
    /// Sandbox id n is the host's `uid + n`. Root gets this. So did a plain user in records of
    /// format 1, which still open.
    Range { uid: u32, gid: u32, count: u32 },
    /// The same, except that `user` has the caller's own id, and so owns the files of a `--mount`.
    RangeWithCaller { uid: u32, gid: u32, count: u32 },
}

impl Ids {
    /// Returns a range if the caller has one that is large enough to include [`USER_ID`], and
    /// otherwise [`Self::Single`]. Root takes spare ids of its own namespace, and other users take
    /// theirs from `/etc/subuid` and `/etc/subgid`.
    pub fn available() -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let ranges = if geteuid().is_root() {
            spare_range(&read("/proc/self/uid_map")).zip(spare_range(&read("/proc/self/gid_map")))
        } else {
            let uid = geteuid().as_raw().to_string();
            let accounts = read("/etc/passwd");
            let name = accounts
                .lines()
                .find(|line| line.split(':').nth(2) == Some(&uid))
                .and_then(|line| line.split(':').next());
            let granted = |path| granted_range(&read(path), &[&uid, name.unwrap_or(&uid)]);
            granted("/etc/subuid").zip(granted("/etc/subgid"))
        };
        match ranges {
            Some(((uid, uids), (gid, gids))) if uids.min(gids) > USER_ID + 1 => {
                let count = uids.min(gids);
                match geteuid().is_root() {
                    true => Self::Range { uid, gid, count },
                    false => Self::RangeWithCaller { uid, gid, count },
                }
            }
            _ => Self::Single,
        }
    }

    /// Switches to the namespace's root, or does nothing with a single id. Call it inside the new
    /// user namespace, while the process has only one thread.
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
                // The kernel requires this before an unprivileged process may write `gid_map`.
                write("setgroups", "deny".into())?;
                write("uid_map", format!("{USER_ID} {} 1", geteuid().as_raw()))?;
                write("gid_map", format!("{USER_ID} {} 1", getegid().as_raw()))
            }
            Self::Range { uid, gid, count } if geteuid().is_root() => {
                write("uid_map", format!("0 {uid} {count}"))?;
                write("gid_map", format!("0 {gid} {count}"))
            }
            Self::Range { uid, gid, count } => {
                map_both(pid, vec![[0, uid, count]], vec![[0, gid, count]]).await
            }
            Self::RangeWithCaller { uid, gid, count } => {
                let with_caller =
                    |start, own| [&around_user(start, count)[..], &[[USER_ID, own, 1]]].concat();
                let uids = with_caller(uid, geteuid().as_raw());
                let gids = with_caller(gid, getegid().as_raw());
                map_both(pid, uids, gids).await
            }
        }
    }

    /// Returns the uid and gid maps of an idmapped mount that shows an owner's files as `user`'s.
    /// The sandbox's other ids map to themselves, so that its root can create files there too.
    pub fn mount_maps(self, owner_uid: u32, owner_gid: u32) -> [String; 2] {
        let Self::Range { uid, gid, count } = self else {
            return Default::default();
        };
        [(owner_uid, uid), (owner_gid, gid)].map(|(owner, start)| {
            let others = around_user(start, count)
                .map(|[_, first, count]| format!("{first} {first} {count}\n"));
            format!("{owner} {} 1\n{}", start + USER_ID, others.concat())
        })
    }
}

/// The first id in the namespace, the first id outside it, and how many follow.
type Extent = [u32; 3];

/// Returns the extents of a range's ids below and above [`USER_ID`].
fn around_user(start: u32, count: u32) -> [Extent; 2] {
    let above = USER_ID + 1;
    [[0, start, USER_ID], [above, start + above, count - above]]
}

async fn map_both(pid: u32, uids: Vec<Extent>, gids: Vec<Extent>) -> io::Result<()> {
    tokio::try_join!(
        map_with("newuidmap", pid, uids),
        map_with("newgidmap", pid, gids)
    )
    .map(drop)
}

/// Runs `newuidmap` or `newgidmap`, the setuid programs that let a user map subordinate ids.
async fn map_with(program: &str, pid: u32, extents: Vec<Extent>) -> io::Result<()> {
    let mut command = tokio::process::Command::new(program);
    let output = command
        .arg(pid.to_string())
        .args(extents.as_flattened().iter().map(u32::to_string))
        .stdin(Stdio::null())
        .output()
        .await?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(
            String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        ))
    }
}

/// Returns the start and count of the ids that root can give to a sandbox, given the text of its
/// `uid_map` or `gid_map`. In a container with few ids, they come from the upper half of the
/// largest extent.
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
    if start <= HIGH_START.into() && start + length >= u64::from(HIGH_START + RANGE_SIZE) {
        return Some((HIGH_START, RANGE_SIZE));
    }
    let count = (length / 2).min(RANGE_SIZE.into());
    Some(((start + length - count).try_into().ok()?, count as u32))
}

/// Returns the start and count of the first range for one of `owners`, given the text of
/// `/etc/subuid` or `/etc/subgid`.
fn granted_range(file: &str, owners: &[&str]) -> Option<(u32, u32)> {
    file.lines().find_map(
        |line| match line.trim().split(':').collect::<Vec<_>>()[..] {
            [owner, start, count] if owners.contains(&owner) => {
                Some((start.parse().ok()?, RANGE_SIZE.min(count.parse().ok()?)))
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
        assert_eq!(
            spare_range("0 0 4294967295\n"),
            Some((HIGH_START, RANGE_SIZE))
        );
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
