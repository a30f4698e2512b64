//! Loads the template index, a YAML file that maps template names to GitHub repositories, for
//! searching and for resolving names. In schema 1 an entry holds its own details (description,
//! author and tags). In schema 3 they may be in a separate file. A downloaded index is cached under
//! `~/.abx/index/`.

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use futures::StreamExt;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::{fingerprint, parse_url};
use crate::{
    base::{Lang, Result, Timestamp, error, messages, results::IndexEntry, variable::Variable},
    client::web::Web,
    context::Context,
    formats::{
        github,
        text_file::{self, Decoded},
    },
};

const DEFAULT_INDEX_URL: &str = "https://raw.githubusercontent.com/alibaba-agent-sandbox/awesome-templates/main/awesome-templates.yaml";
const INDEX_URL_VARIABLES: [&str; 2] = [
    Variable::DefaultTemplateIndexUrl.name(),
    Variable::TemplateIndexUrl.name(),
];
const NEWEST_SCHEMA: u32 = 3;
const FRESH_FOR_SECONDS: i64 = 3600;
const LIMIT_MIB: usize = 1;
/// The most detail files to read. Entries beyond this many are listed without their descriptions.
const MAX_DETAIL_FILES: usize = 500;

pub struct Index {
    pub entries: Vec<IndexEntry>,
    /// Whether the cache was fresh enough to be used without any request.
    pub is_from_cache: bool,
}

/// The index file as it is written.
#[derive(Deserialize)]
struct Document {
    templates: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    repo: String,
    path: Option<String>,
    #[serde(rename = "ref")]
    revision: Option<String>,
    status: Option<String>,
    capabilities: Option<Vec<String>>,
    /// In schema 3, the path of the entry's detail file, relative to the index.
    registry: Option<String>,
    #[serde(flatten)]
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    /// Either a string, or a map from language code to string.
    description: Value,
    author: Option<String>,
    tags: Option<Vec<String>>,
}

/// The unparsed text of an index and of its detail files. Each index URL has its own cache file.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CachedIndex {
    fetched_at: Timestamp,
    etag: Option<String>,
    index: String,
    details: BTreeMap<String, String>,
}

impl Index {
    /// Loads the index from `given`, from a location in the environment, or from the default URL. A
    /// fresh cache is used unless `refresh` is set. If the download fails, a stale cache is used
    /// with a warning.
    pub async fn load(
        ctx: &Context,
        web: &Web,
        given: Option<&str>,
        refresh: bool,
    ) -> Result<Self> {
        let from_env = INDEX_URL_VARIABLES.iter().find_map(|name| {
            std::env::var(name)
                .ok()
                .filter(|location| !location.trim().is_empty())
        });
        let location = given
            .or(from_env.as_deref())
            .unwrap_or(DEFAULT_INDEX_URL)
            .trim();
        if !location.starts_with("http://") && !location.starts_with("https://") {
            return Ok(Self {
                entries: read_local(location)?.entries(location)?,
                is_from_cache: false,
            });
        }
        let url = parse_url(location, "--index-url")?;
        // Leave the query string out of messages, because it may contain a token.
        let display_name = location.split('?').next().unwrap_or(location);
        let path = ctx
            .settings()?
            .directory()?
            .join("index")
            .join(fingerprint(location) + ".json");
        let cached = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<CachedIndex>(&bytes).ok());
        let cached =
            cached.and_then(|snapshot| Some((snapshot.entries(display_name).ok()?, snapshot)));
        let age =
            |snapshot: &CachedIndex| Timestamp::now().seconds() - snapshot.fetched_at.seconds();
        if let Some((entries, _)) = cached
            .as_ref()
            .filter(|(_, snapshot)| !refresh && (0..FRESH_FOR_SECONDS).contains(&age(snapshot)))
        {
            return Ok(Self {
                entries: entries.clone(),
                is_from_cache: true,
            });
        }
        let previous = cached
            .as_ref()
            .map(|(_, snapshot)| snapshot)
            .filter(|_| !refresh);
        let entries = match (fetch(web, &url, display_name, previous).await, cached) {
            (Ok(snapshot), _) => {
                let snapshot = snapshot.with_details(web, &url, display_name).await?;
                if let Err(cause) = snapshot.save(&path) {
                    ctx.out
                        .warn(error::local_file_failed(path.display(), cause));
                }
                snapshot.entries(display_name)?
            }
            (Err(cause), Some((entries, snapshot))) => {
                ctx.out
                    .warn(messages::index_is_stale(snapshot.fetched_at, cause));
                entries
            }
            (Err(cause), None) => return Err(cause),
        };
        Ok(Self {
            entries,
            is_from_cache: false,
        })
    }

    pub fn find(&self, name: &str) -> Option<&IndexEntry> {
        self.entries
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name))
    }
}

