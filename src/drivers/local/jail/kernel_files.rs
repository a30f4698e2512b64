//! Gives a sandbox its `/proc`, `/sys` and `/dev`.

use std::{
    ffi::{CStr, CString},
    fs, io,
    os::{fd::OwnedFd, unix::fs::symlink},
    path::{Path, PathBuf},
};

use rustix::mount::{MountAttrFlags, MountFlags, mount, mount_bind};

use crate::drivers::local::{helper::isolation_step, linux::mounts, state::store::Record};

/// The files that are covered with `/dev/null`, because they would reveal the host's key names,
/// timers, scheduler state and boot parameters.
const MASKED_PROC_FILES: [&str; 4] = [
    "/proc/keys",
    "/proc/timer_list",
    "/proc/sched_debug",
    "/proc/cmdline",
];
/// Programs compare this file to learn whether their processes from before can still exist.
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// The host's devices that are bind-mounted into the sandbox's `/dev`.
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "fd/0"),
    ("stdout", "fd/1"),
    ("stderr", "fd/2"),
    ("ptmx", "pts/ptmx"),
];

pub struct KernelFiles {
    proc: OwnedFd,
    /// `/sys` and `/sys/fs/cgroup`, where the host allows them. A container often does not.
    optional: Vec<(&'static str, OwnedFd)>,
    devices: Vec<(PathBuf, OwnedFd)>,
    /// A file to put over [`BOOT_ID`].
    boot_id: OwnedFd,
}

impl KernelFiles {
    /// Makes the detached mounts. In a user namespace the kernel allows a new `proc` or `sysfs`
    /// only while the host's is visible, so call it before `pivot_root`.
    pub fn prepare(record: &Record, boot_id: &str) -> io::Result<Self> {
        let boot_id_file = Path::new(mounts::STAGING).join("boot_id");
        fs::write(&boot_id_file, format!("{boot_id}\n"))?;
        let clone = |name| {
            let path = Path::new("/dev").join(name);
            mounts::clone(&path).map(|tree| (path, tree))
        };
        let devices = DEVICES.into_iter().map(clone).collect::<io::Result<_>>();
        let mut optional = vec![("/sys", "sysfs")];
        // Runtimes such as Java's size their heaps by the limits that they find here, and container
        // runtimes refuse to start without it.
        if record.is_nested || Path::new("/sys/fs/cgroup/cgroup.controllers").exists() {
            optional.push(("/sys/fs/cgroup", "cgroup2"));
        }
        let read_only = |(path, kind)| {
            let tree = mounts::kernel_file_system(kind, MountAttrFlags::MOUNT_ATTR_RDONLY);
            Some((path, tree.ok()?))
        };
        Ok(Self {
            proc: isolation_step(
                "mount /proc",
                mounts::kernel_file_system("proc", MountAttrFlags::empty()),
            )?,
            optional: optional.into_iter().map_while(read_only).collect(),
            devices: isolation_step("share devices", devices)?,
            boot_id: isolation_step(BOOT_ID, mounts::clone_read_only(&boot_id_file))?,
        })
    }

    /// Attaches the mounts. Do it last: a link in the sandbox's files could lead through `/proc` to
    /// a host file that this process has open.
    pub fn attach(self, record: &Record) -> io::Result<()> {
        for (path, tree) in &self.optional {
            mounts::attach(tree, path.as_ref())?;
        }
        let mount_new = |path, kind, flags, options: &CStr| {
            fs::create_dir_all(path)?;
            isolation_step(
                path,
                mount(kind, path, kind, MountFlags::NOSUID | flags, options),
            )
        };
        mount_new("/dev", "tmpfs", MountFlags::NOEXEC, c"mode=755,size=64k")?;
        let shared_memory = format!("mode=1777,size={}", record.limits.memory() / 2);
        mount_new(
            "/dev/shm",
            "tmpfs",
            MountFlags::NODEV,
            &CString::new(shared_memory)?,
        )?;
        let terminals = c"newinstance,ptmxmode=0666,mode=0620,max=256";
        mount_new("/dev/pts", "devpts", MountFlags::NOEXEC, terminals)?;
        for (path, tree) in &self.devices {
            mounts::attach(tree, path)?;
        }
        for (name, target) in DEVICE_LINKS {
            symlink(target, Path::new("/dev").join(name))?;
        }
        mounts::attach(&self.proc, "/proc".as_ref())?;
        // A nested sandbox can mount a `/proc` of its own only if no part of ours is covered.
        let is_masked = |path: &&str| !record.is_nested && Path::new(path).exists();
        for path in MASKED_PROC_FILES.into_iter().filter(is_masked) {
            isolation_step(path, mount_bind("/dev/null", path))?;
        }
        if is_masked(&BOOT_ID) {
            isolation_step(BOOT_ID, mounts::attach(&self.boot_id, BOOT_ID.as_ref()))?;
        }
        Ok(())
    }
}
