//! Stores the local driver's templates. Each has a directory `~/.abx/local/templates/<name>/`, whose
//! one record has all of its builds and tags. An imported image is a build that was ready at once.
//!
//! Beside the record are each build's log, and the uploads of `COPY` steps under `files/`. The
//! process that runs a build holds a lock on its log, so others can tell when that process has died.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    root::Root,
    startup::Startup,
    store::{self, FORMAT, Record},
};
use crate::{
    base::{Secret, Timestamp, messages, values::Pairs, values::SandboxRef},
    drivers::local::{images::Image, linux::ids::Ids},
    gateway::tags::{DEFAULT_TAG, uuid_of},
};

/// How many of a template's latest builds are kept, besides those that have a tag or have not ended.
const KEPT_BUILDS: usize = 5;
/// How long a build may wait to be started. Until it has ended, no upload of its template is removed.
pub const WAITING_HOURS: i64 = 2;
const UPLOADS: &str = "files";
/// Has one byte for each sandbox that the template has started. Appending needs no lock and no sync.
const SPAWNS: &str = "spawns";

/// What a sandbox takes from a template.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    /// The ids that own the layers' files. Sandboxes of this template must use the same ones.
    pub ids: Ids,
    pub env: Pairs,
    /// `None` for a template on top of the host's system directories.
    pub image: Option<Image>,
    #[serde(default = "Root::of_image")]
    pub root: Root,
    pub startup: Option<Startup>,
}

impl Contents {
    pub fn of(record: Record) -> Self {
        Self {
            ids: record.ids,
            startup: record.startup(),
            env: record.env,
            image: record.image,
            root: record.root,
        }
    }

    pub fn apply_to(self, record: &mut Record) {
        record.ids = self.ids;
        record.env = self.env;
        record.image = self.image;
        record.root = self.root;
        record.startup = self.startup;
    }

    pub fn startup(&self) -> Startup {
        let of_image = || self.image.as_ref().map(Startup::from);
        self.startup.clone().or_else(of_image).unwrap_or_default()
    }

    pub fn layers(&self) -> impl Iterator<Item = &String> {
        let of_image = self.image.iter().flat_map(|image| &image.layers);
        of_image.chain(&self.root.layers)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Waiting,
    Building,
    Ready,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Building => "building",
            Self::Ready => "ready",
            Self::Error => "error",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Ready | Self::Error)
    }
}

/// The files after one step. Any later build of any template may start from here.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A hash of the step and of all that came before it.
    pub key: String,
    pub contents: Contents,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// `base`, `finalize`, or the number of a step from 1.
    pub step: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    pub id: String,
    pub status: Status,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// The image or the template that it starts from.
    pub source: String,
    /// The tags that it gets when it is ready.
    pub requested_tags: Vec<String>,
    pub cpu_count: Option<i64>,
    pub memory_mb: Option<i64>,
    pub min_free_disk_mb: Option<i64>,
    /// The hashes of the uploads that its steps name.
    pub uploads: Vec<String>,
    pub checkpoints: Vec<Checkpoint>,
    /// The kernel's `boot_id`, while the checkpoints' files may not have reached the disk. After a
    /// restart they cannot be trusted. Only a build that succeeds waits for the disk.
    pub unsynced_in_boot: Option<String>,
    /// Present once it is ready.
    pub contents: Option<Contents>,
    pub failure: Option<Failure>,
}

impl Build {
    pub fn waiting(id: String) -> Self {
        Self {
            id,
            status: Status::Waiting,
            created_at: Timestamp::now(),
            finished_at: None,
            source: String::new(),
            requested_tags: vec![DEFAULT_TAG.into()],
            cpu_count: None,
            memory_mb: None,
            min_free_disk_mb: None,
            uploads: Vec::new(),
            checkpoints: Vec::new(),
            unsynced_in_boot: None,
            contents: None,
            failure: None,
        }
    }

    pub fn fail(&mut self, message: String, step: Option<String>) {
        self.status = Status::Error;
        self.finished_at = Some(Timestamp::now());
        self.failure = Some(Failure { message, step });
    }

    pub fn layers(&self) -> impl Iterator<Item = &String> {
        let cached = self.checkpoints.iter().map(|saved| &saved.contents);
        cached.chain(&self.contents).flat_map(Contents::layers)
    }
}

/// A tag that was given to a build. A tag points at the build of its last assignment.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub tag: String,
    pub build: String,
    pub at: Timestamp,
}

/// The stored description of one template. Both lists have the oldest entry first.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    format: u32,
    pub name: String,
    pub created_at: Timestamp,
    /// How many builds it has had, those that are no longer kept included.
    pub build_count: u64,
    /// Signs the links for uploads. It is `None` until the first build is requested.
    pub upload_key: Option<Secret>,
    pub builds: Vec<Build>,
    pub assignments: Vec<Assignment>,
}

