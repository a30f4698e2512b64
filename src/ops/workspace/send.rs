//! Implements `--repo`: packs a repository into a new store, and unpacks it in a sandbox.
//!
//! One git pack holds the history, the staged files and the working files. The host keeps it as
//! the baseline, and the sandbox gets it with its index, so neither side has to read it through.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{
    git::{self, Git},
    history::{DEPTH, History},
    repository::{Repository, Scratch},
    run_script, some_of,
    store::{self, METADATA_KEY, Record, Store},
};
use crate::{
    base::{Result, error, local_error, messages},
    client::Sandbox,
    context::Context,
    ops::files::transfer::pack,
};

const UNPACK: &str = include_str!("scripts/unpack.sh");

/// A repository that is packed and ready to send.
pub(crate) struct Packed {
    pub(super) store: Store,
    pub(super) repository: Repository,
    history: History,
    /// The tree of the files that are staged.
    staged: String,
    /// The name of the pack and of its index, without their extensions.
    pack_name: String,
    /// The ignore rules that are not in the repository's files.
    excludes: Vec<u8>,
}

impl Packed {
    /// Packs the repository. Call it before creating the sandbox, so that a mistake costs none.
    pub(super) async fn new(ctx: &Context, repository: Repository) -> Result<Self> {
        let _progress = ctx.out.activity(messages::packing(repository.name()));
        if let Err(cause) = store::remove_unused(ctx).await {
            ctx.out.debug(cause);
        }
        let mut notes = Vec::new();
        let mut packed = Self::into_store(&store::root(ctx)?, repository, &mut notes).await?;
        packed.store.record.account = store::account(ctx)?;
        packed.store.save()?;
        notes.iter().for_each(|note| ctx.out.warn(note));
        Ok(packed)
    }

    /// Makes the store, and adds to `notes` a sentence for each thing that is left out.
    pub(super) async fn into_store(
        root: &Path,
        repository: Repository,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut store = Store::create(root, &repository.object_format).await?;
        let scratch = Scratch::new(&store.directory, &[&repository.common_dir])?;
        let git = repository.with_copied_index(&scratch)?;
        let read_files = async {
            // An index with conflicts has no tree.
            let staged = git.ask(&["write-tree"]).await?;
            Ok((staged, repository.working_tree(&git).await?))
        };
        let (history, (staged, working)) =
            tokio::try_join!(History::read(&repository), read_files)?;
        notes.extend(working.problem.map(messages::file_not_sent));
        notes.extend(staged.is_none().then(messages::merge_not_sent));
        notes.extend(history.is_cut.then(|| messages::history_cut(DEPTH)));
        notes.extend(history.is_partial.then(messages::partial_clone));
        if !repository.subdirectory.is_empty() {
            notes.push(messages::whole_repository_sent(repository.top.display()));
        }
        let staged = staged.unwrap_or_else(|| working.tree.clone());
        let baseline = scratch
            .redirect(&store.git)
            .commit(&working.tree, None, "Baseline")
            .await?;

        let shallow = history.shallow.iter().map(|id| format!("--shallow {id}\n"));
        let tips = history.tips().chain([&baseline, &staged]);
        let revisions: String = shallow.chain(tips.map(|id| format!("{id}\n"))).collect();
        let prefix = store.directory.join("objects/pack/pack");
        let prefix = prefix.to_string_lossy();
        let pack_objects = [
            "pack-objects",
            "-q",
            "--revs",
            "--delta-base-offset",
            &prefix,
        ];
        let (pack_id, left_out, excludes) = tokio::try_join!(
            git.feed(&pack_objects, revisions.as_bytes()),
            left_out(&git),
            excludes(&repository),
        )?;
        notes.extend(left_out);
        if !history.shallow.is_empty() {
            store.write("shallow", &lines(history.shallow.iter()))?;
        }
        store.record = Record {
            repository: repository.top.clone(),
            subdirectory: repository.subdirectory.clone(),
            baseline,
            head: history.head.clone(),
            ..Record::default()
        };
        Ok(Self {
            store,
            repository,
            history,
            staged,
            pack_name: format!("pack-{}", git::line(&pack_id)),
            excludes,
        })
    }

    /// Returns the entry of a sandbox's metadata that leads to the baseline.
    pub fn metadata(&self) -> (String, String) {
        (METADATA_KEY.into(), self.store.id.clone())
    }

