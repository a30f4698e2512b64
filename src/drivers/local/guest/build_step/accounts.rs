//! Adds users to the sandbox of a build's step, and gives the default user what it has at E2B: a home,
//! `sudo`, and the right to write to `/code` and `/usr/local`.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, lchown},
    path::Path,
};

use walkdir::WalkDir;

use super::{DEFAULT_USER, find_user};
use crate::{
    base::messages,
    drivers::local::{
        guest::{Guest, users::Database},
        jail::rootfs::placeholder_account,
        linux::ids::USER_ID,
    },
};

const ACCOUNTS: &str = "/etc/passwd";
const GROUPS: &str = "/etc/group";

pub fn add_user(guest: &Guest, name: &str) -> io::Result<()> {
    // The account that a sandbox gives to a nameless id has no home, so a real one takes its place.
    let accounts = fs::read_to_string(ACCOUNTS).unwrap_or_default();
    if name == DEFAULT_USER && accounts.contains(&placeholder_account()) {
        fs::write(ACCOUNTS, accounts.replace(&placeholder_account(), ""))?;
    }
    if guest.user(Some(name)).is_err() {
        add_account(guest, name)?;
    }
    if name == DEFAULT_USER {
        // An image's own `sudo` reads this, also if a later step installs it.
        fs::create_dir_all("/etc/sudoers.d")?;
        let rule = Path::new("/etc/sudoers.d").join(name);
        fs::write(&rule, format!("{name} ALL=(ALL:ALL) NOPASSWD: ALL\n"))?;
        fs::set_permissions(rule, Permissions::from_mode(0o440))?;
    }
    Ok(())
}

fn add_account(guest: &Guest, name: &str) -> io::Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() > 32 || name.starts_with(['-', '.']) || !name.chars().all(is_plain) {
        return Err(io::Error::other(messages::not_a_user_name(name)));
    }
    if !Path::new(ACCOUNTS).exists() {
        append(ACCOUNTS, "root:x:0:0:root:/root:/bin/sh")?;
        append(GROUPS, "root:x:0:")?;
    }
    let groups = Database::read(GROUPS);
    let uid = free_id(&Database::read(ACCOUNTS));
    let own_group = groups.rows().find(|row| row[0] == name);
    let gid = own_group
        .as_ref()
        .map_or_else(|| free_id(&groups), |row| row[2].into());
    if own_group.is_none() {
        append(GROUPS, &format!("{name}:x:{gid}:"))?;
    }
    let shell = Some("/bin/bash").filter(|shell| Path::new(shell).exists());
    let shell = shell.unwrap_or("/bin/sh");
    append(
        ACCOUNTS,
        &format!("{name}:x:{uid}:{gid}::/home/{name}:{shell}"),
    )?;
    // PAM refuses an account that `/etc/shadow` lacks.
    if Path::new("/etc/shadow").exists() {
        append("/etc/shadow", &format!("{name}:*:::::::"))?;
    }

    let user = find_user(guest, Some(name))?;
    let (uid, gid) = user.owner();
    fs::create_dir_all("/home")?;
    user.make_directories(&user.home)?;
    for default in fs::read_dir("/etc/skel").into_iter().flatten().flatten() {
        let copy = user.home.join(default.file_name());
        if !copy.exists() && fs::copy(default.path(), &copy).is_ok() {
            lchown(copy, uid, gid)?;
        }
    }
    Ok(())
}

/// Returns the first id from that of the default user on which has no name.
fn free_id(database: &Database) -> String {
    let mut ids = (USER_ID..).map(|id| id.to_string());
    let free = ids.find(|id| database.rows().all(|row| row[2] != id));
    free.unwrap_or_default()
}

fn append(path: &str, line: &str) -> io::Result<()> {
    let is_unended =
        fs::read(path).is_ok_and(|text| text.last().is_some_and(|last| *last != b'\n'));
    let mut file = File::options().append(true).create(true).open(path)?;
    writeln!(file, "{}{line}", if is_unended { "\n" } else { "" })
}

pub fn open_directories(guest: &Guest) -> io::Result<()> {
    let user = find_user(guest, Some(DEFAULT_USER))?;
    let (uid, gid) = user.owner();
    let entries = |top: &Path| WalkDir::new(top).into_iter().flatten();
    // A change copies a file into the new layer, so only those that need one get it.
    for entry in entries(&Path::new("/home").join(DEFAULT_USER)) {
        if uid.is_some_and(|uid| entry.metadata().is_ok_and(|found| found.uid() != uid)) {
            lchown(entry.path(), uid, gid)?;
        }
    }
    // `base` lets the default user write to the other two already.
    if guest.image.is_some() {
        fs::create_dir_all("/code")?;
        for entry in ["/code", "/usr/local"]
            .map(Path::new)
            .into_iter()
            .flat_map(entries)
        {
            if entry.file_type().is_dir() && entry.metadata()?.mode() & 0o777 != 0o777 {
                fs::set_permissions(entry.path(), Permissions::from_mode(0o777))?;
            }
        }
    }
    Ok(())
}