/// A template's record as any version has written it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Current(Template),
    /// Before templates had builds, the record described one imported image.
    #[serde(rename_all = "camelCase")]
    Image {
        name: String,
        source: String,
        created_at: Timestamp,
        #[serde(flatten)]
        contents: Box<Contents>,
    },
}

impl From<Stored> for Template {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Current(template) => template,
            Stored::Image {
                name,
                source,
                created_at,
                contents,
            } => {
                let id = uuid_of(&format!("{name} {}", created_at.millis()));
                let mut template = Self::new(name, created_at);
                template.add(Build {
                    source,
                    created_at,
                    ..Build::waiting(id.clone())
                });
                template.complete(&id, *contents, created_at);
                template
            }
        }
    }
}

impl Template {
    fn new(name: String, created_at: Timestamp) -> Self {
        Self {
            format: FORMAT,
            name,
            created_at,
            build_count: 0,
            upload_key: None,
            builds: Vec::new(),
            assignments: Vec::new(),
        }
    }

    pub fn add(&mut self, build: Build) {
        self.build_count += 1;
        self.builds.push(build);
    }

    pub fn build(&self, id: &str) -> Option<&Build> {
        self.builds.iter().find(|build| build.id == id)
    }

    pub fn build_mut(&mut self, id: &str) -> Option<&mut Build> {
        self.builds.iter_mut().find(|build| build.id == id)
    }

    /// Returns the ready build that a tag or a build's id names.
    pub fn resolve(&self, tag_or_id: &str) -> Option<&Build> {
        let assignment = self.assignments.iter().rfind(|it| it.tag == tag_or_id);
        self.build(assignment.map_or(tag_or_id, |it| &it.build))
            .filter(|build| build.status == Status::Ready)
    }

    /// Returns the tags that point at a build, in alphabetical order.
    pub fn tags_of(&self, id: &str) -> Vec<String> {
        let newest = self.assignments.iter().map(|it| (&it.tag, &it.build));
        let newest: std::collections::BTreeMap<_, _> = newest.collect();
        let own = newest.into_iter().filter(|(_, build)| *build == id);
        own.map(|(tag, _)| tag.clone()).collect()
    }

    pub fn assign(&mut self, id: &str, tags: &[String], at: Timestamp) {
        self.assignments
            .retain(|it| it.build != id || !tags.contains(&it.tag));
        self.assignments.extend(tags.iter().map(|tag| Assignment {
            tag: tag.clone(),
            build: id.into(),
            at,
        }));
    }

    /// Marks a build as ready, and gives it the tags that were requested for it.
    pub fn complete(&mut self, id: &str, contents: Contents, at: Timestamp) {
        if let Some(build) = self.build_mut(id) {
            build.status = Status::Ready;
            build.finished_at = Some(at);
            build.contents = Some(contents);
            let tags = build.requested_tags.clone();
            self.assign(id, &tags, at);
        }
    }

    /// Drops the builds that are no longer kept. An untagged build without checkpoints that is ready
    /// is an image that another import has replaced, and is of no use to the cache.
    fn drop_old_builds(&mut self) {
        let first_recent = self.builds.len().saturating_sub(KEPT_BUILDS);
        let builds = std::mem::take(&mut self.builds).into_iter().enumerate();
        let is_kept = |(index, build): &(usize, Build)| {
            let is_import = build.status == Status::Ready && build.checkpoints.is_empty();
            (*index >= first_recent && !is_import)
                || !build.status.has_ended()
                || !self.tags_of(&build.id).is_empty()
        };
        let kept: Vec<_> = builds.filter(is_kept).map(|(_, build)| build).collect();
        self.assignments
            .retain(|it| kept.iter().any(|build| build.id == it.build));
        self.builds = kept;
    }
}

/// The directory that holds all templates.
pub struct Templates(pub PathBuf);

impl Templates {
    /// Returns a template's directory. Anything that is not a plain identifier gives `None`.
    fn directory(&self, name: &str) -> Option<PathBuf> {
        let is_plain = name.parse::<SandboxRef>().is_ok_and(|it| *it == *name);
        is_plain.then(|| self.0.join(name))
    }