    /// Makes the workspace in the sandbox. `user` is the user of `sandbox`, if not the default.
    pub(super) async fn send(
        &mut self,
        ctx: &Context,
        sandbox: &Sandbox,
        user: Option<&str>,
    ) -> Result<()> {
        let name = self.repository.name();
        let _progress = ctx.out.activity(messages::sending(&name));
        let git_dir = self.store.remote_git_dir();
        let history = &self.history;
        let refs = history.refs.iter();
        let refs = lines(refs.map(|(name, id)| format!("create {name} {id}")));
        let known = history.tips().chain([&self.store.record.baseline]);
        let small_files = [
            ("new-refs", refs.into_bytes()),
            ("known", lines(known.map(|id| format!("^{id}"))).into()),
            ("new-shallow", lines(history.shallow.iter()).into()),
            ("new-exclude", self.excludes.clone()),
        ];
        let small_files = small_files.map(async |(name, bytes)| {
            sandbox
                .write_bytes(&format!("{git_dir}/{name}"), bytes)
                .await
        });
        let pack_files = ["pack", "idx"].map(async |extension| {
            let path = format!("objects/pack/{}.{extension}", self.pack_name);
            let remote = format!("{git_dir}/{path}");
            upload(sandbox, self.store.directory.join(path), &remote).await
        });
        sandbox.make_dir(&format!("{git_dir}/objects/pack")).await?;
        tokio::try_join!(
            futures::future::try_join_all(small_files),
            futures::future::try_join_all(pack_files),
        )?;

        let head = history.branch.as_ref().or(history.head.as_ref());
        let mut args = vec![
            git_dir.as_str(),
            &name,
            &self.repository.subdirectory,
            &self.repository.object_format,
            &self.store.record.baseline,
            &self.staged,
            head.map_or("", String::as_str),
        ];
        let settings = history.settings.iter();
        args.extend(settings.flat_map(|(key, value)| [key.as_str(), value]));
        let remote = run_script(sandbox, UNPACK, &args).await?;
        self.store.record.remote = Some(remote);
        self.store.record.user = user.map(String::from);
        self.store.save()
    }
}

async fn upload(sandbox: &Sandbox, local: PathBuf, remote: &str) -> Result<()> {
    let length = fs::metadata(&local).map_err(local_error(&local))?.len();
    let write = move |pipe: &mut pack::Pipe| {
        let copied = File::open(&local).and_then(|mut file| io::copy(&mut file, pipe));
        copied.map(drop).map_err(local_error(&local))
    };
    pack::upload(sandbox, remote, Some(length), write).await
}

fn lines(entries: impl Iterator<Item = impl std::fmt::Display>) -> String {
    entries.map(|entry| format!("{entry}\n")).collect()
}

/// Returns a sentence on the submodules in the index of `git`, and one on the files that a filter
/// such as LFS stores in another form, if it has any.
async fn left_out(git: &Git) -> Result<Vec<String>> {
    let entries = git.run(&["ls-files", "-z", "--stage"]).await?;
    let submodules: Vec<_> = git::fields(&entries)
        .filter(|entry| entry.starts_with(b"160000"))
        .filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1))
        .collect();
    let unfiltered = [":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
    let filtered = git
        .run(&[&["ls-files", "-z"], &unfiltered[..]].concat())
        .await?;
    let filtered: Vec<_> = git::fields(&filtered).collect();
    let mut notes = Vec::new();
    if !submodules.is_empty() {
        notes.push(messages::submodules_not_sent(some_of(&submodules)));
    }
    if !filtered.is_empty() {
        notes.push(messages::filtered_files(some_of(&filtered)));
    }
    Ok(notes)
}

/// Returns the user's global ignore rules, followed by the repository's private ones.
async fn excludes(repository: &Repository) -> Result<Vec<u8>> {
    let global = repository.path_setting("core.excludesFile").await?;
    let global = global.or_else(ignore::gitignore::gitconfig_excludes_path);
    let own = repository.common_dir.join("info/exclude");
    let mut rules = Vec::new();
    for path in global
        .into_iter()
        .chain([own])
        .filter(|path| path.is_file())
    {
        let read = fs::read(&path);
        rules.extend(read.map_err(|cause| error::ignore_rules_unusable(path.display(), cause))?);
        rules.push(b'\n');
    }
    Ok(rules)
}
