//! Parses a reference of the form `owner/repo[//subdir][@ref]`, and downloads that template from
//! GitHub or a mirror of its API into abx's cache. `catalog::find` calls it for remote references.

use std::{
    fmt,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    Source, fingerprint, parse_url,
    source::{UNPACKED_LIMIT_MIB, replace_directory},
};
use crate::{
    base::{
        Result,
        error::{self, Code},
        messages,
    },
    client::web::Web,
    context::Context,
    formats::github,
    ops::files::transfer::staging::Staging,
};

const GITHUB_API: &str = "https://api.github.com";
const ARCHIVE_LIMIT_MIB: usize = 100;
/// The characters that are percent-encoded in a segment of a URL or of a cache path.
const SEGMENT_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Repository {
    /// The repository as `owner/repo`.
    name: String,
    subdirectory: String,
    revision: Option<String>,
}

impl Repository {
    /// Parses a reference. A URL with credentials is rejected, and the error masks them.
    pub fn parse(reference: &str) -> Result<Self> {
        let authority = reference
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next());
        if let Some((login, _)) = authority.and_then(|authority| authority.rsplit_once('@')) {
            return Err(error::invalid_reference(reference.replacen(
                &format!("{login}@"),
                "***@",
                1,
            )));
        }
        let text = reference
            .strip_prefix("https://github.com/")
            .unwrap_or(reference);
        let (text, revision) = text
            .rsplit_once('@')
            .map_or((text, None), |(text, revision)| (text, Some(revision)));
        let (name, subdirectory) = text.split_once("//").unwrap_or((text, ""));
        let subdirectory = subdirectory.trim_matches('/');
        let stays_inside = Path::new(subdirectory)
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let is_revision = revision
            .is_none_or(|revision| revision.split('/').all(|part| part.contains(|c| c != '.')));
        let name = github::parse_name_or_url(name)
            .filter(|_| stays_inside && is_revision)
            .ok_or_else(|| error::invalid_reference(reference))?;
        Ok(Self {
            name: name.into(),
            subdirectory: subdirectory.into(),
            revision: revision.map(Into::into),
        })
    }

    /// Returns the template's source, downloading it if needed. Only a full commit hash is
    /// immutable, so any other revision is downloaded every time. If the service fails or times
    /// out, the previous download is used with a warning.
    pub async fn fetch(&self, ctx: &Context, web: &Web, mirror: Option<&str>) -> Result<Source> {
        let api = mirror.map_or(GITHUB_API, |url| url.trim_end_matches('/'));
        let api = if api == "https://github.com" {
            GITHUB_API
        } else {
            api
        };
        let directory = self.cache_directory(ctx, api)?;
        let display_name = self.to_string();
        let is_commit = self
            .revision
            .as_ref()
            .is_some_and(|name| name.len() == 40 && name.chars().all(|c| c.is_ascii_hexdigit()));
        let cached = Source::open(&directory, &display_name);
        if is_commit && cached.is_ok() {
            return cached;
        }
        let revision = self
            .revision
            .iter()
            .flat_map(|revision| revision.split('/'));
        let revision: String = revision
            .map(|part| format!("/{}", utf8_percent_encode(part, SEGMENT_ESCAPES)))
            .collect();
        let url = parse_url(
            &format!("{api}/repos/{}/tarball{revision}", self.name),
            "--registry-url",
        )?;
        let archive = match web
            .get(&url, None, ARCHIVE_LIMIT_MIB)
            .await
            .and_then(|page| page.require(&url, &display_name))
        {
            Ok(page) => page.body,
            Err(cause)
                if cached.is_ok() && matches!(cause.code, Code::ServiceFailed | Code::Timeout) =>
            {
                ctx.out
                    .warn(messages::source_is_stale(&display_name, cause));
                return cached;
            }
            Err(cause) => return Err(cause),
        };
        replace_directory(&directory, |new_directory| {
            self.unpack(&archive, new_directory)?;
            Source::open(new_directory, &display_name).map(drop)
        })?;
        Source::open(&directory, &display_name)
    }

    /// Returns the directory that caches this download. Each mirror has its own directory, whose
    /// name starts with `@` so that it cannot clash with a GitHub owner.
    fn cache_directory(&self, ctx: &Context, api: &str) -> Result<PathBuf> {
        let mirror = if api == GITHUB_API {
            String::new()
        } else {
            format!("@{}", fingerprint(api))
        };
        let revision = utf8_percent_encode(
            self.revision.as_deref().unwrap_or("default"),
            SEGMENT_ESCAPES,
        )
        .to_string();
        let parts = [
            "templates",
            &mirror,
            &self.name,
            &revision,
            &self.subdirectory,
        ];
        Ok(ctx.settings()?.directory()?.join(
            parts
                .iter()
                .filter(|part| !part.is_empty())
                .collect::<PathBuf>(),
        ))
    }

    /// Extracts the template's subdirectory from a gzipped tarball. Only regular files are
    /// extracted, because a link would let a later copy or build read other files on this machine.
    fn unpack(&self, archive: &[u8], destination: &Path) -> Result<()> {
        let download_error = |cause: io::Error| error::download_failed(self, cause);
        let header_limit = crate::formats::tar_limit::TarHeaderLimit::new();
        let mut archive = tar::Archive::new(
            header_limit
                .limit(flate2::read::GzDecoder::new(archive).take(UNPACKED_LIMIT_MIB << 20)),
        );
        let mut staging = Staging::new(destination, 0o777)?;
        for entry in archive.entries().map_err(download_error)? {
            let mut entry = entry.map_err(download_error)?;
            header_limit.allow(entry.size());
            if entry.raw_file_position().saturating_add(entry.size()) >= UNPACKED_LIMIT_MIB << 20 {
                return Err(error::download_failed(
                    self,
                    messages::larger_than(format_args!("{UNPACKED_LIMIT_MIB} MiB")),
                ));
            }
            // Strip the single top-level directory in which GitHub wraps the archive.
            let path: PathBuf = entry
                .path()
                .map_err(download_error)?
                .components()
                .skip(1)
                .collect();
            if path.components().any(|part| part == Component::ParentDir) {
                return Err(error::download_failed(
                    self,
                    messages::entry_escapes(path.display()),
                ));
            }
            if let (true, Ok(name)) = (
                entry.header().entry_type().is_file(),
                path.strip_prefix(&self.subdirectory),
            ) {
                let mut file =
                    staging.add_file(name, entry.header().mode().unwrap_or(0) | 0o600)?;
                io::copy(&mut entry, &mut file).map_err(download_error)?;
            }
        }
        // Read the rest of the stream, because gzip verifies its checksum only at the end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(download_error)?;
        if staging.commit()? == 0 {
            Err(error::source_not_found(self))
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slashes = if self.subdirectory.is_empty() {
            ""
        } else {
            "//"
        };
        write!(f, "{}{slashes}{}", self.name, self.subdirectory)?;
        self.revision
            .as_ref()
            .map_or(Ok(()), |revision| write!(f, "@{revision}"))
    }
}
