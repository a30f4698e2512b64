//! Runs one build on a thread of its own: gets its source, takes each step from the cache or does it
//! in a new sandbox, tries the start command, and writes the outcome into the template's record.
//!
//! The cache is the checkpoints in the records of all templates. A checkpoint's key is a hash of the
//! step, of the layers under it and of the steps before it.

use std::{collections::HashMap, fs::File, time::Duration};

use serde::Serialize;

use super::{
    log::Log,
    plan::{self, Plan, Source},
    step_sandbox::StepSandboxes,
    uploads,
};
use crate::{
    base::{Error, Result, Secret, Timestamp, digest::sha256, error, messages},
    client::api::types,
    drivers::local::{
        BASE_TEMPLATE, Local,
        guest::{boot::ANY_PORT_TIMEOUT, build_step::Action},
        images::Image,
        jail::search_path,
        new_record,
        state::{
            root::Root,
            templates::{Build, Checkpoint, Contents, Status},
        },
        templates::lowered_to,
    },
    ui::Progress,
};

/// The image that E2B's SDKs build from unless they are told otherwise.
const DEFAULT_IMAGE: &str = "e2bdev/base";
/// How often a build looks whether its record says that it has been cancelled.
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub struct Runner {
    local: std::sync::Arc<Local>,
    template: String,
    /// The build as it was at its start, with the checkpoints that it has passed since.
    build: Build,
    log: Log,
    sandboxes: StepSandboxes,
    /// The checkpoints by key, each with whether its files are on the disk. It is empty from the first
    /// step on that was asked to run again.
    cache: HashMap<String, (Contents, bool)>,
    /// A hash of the steps so far.
    key: String,
    /// What the build is doing, for the message if that fails.
    title: String,
}

impl Runner {
    pub fn new(local: Local, template: &str, build: Build, log: Log) -> Self {
        let local = std::sync::Arc::new(local);
        let limits = lowered_to(&build, local.limits.clone().unwrap_or_default());
        Self {
            sandboxes: StepSandboxes::new(local.clone(), template, limits),
            local,
            template: template.into(),
            build,
            log,
            cache: HashMap::new(),
            key: String::new(),
            title: String::new(),
        }
    }

