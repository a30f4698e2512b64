//! Implements `abx template search` and `abx template install`, which find and fetch templates that
//! other people have published. A reference to a template is a local directory, a GitHub
//! repository, a built-in name, or a name in the index (a YAML list of known templates). `scaffold
//! --from` resolves references here too.

mod index;
mod repository;
mod source;

use std::{fs, path::Path};

pub(crate) use self::source::Source;
use self::{index::Index, repository::Repository};
use super::deploy::{self, Deploy, Runtime};
use crate::{
    base::{
        Result, Secret, error, messages,
        results::{IndexEntry, Installation, Installed},
        values::LocalPath,
    },
    client::web::Web,
    config::Key,
    context::Context,
    formats::template_manifest::{Manifest, check_name},
    ui::prompt,
};

/// The names of built-in templates, which have no source to download.
const BUILT_IN: [&str; 2] = ["base", "code-interpreter-v1"];

pub struct Search {
    pub query: String,
    pub tag: Option<String>,
    pub status: Option<String>,
    pub index_url: Option<String>,
    pub refresh: bool,
}

/// Returns the index entries whose name, description, author or tags contain the query, ignoring
/// case, and that pass the tag and status filters.
pub async fn search(
    ctx: &Context,
    search: Search,
    token: Option<Secret>,
) -> Result<Vec<IndexEntry>> {
    let load =
        async |web: &Web| Index::load(ctx, web, search.index_url.as_deref(), search.refresh).await;
    let mut entries = with_token_prompt(ctx, token, load).await?.entries;
    let query = search.query.to_lowercase();
    entries.retain(|entry| {
        let mut texts = [&entry.name, &entry.description, &entry.author]
            .into_iter()
            .chain(&entry.tags);
        texts.any(|text| text.to_lowercase().contains(&query))
            && search.tag.as_ref().is_none_or(|tag| {
                entry
                    .tags
                    .iter()
                    .any(|entry_tag| entry_tag.to_lowercase() == tag.to_lowercase())
            })
            && search
                .status
                .as_ref()
                .is_none_or(|status| *status == entry.status)
    });
    Ok(entries)
}

/// A reference to a template, with the options that say where to look for it.
#[derive(Default)]
pub struct Lookup {
    pub reference: String,
    pub registry_url: Option<String>,
    pub registry_type: Option<String>,
    pub token: Option<Secret>,
}

pub struct Install {
    pub dir: Option<LocalPath>,
    pub alias: Option<String>,
    pub download_only: bool,
    pub yes: bool,
}

/// Fetches a template and deploys it, unless it is built in or `download_only` is set. What a
/// deployment needs is checked before the download.
pub async fn install(
    ctx: &Context,
    lookup: Lookup,
    request: Install,
    runtime: Runtime,
) -> Result<Installation> {
    let Install {
        dir,
        alias,
        download_only,
        yes,
    } = request;
    if !download_only && !BUILT_IN.contains(&lookup.reference.as_str()) {
        let lacks_confirmation =
            !yes && !ctx.out.is_interactive() && deploy::costs_money(ctx).unwrap_or(false);
        let precheck = deploy::check_prerequisites(ctx).and(if lacks_confirmation {
            Err(error::confirmation_needed())
        } else {
            Ok(())
        });
        precheck.map_err(|error| error.noting(messages::or_download_only()))?;
    }
    let mut installation = download(ctx, lookup, dir, alias, download_only).await?;
    let installed = &mut installation.installed;
    if download_only || installed.cached.is_empty() {
        return Ok(installation);
    }
    installation.cpu = runtime.cpu.or(installation.cpu);
    installation.memory = runtime
        .memory
        .map(|size| size as f64)
        .or(installation.memory);
    let directory = Some(LocalPath(installed.cached.clone().into()));
    let alias = Some(installed.alias.clone());
    let deployed = deploy::deploy(
        ctx,
        Deploy {
            directory,
            alias,
            yes,
            ..Deploy::default()
        },
        runtime,
    )
    .await;
    let deployed =
        deployed.map_err(|error| error.noting(messages::left_project(&installed.cached)))?;
    installed.template_id = Some(deployed.template_id);
    installed.build_id = Some(deployed.build_id);
    installed.acr_image = Some(deployed.acr_image);
    installed.status = deployed.status;
    Ok(installation)
}