    /// Reads a template. A build whose process has died, or that has waited too long, is an error.
    pub fn read(&self, name: &str) -> io::Result<Option<Template>> {
        let Some(directory) = self.directory(name) else {
            return Ok(None);
        };
        let read =
            || Ok::<_, io::Error>(store::read_record::<Stored>(&directory)?.map(Template::from));
        let mut template = read()?;
        let abandoned: Vec<_> = (template.iter().flat_map(|template| &template.builds))
            .filter(|build| build.status == Status::Building && !self.is_running(name, &build.id))
            .map(|build| build.id.clone())
            .collect();
        // A build may have ended in the ordinary way between the reading and the test of its lock.
        if !abandoned.is_empty() {
            template = read()?;
        }
        let expired_before = Timestamp::in_seconds(-WAITING_HOURS * 3600);
        for build in template.iter_mut().flat_map(|it| &mut it.builds) {
            match build.status {
                Status::Building if abandoned.contains(&build.id) => {
                    build.fail(messages::build_interrupted(), None)
                }
                Status::Waiting if build.created_at < expired_before => {
                    build.fail(messages::build_never_started(WAITING_HOURS), None)
                }
                _ => {}
            }
        }
        Ok(template)
    }

    /// Returns the templates that can be read, in the order of their names.
    pub fn all(&self) -> io::Result<Vec<Template>> {
        let mut directories = store::entries(&self.0)?;
        directories.sort();
        let read = |path: &PathBuf| self.read(path.file_name()?.to_str()?).ok()?;
        Ok(directories.iter().filter_map(read).collect())
    }

    /// Changes a template under its lock, and returns what `change` does, or `None` if there is no
    /// such template. With `creates`, a missing one is made first.
    pub fn update<T>(
        &self,
        name: &str,
        creates: bool,
        change: impl FnOnce(&mut Template) -> T,
    ) -> io::Result<Option<T>> {
        let directory = self.directory(name);
        let Some(directory) = directory.filter(|path| creates || path.exists()) else {
            return Ok(None);
        };
        let _lock = store::create_locked(&directory)?;
        let new = || creates.then(|| Template::new(name.into(), Timestamp::now()));
        let Some(mut template) = self.read(name)?.or_else(new) else {
            // The template was deleted just now, and taking the lock has made its directory again.
            _ = fs::remove_dir(&directory);
            return Ok(None);
        };
        let outcome = change(&mut template);
        template.drop_old_builds();
        store::write_record(&directory, &template)?;
        remove_unused_files(&directory, &template);
        Ok(Some(outcome))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        let directory = self.directory(name).ok_or(io::ErrorKind::NotFound)?;
        let _lock = store::create_locked(&directory)?;
        fs::remove_dir_all(&directory)?;
        store::remove_empty_parents(&directory);
        Ok(())
    }

    /// The methods from here on take the name and the ids of a record that has been read.
    pub fn log_path(&self, name: &str, build: &str) -> PathBuf {
        self.0.join(name).join(build).with_extension("log")
    }

    pub fn uploads(&self, name: &str) -> PathBuf {
        self.0.join(name).join(UPLOADS)
    }

    /// Returns whether a process still works on the build, if only to clean up after it.
    pub fn is_running(&self, name: &str, build: &str) -> bool {
        store::try_lock_shared(&self.log_path(name, build)).is_ok_and(|lock| lock.is_none())
    }

    pub fn note_spawn(&self, name: &str) {
        let mut options = File::options();
        let file = options.append(true).create(true);
        // A count that is one short must not keep a sandbox from starting on a full disk.
        _ = (file.open(self.0.join(name).join(SPAWNS))).and_then(|mut file| file.write_all(b"."));
    }

    /// Returns how many sandboxes the template has started, and when it started the last.
    pub fn spawns(&self, name: &str) -> (u64, Option<Timestamp>) {
        let file = fs::metadata(self.0.join(name).join(SPAWNS));
        file.map_or((0, None), |file| (file.len(), Some(modified_at(&file))))
    }
}

pub fn modified_at(file: &fs::Metadata) -> Timestamp {
    Timestamp::from_millis(std::os::unix::fs::MetadataExt::mtime(file) * 1000)
}

/// Removes the logs and the uploads that no kept build has. A failure leaves them for the next time.
fn remove_unused_files(directory: &Path, template: &Template) {
    let builds = &template.builds;
    let name_of = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
    let mut unused = store::entries(directory).unwrap_or_default();
    unused.retain(|path| {
        path.extension() == Some("log".as_ref()) && template.build(&name_of(path)).is_none()
    });
    // A build that has not started may have been told that an upload is present.
    if builds.iter().all(|build| build.status.has_ended()) {
        let uploads = store::entries(&directory.join(UPLOADS)).unwrap_or_default();
        let is_used = |path: &Path| builds.iter().any(|it| it.uploads.contains(&name_of(path)));
        unused.extend(uploads.into_iter().filter(|path| !is_used(path)));
    }
    for path in unused {
        _ = fs::remove_file(path);
    }
}
