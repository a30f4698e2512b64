//! Looks up the users of a local sandbox, and resolves paths against their home directories. The
//! guest's request handlers call it to find out whom a request acts as. The sandbox's own
//! `/etc/passwd` and `/etc/group` are read again for each request.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{OpenOptionsExt, lchown},
    path::{Component, Path, PathBuf},
};

use connectrpc::{ConnectError, RequestContext};
use rustix::process::{Gid, Uid};

use super::Guest;
use crate::drivers::local::{
    images::Image,
    linux::{ids::Ids, sys::Credentials},
};

pub const DEFAULT_USER: &str = "user";

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub home: PathBuf,
    pub is_root: bool,
    /// The ids to run as. `None` if the sandbox has only one uid, so there is none to switch to.
    pub credentials: Option<Credentials>,
}

/// The contents of `/etc/passwd` or `/etc/group`.
pub struct Database(String);

impl Database {
    /// Reads up to 4 MiB of the file without blocking, because code in the sandbox may have
    /// replaced it with a FIFO or an endless file. An unreadable file counts as empty.
    pub fn read(path: &str) -> Self {
        let mut bytes = Vec::new();
        let opened = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path);
        _ = opened.and_then(|file| file.take(4 << 20).read_to_end(&mut bytes));
        Self(String::from_utf8_lossy(&bytes).into())
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        self.0
            .lines()
            .map(|line| line.split(':').collect::<Vec<_>>())
            .filter(|row| row.len() >= 4)
    }

    /// Returns the name for a uid or gid, or the number itself if it has no name.
    pub fn name_of(&self, id: u32) -> String {
        self.rows()
            .find(|row| row[2].parse() == Ok(id))
            .map_or_else(|| id.to_string(), |row| row[0].into())
    }
}

impl User {
    /// Looks up `name`, which is `USER` or `USER:GROUP`. No name means the default user.
    pub fn find(name: Option<&str>, image: Option<&Image>, ids: Ids) -> Result<Self, ConnectError> {
        let default_user = match image {
            Some(image) if image.user.is_empty() => "root",
            Some(image) => &image.user,
            None => DEFAULT_USER,
        };
        let name = name.filter(|name| !name.is_empty()).unwrap_or(default_user);
        let (name, group) = name
            .split_once(':')
            .map_or((name, None), |(name, group)| (name, Some(group)));
        let accounts = Database::read("/etc/passwd");
        let groups = Database::read("/etc/group");
        // Reject `u32::MAX`, which the kernel takes to mean "leave the id unchanged".
        let id = |text: &str| text.parse().ok().filter(|id| *id != u32::MAX);
        let account = accounts
            .rows()
            .find(|row| row[0] == name || (image.is_some() && row[2] == name));
        let account =
            account.and_then(|row| Some((row[0], id(row[2])?, id(row[3])?, *row.get(5)?)));
        // An image may name its user by a number, and may have no accounts at all.
        let unlisted =
            image.and_then(|_| Some((name, if name == "root" { 0 } else { id(name)? }, 0, "/")));
        let unknown = || ConnectError::unauthenticated(format!("invalid username: '{name}'"));
        let (name, uid, gid, home) = account.or(unlisted).ok_or_else(unknown)?;
        let named_group = |group| {
            groups
                .rows()
                .find(|row| row[0] == group)
                .map_or(id(group), |row| id(row[2]))
        };
        let gid = group.map_or(Some(gid), named_group).ok_or_else(unknown)?;
        let supplementary = groups
            .rows()
            .filter(|row| row[3].split(',').any(|member| member == name))
            .filter_map(|row| id(row[2]));
        let groups = std::iter::once(gid)
            .chain(supplementary)
            .map(Gid::from_raw)
            .collect();
        let credentials = Credentials {
            uid: Uid::from_raw(uid),
            gid: Gid::from_raw(gid),
            groups,
        };
        Ok(User {
            name: name.into(),
            home: home.into(),
            is_root: uid == 0,
            credentials: (ids != Ids::Single).then_some(credentials),
        })
    }
}

impl Guest {
    pub fn user(&self, name: Option<&str>) -> Result<User, ConnectError> {
        let default = self.startup.as_ref().map(|startup| startup.user.as_str());
        let name = name.filter(|name| !name.is_empty()).or(default);
        User::find(name, self.image.as_ref(), self.ids)
    }

    /// Returns the directory in which a process starts if the request names none.
    pub fn working_directory(&self, user: &User) -> PathBuf {
        let Some(startup) = &self.startup else {
            return user.home.clone();
        };
        [Path::new(&startup.workdir), &user.home]
            .into_iter()
            .find(|path| path.is_dir())
            .unwrap_or(Path::new("/"))
            .into()
    }

    /// Returns the user that the request's `Authorization: Basic` header names.
    pub fn caller(&self, context: &RequestContext) -> Result<User, ConnectError> {
        self.user(crate::gateway::caller_name(context)?.as_deref())
    }
}

impl User {
    /// Makes `path` absolute. `~` and relative paths start at the home directory. `.` and `..` are
    /// resolved lexically, without following symlinks.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, ConnectError> {
        let path = match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => rest.trim_start_matches('/'),
            Some(_) => {
                return Err(ConnectError::invalid_argument(
                    "cannot expand another user's home directory",
                ));
            }
            None => path,
        };
        let mut resolved = PathBuf::from("/");
        for part in self.home.join(path).components() {
            if part == Component::ParentDir {
                _ = resolved.pop()
            } else {
                resolved.push(part)
            }
        }
        Ok(resolved)
    }

    /// Returns the uid and gid to pass to `chown`. Both are `None` if the sandbox has only one uid.
    pub fn owner(&self) -> (Option<u32>, Option<u32>) {
        self.credentials
            .as_ref()
            .map(|ids| (ids.uid.as_raw(), ids.gid.as_raw()))
            .unzip()
    }

    /// Creates the directory and its missing parents, owned by this user.
    pub fn make_directories(&self, path: &Path) -> io::Result<()> {
        let missing: Vec<_> = path
            .ancestors()
            .take_while(|ancestor| !ancestor.is_dir())
            .collect();
        let (uid, gid) = self.owner();
        for directory in missing.into_iter().rev() {
            match fs::create_dir(directory) {
                Err(error)
                    if error.kind() == io::ErrorKind::AlreadyExists && !directory.is_dir() =>
                {
                    return Err(io::ErrorKind::NotADirectory.into());
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => made.and_then(|()| lchown(directory, uid, gid))?,
            }
        }
        Ok(())
    }
}