/// Downloads the index. It sends the ETag of `previous`, and reuses that text if it is unchanged.
async fn fetch(
    web: &Web,
    url: &Url,
    display_name: &str,
    previous: Option<&CachedIndex>,
) -> Result<CachedIndex> {
    let page = web
        .get(
            url,
            previous.and_then(|snapshot| snapshot.etag.as_deref()),
            LIMIT_MIB,
        )
        .await?;
    let (etag, index) = match previous {
        Some(snapshot) if page.status == 304 => (snapshot.etag.clone(), snapshot.index.clone()),
        _ => {
            let page = page.require(url, display_name)?;
            let index = decode_text(&page.body)
                .map_err(|cause| error::manifest_malformed(display_name, cause))?;
            (
                page.headers
                    .get("etag")
                    .and_then(|etag| etag.to_str().ok())
                    .map(Into::into),
                index,
            )
        }
    };
    Ok(CachedIndex {
        fetched_at: Timestamp::now(),
        etag,
        index,
        details: previous
            .map(|snapshot| snapshot.details.clone())
            .unwrap_or_default(),
    })
}

fn decode_text(bytes: &[u8]) -> Result<String, String> {
    Decoded::from_bytes(bytes)?.into_exact()
}

/// Reads an index and its detail files from disk.
fn read_local(location: &str) -> Result<CachedIndex> {
    let path = crate::base::values::LocalPath::typed(location);
    let index =
        text_file::read(&path).map_err(|cause| error::manifest_malformed(location, cause))?;
    let mut snapshot = CachedIndex {
        index: index.ok_or_else(|| error::local_path_missing(location))?,
        ..CachedIndex::default()
    };
    for name in snapshot.detail_files(location)? {
        let text = text_file::read(&path.with_file_name(&name)).ok().flatten();
        snapshot.details.extend(text.map(|text| (name, text)));
    }
    Ok(snapshot)
}

impl CachedIndex {
    /// Parses the index. The schema version is checked first, so that a newer schema is reported as
    /// such and not as a wrong field.
    fn document(&self, display_name: &str) -> Result<Document> {
        let malformed = |cause: String| error::manifest_malformed(display_name, cause);
        let untyped: Value = crate::formats::yaml::parse(&self.index).map_err(malformed)?;
        match untyped["schema_version"].as_u64() {
            Some(version) if version > NEWEST_SCHEMA.into() => {
                Err(malformed(messages::later_schema(version)))
            }
            _ => crate::formats::yaml::parse(&self.index).map_err(malformed),
        }
    }

    /// Returns the paths of the detail files. Only plain relative paths below the index are
    /// accepted, so that an index cannot direct a request or a file read elsewhere.
    fn detail_files(&self, display_name: &str) -> Result<Vec<String>> {
        let is_plain = |part: &str| {
            part.contains(|c| c != '.')
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let named = self
            .document(display_name)?
            .templates
            .into_iter()
            .filter_map(|entry| entry.registry);
        Ok(named
            .filter(|path| path.split('/').all(is_plain))
            .take(MAX_DETAIL_FILES)
            .collect())
    }

    /// Downloads the detail files. An entry whose file cannot be fetched is still listed by its
    /// name.
    async fn with_details(mut self, web: &Web, url: &Url, display_name: &str) -> Result<Self> {
        let fetches = futures::stream::iter(self.detail_files(display_name)?).map(async |name| {
            let page = web
                .get(&url.join(&name).ok()?, None, LIMIT_MIB)
                .await
                .ok()
                .filter(|page| page.status == 200)?;
            Some((name, decode_text(&page.body).ok()?))
        });
        self.details.extend(
            fetches
                .buffer_unordered(16)
                .collect::<Vec<_>>()
                .await
                .into_iter()
                .flatten(),
        );
        Ok(self)
    }

    /// Returns the entries merged with their details, with descriptions in the user's language
    /// where there is one.
    fn entries(&self, display_name: &str) -> Result<Vec<IndexEntry>> {
        let entry = |entry: Entry| {
            let from_detail_file = entry
                .registry
                .and_then(|name| crate::formats::yaml::parse(self.details.get(&name)?).ok());
            let Details {
                description,
                author,
                tags,
            } = from_detail_file.unwrap_or(entry.details);
            let language = if Lang::current() == Lang::Zh {
                "zh"
            } else {
                "en"
            };
            let description = [&description[language], &description["en"], &description]
                .into_iter()
                .find_map(Value::as_str);
            Ok(IndexEntry {
                repo: github::parse_name_or_url(&entry.repo)
                    .map(Into::into)
                    .ok_or_else(|| {
                        error::manifest_malformed(
                            display_name,
                            messages::not_on_github(&entry.name),
                        )
                    })?,
                name: entry.name,
                description: description.unwrap_or_default().trim().into(),
                path: entry.path.filter(|path| !path.is_empty()).into(),
                ref_: entry
                    .revision
                    .filter(|revision| !revision.is_empty())
                    .into(),
                tags: tags.unwrap_or_default(),
                author: author.unwrap_or_default(),
                capabilities: entry.capabilities.unwrap_or_default(),
                status: entry.status.unwrap_or_else(|| "community".into()),
            })
        };
        self.document(display_name)?
            .templates
            .into_iter()
            .map(entry)
            .collect()
    }

    /// Writes the cache file atomically.
    fn save(&self, path: &Path) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        temporary.write_all(&serde_json::to_vec(self)?)?;
        temporary
            .persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    }
}
