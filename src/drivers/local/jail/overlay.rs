//! Mounts the overlays that make up a sandbox's root: one for `/`, and one for each directory that
//! it shares with the host. `state::root` describes the layers.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, chown},
    },
    path::{Path, PathBuf},
};

use rustix::mount::{MountFlags, mount};

use crate::drivers::local::{
    linux::mounts::{self, STAGING, open_beneath, path_of},
    state::{
        root::{LAYERS, WORK},
        store::{FILES, Record},
    },
};

/// What overlayfs creates in a work directory.
const WORK_FILES: [&str; 4] = [
    "work",
    "work/incompat",
    "work/incompat/volatile",
    "work/incompat/volatile/dirty",
];

/// The `fs/` directories of a sandbox's layers. Each list has the highest layer first.
pub struct Layers {
    pub writable: OwnedFd,
    pub frozen: Vec<OwnedFd>,
    pub image: Vec<OwnedFd>,
    /// Whether `fsync` and unmounting may skip the disk. That is right for a sandbox whose files
    /// would not outlive a crash anyway, and spares each one a sync of the whole file system.
    is_volatile: bool,
}

impl Layers {
    /// Call it from the sandbox's state directory, in the mount namespace that will hold the
    /// overlays, and before giving up the caller's uid, which alone can reach the layers.
    pub fn open(record: &Record) -> io::Result<Self> {
        let open_all = |names: &[String]| {
            let open = |name| File::open(Path::new(LAYERS).join(name).join(FILES));
            let files = names.iter().rev().map(open);
            files
                .map(|file| file.map(OwnedFd::from))
                .collect::<io::Result<_>>()
        };
        Ok(Self {
            writable: File::open(FILES)?.into(),
            frozen: open_all(&record.root.layers)?,
            image: open_all(record.image_layers())?,
            is_volatile: !record.auto_pause,
        })
    }

    /// Mounts an overlay of `lower` under the staging tmpfs, and returns where. With `upper`, a path
    /// in the writable layer, the overlay is writable.
    pub fn mount(&self, lower: &[OwnedFd], upper: Option<&Path>) -> io::Result<PathBuf> {
        let name = format!("{:016x}", fastrand::u64(..));
        let lower_paths: Vec<_> = lower.iter().map(path_of).collect();
        let mut options = format!("lowerdir={},userxattr", lower_paths.join(":"));
        let is_fresh = upper.is_some_and(|upper| open_beneath(&self.writable, upper).is_err());
        let directories = upper
            .map(|upper| {
                io::Result::Ok((
                    self.create(upper)?,
                    self.create(&Path::new(WORK).join(&name))?,
                ))
            })
            .transpose()?;
        if let Some((upper, work)) = &directories {
            // An overlay's top directory has the owner and mode of the upper one.
            if let (true, Some(highest)) = (is_fresh, lower.first()) {
                let original = fs::metadata(path_of(highest))?;
                chown(path_of(upper), Some(original.uid()), Some(original.gid()))?;
                fs::set_permissions(path_of(upper), original.permissions())?;
            }
            // Without an index, a second overlay may take over the upper directory of the first.
            options += &format!(
                ",upperdir={},workdir={},index=off",
                path_of(upper),
                path_of(work)
            );
            if self.is_volatile {
                options += ",volatile";
            }
        }
        let target = Path::new(STAGING).join(name);
        fs::create_dir(&target)?;
        mount(
            "overlay",
            &target,
            "overlay",
            MountFlags::empty(),
            &*CString::new(options)?,
        )?;
        if let Some((_, work)) = &directories {
            // overlayfs gives these mode 0, which would stop the user's own `du` or `rm -r` there.
            for path in WORK_FILES {
                _ = rustix::fs::chmodat(work, path, 0o700.into(), rustix::fs::AtFlags::empty());
            }
        }
        Ok(target)
    }

    /// Opens a directory of the writable layer, and first creates what is missing of its path.
    fn create(&self, path: &Path) -> io::Result<OwnedFd> {
        path.iter().try_fold(
            self.writable.try_clone()?,
            |parent, name| match rustix::fs::mkdirat(&parent, name, 0o755.into()) {
                Ok(()) | Err(rustix::io::Errno::EXIST) => open_beneath(&parent, name.as_ref()),
                Err(cause) => Err(cause.into()),
            },
        )
    }
}

/// Opens the directory at `path` in each of `layers` that has one.
pub fn directories_in<'a>(
    layers: impl IntoIterator<Item = &'a OwnedFd>,
    path: &Path,
) -> Vec<OwnedFd> {
    let open = |layer| mounts::open_beneath(layer, path).ok();
    layers.into_iter().filter_map(open).collect()
}