/// Puts a template's source in `dir`, or by default under `templates/` in abx's own directory.
async fn download(
    ctx: &Context,
    lookup: Lookup,
    dir: Option<LocalPath>,
    alias: Option<String>,
    download_only: bool,
) -> Result<Installation> {
    let alias = alias.as_deref().map(check_name).transpose()?;
    if let Some(dir) = dir
        .as_ref()
        .filter(|dir| dir.exists() && !is_empty_directory(dir))
    {
        return Err(error::directory_in_use(dir));
    }
    let Some(found) = find(ctx, &lookup).await? else {
        let alias = lookup.reference.clone();
        let source = lookup.reference;
        let installed = Installed {
            alias,
            source,
            status: "built-in".into(),
            ..Installed::default()
        };
        return Ok(Installation {
            installed,
            ..Installation::default()
        });
    };
    // Warn only if no deployment follows, because a deployment prints the same warnings.
    if download_only {
        for warning in Manifest::unread_files(&found.source.directory)
            .iter()
            .chain(&found.source.manifest.warnings)
        {
            ctx.out.warn(warning);
        }
    }
    let alias = alias.unwrap_or_else(|| found.source.name());
    let directory = match dir {
        Some(dir) => dir.to_path_buf(),
        None if found.is_cached => found.source.directory.clone(),
        None => match ctx
            .settings()?
            .directory()?
            .join("templates")
            .join(check_name(&alias)?)
        {
            // A directory with no manifest holds the cached downloads of a GitHub owner with the
            // same name, so it must not be replaced.
            occupied
                if occupied.is_dir()
                    && !is_empty_directory(&occupied)
                    && Manifest::locate(&occupied).is_none() =>
            {
                return Err(error::directory_in_use(occupied.display()));
            }
            free => free,
        },
    };
    if directory != found.source.directory {
        found.source.copy_to(&directory)?;
    }
    let cached = directory.display().to_string();
    let status = "installed-locally".into();
    let cpu = found.source.manifest.cpu();
    let memory = found.source.manifest.memory();
    Ok(Installation {
        installed: Installed {
            alias,
            source: found.origin,
            cached,
            status,
            ..Installed::default()
        },
        cpu,
        memory,
    })
}

fn is_empty_directory(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// A template's source on this machine, and where it came from.
pub(crate) struct Found {
    pub source: Source,
    /// The reference. A name from the index is expanded to its repository.
    origin: String,
    /// Whether the source is in abx's download cache rather than in a directory of the user's.
    is_cached: bool,
}

/// Resolves a reference and downloads the source if it is remote. Returns `None` for a built-in
/// template, which has no source.
pub(crate) async fn find(ctx: &Context, lookup: &Lookup) -> Result<Option<Found>> {
    let reference = lookup.reference.as_str();
    let looks_local = ["./", "../", "/"]
        .iter()
        .any(|start| reference.starts_with(start))
        || Path::new(reference).exists();
    if lookup
        .registry_type
        .as_deref()
        .map_or(looks_local, |kind| kind == "local")
    {
        let source = Source::open(Path::new(reference), reference)?;
        return Ok(Some(Found {
            source,
            origin: reference.into(),
            is_cached: false,
        }));
    }
    if BUILT_IN.contains(&reference) {
        return Ok(None);
    }
    let fetch = async |web: &Web| {
        let repository = if reference.contains('/') {
            Repository::parse(reference)?
        } else {
            resolve_in_index(ctx, web, reference).await?
        };
        let source = repository
            .fetch(ctx, web, lookup.registry_url.as_deref())
            .await?;
        Ok(Some(Found {
            source,
            origin: repository.to_string(),
            is_cached: true,
        }))
    };
    with_token_prompt(ctx, lookup.token.clone(), fetch).await
}

/// Returns the repository that the index lists for `name[@revision]`. If the cached index lacks the
/// name, the index is fetched again, because the template may have been published since.
async fn resolve_in_index(ctx: &Context, web: &Web, reference: &str) -> Result<Repository> {
    let (name, revision) = reference
        .split_once('@')
        .map_or((reference, None), |(name, revision)| (name, Some(revision)));
    let mut index = Index::load(ctx, web, None, false).await?;
    if index.find(name).is_none() && index.is_from_cache {
        index = Index::load(ctx, web, None, true).await?;
    }
    let entry = index.find(name).ok_or_else(|| error::not_in_index(name))?;
    let path = entry
        .path
        .as_str()
        .map(|path| format!("//{path}"))
        .unwrap_or_default();
    let revision = revision
        .or(entry.ref_.as_str())
        .map(|revision| format!("@{revision}"))
        .unwrap_or_default();
    let repository = Repository::parse(&format!("{}{path}{revision}", entry.repo))?;
    ctx.out
        .status(&messages::resolved_by_index(name, &repository));
    Ok(repository)
}

/// Runs `work`. If it hits GitHub's rate limit for anonymous requests, asks at the terminal for a
/// token, stores the token, and retries once.
async fn with_token_prompt<T>(
    ctx: &Context,
    token: Option<Secret>,
    work: impl AsyncFn(&Web) -> Result<T>,
) -> Result<T> {
    let mut web = Web::new(ctx.settings()?, token)?;
    let rate_limit_error = match work(&web).await {
        Err(error)
            if error.has_status(429)
                && web.given_token.is_none()
                && web.stored_token.is_none()
                && ctx.out.is_interactive() =>
        {
            error
        }
        outcome => return outcome,
    };
    ctx.out.status(&format!(
        "{rate_limit_error}\n{}",
        rate_limit_error.suggestion
    ));
    let typed = prompt::ask(&ctx.out, &messages::ask_value("github_token"), true).await?;
    if typed.is_empty() {
        return Err(rate_limit_error);
    }
    ctx.settings()?
        .store(Key::GithubToken.info(), Some(&typed))?;
    web.stored_token = Some(Secret::new(typed));
    work(&web).await
}

/// Returns a short hash of a URL, for use as a file name.
fn fingerprint(url: &str) -> String {
    crate::base::digest::sha256(url.as_bytes())[..16].into()
}

/// Parses the HTTP or HTTPS URL given for the option `name`, and rejects one with a password. The
/// error does not quote the URL, so that it cannot reveal the password.
fn parse_url(text: &str, name: &str) -> Result<reqwest::Url> {
    let url = reqwest::Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    url.ok_or_else(|| error::invalid_key_value(name, messages::not_a_url()))
}