    /// Starts the build's thread. A build waits for locks and for the disk, which on the gateway's
    /// thread would hold up every other request.
    pub fn spawn(self, source: Source, recipe: types::Recipe) -> Result<()> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let thread = std::thread::Builder::new().name("abx-build".into());
        // If there is no runtime, the log's lock is dropped, and the build shows as interrupted.
        let run = move || {
            let runtime = builder.enable_all().build();
            runtime.map(|runtime| runtime.block_on(self.run(source, recipe)))
        };
        thread
            .stack_size(8 << 20)
            .spawn(run)
            .map(drop)
            .map_err(error::system_failure)
    }

    async fn run(mut self, source: Source, recipe: types::Recipe) {
        let local = self.local.clone();
        let template = self.template.clone();
        let id = self.build.id.clone();
        // No layer is removed until the record names all that this build has used or made.
        let layers_lock = local.lock_layers().await;
        let outcome = match &layers_lock {
            Ok(_) => tokio::select! {
                outcome = self.build_contents(source, &recipe) => Some(outcome),
                () = cancellation(&local, &template, &id) => None,
            },
            Err(cause) => Some(Err(cause.clone())),
        };
        self.sandboxes.end().await;
        if let Some(outcome) = outcome {
            self.finish(outcome);
        }
        drop(layers_lock);
        local.remove_unused_layers().await;
    }

    fn finish(&mut self, outcome: Result<Contents>) {
        let outcome = outcome.map_err(|cause| messages::build_step_failed(&self.title, cause));
        let step = self.log.step.clone();
        let saved = self.local.change_template(&self.template, |template| {
            let build = template.build_mut(&self.build.id);
            let Some(build) = build.filter(|build| build.status == Status::Building) else {
                return Ok(false);
            };
            self.copy_checkpoints(build);
            match outcome.clone() {
                Ok(contents) => template.complete(&self.build.id, contents, Timestamp::now()),
                Err(message) => build.fail(message, step),
            }
            Ok(true)
        });
        match (saved, outcome) {
            (Err(cause), _) => self.log.error(&cause.message),
            (Ok(false), _) => {}
            (Ok(true), Err(message)) => self.log.error(&message),
            (Ok(true), Ok(_)) => self.log.info(&messages::build_ready(&self.template)),
        }
    }

    async fn build_contents(&mut self, source: Source, recipe: &types::Recipe) -> Result<Contents> {
        if recipe.force != Some(true) {
            self.load_cache()?;
        }
        self.begin("base", format!("FROM {}", source.name()));
        let mut files = self.get_source(&source).await?;
        let mut record = new_record(String::new(), 0)?;
        files.clone().apply_to(&mut record);
        let default_path = search_path::choose(&record, &self.local.hidden_directories());
        let mut plan = Plan::new(recipe, &source, &files, default_path);
        if let Some(action) = plan.opening() {
            self.begin("base", messages::build_adding_user());
            files = self.perform(plan.for_step(&files), action, None).await?;
        }

        let steps = recipe.steps.as_deref().unwrap_or_default();
        for (number, step) in (1..).zip(steps) {
            let title = format!("[{number}/{}] {}", steps.len(), plan::title(step));
            self.begin(&number.to_string(), title);
            if step.force == Some(true) {
                self.cache.clear();
            }
            match plan.step(step).map_err(step_error)? {
                Some(action) => {
                    let upload = step.files_hash.as_deref();
                    files = self.perform(plan.for_step(&files), action, upload).await?;
                }
                None => self.log.info(&self.title),
            }
        }

        if let Some(action) = plan.closing() {
            self.begin("finalize", messages::build_opening_directories());
            files = self.perform(plan.for_step(&files), action, None).await?;
        }
        let contents = plan.for_template(&files, recipe);
        // Docker runs no command at the end of a build.
        if recipe.abx_image.is_none() {
            self.try_start(&contents).await?;
        }
        self.begin("finalize", messages::build_saving());
        self.check_free_disk()?;
        self.sync_layers()?;
        Ok(contents)
    }

    fn begin(&mut self, step: &str, title: String) {
        self.log.step = Some(step.into());
        self.title = title;
    }

    fn load_cache(&mut self) -> Result<()> {
        let templates = self.local.templates.all();
        let templates = templates.map_err(self.local.state_error())?;
        let mut builds: Vec<_> = templates.into_iter().flat_map(|it| it.builds).collect();
        // Of two checkpoints with one key, the later one stays, since it comes from a forced build.
        builds.sort_by_key(|build| build.created_at);
        let this_boot = boot_id();
        builds.retain(|build| build.unsynced_in_boot.iter().all(|boot| *boot == this_boot));
        for build in builds {
            let is_synced = build.unsynced_in_boot.is_none();
            for Checkpoint { key, contents } in build.checkpoints {
                self.cache.insert(key, (contents, is_synced));
            }
        }
        Ok(())
    }

    async fn get_source(&mut self, source: &Source) -> Result<Contents> {
        let from_template = |local: &Local, name: &str| {
            let mut record = new_record(String::new(), 0)?;
            match local.start_from(name, &mut record)? {
                None => Ok(Contents::of(record)),
                Some(_archive) => Err(step_error(messages::snapshot_too_old())),
            }
        };
        let (name, login) = match source {
            Source::Image(name, login) => (name, login),
            Source::Template(name) => {
                self.log.info(&self.title);
                let parent = from_template(&self.local, name)?;
                return Ok(self.pass(parent));
            }
        };
        let base = from_template(&self.local, BASE_TEMPLATE)?;
        let repository = name.trim_start_matches("docker.io/");
        let is_default = repository.trim_end_matches(":latest") == DEFAULT_IMAGE;
        let contents = match self.look_up(&(name, base.ids))? {
            Some(cached) => cached,
            None if name == "scratch" => Contents {
                image: Some(Image::default()),
                root: Root::of_image(),
                ..base
            },
            None if is_default && !self.local.can_pull(name).await => base,
            None => {
                let pulled = self.pull(name, login.clone()).await?;
                self.save(pulled)?
            }
        };
        if contents.image.is_none() {
            self.log.warn(&messages::base_stands_in(name));
        }
        Ok(self.pass(contents))
    }

    async fn pull(&self, image: &str, login: Option<(String, Secret)>) -> Result<Contents> {
        let has_login = login.is_some();
        match self.local.pull(image, login, &Progress::hidden()).await {
            // Retry anonymously, so that an expired Docker login does not block a public image.
            Err(cause) if has_login && cause.code == error::Code::RegistryLoginFailed => {
                self.local.pull(image, None, &Progress::hidden()).await
            }
            pulled => pulled,
        }
    }

    /// Returns the files after `action`, from the cache or from a sandbox that starts as `input`.
    async fn perform(
        &mut self,
        input: Contents,
        action: Action,
        upload: Option<&str>,
    ) -> Result<Contents> {
        if let Some(cached) = self.look_up(&(&input, &action, upload))? {
            return Ok(self.pass(cached));
        }
        let missing = || step_error(messages::build_files_missing());
        let archive = match action {
            Action::Copy(_) => {
                let path = uploads::path(&self.local, &self.template, upload.ok_or_else(missing)?)?;
                Some(File::open(path).map_err(|_| missing())?)
            }
            _ => None,
        };
        let output = self
            .sandboxes
            .run(input, &action, archive, &mut self.log)
            .await?;
        self.save(output)
    }

    /// Moves the key on by one step, logs that step, and returns its checkpoint if there is one.
    fn look_up(&mut self, step: &impl Serialize) -> Result<Option<Contents>> {
        let hashed = serde_json::to_vec(&(&self.key, step)).map_err(error::system_failure)?;
        self.key = sha256(&hashed);
        let Some((contents, is_synced)) = self.cache.get(&self.key) else {
            self.log.info(&self.title);
            return Ok(None);
        };
        if !is_synced {
            self.build.unsynced_in_boot = Some(boot_id());
        }
        self.log.info(&messages::build_step_cached(&self.title));
        Ok(Some(contents.clone()))
    }

    /// Notes a checkpoint, which goes into the record with the next one that is saved.
    fn pass(&mut self, contents: Contents) -> Contents {
        let checkpoints = &mut self.build.checkpoints;
        checkpoints.retain(|passed| passed.key != self.key);
        checkpoints.push(Checkpoint {
            key: self.key.clone(),
            contents: contents.clone(),
        });
        contents
    }

    /// Writes a new checkpoint into the record at once, so that an interrupted build keeps it.
    fn save(&mut self, contents: Contents) -> Result<Contents> {
        self.build.unsynced_in_boot = Some(boot_id());
        let contents = self.pass(contents);
        self.local.change_template(&self.template, |template| {
            if let Some(build) = template.build_mut(&self.build.id) {
                self.copy_checkpoints(build);
            }
            Ok(contents)
        })
    }

    fn copy_checkpoints(&self, stored: &mut Build) {
        stored.checkpoints = self.build.checkpoints.clone();
        stored.unsynced_in_boot = self.build.unsynced_in_boot.clone();
    }

    /// Waits until the layers are on the disk, as they must be before a record calls them ready.
    fn sync_layers(&mut self) -> Result<()> {
        if self.build.unsynced_in_boot.is_some() {
            let layers = File::open(self.local.layers());
            let synced = layers.and_then(|layers| Ok(rustix::fs::syncfs(layers)?));
            synced.map_err(self.local.state_error())?;
            self.build.unsynced_in_boot = None;
        }
        Ok(())
    }

    /// Starts a sandbox of the template, which fails if its start or ready command does.
    async fn try_start(&mut self, contents: &Contents) -> Result<()> {
        let startup = contents.startup();
        if startup.start.is_empty() && startup.ready.is_empty() {
            return Ok(());
        }
        self.begin("finalize", messages::build_trying_start());
        self.log.info(&self.title);
        if startup.waits_for_any_port {
            let seconds = ANY_PORT_TIMEOUT.as_secs();
            self.log.info(&messages::build_waits_for_port(seconds));
        }
        self.sandboxes.start(contents.clone()).await.map(drop)
    }

    /// Warns if less of the disk is free than was asked for. Sandboxes have no disk to grow.
    fn check_free_disk(&mut self) -> Result<()> {
        let disk = rustix::fs::statvfs(self.local.layers()).map_err(error::local_state_failed)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
        let asked = self.build.min_free_disk_mb.map_or(0, i64::unsigned_abs);
        if free < asked {
            self.log.warn(&messages::build_disk_low(free, asked));
        }
        Ok(())
    }
}

/// Returns a text that changes when the machine restarts.
fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// Makes the error of a step from its cause. Only its message reaches the client, in the build's record.
pub fn step_error(cause: String) -> Error {
    Error::new(error::Code::TemplateBuildFailed, cause, String::new())
}

/// Returns when the build's record no longer says that it is building, or has been deleted.
async fn cancellation(local: &Local, template: &str, id: &str) {
    loop {
        tokio::time::sleep(CANCEL_CHECK_INTERVAL).await;
        if let Ok(template) = local.template(template)
            && template.and_then(|it| Some(it.build(id)?.status)) != Some(Status::Building)
        {
            return;
        }
    }
}
